"""Tables that no condition connects, so that each row of one meets every row of the other."""

from collections.abc import AsyncIterator

from sqlglot import exp

from core.checks.check import ABOUT_PAIRS, WHOLE_MESSAGE, Problem, QueryCheck
from core.checks.sql.parsing.blocks import Block, RelationRef
from core.checks.sql.parsing.joins import components, conditions, table_names, unique_keys
from core.checks.sql.parsing.keys import join_hint, shortest_paths
from core.checks.sql.parsing.nodes import function_name, is_inside
from core.checks.sql.query import SqlQuery, each_block


@each_block
async def missing_joins(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    if len(block.relations) < 2 or any(relation.columns is None for relation in block.relations):
        return
    if _ignores_repeats(block):
        return
    groups = [
        group
        for group in components(block)
        if not all(() in unique_keys(block, relation) for relation in group)
    ]
    for group in groups[1:]:
        one, other = groups[0][0], group[0]
        linked = shortest_paths(block.keys, table_names(groups[0]), table_names(group))
        if linked or await _is_unmeant(query, block, one, other):
            message = (
                f"Nothing joins {one} to {other}, "
                "so each row of one is paired with every row of the other."
            )
            yield Problem(message + join_hint(linked), unless=ABOUT_PAIRS)


@each_block
async def uncorrelated_tests(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    """An EXISTS that never looks at the outer row keeps all rows or none."""
    outer, test = block.outer, block.select.parent
    if outer is None or not isinstance(test, exp.Exists):
        return
    within = [b for b in query.parsed.blocks if is_inside(b.select, test)]
    own = {relation for inner in within for relation in inner.relations}
    columns = [(b, c) for b in within for c in b.columns if not c.is_star and b.text(c) is None]
    if not all((field := b.field(column)) and field.relation in own for b, column in columns):
        return
    if linked := shortest_paths(
        block.keys, table_names(outer.relations), table_names(block.relations)
    ):
        one, other = outer.relations[0], block.relations[0]
        message = f"Nothing in EXISTS joins {other} to {one}, so it is the same for every row."
        yield Problem(message + join_hint(linked))


def _ignores_repeats(block: Block) -> bool:
    """Whether it takes only extremes and distinct values, which repeats do not change."""
    if not block.aggregates or block.groups or conditions(block):
        return False
    return all(
        function_name(call) in ("min", "max") or call.find(exp.Distinct)
        for call in block.aggregates
    )


async def _is_unmeant(query: SqlQuery, block: Block, one: RelationRef, other: RelationRef) -> bool:
    """With no known link, a written CROSS JOIN or a table of one row is taken to be meant."""
    if other.join and other.join.kind == "CROSS":
        return False
    for relation in (one, other):
        rows = await query.rows(exp.select("1").from_(relation.node.copy()).limit(2), block)
        if len(rows or ()) < 2:
            return False
    return True


CHECK = QueryCheck(
    "missing-join", after=[missing_joins, uncorrelated_tests], without_rows=WHOLE_MESSAGE
)
