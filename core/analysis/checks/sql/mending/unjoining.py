"""Taking out a join that does nothing but repeat rows."""

from sqlglot import exp

from core.analysis.checks.inspection import Mend
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.reading.blocks import Block, Relation
from core.analysis.checks.sql.reading.joins import equalities, fixed_by, mentioned
from core.analysis.checks.sql.reading.nodes import counts_rows, is_inside


def unjoin(case: Case, block: Block, measured: list[Relation]) -> Mend | None:
    """Turn a table that nothing else uses into a test for a partner, which repeats no row."""
    if any(map(counts_rows, block.aggregates)) or block.select.is_star:
        return None
    fixed = fixed_by(block, measured, block.groups)
    for relation in reversed(block.relations):
        # Adding up a price once for each of its own sales may be just what was meant.
        details = fixed_by(block, [relation]).issuperset(measured)
        if relation not in fixed and not details and (mend := _remove(case, block, relation)):
            return mend
    return None


def _remove(case: Case, block: Block, relation: Relation) -> Mend | None:
    join = relation.join
    ties = [e for e in equalities(block) if relation in (e.left.relation, e.right.relation)]
    partners = {field.relation for tie in ties for field in (tie.left, tie.right)}
    if join is None or join.method or join.side not in ("", "LEFT") or len(partners) != 2:
        return None
    if not all(is_inside(tie.node, join) for tie in ties) and join.side:
        return None
    inner = [b for b in case.statement.blocks if relation in b.visible]
    uses = [c for b in inner for c in b.columns if relation in mentioned(b, c)]
    if not all(any(is_inside(use, tie.node) for tie in ties) for use in uses):
        return None
    written = join.args.get("on")
    if written and not all(
        any(is_inside(c, t.node) for t in ties) for c in written.find_all(exp.Column)
    ):
        return None
    draft = case.draft()
    for tie in ties:
        if not is_inside(tie.node, join):
            draft.drop(tie.node)
    draft[join].pop()
    select = draft[block.select]
    assert isinstance(select, exp.Select)
    if not join.side:
        matched = [block.write(tie.left).eq(block.write(tie.right)) for tie in ties]
        partner = exp.select("1").from_(relation.node.copy()).where(*matched)
        select.where(exp.Exists(this=partner), copy=False)
    return draft.mend(f"Took {relation} out of the join, where it only repeated rows.")
