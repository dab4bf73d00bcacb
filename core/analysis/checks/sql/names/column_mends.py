"""What an unknown column must have meant, where only one thing fits."""

from sqlglot import exp

from core.analysis.checks.inspection import Mend
from core.analysis.checks.row_names import name_columns
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.mending.joining import bring, path_to, rejoin, table_names
from core.analysis.checks.sql.mending.paths import paths
from core.analysis.checks.sql.mending.relocation import relocate, stored_as
from core.analysis.checks.sql.names.full_names import spell_out_name
from core.analysis.checks.sql.reading.blocks import Block, Field, Relation
from core.analysis.checks.sql.reading.joins import conditions, mentioned
from core.analysis.checks.sql.reading.keys import Origin
from core.analysis.checks.sql.reading.nodes import sides
from core.analysis.checks.sql.reading.variants import plain, variants_in
from core.analysis.words import words
from core.sources.schema import Table


async def mend_column(case: Case, block: Block, column: exp.Column) -> Mend | None:
    if column.is_star:
        return None
    named = block.named(column)
    hinted = _hinted_tables(block, column)
    owners = [named] if named else [r for r in block.relations if not hinted or r.table in hinted]
    own = _fields(owners, column.name)
    if len(own) == 1 and not _has_rival(case, block, column, own[0]):
        return _point_at(case, block, column, own[0])
    if not own and (mend := spell_out_name(case, block, column, owners)):
        return mend

    comparison, other = column.parent, _other_side(column)
    if isinstance(other, exp.Column) and block.text(other) is None:
        mend = _mend_join(case, block, column, other)
        if mend or named:
            return mend
    text = block.text(other) if other else None
    if not own and (mend := _look_further(case, block, column, text)):
        return mend
    if comparison is None or text is None:
        return None
    tables = [relation.table for relation in owners] if named else hinted
    return await relocate(case, block, comparison, text, tables[0] if len(tables) == 1 else None)


def _look_further(case: Case, block: Block, column: exp.Column, text: str | None) -> Mend | None:
    """Among the block's other tables, then among those that could be joined."""
    named = block.named(column)
    # `film.name` asks for a film's name. That of its category is no stand-in.
    if named and text is None and _describes_itself(named, column.name):
        return None
    hinted = [] if named else _hinted_tables(block, column)
    # A table that is not in the query, and has no such column either, is just the wrong label.
    is_mislabelled = text is None and not any(variants_in(table, column.name) for table in hinted)
    is_mislabelled &= plain(column.name) not in ("id", "name", "title", "description")
    near = _fields(block.relations, column.name) if is_mislabelled or not hinted else []
    if near:
        fits = len(near) == 1 and _may_hold(case, block.origin(near[0]), text)
        return _point_at(case, block, column, near[0]) if fits else None
    far = _joinable(case, block, column, hinted, text)
    if far is None:
        return None
    draft = case.draft()
    label = column.args["table"] if column.table and not named else None
    relation = bring(case, draft, block, far.table, column, label)
    if relation is None:
        return None
    for same in block.columns:
        if same == column:
            draft.replace(same, block.write(Field(relation, far.column.name)))
    return draft.mend(f"Joined {far.table.name}, which holds {far.column.name}.")


def _describes_itself(relation: Relation, written: str) -> bool:
    has_a_name = relation.table is None or bool(name_columns(relation.table))
    return plain(written) == "id" or (has_a_name and plain(written) in ("name", "description"))


