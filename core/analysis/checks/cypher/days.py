"""A day compared with timestamps, so that all of it but its first instant is left out."""

from datetime import date, timedelta

from core.analysis.checks.cypher.conditions import rewritten
from core.analysis.checks.cypher.graph import Graph
from core.analysis.checks.cypher.literals import CLOCKS, Moment, moment_of
from core.analysis.checks.cypher.outline import Comparison, Outline
from core.analysis.checks.cypher.text import Edit, at
from core.analysis.checks.day_words import asks_before
from core.analysis.checks.inspection import Finding
from core.sources.cypher.quoting import quote
from core.sources.result import Result
from core.text import counted


async def days_cut_off(graph: Graph, result: Result) -> list[Finding]:
    outline, findings = graph.outline, []
    for one in outline.comparisons:
        moment, stored = moment_of(one.value), graph.type_of(one.read)
        if moment is None or not moment.bare or one.operator not in ("<=", "="):
            continue
        if asks_before(graph.inspection.question, moment.day):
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
        later = await graph.probe(
            f"MATCH {graph.pattern(one.read.entity)} WHERE {before}{held}{after} = {day} "
            f"AND {compared} > {outline.written(one.value)} RETURN count(*) AS later"
        )
        count = later.rows[0][0] if later and later.rows else 0
        if not isinstance(count, int) or not count:
            continue
        edits = (
            _before_next_day(outline, one, moment)
            if one.operator == "<="
            else rewritten(outline, one, before, f"{after} = {day}")
        )
        mend = outline.text.mend(f"Included the whole of {moment.day}.", *edits) if edits else None
        if mend and await graph.gives(mend.query, result):
            continue
        message = (
            f"{one.read.key} has a time of day, so {one.operator} {outline.written(one.value)} "
            f"stops at the start of {moment.day}. The graph has {counted(count, 'value')} later "
            "that day."
        )
        findings.append(Finding("day-cut-off", message, mend))
    return findings


def _before_next_day(outline: Outline, one: Comparison, moment: Moment) -> list[Edit] | None:
    if moment.day == date.max:
        return None
    value, following = outline.span(one.value), f"'{moment.day + timedelta(days=1)}'"
    mirrored = value.start < one.read.tokens.start
    return [
        Edit(at(value.stop), ">") if mirrored else Edit(at(value.start - 1), "<"),
        Edit(value, f"{moment.function}({following})" if moment.function else following),
    ]
