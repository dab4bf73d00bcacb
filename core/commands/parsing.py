"""From a message to a command, its argument, and the source that it names."""

import re
from difflib import get_close_matches

from core.call import Call
from core.commands.catalog import COMMANDS, Command
from core.errors import BadInput
from core.text import shorten

_BY_NAME = {command.name: command for command in COMMANDS}
_LONE_WORDS = ("help", "sources")
# Phones turn two hyphens into a dash.
_SOURCE_OPTION = re.compile(r"(?:--|—|–)source[=\s]+([\w-]+)\s*")
_SOURCE_LABEL = re.compile(r"([\w-]+):\s+")


def parse(call: Call) -> tuple[Command, str, str | None]:
    text = call.request.text.strip()
    if not text:
        raise BadInput("That message is empty. Ask me a question about your data, or say help.")
    if (word := text.casefold().rstrip(" ?!.")) in _LONE_WORDS:
        return _BY_NAME[word], "", None
    command, argument = _BY_NAME["ask"], text
    if text.startswith("/"):
        name, *rest = text.split(maxsplit=1)
        command, argument = _command(call, name[1:].casefold()), "".join(rest)

    source = None
    named = _SOURCE_OPTION.match(argument)
    if not named and (label := _SOURCE_LABEL.match(argument)) and call.source_called(label[1]):
        named = label
    if named and command.takes_source:
        source, argument = named[1], argument[named.end() :]
    if command.argument and command.argument.required and not argument:
        raise BadInput(
            f"The {command.argument.name} is empty. Write it as {call.command(command.usage)}."
        )
    return command, argument, source


def _command(call: Call, name: str) -> Command:
    if name not in _BY_NAME:
        nearest = get_close_matches(name[:40], _BY_NAME, n=1)
        advice = f"Did you mean {call.command(nearest[0])}?" if nearest else "Say help for a list."
        raise BadInput(f"There is no command /{shorten(name, 40)}. {advice}")
    return _BY_NAME[name]
