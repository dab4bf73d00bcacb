"""Dates, times and amounts that are kept as text or as numbers, and are used unconverted."""

import re
from collections.abc import AsyncIterator
from decimal import Decimal
from itertools import permutations
from typing import Literal

from sqlglot import exp

from core.checks.check import Problem, QueryCheck
from core.checks.sql.parsing.blocks import Block
from core.checks.sql.parsing.joins import equalities
from core.checks.sql.parsing.keys import ColumnOrigin
from core.checks.sql.parsing.nodes import bare, function_name
from core.checks.sql.query import SqlQuery, each_block
from core.grounding.profiles import stored_form
from core.types.cells import Cell, to_text
from core.types.numbers import stated_numbers
from core.types.text import shorten

Use = Literal[
    "sorted",
    "compared",
    "compared with a day",
    "added up",
    "read as a date",
    "read as seconds",
    "cast to a number",
]

_DAY = re.compile(r"\d{4}-\d\d")
_NOW = re.compile(r"\b(?:now|current_date|current_timestamp|curdate)\b", re.IGNORECASE)
_AS_EPOCH = re.compile(r"epoch|unix|%s", re.IGNORECASE)
_DATE_FUNCTIONS = ("date", "datetime", "strftime", "julianday", "year", "month", "date_format")
_RANGES = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_MISUSES: dict[str, tuple[Use, ...]] = {
    "epoch seconds": ("compared with a day", "read as a date"),
    "epoch milliseconds": ("compared with a day", "read as a date", "read as seconds"),
    "dates as text that is not ISO": (
        "sorted",
        "compared",
        "compared with a day",
        "read as a date",
    ),
    "formatted amounts as text": ("sorted", "compared", "added up", "cast to a number"),
    "numbers as text": ("sorted", "compared"),
    "times as text": ("added up",),
}


@each_block
async def misread_values(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    for column in block.columns:
        origin, use = block.origin(column), _use(query, block, column)
        is_about_days = use in _MISUSES["epoch milliseconds"]
        if not (origin and use and _may_be_misread(block, origin, is_about_days=is_about_days)):
            continue
        cells = await query.sample(block, origin)
        form = stored_form(origin.column, cells)
        if origin.column.type.lower().partition("(")[0] == "time" and cells:
            form = "times as text"
        if use not in _MISUSES.get(form or "", ()):
            continue
        if form == "formatted amounts as text" and use == "sorted" and _sort_rightly(cells):
            continue
        if form == "numbers as text":
            as_number = exp.Cast(this=column.copy(), to=exp.DataType.build("double"))
            if not await query.difference(query.edit().replace(column, as_number)):
                continue
        held = "times of day" if form == "times as text" else form
        yield Problem(
            f"{origin} holds {held}, such as {shorten(to_text(cells[0]), 40)}, so it is {use} "
            "wrongly. Convert it first."
        )


@each_block
async def codes_joined_as_numbers(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    """Beside a number, text is read as a number, so the codes 7 and 007 become one."""
    for equality in equalities(block):
        for text, number in permutations(map(block.origin, (equality.left, equality.right))):
            if not (text and number and text.is_text and number.is_number):
                continue
            column = block.unqualified(text.column.name)
            least, most = exp.Min(this=column), exp.Max(this=column.copy())
            probe = exp.select(least, most).from_(block.write_table(text.table))
            probe = probe.group_by(exp.cast(column, "double")).having(least.neq(most)).limit(5)
            for row in await query.rows(probe) or ():
                one, other = map(to_text, row)
                if not (one.isdecimal() and other.isdecimal() and Decimal(one) == Decimal(other)):
                    continue
                matches = block.unqualified(number.column.name).eq(exp.Literal.number(Decimal(one)))
                if await query.exists(block, number.table, matches):
                    yield Problem(
                        f"{text} is text and {number} a number, so the join takes '{one}' and "
                        f"'{other}' for the same. If they are not, cast the number to text."
                    )
                    break


def _sort_rightly(amounts: list[Cell]) -> bool:
    texts = sorted(map(to_text, amounts))
    numbers = [next((n.value for n in stated_numbers(text)), Decimal()) for text in texts]
    return numbers == sorted(numbers)


def _may_be_misread(block: Block, origin: ColumnOrigin, *, is_about_days: bool) -> bool:
    if origin.is_text or (is_about_days and origin.is_number):
        return not origin.column.choices
    # SQLite stores what it is given, and MySQL adds times up as if their digits were a number.
    habits = block.engine.habits
    is_lenient = habits.stores_any_value or not origin.is_of("date", "stamp")
    return origin.is_of("date", "time") and is_lenient and bool(habits.text_arithmetic)


def _use(query: SqlQuery, block: Block, column: exp.Column) -> Use | None:
    node: exp.Expr = column
    while isinstance(node.parent, exp.Paren | exp.Alias):
        node = node.parent
    outer, name = node.parent, function_name(node.parent)
    if outer is None:
        return None
    if name in ("min", "max") or isinstance(outer, exp.Ordered):
        return "sorted"
    if name in ("sum", "avg", "total"):
        return "added up"
    if name in _DATE_FUNCTIONS:
        return "read as seconds" if _AS_EPOCH.search(query.sql(outer)) else "read as a date"
    if name in ("to_timestamp", "from_unixtime"):
        return "read as seconds"
    if isinstance(outer, exp.Cast) and outer.to.is_type(*exp.DataType.NUMERIC_TYPES):
        return "cast to a number"
    others = [bare(part) for part in outer.iter_expressions() if part is not node]
    if not isinstance(outer, (*_RANGES, exp.EQ)) or any(part.find(exp.Select) for part in others):
        return None
    written = " ".join(map(query.sql, others))
    is_day = any(_DAY.match(block.text(part) or "") for part in others) or _NOW.search(written)
    if is_day and not _AS_EPOCH.search(written):
        return "compared with a day"
    return "compared" if isinstance(outer, _RANGES) else None


CHECK = QueryCheck(
    "stored-form",
    after=[misread_values, codes_joined_as_numbers],
    without_rows="It takes a column for dates or numbers that keeps them in another form.",
)
