"""Whether the rows of a stage can hold the same node more than once in a group."""

from core.analysis.checks.cypher.graph import Graph
from core.analysis.checks.cypher.outline import Entity, Stage, value_of
from core.analysis.checks.cypher.spelling import is_id_of, is_name
from core.sources.cypher import syntax


def identified_keys(graph: Graph, stage: Stage) -> set[Entity]:
    """What each group has just one of."""
    values = [value_of(item.expression, stage.scope) for item in stage.keys]
    values += [stage.scope[name] for name in stage.imports if name in stage.scope]
    pairs = [(value.entity, value.key) for value in values if value.entity]
    pairs += [
        (one.read.entity, one.read.key)
        for one in graph.outline.comparisons
        if one.read.inline and isinstance(one.value, syntax.Constant)
    ]
    return {
        entity
        for entity, key in pairs
        if key is None or is_name(key) or is_id_of(key, graph.name_of(entity) or "")
    }


def may_repeat(graph: Graph, stage: Stage, subjects: frozenset[Entity]) -> bool:
    fixed = identified_keys(graph, stage) | subjects
    for hop in graph.outline.hops:
        if hop.relationship in fixed:
            fixed |= {hop.left, hop.right}
    for hop in graph.outline.hops:
        # Several relationships between the same two nodes are events, and meant to be counted.
        if {hop.left, hop.right} <= fixed and not hop.pattern.repeated:
            fixed.add(hop.relationship)
    return not fixed.issuperset(stage.rows)
