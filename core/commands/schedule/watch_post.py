"""One check of a watch: whether it has tripped, and what it would post."""

from core.agent.state import State
from core.context.run import RunContext
from core.schedules.thresholds import in_words, is_met, value_of
from core.schedules.timing import title
from core.types.formatting import value_for_people
from core.types.reply import Notice, Part, Query, Table, Text
from core.types.text import counted
from memory.repositories import ScheduleEntry


async def watch_post(ctx: RunContext, entry: ScheduleEntry, answered: State) -> tuple[Part, ...]:
    schedule, candidate = entry.schedule, answered.done[-1]
    limit, result = schedule.threshold, candidate.result
    # While `posting` is set, the channel may still see the watch as tripped.
    was_tripped = bool(entry.progress and (entry.progress.tripped or entry.progress.posting))
    more: list[Part] = []
    over = "🟢 Recovered"
    if schedule.unusual:
        # Here, since it loads numpy and scipy.
        from core.commands.schedule.unusual import JudgedSeries

        judged = await JudgedSeries.of(ctx, result, schedule.unusual)
        tripped, now = judged.is_tripped, judged.state
        over = "🟡 At a new level" if judged.new_normal else over
        more = [
            *judged.new_normal,
            judged.chart("" if schedule.subject == schedule.query else schedule.subject),
        ]
        if tripped and not (was_tripped and ctx.request.unprompted):
            more += await judged.why(ctx, candidate)
    else:
        tripped = is_met(limit, result)
        if limit:
            now = f"is {value_for_people('value', value_of(result))}"
        else:
            now = f"returns {counted(result.row_count, 'row')}"
        now += f". I alert when {in_words(limit)}."
        more = [part for part in answered.parts if isinstance(part, Table) and not limit]
    ctx.trace.quality = {"tripped": tripped}
    ctx.trace.extras["watch"] = {"id": schedule.id, "tripped": tripped}
    # Recording every unchanged check would push all other runs out of the history.
    ctx.trace.is_recorded = tripped != was_tripped or not ctx.request.unprompted
    state = "🔴 Alert" if tripped else over if was_tripped else "🟢 All is well"
    kept = (part for part in answered.parts if isinstance(part, Notice | Query))
    return (Text(f"{state}: {title(schedule)} {now}"), *more, *kept)
