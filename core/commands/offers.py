"""The buttons and choices that a reply offers."""

from collections.abc import Sequence

from core.agent.pictures import PictureWish, picture_of
from core.call import Call
from core.commands.runs import visible_run
from core.errors import BadInput
from core.reply import Chart, Choices, Network, Part, Table
from core.request import Action, Press
from core.trace import Trace

_ANSWERS = ("query", "own query")
_ROWS_TRIED_AS_CHART = 1_000
# A longer result comes with its CSV.
_ROWS_WITHOUT_CSV = 30


def buttons_for(trace: Trace, parts: Sequence[Part]) -> tuple[Action, ...]:
    if trace.is_aside or not trace.plan or trace.intent == "chat":
        return ()
    buttons: list[Action] = ["steps"]
    used = [attempt for attempt in trace.attempts if attempt.used]
    table = next((part for part in reversed(parts) if isinstance(part, Table)), None)
    if trace.intent in _ANSWERS and table and used and len(table.rows) <= _ROWS_TRIED_AS_CHART:
        is_drawn = any(isinstance(part, Chart | Network) for part in parts)
        if not is_drawn and picture_of(table, "", used[-1].query.language, PictureWish()):
            buttons.append("chart")
        if table.row_count <= _ROWS_WITHOUT_CSV and len(table.rows) * len(table.columns) > 1:
            buttons.append("csv")
    if trace.intent in (*_ANSWERS, "search", "report") and trace.outcome != "asked back":
        buttons += ["good", "bad"] if trace.outcome == "answered" else ["bad"]
    is_one_query = trace.intent in (*_ANSWERS, "verify") and len(used) == 1
    recurs = trace.intent in ("health", "report") or is_one_query
    if recurs and trace.origin and trace.outcome == "answered":
        buttons.append("schedule")
    return (*buttons, "delete")


def choices_in(parts: Sequence[Part]) -> tuple[str, ...]:
    return tuple(option for part in parts if isinstance(part, Choices) for option in part.options)


async def chosen_text(call: Call, press: Press) -> str:
    """The message that a choice stands for."""
    run = await visible_run(call, press.run_id)
    if call.trace.private:
        raise BadInput("That choice was private. Ask it in a direct message.")
    numbered = {str(number): choice for number, choice in enumerate(run.choices, start=1)}
    if (choice := numbered.get(press.text)) is None:
        raise BadInput("That choice is no longer on record. Type it instead.")
    if run.intent == "verify" and run.outcome == "asked back":
        return f"/verify {choice} {run.id}"
    if run.outcome == "asked back":
        return f"{run.question} ({choice})"
    prefix = call.request.command_prefix
    return f"/{choice.removeprefix(prefix)}" if choice.startswith(prefix) else choice
