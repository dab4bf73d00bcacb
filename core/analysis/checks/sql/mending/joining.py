"""Adding joins to a block along the only path."""

from sqlglot import exp

from core.analysis.checks.inspection import Mend
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.mending.draft import Draft
from core.analysis.checks.sql.mending.paths import Path, multiplies, only_path
from core.analysis.checks.sql.reading.blocks import Block, Field, Relation
from core.analysis.checks.sql.reading.joins import components
from core.analysis.checks.sql.reading.keys import Step
from core.analysis.checks.sql.reading.nodes import counts_rows, function_name, is_inside
from core.sources.schema import Table


def table_names(relations: list[Relation]) -> list[str]:
    return list(dict.fromkeys(relation.table.name for relation in relations if relation.table))


def path_to(case: Case, block: Block, table: Table) -> Path | None:
    return only_path(case, table_names(block.relations), [table.name])


def bring(
    case: Case, draft: Draft, block: Block, table: Table, use: exp.Expr, label: exp.Expr | None
) -> Relation | None:
    """The table's relation, for a use in the block. It is joined if the block lacks it."""
    if table.name in table_names(block.relations):
        return _only(block.relations, table.name)
    path = path_to(case, block, table)
    start = _only(block.relations, path[0].source) if path else None
    # An inner join behind an outer one would drop the rows that the outer one is there to keep.
    if not path or not start or block.has_outer_join:
        return None
    if multiplies(block.keys, path) and _counts_own_rows(block, use):
        return None
    joins, end = _chain(draft, block, start, path, label)
    _set_joins(draft, block, [*(draft[block.select].args.get("joins") or ()), *joins])
    return end


def rejoin(
    case: Case, block: Block, one: Relation, other: Relation, faulty: exp.Expr | None = None
) -> Mend | None:
    """Connect two relations, with all that is joined to each, in place of a faulty condition."""
    groups = [group for group in components(block, faulty) if one in group or other in group]
    if len(groups) != 2 or set(table_names(groups[0])) & set(table_names(groups[1])):
        return None
    starts, goals = map(table_names, groups)
    path = only_path(case, starts, goals, avoid=table_names(block.relations))
    if path is None:
        return None
    start, end = _only(groups[0], path[0].source), _only(groups[1], path[-1].target)
    if start is None or end is None:
        return None
    if block.relations.index(end) < block.relations.index(start):
        start, end = end, start
        path = tuple(Step(step.link, not step.up) for step in reversed(path))
    if end.join is None or not _keeps_outer_joins(block, end.join, faulty, bridged=len(path) > 1):
        return None

    draft = case.draft()
    last = draft[end.join]
    if faulty is not None:
        draft.drop(faulty)
    if last.args.get("using") or last.args.get("method"):
        return None
    bridges, before = _chain(draft, block, start, path[:-1], None)
    for bridge in bridges:
        bridge.set("side", last.args.get("side"))
    condition = _condition(block, before, path[-1], end)
    written = last.args.get("on")
    keep = None if isinstance(written, exp.Boolean) else written
    last.set("on", exp.and_(condition, keep))
    last.set("kind", None)
    joins = list(draft[block.select].args["joins"])
    joins[last.index : last.index] = bridges
    _set_joins(draft, block, joins)
    through = " and ".join(step.target for step in path[:-1])
    how = f"through {through}" if through else f"on {case.sql(condition)}"
    return draft.mend(f"Joined {start} to {end} {how}, as their keys require.")


def _counts_own_rows(block: Block, use: exp.Expr) -> bool:
    """Such a count would quietly turn to the rows of a table that only filters or is summed."""
    places = [block.select.args.get("where"), *block.aggregates]
    return any(is_inside(use, place) for place in places) and any(
        function_name(call) == "count" and not (call.find(exp.Distinct) or is_inside(use, call))
        for call in block.aggregates
    )


def _keeps_outer_joins(
    block: Block, target: exp.Join, faulty: exp.Expr | None, *, bridged: bool
) -> bool:
    holder = faulty.find_ancestor(exp.Join, exp.Select) if faulty else target
    if holder is not target:
        return not (target.side or (isinstance(holder, exp.Join) and holder.side))
    if target.side == "LEFT" and bridged:
        # A bridge's row without a partner would be counted, or taken for "has none".
        return not any(isinstance(node, exp.Is) or counts_rows(node) for node in block.nodes)
    return target.side in ("", "LEFT")


def _only(relations: list[Relation], name: str) -> Relation | None:
    found = [relation for relation in relations if relation.table and relation.table.name == name]
    return found[0] if len(found) == 1 else None


def _chain(
    draft: Draft, block: Block, start: Relation, path: Path, last_label: exp.Expr | None
) -> tuple[list[exp.Join], Relation]:
    """A join for each step, and the relation at the end."""
    joins = []
    taken = {r.label.name.lower() for b in draft.statement.blocks for r in b.relations if r.label}
    for step in path:
        table = block.keys.schema.by_name[step.target]
        node, name = block.write_table(table), table.bare_name
        while name.lower() in taken:
            name += "_2"
        label = block.identifier(last_label.name if last_label and step is path[-1] else name)
        if label.name != table.bare_name:
            node.set("alias", exp.TableAlias(this=label))
        added = Relation(node, label, table)
        joins.append(exp.Join(this=node, on=_condition(block, start, step, added)))
        _qualify_shared_names(draft, block, table)
        start = added
    return joins, start


def _qualify_shared_names(draft: Draft, block: Block, table: Table) -> None:
    """Bare columns keep their meaning beside a new table that has columns of the same name."""
    names = {block.rules.key(column.name) for column in table.columns}
    for column in block.columns:
        field = None if column.table else block.field(column)
        if field and field.relation.label and block.key(column.this) in names:
            ordering = is_inside(column, block.select.args.get("order"))
            if not (ordering and block.key(column.this) in block.aliases):
                draft[column].set("table", field.relation.label.copy())


def _condition(block: Block, source: Relation, step: Step, target: Relation) -> exp.Expr:
    ends = [(Field(target, there), Field(source, here)) for here, there in step.pairs]
    return exp.and_(*(block.write(there).eq(block.write(here)) for there, here in ends))


def _set_joins(draft: Draft, block: Block, joins: list[exp.Join]) -> None:
    for join in joins:
        # A comma binds more loosely than JOIN, which would hide the tables before it from an ON.
        if not any(join.args.get(part) for part in ("on", "using", "method")):
            join.set("kind", None if block.rules.name == "sqlite" else "CROSS")
    draft[block.select].set("joins", joins)