def _joinable(
    case: Case, block: Block, column: exp.Column, hinted: list[Table], text: str | None
) -> Origin | None:
    present = table_names(block.relations)
    found = [
        origin
        for table in hinted or block.keys.schema.tables
        if table.name not in present
        for name in variants_in(table, column.name)
        if (origin := block.keys.origin(table.name, name))
        and paths(block.keys, present, [table.name])
    ]
    found = [origin for origin in found if _may_hold(case, origin, text)]
    if len(found) > 1 and all(block.keys.related(found[0], origin) for origin in found):
        # They all hold the same id, so the nearest will do.
        steps = {o.place: len(path) for o in found if (path := path_to(case, block, o.table))}
        found = [o for o in found if steps.get(o.place) == min(steps.values(), default=0)]
    if len(found) > 1 and column.name.lower() != "id":
        found = [origin for origin in found if case.mentions(origin.table.bare_name)]
    return found[0] if len(found) == 1 else None


def _may_hold(case: Case, origin: Origin | None, text: str | None) -> bool:
    """False if the compared text is known to be stored elsewhere only."""
    homes = [home.place for home, _ in stored_as(case, text)] if text else []
    return not homes or origin is None or origin.place in homes


def _hinted_tables(block: Block, column: exp.Column) -> list[Table]:
    """The tables that an undeclared qualifier names, or else those that it abbreviates."""
    if not column.table or block.named(column):
        return []
    tables, written = block.keys.schema.tables, column.table.lower()
    if same := [table for table in tables if plain(table.bare_name) == plain(written)]:
        return same
    short = [
        table
        for table in tables
        if table.bare_name.lower().startswith(written)
        or "".join(word[0] for word in words(table.bare_name)) == written
    ]
    return [table for table in short if variants_in(table, column.name)]


def _fields(relations: list[Relation], written: str) -> list[Field]:
    """Columns of that very name, or else its variants."""
    exact, variants = [], []
    for relation in relations:
        names = list((relation.columns or {}).values())
        exact += [Field(relation, name) for name in names if plain(name) == plain(written)]
        if relation.table:
            variants += [Field(relation, name) for name in variants_in(relation.table, written)]
    return exact or variants


def _has_rival(case: Case, block: Block, column: exp.Column, variant: Field) -> bool:
    """Whether another table has the name just as it was written, and may be the one meant."""
    if plain(variant.name) == plain(column.name):
        return False
    other = _other_side(column)
    partner = block.field(other) if other else None
    if column.table:
        rivals = [r for r in block.relations if block.key(column.this) in (r.columns or ())]
        return any(partner is None or rival is not partner.relation for rival in rivals)
    present = table_names(block.relations)
    parents = {step.target for name in present for step in block.keys.steps[name] if step.up}
    return any(
        table.name in parents or case.mentions(table.bare_name)
        for table in block.keys.schema.tables
        if any(own.name.lower() == column.name.lower() for own in table.columns)
    )


def _mend_join(case: Case, block: Block, column: exp.Column, other: exp.Column) -> Mend | None:
    comparison = column.parent
    if comparison is None or not any(comparison is part for part in conditions(block)):
        return None
    ends = list(mentioned(block, comparison))
    if len(ends) == 2 and (mend := rejoin(case, block, ends[0], ends[1], comparison)):
        return mend
    # The right key under the wrong alias.
    partner, wanted = block.field(other), block.origin(other)
    fitting = [
        field
        for field in _fields(block.relations, column.name)
        if partner and field.relation is not partner.relation
        if wanted and (origin := block.origin(field)) and block.keys.related(origin, wanted)
    ]
    return _point_at(case, block, column, fitting[0]) if len(fitting) == 1 else None


def _other_side(column: exp.Column) -> exp.Expr | None:
    pairs = sides(column.parent) if isinstance(column.parent, exp.EQ) else []
    return next((other for own, other in pairs if own is column), None)


def _point_at(case: Case, block: Block, column: exp.Column, field: Field) -> Mend | None:
    other = _other_side(column)
    # The mend would compare a column with itself, which is always true.
    if other is not None and block.field(other) == field:
        return None
    draft, written = case.draft(), block.write(field)
    for same in block.columns:
        if same == column and (same is column or _other_side(same) is None):
            draft.replace(same, written.copy())
    return draft.mend(f"Changed {case.sql(column)} to {case.sql(written)}, the real column.")
