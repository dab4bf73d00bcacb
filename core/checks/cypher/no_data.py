"""A model's query that reads no node, so that its rows are the model's own invention."""

from collections.abc import AsyncIterator

from core.checks.check import Problem, QueryCheck
from core.checks.cypher.parsing.outline import parts
from core.checks.cypher.query import CypherQuery
from core.sources.cypher import syntax

_CLOCKS = ("date", "datetime", "localdatetime", "time", "localtime", "timestamp")


async def reads_no_node(query: CypherQuery) -> AsyncIterator[Problem]:
    reads = query.outline.entities or any(map(_reads_something, parts(query.outline.tree)))
    if query.inspection.by_model and not reads:
        yield Problem(
            "This query reads no node, so its values come from the model and not from your data."
        )


def _reads_something(part: object) -> bool:
    is_now = isinstance(part, syntax.Call) and part.name in _CLOCKS and not part.arguments
    return is_now or isinstance(part, syntax.ProcedureCall)


# A model that found no label to read would only guess one.
CHECK = QueryCheck("no-data", after=[reads_no_node], sent_back=False)
