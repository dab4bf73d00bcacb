"""Columns and aliases that do not exist, and columns that could mean two things."""

from collections.abc import AsyncIterator

from sqlglot import exp

from core.analysis.checks.inspection import Finding, Mend
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.mending.joining import rejoin
from core.analysis.checks.sql.names.column_mends import mend_column
from core.analysis.checks.sql.reading.blocks import Block, Field
from core.analysis.checks.sql.reading.joins import equalities
from core.analysis.checks.sql.reading.nodes import function_name, is_inside
from core.analysis.checks.sql.reading.variants import nearest

_SYSTEM_COLUMNS = frozenset({"ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"})
_TAKE_A_UNIT = frozenset({"timestampdiff", "timestampadd", "get_format"})
_LISTED_COLUMNS = 15
_LISTED_ELSEWHERE = 3


async def unknown_columns(case: Case, block: Block) -> AsyncIterator[Finding]:
    for finding in _unknown_in_using(case, block):
        yield finding
    # Joins come first, since their mends bring in the tables that other columns are missing.
    for column in sorted(block.columns, key=lambda c: c.find_ancestor(exp.Join) is None):
        found = block.matches(column)
        if len(found) > 1 and not _is_settled(block, column, found):
            options = " or ".join(case.sql(block.write(field)) for field in found)
            message = f"The column {column.name} is ambiguous: write {options}."
            yield Finding("unknown-name", message, _qualify(case, block, column, found))
        elif not found and _is_unknown(block, column):
            mend = await mend_column(case, block, column)
            yield Finding("unknown-name", _explain(block, column), mend)


def _is_unknown(block: Block, column: exp.Column) -> bool:
    key = block.key(column.this)
    if key in block.rules.row_ids or key in _SYSTEM_COLUMNS:
        return False
    if relation := block.named(column):
        return relation.columns is not None and not column.is_star
    if any(relation.columns is None for relation in block.visible):
        return False
    if column.table:
        return True
    is_unit = function_name(column.parent) in _TAKE_A_UNIT and column.index == 0
    is_keyword = key in block.rules.reserved and not column.this.args.get("quoted")
    return not (is_unit or is_keyword or _is_alias(block, column) or block.text(column) is not None)


def _is_alias(block: Block, column: exp.Column) -> bool:
    key = block.key(column.this)
    if key in block.aliases and not is_inside(column, block.aliases[key]):
        return True
    return block.outer is not None and _is_alias(block.outer, column)


def _is_settled(block: Block, column: exp.Column, found: list[Field]) -> bool:
    """USING merges its columns, and later clauses may mean the selected one."""
    key = block.key(column.this)
    merged = [e for e in equalities(block) if not isinstance(e.node, exp.EQ) and e.right in found]
    if len(merged) >= len(found) - 1:
        return True
    if key in block.aliases and not is_inside(column, block.aliases[key]):
        return True
    ordering = is_inside(column, block.select.args.get("order"))
    return ordering and block.rules.name != "sqlite" and key in (block.outputs or ())


def _qualify(case: Case, block: Block, column: exp.Column, found: list[Field]) -> Mend | None:
    """Certain only if inner joins make all the candidates equal."""
    if block.has_outer_join:
        return None
    pairs = [{equality.left, equality.right} for equality in equalities(block)]
    equal = {found[0]}
    for _ in pairs:
        equal = equal.union(*(pair for pair in pairs if pair & equal))
    if (
        not equal.issuperset(found)
        or column.find_ancestor(exp.Join, exp.Select) is not block.select
    ):
        return None
    grouped = [field for term in block.groups if (field := block.field(term)) and field in found]
    draft, written = case.draft(), block.write((grouped or found)[0])
    for other in block.columns:
        if other == column and not _is_settled(block, other, found):
            draft.replace(other, written.copy())
    return draft.mend(f"Wrote {column.name} as {case.sql(written)}; the join makes them equal.")


def _unknown_in_using(case: Case, block: Block) -> list[Finding]:
    if any(relation.columns is None for relation in block.relations):
        return []
    shared = {id(equality.node) for equality in equalities(block)}
    return [
        Finding(
            "unknown-name",
            f"{relation} cannot be joined USING {name.name}, which only one side has at most.",
            rejoin(case, block, block.relations[position - 1], relation, name),
        )
        for position, relation in enumerate(block.relations)
        for name in (relation.join and relation.join.args.get("using")) or ()
        if id(name) not in shared
    ]


def _explain(block: Block, column: exp.Column) -> str:
    named = block.named(column)
    if column.table and not named:
        labels = ", ".join(relation.label.name for relation in block.visible if relation.label)
        return f"No table in FROM is called {column.table}. It has: {labels or 'none'}."
    relations = [named] if named else block.relations
    message = f"There is no column {column.name} in {' or '.join(map(str, relations)) or 'FROM'}."
    elsewhere = [
        f"{table.name}.{other.name}"
        for table in block.keys.schema.tables
        for other in table.columns
        if other.name.lower() == column.name.lower() and table.kind == "table"
    ]
    if elsewhere:
        return f"{message} There is {', '.join(elsewhere[:_LISTED_ELSEWHERE])}."
    own = [f"{r}.{name}" for r in relations for name in (r.columns or {}).values()]
    if near := nearest(column.name, own):
        return f"{message} The nearest: {', '.join(near)}."
    return f"{message} There is {', '.join(own[:_LISTED_COLUMNS])}." if own else message
