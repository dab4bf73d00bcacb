"""Years and months compared in a form that no row can match."""

import re
from collections.abc import AsyncIterator

from sqlglot import exp

from core.analysis.checks.inspection import Finding
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.reading.blocks import Block
from core.analysis.checks.sql.reading.nodes import function_name, sides

_WIDTHS = {"%Y": 4, "%m": 2, "%d": 2, "%H": 2, "%M": 2, "%w": 1}
_PERIOD = re.compile(r"([12]\d{3})(?:-(0[1-9]|1[0-2]))?")
_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.In, exp.Between)


async def periods_as_instants(case: Case, block: Block) -> AsyncIterator[Finding]:
    """`paid_at = '2024-07'`."""
    for test in (node for node in block.nodes if isinstance(node, exp.EQ)):
        for subject, value in sides(test):
            period = _PERIOD.fullmatch(value.name) if isinstance(value, exp.Literal) else None
            origin = block.origin(subject) if period else None
            if not (period and origin and origin.is_of("date", "timestamp")):
                continue
            # SQLite lets a date column hold a bare year.
            stored = block.unqualified(origin.column.name).eq(value)
            if block.rules.name == "sqlite" and await case.exists(block, origin.table, stored):
                continue
            year, month = int(period[1]), int(period[2] or 0)
            after = (year, month + 1) if 0 < month < 12 else (year + 1, 1)
            start, end = (f"{y}-{m:02}-01" for y, m in ((year, month or 1), after))
            span = exp.and_(subject >= exp.Literal.string(start), subject < exp.Literal.string(end))
            yield Finding(
                "unknown-value",
                f"{origin} holds whole dates, so it never equals {case.sql(value)}.",
                case.draft().replace(test, span).mend(f"Took in all of {value.name}."),
            )


async def years_as_dates(case: Case, block: Block) -> AsyncIterator[Finding]:
    """SQLite's date functions take a stored year for a Julian day."""
    for call in block.nodes:
        if function_name(call) != "strftime" or len(call.expressions) != 2:
            continue
        pattern, year = call.expressions
        origin = block.origin(year)
        if not (origin and origin.is_year and block.text(pattern) == "%Y"):
            continue
        longer = exp.Length(this=block.unqualified(origin.column.name)) > 4
        if await case.exists(block, origin.table, longer) is False:
            draft = case.draft().replace(call, exp.cast(year, "TEXT"))
            message = f"{origin} holds a year and no date, so strftime misreads it."
            yield Finding("unknown-value", message, draft.mend(f"Used {origin} as the year it is."))


async def unpadded_date_parts(case: Case, block: Block) -> AsyncIterator[Finding]:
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
            draft = case.draft()
            for value in misfits:
                draft.replace(value, exp.Literal.string(value.name.zfill(width)))
            written, padded = case.sql(misfits[0]), misfits[0].name.zfill(width)
            yield Finding(
                "unknown-value",
                f"{case.sql(call)} gives text such as '{padded}', which never equals {written}.",
                draft.mend(f"Changed {written} to '{padded}', as strftime gives it."),
            )
