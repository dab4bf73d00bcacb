"""A model's query that reads no table, so that its rows are the model's own invention."""

import re
from collections.abc import AsyncIterator

from sqlglot import exp

from core.checks.check import Problem, QueryCheck
from core.checks.sql.query import SqlQuery

_CLOCK = re.compile(r"\bnow\b|current_|curdate|\bdate(time)?\(\)", re.IGNORECASE)


async def reads_no_table(query: SqlQuery) -> AsyncIterator[Problem]:
    stored = {table.bare_name.casefold() for table in query.inspection.schema.tables}
    named = {table.name.casefold() for table in query.parsed.tree.find_all(exp.Table)}
    if query.inspection.by_model and not (stored & named or _CLOCK.search(query.parsed.text)):
        yield Problem(
            "This query reads no table, so its values come from the model and not from your data."
        )


# A model that found no table to read would only guess one.
CHECK = QueryCheck("no-data", after=[reads_no_table], sent_back=False)
