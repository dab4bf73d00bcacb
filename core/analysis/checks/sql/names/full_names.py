"""A `name` that is selected from a table which stores it as two columns."""

from sqlglot import exp

from core.analysis.checks.inspection import Mend
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.reading.blocks import Block, Field, Relation
from core.analysis.checks.sql.reading.row_names import name_halves
from core.analysis.checks.sql.reading.variants import plain


def spell_out_name(
    case: Case, block: Block, column: exp.Column, owners: list[Relation]
) -> Mend | None:
    people = [(r, r.table) for r in owners if r.table and len(name_halves(r.table)) == 2]
    if len(people) != 1 or block.select is not case.statement.tree:
        return None
    relation, table = people[0]
    forms = [plain(table.bare_name) + "name", "fullname"]
    # A bare `name` may be that of any table nearby, unless the question is after a person.
    if column.table or case.mentions(table.bare_name) or case.question.startswith("who "):
        forms.append("name")
    uses = [use for use in block.columns if use == column]
    listed = all(use.parent is block.select or isinstance(use.parent, exp.Group) for use in uses)
    # A second column would shift what GROUP BY 2 and ORDER BY 2 point at.
    ordinals = any(
        isinstance(node, exp.Literal) and isinstance(node.parent, exp.Group | exp.Ordered)
        for node in block.nodes
    )
    if plain(column.name) not in forms or not listed or ordinals:
        return None
    draft, halves = case.draft(), name_halves(table)
    for use in uses:
        draft[use].replace([block.write(Field(relation, half)) for half in halves])
    return draft.mend(f"Changed {case.sql(column)} to {' and '.join(halves)}, as it is stored.")
