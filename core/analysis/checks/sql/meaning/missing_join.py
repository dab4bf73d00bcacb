"""Tables that no condition connects, so that each row of one meets every row of the other."""

import re
from collections.abc import AsyncIterator

from sqlglot import exp

from core.analysis.checks.inspection import Finding
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.mending.joining import rejoin, table_names
from core.analysis.checks.sql.mending.paths import paths
from core.analysis.checks.sql.reading.blocks import Block, Relation
from core.analysis.checks.sql.reading.joins import components, conditions, unique_keys
from core.analysis.checks.sql.reading.nodes import function_name, is_inside

_ASKS_FOR_PAIRS = re.compile(r"\b(combinations?|pairs?|pairings?|cross)\b")


async def missing_joins(case: Case, block: Block) -> AsyncIterator[Finding]:
    if len(block.relations) < 2 or any(relation.columns is None for relation in block.relations):
        return
    if _ASKS_FOR_PAIRS.search(case.question) or _ignores_repeats(block):
        return
    groups = [
        group
        for group in components(block)
        if not all(() in unique_keys(block, relation) for relation in group)
    ]
    for group in groups[1:]:
        one, other = groups[0][0], group[0]
        linked = paths(block.keys, table_names(groups[0]), table_names(group))
        if linked or await _is_unmeant(case, block, one, other):
            message = (
                f"Nothing joins {one} to {other}, "
                "so each row of one is paired with every row of the other."
            )
            yield Finding("missing-join", message, rejoin(case, block, one, other))


async def uncorrelated_tests(case: Case, block: Block) -> AsyncIterator[Finding]:
    """An EXISTS that never looks at the outer row keeps all rows or none."""
    outer, test = block.outer, block.select.parent
    if outer is None or not isinstance(test, exp.Exists):
        return
    within = [b for b in case.statement.blocks if is_inside(b.select, test)]
    own = {relation for inner in within for relation in inner.relations}
    columns = [(b, c) for b in within for c in b.columns if not c.is_star and b.text(c) is None]
    if not all((field := b.field(column)) and field.relation in own for b, column in columns):
        return
    if paths(block.keys, table_names(outer.relations), table_names(block.relations)):
        one, other = outer.relations[0], block.relations[0]
        message = f"Nothing in EXISTS joins {other} to {one}, so it is the same for every row."
        yield Finding("missing-join", message)


def _ignores_repeats(block: Block) -> bool:
    """Whole tables side by side, of which only extremes and distinct values are taken."""
    if not block.aggregates or block.groups or conditions(block):
        return False
    return all(
        function_name(call) in ("min", "max") or call.find(exp.Distinct)
        for call in block.aggregates
    )


async def _is_unmeant(case: Case, block: Block, one: Relation, other: Relation) -> bool:
    """With no known link, a written CROSS JOIN or a table of one row is taken to be meant."""
    if other.join and other.join.kind == "CROSS":
        return False
    for relation in (one, other):
        rows = await case.rows(exp.select("1").from_(relation.node.copy()).limit(2), block)
        if len(rows or ()) < 2:
            return False
    return True
