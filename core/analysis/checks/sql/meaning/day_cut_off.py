"""A timestamp compared with a day, which stands for that day's first instant only."""

import re
from collections.abc import AsyncIterator, Iterator
from datetime import date, timedelta

from sqlglot import exp

from core.analysis.checks.day_words import asks_after, asks_before
from core.analysis.checks.inspection import Finding
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.reading.blocks import Block
from core.analysis.checks.sql.reading.keys import Origin
from core.analysis.checks.sql.reading.nodes import bare, function_name, sides
from core.cells import to_text

_DAY = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T]00:00(?::00)?)?")
_MAKES_A_DAY = re.compile(r"date|last_day", re.IGNORECASE)
_NAMES_THE_FIRST = re.compile(r"\b(0?1|first)\b")


async def days_cut_off(case: Case, block: Block) -> AsyncIterator[Finding]:
    for comparison, subject, values in _comparisons(block):
        origin = block.origin(_instant(subject))
        if not origin or not _may_hold_times(block, origin):
            continue
        days = [day for value in values if (day := _day(_written(block, value)))]
        # A mend would freeze a day that is computed, and a written midnight may be meant.
        is_certain = all(len(_written(block, value)) == len("2000-01-01") for value in values)
        if not days and len(values) == 1:
            days = await _computed_days(case, values[0])
        if not days or len(days) != len(values) or asks_before(case.question, days[0]):
            continue
        if isinstance(comparison, exp.GT):
            if is_certain and (finding := await _day_let_in(case, comparison, origin, days[0])):
                yield finding
            continue
        # The first of a month that the question does not name stands for a month's start.
        stands_in = days[0].day == 1 and (
            not is_certain or (case.question and not _NAMES_THE_FIRST.search(case.question))
        )
        if stands_in and not isinstance(comparison, exp.EQ | exp.In):
            continue
        lost = await _rows_after_midnight(case, block, origin, days)
        if not lost:
            continue
        whole = _whole_days(comparison, subject, days)
        named = ", ".join(map(str, days))
        mend = case.draft().replace(comparison, whole).mend(f"Included all of {named}.")
        if await case.difference(mend) == []:
            continue
        message = (
            f"{origin} holds times of day, so the comparison stops at the start of {named} "
            f"and misses the rest of it, which has {lost:,} of the table's rows."
        )
        yield Finding("day-cut-off", message, mend if is_certain and not stands_in else None)


async def _day_let_in(case: Case, test: exp.GT, origin: Origin, day: date) -> Finding | None:
    if not asks_after(case.question, day):
        return None
    later = test.this >= exp.Literal.string(day + timedelta(days=1))
    mend = case.draft().replace(test, later).mend(f"Left out all of {day}.")
    if not await case.difference(mend):
        return None
    message = f"{origin} holds times of day, so the comparison takes in most of {day} itself."
    return Finding("day-cut-off", message, mend)


def _comparisons(block: Block) -> Iterator[tuple[exp.Expr, exp.Expr, list[exp.Expr]]]:
    for node in block.nodes:
        options: list[tuple[exp.Expr, list[exp.Expr]]] = []
        if isinstance(node, exp.Between):
            options = [(node.this, [node.args["high"]])]
        elif isinstance(node, exp.In):
            options = [(node.this, node.expressions)]
        elif isinstance(node, exp.EQ):
            options = [(subject, [value]) for subject, value in sides(node)]
        elif isinstance(node, exp.LTE | exp.GT):
            options = [(node.this, [node.expression])]
        elif isinstance(node, exp.GTE):
            options = [(node.expression, [node.this])]
        yield from ((node, subject, values) for subject, values in options)


def _instant(subject: exp.Expr) -> exp.Expr:
    """The column inside functions that keep its time of day."""
    while function_name(subject) in ("min", "max", "datetime") and len(subject.expressions) == 1:
        subject = subject.expressions[0]
    return subject


async def _computed_days(case: Case, value: exp.Expr) -> list[date]:
    """The day that CURRENT_DATE or LAST_DAY(…) comes to."""
    if value.find(exp.Column, exp.Select) or isinstance(value, exp.Literal):
        return []
    rows = await case.rows(exp.select(value.copy())) if _MAKES_A_DAY.search(case.sql(value)) else ()
    return [day for row in rows or () if (day := _day(to_text(row[0])))]


def _written(block: Block, node: exp.Expr) -> str:
    node = bare(node)
    if isinstance(node, exp.Cast):
        node = node.this
    elif function_name(node) == "date" and len(node.expressions) == 1:
        node = node.expressions[0]
    return block.text(node) or ""


def _day(text: str) -> date | None:
    found = _DAY.fullmatch(text)
    try:
        day = date.fromisoformat(found[1]) if found else None
    except ValueError:
        return None
    return None if day == date.max else day


def _may_hold_times(block: Block, origin: Origin) -> bool:
    # SQLite stores what it is given, whatever the declared type.
    loose = block.rules.name == "sqlite" and origin.is_of("date")
    return loose or origin.is_text or origin.is_of("datetime", "timestamp")


def _before_next(subject: exp.Expr, day: date) -> exp.Expr:
    return exp.LT(this=subject.copy(), expression=exp.Literal.string(day + timedelta(days=1)))


async def _rows_after_midnight(case: Case, block: Block, origin: Origin, days: list[date]) -> int:
    column = block.unqualified(origin.column.name)
    spans = [exp.and_(column > exp.Literal.string(day), _before_next(column, day)) for day in days]
    query = exp.select("COUNT(*)").from_(block.write_table(origin.table)).where(exp.or_(*spans))
    rows = await case.rows(query)
    return int(to_text(rows[0][0])) if rows else 0


def _whole_days(comparison: exp.Expr, subject: exp.Expr, days: list[date]) -> exp.Expr:
    if isinstance(comparison, exp.Between):
        start = exp.GTE(this=subject.copy(), expression=comparison.args["low"].copy())
        return exp.and_(start, _before_next(subject, days[0]))
    if isinstance(comparison, exp.LTE | exp.GTE):
        return _before_next(subject, days[0])
    spans = [exp.and_(subject >= exp.Literal.string(d), _before_next(subject, d)) for d in days]
    return spans[0] if len(spans) == 1 else exp.Paren(this=exp.or_(*spans))
