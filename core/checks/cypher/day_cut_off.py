"""A timestamp compared with a day, which stands for only that day's first instant."""

from collections.abc import AsyncIterator
from datetime import date, timedelta

from core.checks.check import Problem, QueryCheck, before_day, differing_rows
from core.checks.cypher.parsing.outline import CLOCKS, Comparison, Moment, QueryOutline, moment_of
from core.checks.cypher.parsing.text import Edit, at
from core.checks.cypher.query import CypherQuery
from core.sources.cypher.syntax import quote
from core.types.text import counted


async def days_cut_off(query: CypherQuery) -> AsyncIterator[Problem]:
    outline = query.outline
    for one in outline.comparisons:
        moment, stored = moment_of(one.value), query.type_of(one.read)
        if moment is None or not moment.bare or one.operator not in ("<=", "="):
            continue
        held = f"n.{quote(one.read.key)}"
        if stored == "STRING" and not one.function and not moment.function:
            before, after, day = "left(", ", 10)", f"'{moment.day}'"
        elif moment.function != "date" and moment.function == (one.function or CLOCKS.get(stored)):
            before, after, day = "date(", ")", f"date('{moment.day}')"
            if one.function:
                before, after = f"date({one.function}(", "))"
        else:
            continue
        compared = f"{one.function}({held})" if one.function else held
        later = await query.inspection.probe(
            f"MATCH {query.pattern(one.read.entity)} WHERE {before}{held}{after} = {day} "
            f"AND {compared} > {outline.written(one.value)} RETURN count(*) AS later"
        )
        count = later.rows[0][0] if later and later.rows else 0
        if not isinstance(count, int) or not count:
            continue
        edits = _before_next_day(outline, one, moment) if one.operator == "<=" else None
        if one.operator == "=" and one.whole:
            edits = [Edit(one.whole, f"{before}{outline.text.of(one.read.tokens)}{after} = {day}")]
        whole_day = await query.rows_with(*edits) if edits else None
        if whole_day is not None and not differing_rows(whole_day, query.rows):
            continue
        message = (
            f"{one.read.key} has a time of day, so {one.operator} {outline.written(one.value)} "
            f"stops at the start of {moment.day}. The graph has {counted(count, 'value')} later "
            "that day."
        )
        yield Problem(message, unless=before_day(moment.day))


def _before_next_day(outline: QueryOutline, one: Comparison, moment: Moment) -> list[Edit] | None:
    if moment.day == date.max:
        return None
    value, following = outline.span(one.value), f"'{moment.day + timedelta(days=1)}'"
    mirrored = value.start < one.read.tokens.start
    return [
        Edit(at(value.stop), ">") if mirrored else Edit(at(value.start - 1), "<"),
        Edit(value, f"{moment.function}({following})" if moment.function else following),
    ]


CHECK = QueryCheck(
    "day-cut-off",
    after=[days_cut_off],
    without_rows="It compares times of day with a bare date, which means that day's midnight.",
)
