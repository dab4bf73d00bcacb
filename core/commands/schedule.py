"""`schedule` and `watch`: reading what is to be posted, and when."""

from core.call import Call
from core.commands.runs import last_answer
from core.commands.schedule_management import manage
from core.errors import BadInput
from core.reply import Part
from core.schedules.making import Wish, schedule_run, schedule_text
from core.schedules.phrases import EXAMPLES, split_timing
from core.schedules.thresholds import split_any_row, split_threshold, threshold
from core.schedules.timing import Timing

_LAST_ANSWER = ("", "this", "that", "it")
_REPEATABLE = ("query", "own query", "verify", "health", "report")
_WATCHED_EVERY = "*/15 * * * *"


async def schedule(call: Call, argument: str) -> tuple[Part, ...]:
    if (managed := await manage(call, argument)) is not None:
        return managed
    timing, what = split_timing(argument, call.timezone)
    if timing is None:
        raise BadInput(
            f"Say when, at the start or the end, like {EXAMPLES}. For example: "
            f"{call.command('schedule')} health weekdays at 9:00"
        )
    return await _make(call, Wish(timing), what)


async def watch(call: Call, argument: str) -> tuple[Part, ...]:
    if (managed := await manage(call, argument)) is not None:
        return managed
    timing, what = split_timing(argument, call.timezone, is_optional=True)
    on_any_row, what = split_any_row(f" {what}")
    limit, what = (None, what) if on_any_row else split_threshold(what)
    if timing is None:
        timing, what = split_timing(what.strip(), call.timezone, is_optional=True)
    given = [(s, call.options[n]) for n, s in (("above", ">"), ("below", "<")) if n in call.options]
    if len(given) + bool(limit) > 1:
        raise BadInput("A watch has one threshold. Make one for each.")
    limit = threshold(*given[0]) if given else limit
    wish = Wish(timing or Timing(_WATCHED_EVERY, call.timezone), True, limit, on_any_row)
    return await _make(call, wish, what.strip())


async def _make(call: Call, wish: Wish, what: str) -> tuple[Part, ...]:
    if len(what) > 1 and what[0] + what[-1] in ('""', "“”") and what[0] not in what[1:-1]:
        what = what[1:-1]
    if what.casefold() not in _LAST_ANSWER:
        return await schedule_text(call, wish, what)
    if (run := await last_answer(call, _REPEATABLE)) is None:
        raise BadInput("Say what to post: health, report TOPIC, a question or a query.")
    return await schedule_run(call, wish, run)
