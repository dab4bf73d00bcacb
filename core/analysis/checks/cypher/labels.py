"""Labels and relationship types that the graph does not have. Its list of them is complete."""

from core.analysis.checks.cypher.graph import Graph
from core.analysis.checks.cypher.spelling import nearest, variants
from core.analysis.checks.cypher.text import Edit, at
from core.analysis.checks.inspection import Finding
from core.sources.cypher.places import Kind
from core.sources.cypher.quoting import quote

_NOUNS: dict[Kind, str] = {"label": "label", "relationship": "relationship type"}


async def unknown_labels(graph: Graph) -> list[Finding]:
    outline = graph.outline
    places: dict[tuple[Kind, str], list[int]] = {}
    for kind, name, index in outline.names:
        if name not in graph.names(kind):
            places.setdefault((kind, name), []).append(index)
    findings = []
    for (kind, name), indexes in places.items():
        pattern = f"(:{quote(name)})" if kind == "label" else f"()-[:{quote(name)}]->()"
        # It may be newer than the schema.
        if _is_left_to_hops(graph, kind, name) or not await graph.lacks(pattern):
            continue
        real, mend = graph.names(kind), None
        if len(found := variants(name, real)) == 1:
            edits = (Edit(at(index), quote(found[0])) for index in indexes)
            mend = outline.text.mend(
                f"Changed {name} to {found[0]}, as the graph names it.", *edits
            )
        message = f"The graph has no {_NOUNS[kind]} {name}. {_instead(graph, kind, name)}"
        findings.append(Finding("unknown-name", message.strip(), mend))
    return findings


def _is_left_to_hops(graph: Graph, kind: Kind, name: str) -> bool:
    """Between two known labels, more can be said of an invented type than that it is unknown."""
    if kind == "label" or len(variants(name, graph.names(kind))) == 1:
        return False
    return any(
        all(node.names and graph.is_known(node) for node in (hop.left, hop.right))
        for hop in graph.outline.hops
        if hop.relationship.names == {name} and not hop.pattern.repeated
    )


def _instead(graph: Graph, kind: Kind, name: str) -> str:
    properties = [
        f"{label}.{key}"
        for label in graph.names("label")
        for key in variants(name, graph.types("label", label))
    ]
    if properties and kind == "label" and not variants(name, graph.names(kind)):
        return f"It is a property: {', '.join(properties[:3])}."
    return nearest(name, graph.names(kind))
