"""The list of checks, and the two calls that run them on a query."""

import re
from collections.abc import AsyncIterator, Callable, Sequence
from importlib import import_module
from typing import Any

from sqlglot.errors import SqlglotError

from core.checks.check import Finding, Inspection, Problem, QueryCheck
from core.checks.cypher.query import CypherQuery
from core.checks.cypher.unknown_name import unquoted_names
from core.checks.sql.query import SqlQuery
from core.sources.result import Result
from core.types.errors import ThreadqueryError
from core.types.words import words

# Modules of this package, in the order in which they run: a cause before what it can cause.
MODULES = [
    "sql.unknown_name",
    "sql.no_data",
    "sql.deprecated_table",
    "sql.ungoverned_metric",
    "sql.other_dialect",
    "sql.wrong_join",
    "sql.missing_join",
    "sql.null_logic",
    "sql.unknown_value",
    "sql.unknown_key",
    "sql.stored_form",
    "sql.day_cut_off",
    "sql.fan_out",
    "sql.mixed_currencies",
    "sql.integer_division",
    "sql.nulls_first",
    "sql.merged_names",
    "sql.hidden_tie",
    "cypher.unknown_name",
    "cypher.wrong_direction",
    "cypher.no_data",
    "cypher.wrong_join",
    "cypher.missing_join",
    "cypher.null_logic",
    "cypher.unknown_value",
    "cypher.day_cut_off",
    "cypher.fan_out",
    "cypher.merged_names",
    "cypher.hidden_tie",
]

_MOST_FINDINGS = 8
_UNREADABLE = (ThreadqueryError, SqlglotError, RecursionError)


def checks(language: str = "") -> list[QueryCheck[Any]]:
    """The checks for "sql" or "cypher", or else for both."""
    names = (name for name in MODULES if name.startswith(language))
    return [import_module(f"{__package__}.{name}").CHECK for name in names]


async def check_before(text: str, inspection: Inspection, question: str = "") -> list[Finding]:
    """Why a query cannot work: names, functions and patterns that the source does not have."""
    return await _run(text, None, inspection, question)


async def check_after(
    text: str, result: Result, inspection: Inspection, question: str = ""
) -> list[Finding]:
    """Why the result of a query may mislead."""
    return await _run(text, result, inspection, question)


async def _run(
    text: str, result: Result | None, inspection: Inspection, question: str
) -> list[Finding]:
    query_type = CypherQuery if inspection.schema.dialect == "cypher" else SqlQuery
    try:
        query = query_type(text, inspection, result)
    except _UNREADABLE:
        # The guard reports text that does not parse. Only missing quotes have one reading.
        return unquoted_names(text, inspection.schema) if query_type is CypherQuery else []
    asked = " ".join(words(question))
    found: dict[str, Finding] = {}
    for check in checks(query.language):
        is_wanted = inspection.only is None or check.kind in inspection.only
        if not is_wanted or any(f.kind in check.skipped_after for f in found.values()):
            continue
        functions = check.before if result is None else check.after
        async for problem in _problems(functions, query):
            if not (problem.unless and re.search(problem.unless, asked)):
                found.setdefault(problem.message, Finding(check, problem.message, problem.fix))
            if len(found) == _MOST_FINDINGS:
                return list(found.values())
    return list(found.values())


async def _problems(
    functions: Sequence[Callable[[Any], AsyncIterator[Problem]]], query: SqlQuery | CypherQuery
) -> AsyncIterator[Problem]:
    for function in functions:
        try:
            async for problem in function(query):
                yield problem
        except _UNREADABLE:
            query.inspection.unfinished = True
