"""A timestamp compared with a day, which stands for only that day's first instant."""

import re
from collections.abc import AsyncIterator, Iterator
from datetime import date, timedelta

from sqlglot import exp

from core.checks.check import INCLUDES_THE_START, Problem, QueryCheck, before_day
from core.checks.sql.parsing.blocks import Block
from core.checks.sql.parsing.keys import ColumnOrigin
from core.checks.sql.parsing.nodes import bare, function_name, sides
from core.checks.sql.query import EditedQuery, SqlQuery, each_block
from core.types.cells import to_text

_DAY = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T]00:00(?::00)?)?")
_MAKES_A_DAY = re.compile(r"date|last_day", re.IGNORECASE)


@each_block
async def days_cut_off(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    for comparison, subject, values in _comparisons(block):
        origin = block.origin(_instant(subject))
        if not origin or not _may_hold_times(block, origin):
            continue
        days = [day for value in values if (day := _day(_written(block, value)))]
        if not days and len(values) == 1:
            days = await _computed_days(query, values[0])
        if not days or len(days) != len(values):
            continue
        is_bare = all(len(_written(block, value)) == len("2000-01-01") for value in values)
        # As the bound of a range, the first of a month usually means where that month starts.
        is_month = days[0].day == 1 and not isinstance(comparison, exp.EQ | exp.In)
        if isinstance(comparison, exp.GT):
            problem = (
                None
                if is_month or not is_bare
                else await _day_let_in(query, comparison, origin, days[0])
            )
        elif is_month and (query.inspection.by_model or not is_bare):
            problem = None
        else:
            edited = query.edit().replace(comparison, _whole_days(comparison, subject, days))
            problem = await _days_left_out(query, block, edited, origin, days)
        if problem:
            yield problem


async def _days_left_out(
    query: SqlQuery, block: Block, edited: EditedQuery, origin: ColumnOrigin, days: list[date]
) -> Problem | None:
    lost = await _rows_after_midnight(query, block, origin, days)
    if not lost or await query.difference(edited) == []:
        return None
    named = ", ".join(map(str, days))
    message = (
        f"{origin} holds times of day, so the comparison stops at the start of {named} "
        f"and misses the rest of it, which has {lost:,} of the table's rows."
    )
    return Problem(message, unless=before_day(days[0]))


async def _day_let_in(
    query: SqlQuery, test: exp.GT, origin: ColumnOrigin, day: date
) -> Problem | None:
    later = test.this >= exp.Literal.string(day + timedelta(days=1))
    if not await query.difference(query.edit().replace(test, later)):
        return None
    message = f"{origin} holds times of day, so the comparison takes in most of {day} itself."
    return Problem(message, unless=INCLUDES_THE_START)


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


async def _computed_days(query: SqlQuery, value: exp.Expr) -> list[date]:
    """The day that CURRENT_DATE or LAST_DAY(…) comes to."""
    if value.find(exp.Column, exp.Select) or isinstance(value, exp.Literal):
        return []
    rows = (
        await query.rows(exp.select(value.copy())) if _MAKES_A_DAY.search(query.sql(value)) else ()
    )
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


def _may_hold_times(block: Block, origin: ColumnOrigin) -> bool:
    loose = block.engine.habits.stores_any_value and origin.is_of("date")
    return loose or origin.is_text or origin.is_of("datetime", "timestamp")


def _before_next(subject: exp.Expr, day: date) -> exp.Expr:
    return exp.LT(this=subject.copy(), expression=exp.Literal.string(day + timedelta(days=1)))


async def _rows_after_midnight(
    query: SqlQuery, block: Block, origin: ColumnOrigin, days: list[date]
) -> int:
    column = block.unqualified(origin.column.name)
    spans = [exp.and_(column > exp.Literal.string(day), _before_next(column, day)) for day in days]
    probe = exp.select("COUNT(*)").from_(block.write_table(origin.table)).where(exp.or_(*spans))
    rows = await query.rows(probe)
    return int(to_text(rows[0][0])) if rows else 0


def _whole_days(comparison: exp.Expr, subject: exp.Expr, days: list[date]) -> exp.Expr:
    if isinstance(comparison, exp.Between):
        start = exp.GTE(this=subject.copy(), expression=comparison.args["low"].copy())
        return exp.and_(start, _before_next(subject, days[0]))
    if isinstance(comparison, exp.LTE | exp.GTE):
        return _before_next(subject, days[0])
    spans = [exp.and_(subject >= exp.Literal.string(d), _before_next(subject, d)) for d in days]
    return spans[0] if len(spans) == 1 else exp.Paren(this=exp.or_(*spans))


CHECK = QueryCheck(
    "day-cut-off",
    after=[days_cut_off],
    without_rows="It compares times of day with a bare date, which means that day's midnight.",
)
