"""Nodes that nothing connects, and nodes connected by properties that are unrelated."""

from itertools import product

from core.analysis.checks.cypher.graph import Graph, drawn
from core.analysis.checks.cypher.outline import Entity, Read, Stage, name_in, value_of
from core.analysis.checks.cypher.spelling import is_id_of, variants
from core.analysis.checks.cypher.text import insert
from core.analysis.checks.cypher.walking import variables
from core.analysis.checks.inspection import Finding, Mend
from core.sources.cypher.quoting import quote

_Group = list[Entity]


async def wrong_joins(graph: Graph) -> list[Finding]:
    findings = []
    for one in graph.outline.comparisons:
        if one.operator != "=" or one.other is None or one.function:
            continue
        left, right = one.read, one.other
        first, second = graph.name_of(left.entity), graph.name_of(right.entity)
        if not first or not second or left.entity is right.entity:
            continue
        if reason := await _why_unrelated(graph, left, right):
            message = f"{first}.{left.key} and {second}.{right.key} are unrelated: {reason}."
            if len(routes := graph.routes(first, second)) == 1:
                message += f" Match (:{quote(first)}){drawn(routes[0])}(:{quote(second)}) instead."
            findings.append(Finding("wrong-join", message))
    return findings


async def _why_unrelated(graph: Graph, left: Read, right: Read) -> str:
    first, second = _identified(graph, left), _identified(graph, right)
    if first and second:
        return f"one identifies {first} and the other {second}" if first != second else ""
    if variants(left.key, [right.key]) or not (graph.type_of(left) and graph.type_of(right)):
        return ""
    shared = await graph.probe(
        f"MATCH {graph.pattern(left.entity)} WITH collect(DISTINCT n.{quote(left.key)}) AS held "
        f"MATCH {graph.pattern(right.entity)} WHERE n.{quote(right.key)} IN held "
        "RETURN 1 AS found LIMIT 1"
    )
    return "they have no value in common" if shared and not shared.rows else ""


def _identified(graph: Graph, read: Read) -> str:
    """The label whose id a property holds, going by its name."""
    own = graph.name_of(read.entity) or ""
    return next((name for name in (own, *graph.names("label")) if is_id_of(read.key, name)), "")


async def missing_joins(graph: Graph) -> list[Finding]:
    for stage in graph.outline.stages:
        groups = _groups(graph, stage)
        if len(groups) < 2 or _is_harmless(graph, stage, groups):
            continue
        if stage.lead is not None:
            rows = await graph.probe(f"{graph.outline.lead(stage)} RETURN 1 AS found LIMIT 2")
            # One row is a pair of chosen nodes, unless one of them was meant as a filter.
            if rows and len(rows.rows) < (2 if all(_is_used(stage, g) for g in groups) else 1):
                continue
        first, second = (_described(graph, group[0]) for group in groups[:2])
        message = (
            f"Nothing connects {first} with {second}, so each of one is paired with each of the "
            "other. Connect them in one pattern."
        )
        return [Finding("missing-join", message, _connected(graph, stage, groups))]
    return []


def _groups(graph: Graph, stage: Stage) -> list[_Group]:
    """The nodes of a stage's rows, by what connects them anywhere in the query."""
    sets: list[set[Entity]] = []
    for tie in graph.outline.ties:
        touched = [members for members in sets if members & tie]
        sets = [members for members in sets if not members & tie] + [set(tie).union(*touched)]
    nodes = [one for one in stage.rows if one and one.kind == "label" and one.clause]
    # Nodes that each take a value from the same list or row are connected through it.
    through_values = [
        one.read.entity
        for one in graph.outline.comparisons
        if one.operator == "=" and variables(one.value)
    ]
    groups = ([node for node in nodes if node in members] for members in sets)
    found = [group for group in groups if group and not set(group).intersection(through_values)]
    return sorted(found, key=lambda group: group[0].tokens.start)


def _is_used(stage: Stage, group: _Group) -> bool:
    values = (value_of(item.expression, stage.scope) for item in stage.projection.items)
    return stage.projection.star or any(value.origins.intersection(group) for value in values)


def _is_harmless(graph: Graph, stage: Stage, groups: list[_Group]) -> bool:
    if not all(_is_used(stage, group) for group in groups):
        return False
    labels = [{name for node in group for name in node.names} for group in groups]
    # Nodes of one label side by side are being compared.
    if set.intersection(*labels):
        return True
    blind = (
        call.name in ("min", "max") or graph.outline.is_distinct(call) for call in stage.aggregates
    )
    return not stage.keys and not stage.projection.star and all(blind)


def _described(graph: Graph, node: Entity) -> str:
    label = graph.name_of(node)
    return f"({node.variable or ''}{f':{label}' if label else ''})"


def _connected(graph: Graph, stage: Stage, groups: list[_Group]) -> Mend | None:
    outline = graph.outline
    labels = {node: graph.name_of(node) or "" for group in groups for node in group}
    if len(groups) != 2 or "" in labels.values() or len(set(labels.values())) < len(labels):
        return None
    # Two totals side by side want to be taken apart, not joined.
    origins = [value_of(call, stage.scope).origins for call in stage.aggregates]
    if all(any(origin.intersection(group) for origin in origins) for group in groups):
        return None
    present = {name for entity in outline.entities for name in graph.candidates(entity)}
    ways = [
        (start, route, end)
        for start, end in product(*groups)
        for route in graph.routes(labels[start], labels[end])
        if not set(labels.values()).intersection(step.target for step in route[:-1])
    ]
    if len(ways) != 1:
        return None
    [(start, route, end)] = ways
    # Two lists of things far apart, such as customers and suppliers, are wanted side by side.
    if len(route) > 1 and not stage.aggregates and all(_is_used(stage, g) for g in groups):
        return None
    clause = max(start, end, key=lambda node: node.tokens.start).clause
    if clause is None or present.intersection(step.target for step in route[:-1]):
        return None
    if any(node.clause and outline.is_optional(node.clause) for node in (start, end)):
        return None
    if any(node.variable and not name_in(stage.scope, node) for node in (start, end)):
        return None
    if start.variable is None and end.variable is None:
        return None
    (first, edits), (last, more) = outline.naming(start), outline.naming(end)
    if edits and start.clause is not clause:
        return None
    path = insert(outline.span(clause.paths[-1]).stop, f", ({first}){drawn(route)}({last})")
    change = f"Added the only connection, (:{labels[start]}){drawn(route)}(:{labels[end]})."
    return outline.text.mend(change, *edits, *more, path)
