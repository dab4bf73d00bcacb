"""From a message to a command, its argument, and its options."""

import re
from difflib import get_close_matches

from core.call import Call
from core.commands.catalog import COMMANDS, Command, Option
from core.errors import BadInput
from core.text import shorten

_BY_NAME = {command.name: command for command in COMMANDS}
_LONE_WORDS = ("help", "sources", "health")
_SOURCE = Option("source", "", takes_value=True)
# Phones turn two hyphens into a dash, and straight quotes into curly ones.
_OPTION = re.compile(r"(?:--|—|–)([a-z]+)\b", re.IGNORECASE)
_VALUE = re.compile(r"""[=\s]+(?:["“]([^"“”]+)["”]|'([^']+)'|(\S+))""")
_ENDING_CHARACTERS = 250
_SOURCE_LABEL = re.compile(r"([\w-]+):\s+")


def parse(call: Call) -> tuple[Command, str, dict[str, str]]:
    text = call.request.text.strip()
    if not text and not call.request.attachments:
        raise BadInput("That message is empty. Ask me a question about your data, or say help.")
    if (word := text.casefold().rstrip(" ?!.")) in _LONE_WORDS:
        return _BY_NAME[word], "", {}
    command, argument = _BY_NAME["ask" if text else "ingest"], text
    if text.startswith("/"):
        name, *rest = text.split(maxsplit=1)
        command, argument = _command(call, name[1:].casefold()), "".join(rest)

    argument, options = _options(command, argument)
    label = _SOURCE_LABEL.match(argument)
    if label and command.takes_source and "source" not in options and call.source_called(label[1]):
        options["source"], argument = label[1], argument[label.end() :]
    if command.argument and command.argument.required and not argument:
        raise BadInput(
            f"The {command.argument.name} is empty. Write it as {call.command(command.usage)}."
        )
    return command, argument, options


def _command(call: Call, name: str) -> Command:
    if name not in _BY_NAME:
        nearest = get_close_matches(name[:40], _BY_NAME, n=1)
        advice = f"Did you mean {call.command(nearest[0])}?" if nearest else "Say help for a list."
        raise BadInput(f"There is no command /{shorten(name, 40)}. {advice}")
    return _BY_NAME[name]


def _options(command: Command, argument: str) -> tuple[str, dict[str, str]]:
    """Options stand in front of the argument, or after it."""
    known = {
        option.name: option for option in (*command.options, *[_SOURCE] * command.takes_source)
    }
    given = {}
    while found := _OPTION.match(argument):
        option = known.get(found[1].casefold())
        if option is None:
            # To a query, two hyphens start a comment.
            if command.options:
                names = ", ".join(f"--{name}" for name in known)
                raise BadInput(f"There is no option --{shorten(found[1], 40)}. There are: {names}.")
            break
        given[option.name], argument = _value(option, argument[found.end() :])
    for option in (*command.options, *command.options):
        value = _VALUE.pattern if option.takes_value else ""
        ending = re.compile(rf"\s(?:--|—|–){option.name}(?P<value>{value})\Z")
        if found := ending.search(argument, max(0, len(argument) - _ENDING_CHARACTERS)):
            given[option.name], _ = _value(option, found["value"])
            argument = argument[: found.start()].rstrip()
    return argument, given


def _value(option: Option, text: str) -> tuple[str, str]:
    """The option's value, and the text after it."""
    if not option.takes_value:
        return "", text.lstrip()
    found = _VALUE.match(text)
    value = found[found.lastindex or 0] if found else ""
    if not found or (option.choices and value.casefold() not in option.choices):
        raise BadInput(f"--{option.name} needs {' or '.join(option.choices) or 'a value'}.")
    return value.casefold() if option.choices else value, text[found.end() :].lstrip()
