"""A filter on a value that the column does not hold, or in a form that no row can match."""

import re
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from sqlglot import exp

from core.checks.check import Problem, QueryCheck
from core.checks.names import normal_form
from core.checks.sql.parsing.blocks import Block
from core.checks.sql.parsing.keys import ColumnOrigin
from core.checks.sql.parsing.nodes import bare, columns_in, function_name, sides
from core.checks.sql.query import SqlQuery, each_block, if_rejected

# A date or a number that no row has is not a misspelling: the answer is simply none.
_FIGURES = re.compile(r"[\d\s.,:/%_+T-]*")
_WIDTHS = {"%Y": 4, "%m": 2, "%d": 2, "%H": 2, "%M": 2, "%w": 1}
_PERIOD = re.compile(r"([12]\d{3})(?:-(0[1-9]|1[0-2]))?")
_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.In, exp.Between)


@dataclass(frozen=True)
class _Filter:
    comparison: exp.Expr
    subject: exp.Expr
    text: str
    origin: ColumnOrigin

    @property
    def is_pattern(self) -> bool:
        return isinstance(self.comparison, exp.Like | exp.ILike)

    @property
    def core(self) -> str:
        return self.text.strip("%") if self.is_pattern else self.text


@each_block
async def unknown_values(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    for found in _filters(block):
        if await _matches_nothing(query, block, found):
            yield await _problem(query, block, found)


@each_block
async def rejected_values(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    """Strict engines reject a value that is not in an enum, and a word compared with a number."""
    for found in () if block.engine.habits.text_arithmetic else _filters(block):
        choices = found.origin.column.choices
        is_invalid = found.text not in choices if choices else found.origin.is_number
        if is_invalid and isinstance(found.subject, exp.Column) and not found.is_pattern:
            yield await _problem(query, block, found)


def _filters(block: Block) -> Iterator[_Filter]:
    for node in block.nodes:
        if isinstance(node, exp.EQ | exp.NEQ):
            pairs = sides(node)
        elif isinstance(node, exp.Like | exp.ILike) and not isinstance(node.parent, exp.Escape):
            pairs = sides(node)[:1]
        elif isinstance(node, exp.In):
            pairs = [(bare(node.this), item) for item in node.expressions]
        # A CASE with more branches is a lookup table, and need not match in every branch.
        elif isinstance(node, exp.Case) and node.this and len(node.args["ifs"]) == 1:
            pairs = [(bare(node.this), node.args["ifs"][0].this)]
        else:
            continue
        for subject, literal in pairs:
            text = block.text(literal)
            if text is None or _FIGURES.fullmatch(text) or not _is_plain(subject):
                continue
            # COALESCE may supply the very text that is looked for.
            if any(
                normal_form(given.name) == normal_form(text)
                for given in subject.find_all(exp.Literal)
            ):
                continue
            columns = columns_in(subject)
            origin = block.origin(columns[0]) if columns else None
            fields = [block.field(column) for column in columns]
            one_table = len({field and field.relation for field in fields}) == 1
            if origin and one_table and (origin.is_text or origin.is_number or text == "NULL"):
                yield _Filter(node, subject, text, origin)


def _is_plain(subject: exp.Expr) -> bool:
    """A column, perhaps trimmed, with a default, in one letter case or joined to others."""
    return all(
        isinstance(
            node, exp.Column | exp.Identifier | exp.Literal | exp.DPipe | exp.Paren | exp.Trim
        )
        or function_name(node) in ("concat", "trim", "coalesce", "ifnull", "lower", "upper")
        for node in subject.walk()
    )


def _on_the_table(block: Block, subject: exp.Expr) -> exp.Expr:
    """The subject in the stored table's own column names."""
    copy = exp.Paren(this=subject.copy())
    for column in columns_in(copy):
        if origin := block.origin(column):
            column.replace(block.unqualified(origin.column.name))
    return copy


async def _matches_nothing(query: SqlQuery, block: Block, found: _Filter) -> bool:
    if isinstance(found.subject, exp.Column):
        if found.text in found.origin.column.choices or _is_indexed(query, found):
            return False
        # MySQL would read the word as 0, and might find that.
        if found.origin.is_number and block.engine.habits.compares_words_as_zero:
            return True
    # Only the database knows whether its collation ignores letter case or accents.
    test = type(found.comparison) if found.is_pattern else exp.EQ
    subject = _on_the_table(block, found.subject)
    condition = test(this=subject, expression=exp.Literal.string(found.text))
    return await query.exists(block, found.origin.table, condition) is False


def _is_indexed(query: SqlQuery, found: _Filter) -> bool:
    stored = query.inspection.values.spelled_like(found.core)
    return any(
        (one.table, one.column, one.value) == (*found.origin.place, found.core) for one in stored
    )


async def _problem(query: SqlQuery, block: Block, found: _Filter) -> Problem:
    joined = len(columns_in(found.subject)) > 1
    subject = query.sql(found.subject) if joined else found.origin.column.name
    verb = "like " if found.is_pattern else ""
    message = f"No row of {found.origin.table.name} has {subject} {verb}'{found.text}'."
    return Problem(message + await _evidence(query, block, found))


async def _evidence(query: SqlQuery, block: Block, found: _Filter) -> str:
    """A sentence, after a space, on what is stored: here in another spelling, or elsewhere."""
    origin, values = found.origin, query.inspection.values
    if found.text.lower() == "null":
        return " To find missing values, use IS NULL."
    homes = values.spelled_like(found.core)
    spellings = [one.value for one in homes if (one.table, one.column) == origin.place]
    if not spellings and origin.is_text and not found.is_pattern:
        # The index is bounded, and holds no concatenations.
        subject = _on_the_table(block, found.subject)
        same = exp.Lower(this=subject.copy()).eq(exp.Lower(this=exp.Literal.string(found.text)))
        probe = exp.select(subject).distinct().from_(block.write_table(origin.table)).where(same)
        spellings = [str(row[0]) for row in await query.rows(probe.limit(2)) or ()]
    if homes and not spellings:
        return f" {homes[0].table}.{homes[0].column} has '{homes[0].value}'."
    near = spellings or values.nearest(found.core, *origin.place) or origin.column.choices
    return f" It has {', '.join(map(repr, near))}." if near else ""


@each_block
async def periods_as_instants(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    """A date compared with a month or a year, as in `paid_at = '2024-07'`."""
    for test in (node for node in block.nodes if isinstance(node, exp.EQ)):
        for subject, value in sides(test):
            period = _PERIOD.fullmatch(value.name) if isinstance(value, exp.Literal) else None
            origin = block.origin(subject) if period else None
            if not (period and origin and origin.is_of("date", "timestamp")):
                continue
            # SQLite lets a date column hold a bare year.
            stored = block.unqualified(origin.column.name).eq(value)
            is_loose = block.engine.habits.stores_any_value
            if is_loose and await query.exists(block, origin.table, stored):
                continue
            year, month = int(period[1]), int(period[2] or 0)
            after = (year, month + 1) if 0 < month < 12 else (year + 1, 1)
            start, end = (f"{y}-{m:02}-01" for y, m in ((year, month or 1), after))
            yield Problem(
                f"{origin} holds whole dates, so it never equals {query.sql(value)}. "
                f"That period is >= '{start}' and < '{end}'."
            )


@each_block
async def years_as_dates(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    """SQLite's date functions take a stored year for a Julian day."""
    for call in block.nodes:
        if function_name(call) != "strftime" or len(call.expressions) != 2:
            continue
        pattern, year = call.expressions
        origin = block.origin(year)
        if not (origin and origin.is_year and block.text(pattern) == "%Y"):
            continue
        longer = exp.Length(this=block.unqualified(origin.column.name)) > 4
        if await query.exists(block, origin.table, longer) is False:
            yield Problem(f"{origin} holds a year and no date, so strftime misreads it.")


@each_block
async def unpadded_date_parts(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    """SQLite's strftime gives padded text, which equals no number."""
    for call in block.nodes:
        if function_name(call) != "strftime" or not isinstance(call.parent, _COMPARISONS):
            continue
        width = _WIDTHS.get(call.expressions[0].name, 0) if call.expressions else 0
        misfits = [
            value
            for value in call.parent.iter_expressions()
            if isinstance(value, exp.Literal)
            and value.name.isdecimal()
            and len(value.name) in ((width,) if width > 2 else range(width + 1))
            and not (value.is_string and len(value.name) == width)
        ]
        if misfits:
            written, padded = query.sql(misfits[0]), misfits[0].name.zfill(width)
            yield Problem(
                f"{query.sql(call)} gives text such as '{padded}', which never equals {written}.",
            )


CHECK = QueryCheck(
    "unknown-value",
    before=[if_rejected(rejected_values), if_rejected(periods_as_instants)],
    after=[unknown_values, unpadded_date_parts, years_as_dates, periods_as_instants],
    without_rows="It filters on a value that the column does not hold.",
)
