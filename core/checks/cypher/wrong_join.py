"""Patterns that the graph does not have, and nodes that are matched on unrelated properties."""

from collections.abc import AsyncIterator

from core.checks.check import WHOLE_MESSAGE, Problem, QueryCheck
from core.checks.cypher.parsing.outline import PropertyRead
from core.checks.cypher.query import CypherQuery, shown
from core.checks.names import is_id_of, variants
from core.sources.cypher.syntax import quote


async def absent_patterns(query: CypherQuery) -> AsyncIterator[Problem]:
    async for absent in query.absent_hops():
        if absent.reverse is None:
            types = absent.hop.relationship.names
            real = [shown(link) for link in query.links if link.relationship in types]
            instead = query.connection(absent.left, absent.right)
            if real and not instead:
                instead = f" It has {', '.join(real[:3])}."
            yield Problem(f"The graph has no {absent.pattern}.{instead}")


async def unrelated_properties(query: CypherQuery) -> AsyncIterator[Problem]:
    for one in query.outline.comparisons:
        if one.operator != "=" or one.other is None or one.function:
            continue
        left, right = one.read, one.other
        first, second = query.name_of(left.entity), query.name_of(right.entity)
        if not first or not second or left.entity is right.entity:
            continue
        if reason := await _why_unrelated(query, left, right):
            message = f"{first}.{left.key} and {second}.{right.key} are unrelated: {reason}."
            yield Problem(message + query.connection([first], [second]))


async def _why_unrelated(query: CypherQuery, left: PropertyRead, right: PropertyRead) -> str:
    first, second = _identified(query, left), _identified(query, right)
    if first and second:
        return f"one identifies {first} and the other {second}" if first != second else ""
    if variants(left.key, [right.key]) or not (query.type_of(left) and query.type_of(right)):
        return ""
    shared = await query.inspection.probe(
        f"MATCH {query.pattern(left.entity)} WITH collect(DISTINCT n.{quote(left.key)}) AS held "
        f"MATCH {query.pattern(right.entity)} WHERE n.{quote(right.key)} IN held "
        "RETURN 1 AS found LIMIT 1"
    )
    return "they have no value in common" if shared and not shared.rows else ""


def _identified(query: CypherQuery, read: PropertyRead) -> str:
    """The label whose id a property holds, going by its name."""
    own = query.name_of(read.entity) or ""
    return next((name for name in (own, *query.names("label")) if is_id_of(read.key, name)), "")


CHECK = QueryCheck(
    "wrong-join", before=[absent_patterns], after=[unrelated_properties], without_rows=WHOLE_MESSAGE
)
