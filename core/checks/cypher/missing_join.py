"""Nodes that nothing connects, so that each of one is paired with each of the other."""

from collections.abc import AsyncIterator

from core.checks.check import ABOUT_PAIRS, WHOLE_MESSAGE, Problem, QueryCheck
from core.checks.cypher.parsing.outline import Element, Stage, value_of, variables
from core.checks.cypher.query import CypherQuery

_Group = list[Element]


async def missing_joins(query: CypherQuery) -> AsyncIterator[Problem]:
    for stage in query.outline.stages:
        groups = _groups(query, stage)
        if len(groups) < 2 or _is_harmless(query, stage, groups):
            continue
        if stage.lead is not None:
            rows = await query.inspection.probe(
                f"{query.outline.lead(stage)} RETURN 1 AS found LIMIT 2"
            )
            # A single row is a pair of chosen nodes, unless one node is never used.
            if rows and len(rows.rows) < (2 if all(_is_used(stage, g) for g in groups) else 1):
                continue
        first, second = (_described(query, group[0]) for group in groups[:2])
        message = (
            f"Nothing connects {first} with {second}, so each of one is paired with each of the "
            "other. Connect them in one pattern."
        )
        hint = query.connection(query.candidates(groups[0][0]), query.candidates(groups[1][0]))
        yield Problem(message + hint, unless=ABOUT_PAIRS)
        return


def _groups(query: CypherQuery, stage: Stage) -> list[_Group]:
    """The nodes of a stage's rows, by what connects them anywhere in the query."""
    sets: list[set[Element]] = []
    for tie in query.outline.ties:
        touched = [members for members in sets if members & tie]
        sets = [members for members in sets if not members & tie] + [set(tie).union(*touched)]
    nodes = [one for one in stage.rows if one and one.kind == "label" and one.clause]
    # Nodes that each take a value from the same list or row are connected through it.
    through_values = [
        one.read.entity
        for one in query.outline.comparisons
        if one.operator == "=" and variables(one.value)
    ]
    groups = ([node for node in nodes if node in members] for members in sets)
    found = [group for group in groups if group and not set(group).intersection(through_values)]
    return sorted(found, key=lambda group: group[0].tokens.start)


def _is_used(stage: Stage, group: _Group) -> bool:
    values = (value_of(item.expression, stage.scope) for item in stage.projection.items)
    return stage.projection.star or any(value.origins.intersection(group) for value in values)


def _is_harmless(query: CypherQuery, stage: Stage, groups: list[_Group]) -> bool:
    if not all(_is_used(stage, group) for group in groups):
        return False
    labels = [{name for node in group for name in node.names} for group in groups]
    # Nodes of one label side by side are being compared.
    if set.intersection(*labels):
        return True
    blind = (
        call.name in ("min", "max") or query.outline.is_distinct(call) for call in stage.aggregates
    )
    return not stage.keys and not stage.projection.star and all(blind)


def _described(query: CypherQuery, node: Element) -> str:
    label = query.name_of(node)
    return f"({node.variable or ''}{f':{label}' if label else ''})"


CHECK = QueryCheck("missing-join", after=[missing_joins], without_rows=WHOLE_MESSAGE)
