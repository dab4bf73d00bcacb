"""One total, where the question asks for one for each value of a column."""

import re
from collections.abc import AsyncIterator

from sqlglot import exp

from core.analysis.checks.inspection import Finding
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.reading.blocks import Block, Field
from core.analysis.checks.sql.reading.nodes import bare, function_name
from core.analysis.words import stems

_EACH = re.compile(r"\b(?:per|(?:for|in|of) each) (\w+(?: \w+)?)$")
# "The average number per rating" is one figure.
_ONE_FIGURE = re.compile(r"\b(?:average|avg|mean|median|most|least|max\w*|min\w*|than|ratio)\b")


async def missing_groups(case: Case, block: Block) -> AsyncIterator[Finding]:
    found, select = _EACH.search(case.question), block.select
    is_total = all(function_name(bare(item)) in ("count", "sum") for item in select.expressions)
    is_whole = select is case.statement.tree and not (block.groups or select.args.get("limit"))
    if not (found and is_total and is_whole) or _ONE_FIGURE.search(case.question):
        return
    fields = [
        Field(relation, name)
        for relation in block.relations
        for name in (relation.columns or {}).values()
        if stems(name) == stems(found[1])
    ]
    if len(fields) != 1:
        return
    draft, column = case.draft(), block.write(fields[0])
    copy = draft[select]
    copy.set("expressions", [column.copy(), *copy.expressions])
    copy.set("group", exp.Group(expressions=[column.copy()]))
    mend = draft.mend(f"Grouped by {fields[0].name}, as the question asks.")
    yield Finding("missing-group", f"This is one total, and not one for each {found[1]}.", mend)
