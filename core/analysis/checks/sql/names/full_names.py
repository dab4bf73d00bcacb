"""A `name` that is selected from a table which stores it as two columns."""

from sqlglot import exp

from core.analysis.checks.inspection import Mend
from core.analysis.checks.row_names import name_halves
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.mending.joining import bring
from core.analysis.checks.sql.reading.blocks import Block, Field, Relation
from core.analysis.checks.sql.reading.variants import plain
from core.sources.schema import Table


def spell_out_name(
    case: Case, block: Block, column: exp.Column, owners: list[Relation]
) -> Mend | None:
    table = _bearer(case, block, column, owners)
    if table is None or block.select is not case.statement.tree:
        return None
    uses = [use for use in block.columns if use == column]
    listed = all(use.parent is block.select or isinstance(use.parent, exp.Group) for use in uses)
    # A second column would shift what GROUP BY 2 and ORDER BY 2 point at.
    ordinals = any(
        isinstance(node, exp.Literal) and isinstance(node.parent, exp.Group | exp.Ordered)
        for node in block.nodes
    )
    if not listed or ordinals:
        return None
    draft, halves = case.draft(), name_halves(table)
    relation = bring(case, draft, block, table, column, None)
    if relation is None:
        return None
    for use in uses:
        draft[use].replace([block.write(Field(relation, half)) for half in halves])
    return draft.mend(f"Changed {case.sql(column)} to {' and '.join(halves)}, as it is stored.")


def _bearer(case: Case, block: Block, column: exp.Column, owners: list[Relation]) -> Table | None:
    wanted = plain(column.name)
    tables = [t for t in block.keys.schema.tables if plain(t.bare_name) + "name" == wanted]
    if wanted in ("name", "fullname"):
        # A bare `name` may be that of any table nearby, unless the question is after a person.
        personal = column.table or wanted == "fullname" or case.question.startswith("who ")
        tables = [r.table for r in owners if r.table and (personal or case.mentions(str(r)))]
    people = [table for table in tables if len(name_halves(table)) == 2]
    return people[0] if len(people) == 1 else None
