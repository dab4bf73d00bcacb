"""From a message or a pressed choice to a command, and from a reply to the buttons under it."""

import re
from collections.abc import Sequence
from contextlib import suppress

from core.agent.pictures import ChartRequest, picture_of
from core.commands.catalog import COMMANDS, Command, Option
from core.commands.runs import visible_run
from core.context.run import RunContext
from core.context.trace import Trace
from core.reports.series import read_series
from core.types.errors import BadInput
from core.types.reply import Chart, Choices, Network, Part, Query, Table
from core.types.request import Action, Press
from core.types.text import closest, shorten

_BY_NAME = {command.name: command for command in COMMANDS}
_LONE_WORDS = ("help", "sources", "health")
_SOURCE = Option("source", "", takes_value=True)
# Phones turn two hyphens into a dash, and straight quotes into curly ones.
_OPTION = re.compile(r"(?:--|—|–)([a-z]+)\b", re.IGNORECASE)
_FIRST_WORD = re.compile(r"[a-z]+ +(?=(?:--|—|–)([a-z]+))")
_VALUE = re.compile(r"""[=\s]+(?:["“]([^"“”]+)["”]|'([^']+)'|(\S+))""")
_ENDING_CHARACTERS = 250
_SOURCE_LABEL = re.compile(r"([\w-]+):\s+")

_ANSWERS = ("query", "own query")
_ROWS_TRIED_AS_CHART = 1_000
_SERIES_COLUMNS = 4
# A longer result comes with its CSV.
_ROWS_WITHOUT_CSV = 30
# Longer queries would push the answer off a phone's screen.
_QUERY_LINES = 12
_QUERY_CHARACTERS = 600


def parse(ctx: RunContext) -> tuple[Command, str, dict[str, str]]:
    text = ctx.request.text.strip()
    if not text and not ctx.request.attachments:
        raise BadInput("That message is empty. Ask me a question about your data, or say help.")
    if (word := text.casefold().rstrip(" ?!.")) in _LONE_WORDS:
        return _BY_NAME[word], "", {}
    command, argument = _BY_NAME["ask" if text else "ingest"], text
    if text.startswith("/"):
        name, *rest = text.split(maxsplit=1)
        command, argument = _command(ctx, name[1:].casefold()), "".join(rest)

    argument, options = _options(command, argument)
    label = _SOURCE_LABEL.match(argument)
    if label and command.takes_source and "source" not in options and ctx.source_called(label[1]):
        options["source"], argument = label[1], argument[label.end() :]
    if command.argument and command.argument.required and not argument:
        raise BadInput(
            f"The {command.argument.name} is empty. Write it as {ctx.command(command.usage)}."
        )
    return command, argument, options


def _command(ctx: RunContext, name: str) -> Command:
    if name not in _BY_NAME:
        nearest = closest(name[:40], _BY_NAME)
        advice = f"Did you mean {ctx.command(nearest[0])}?" if nearest else "Say help for a list."
        raise BadInput(f"There is no command /{shorten(name, 40)}. {advice}")
    return _BY_NAME[name]


def _options(command: Command, argument: str) -> tuple[str, dict[str, str]]:
    """Options stand in front of the argument, after its first word, or after all of it."""
    known = {
        option.name: option for option in (*command.options, *[_SOURCE] * command.takes_source)
    }
    given, lead = {}, ""
    if (word := _FIRST_WORD.match(argument)) and any(o.name == word[1] for o in command.options):
        lead, argument = word[0], argument[word.end() :]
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
    return (lead + argument).rstrip(), given


def _value(option: Option, text: str) -> tuple[str, str]:
    """The option's value, and the text after it."""
    if not option.takes_value:
        return "", text.lstrip()
    found = _VALUE.match(text)
    value = found[found.lastindex or 0] if found else ""
    if not found or (option.choices and value.casefold() not in option.choices):
        raise BadInput(f"--{option.name} needs {' or '.join(option.choices) or 'a value'}.")
    return value.casefold() if option.choices else value, text[found.end() :].lstrip()


def buttons_for(trace: Trace, parts: Sequence[Part]) -> tuple[Action, ...]:
    if trace.is_ephemeral or not trace.plan or trace.intent == "chat":
        return ()
    buttons: list[Action] = ["steps"]
    used = [attempt for attempt in trace.attempts if attempt.used]
    queries = [part for part in parts if isinstance(part, Query)]
    # The button shows what the run's record holds, so any other query stays in the reply.
    is_on_record = {query.text for query in queries} <= {attempt.query.text for attempt in used}
    if trace.outcome == "answered" and is_on_record and _are_long(queries):
        buttons.insert(0, "query")
    table = next((part for part in reversed(parts) if isinstance(part, Table)), None)
    if trace.intent in _ANSWERS and table and used and len(table.rows) <= _ROWS_TRIED_AS_CHART:
        if len(used) == 1 and used[0].query.language == "sql" and _is_series(table):
            buttons.append("why")
        is_drawn = any(isinstance(part, Chart | Network) for part in parts)
        if not is_drawn and picture_of(table, "", used[-1].query.language, ChartRequest()):
            buttons.append("chart")
        if table.row_count <= _ROWS_WITHOUT_CSV and len(table.rows) * len(table.columns) > 1:
            buttons.append("csv")
    if trace.intent in (*_ANSWERS, "search", "report", "why") and trace.outcome != "asked back":
        buttons += ["good", "bad"] if trace.outcome == "answered" else ["bad"]
    is_one_query = trace.intent in (*_ANSWERS, "verify") and len(used) == 1
    recurs = trace.intent in ("health", "report") or is_one_query
    if recurs and trace.origin and trace.outcome == "answered":
        buttons.append("schedule")
    return (*buttons, "delete")


def _are_long(queries: Sequence[Query]) -> bool:
    text = "\n".join(query.text for query in queries)
    return len(text) > _QUERY_CHARACTERS or len(text.splitlines()) > _QUERY_LINES


def _is_series(table: Table) -> bool:
    with suppress(BadInput):
        series = read_series(table.columns, table.rows)
        return (
            len(table.columns) <= _SERIES_COLUMNS
            and len(series.values) > len(series.until(max(series.cells))) / 2
        )
    return False


def choices_in(parts: Sequence[Part]) -> tuple[str, ...]:
    return tuple(option for part in parts if isinstance(part, Choices) for option in part.options)


async def chosen_text(ctx: RunContext, press: Press) -> str:
    """The message that a choice stands for."""
    run = await visible_run(ctx, press.run_id)
    if ctx.audience.is_private:
        raise BadInput("That choice was private. Ask it in a direct message.")
    numbered = {str(number): choice for number, choice in enumerate(run.choices, start=1)}
    if (choice := numbered.get(press.text)) is None:
        raise BadInput("That choice is no longer on record. Type it instead.")
    if run.intent == "verify" and run.outcome == "asked back":
        return f"/verify {choice} {run.id}"
    if run.outcome == "asked back":
        return f"{run.question} ({choice})"
    prefix = ctx.request.command_prefix
    return f"/{choice.removeprefix(prefix)}" if choice.startswith(prefix) else choice
