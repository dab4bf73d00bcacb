"""A table that its comment calls deprecated, or whose name shows it to be a backup."""

import re
from collections.abc import AsyncIterator

from core.checks.check import WHOLE_MESSAGE, Problem, QueryCheck
from core.checks.sql.query import SqlQuery
from core.grounding.table_status import table_statuses
from core.types.text import shorten
from core.types.words import words

_ASKED_FOR = r"\b(?:old|legacy|deprecated|backup|copy)\b"


async def outdated_tables(query: SqlQuery) -> AsyncIterator[Problem]:
    schema = query.inspection.schema
    read = [r.table for block in query.parsed.blocks for r in block.relations if r.table]
    statuses = table_statuses(schema, read)
    for table in read:
        if (status := statuses.get(table.name)) in ("deprecated", "backup"):
            what = "deprecated" if status == "deprecated" else "an old copy"
            says = f" Its comment: {shorten(table.comment, 200)}" if table.comment else ""
            named = rf"\btable {re.escape(' '.join(words(table.name)))}\b"
            yield Problem(f"{table.name} is {what}.{says}", unless=f"{_ASKED_FOR}|{named}")


CHECK = QueryCheck("deprecated-table", after=[outdated_tables], without_rows=WHOLE_MESSAGE)
