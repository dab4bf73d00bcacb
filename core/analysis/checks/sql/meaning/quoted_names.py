"""A double-quoted name of nothing, which SQLite silently takes for a string."""

from collections.abc import AsyncIterator

from sqlglot import exp

from core.analysis.checks.inspection import Finding
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.reading.blocks import Block
from core.analysis.checks.sql.reading.nodes import is_aggregate
from core.analysis.checks.sql.reading.variants import nearest

_NEED_A_COLUMN = (
    *(exp.Select, exp.Distinct, exp.Group, exp.Ordered),
    *(exp.Add, exp.Sub, exp.Mul, exp.Div),
)


async def names_taken_for_text(case: Case, block: Block) -> AsyncIterator[Finding]:
    for column in block.columns:
        if block.text(column) is not None and _stands_for_a_column(block, column):
            names = [name for r in block.visible for name in (r.columns or {}).values()]
            message = f'There is no column "{column.name}", so SQLite took it for a piece of text.'
            if near := nearest(column.name, names):
                message += f" Nearest: {', '.join(near)}."
            elif isinstance(column.parent, exp.Select):
                # A label for each row, which the table shows for what it is.
                continue
            yield Finding("unknown-name", message)


def _stands_for_a_column(block: Block, column: exp.Column) -> bool:
    """As against `city = "Lyon"`, where text is meant."""
    parent = column.parent
    if isinstance(parent, exp.Predicate):
        return all(block.text(node) is not None for node in parent.find_all(exp.Column))
    if parent is not None and is_aggregate(parent):
        return parent.find(exp.Column) is column
    return isinstance(parent, _NEED_A_COLUMN)
