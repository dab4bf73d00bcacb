"""A part of a date that SQLite gives as padded text, compared with something that is not."""

from collections.abc import AsyncIterator

from sqlglot import exp

from core.analysis.checks.inspection import Finding
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.reading.blocks import Block
from core.analysis.checks.sql.reading.nodes import function_name

_WIDTHS = {"%Y": 4, "%m": 2, "%d": 2, "%H": 2, "%M": 2, "%w": 1}
_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.In, exp.Between)


async def unpadded_date_parts(case: Case, block: Block) -> AsyncIterator[Finding]:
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
