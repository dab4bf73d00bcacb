"""A row's id with no name beside it, which tells the asker nothing."""

from collections.abc import AsyncIterator

from core.analysis.checks.inspection import Finding
from core.analysis.checks.row_names import names_wanted
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.reading.blocks import Block, Field


async def bare_ids(case: Case, block: Block) -> AsyncIterator[Finding]:
    select = block.select
    if select.parent or select.is_star or (block.aggregates and not block.groups):
        return
    if not (case.result and case.result.rows):
        return
    shown = [field for item in select.expressions if (field := block.field(item.unalias()))]
    for relation in block.relations:
        own = tuple(field.name for field in shown if field.relation is relation)
        if relation.table is None or len(own) != 1 or own != relation.table.primary_key:
            continue
        names = names_wanted(relation.table, case.inspection.question)
        if not names or own[0] in names:
            continue
        draft = case.draft()
        for name in names:
            draft[select].append("expressions", block.write(Field(relation, name)))
            if block.groups:
                draft[select.args["group"]].append(
                    "expressions", block.write(Field(relation, name))
                )
        listed = " and ".join(names)
        if mend := draft.mend(f"Added {listed} beside the id."):
            yield Finding("bare-id", f"It returns the id of {relation}, but not {listed}.", mend)
