"""Patterns that the graph does not have: a wrong arrow, a wrong type, or a node left out."""

from core.analysis.checks.cypher.graph import Graph, Route, Step, drawn, shown
from core.analysis.checks.cypher.outline import Hop
from core.analysis.checks.cypher.spelling import variants
from core.analysis.checks.cypher.text import Edit, at, insert
from core.analysis.checks.cypher.walking import parts
from core.analysis.checks.inspection import Finding, Mend
from core.analysis.words import is_ordinary, related_terms, stems, terms
from core.sources.cypher import syntax
from core.sources.cypher.quoting import arrow, one_of, quote

_LINKS_SHOWN = 3
_MERE_LINKS = "belongs part placed linked related associated"


async def impossible_hops(graph: Graph) -> list[Finding]:
    findings = []
    backwards: dict[Hop, Step] = {}
    for hop in graph.outline.hops:
        if hop.pattern.repeated or not (graph.is_known(hop.left) and graph.is_known(hop.right)):
            continue
        left, right = graph.candidates(hop.left, hop), graph.candidates(hop.right, hop)
        if graph.fitting(hop, left, right) or _is_misspelt(graph, hop):
            continue
        pattern = _pattern(hop, left, right)
        if not await graph.lacks(pattern):
            continue
        types = hop.relationship.names
        opposite = [
            s for s in graph.steps(left, right) if not types or s.link.relationship in types
        ]
        if opposite:
            backwards[hop] = opposite[0]
        elif graph.is_known(hop.relationship):
            message = f"The graph has no {pattern}. {_instead(graph, hop, left, right)}"
            findings.append(Finding("wrong-join", message, _rerouted(graph, hop)))
        elif hop.left.names and hop.right.names and len(types) == 1:
            instead = _instead(graph, hop, left, right)
            message = f"The graph has no relationship type {min(types)}. {instead}"
            findings.append(Finding("unknown-name", message, _rerouted(graph, hop)))
    return [_turned(graph, backwards), *findings] if backwards else findings


def _is_misspelt(graph: Graph, hop: Hop) -> bool:
    real = graph.names("relationship")
    return any(len(variants(name, real)) == 1 for name in hop.relationship.names.difference(real))


def _pattern(hop: Hop, left: set[str], right: set[str]) -> str:
    between = arrow(one_of(hop.relationship.names), hop.pattern.direction)
    return f"({one_of(left)}){between}({one_of(right)})"


def _turned(graph: Graph, backwards: dict[Hop, Step]) -> Finding:
    edits = []
    for hop in backwards:
        first, last = hop.tokens[0], hop.tokens[-1]
        if hop.pattern.direction == "left":
            edits += [Edit(at(first), ""), insert(last + 1, ">")]
        else:
            edits += [Edit(at(first), "<-"), Edit(at(last), "")]
    real = " and ".join(dict.fromkeys(shown(step.link) for step in backwards.values()))
    subject = "An arrow points" if len(backwards) == 1 else f"{len(backwards)} arrows point"
    arrows = "an arrow" if len(backwards) == 1 else f"{len(backwards)} arrows"
    return Finding(
        "wrong-direction",
        f"{subject} the wrong way, where nothing can match. The graph has {real}.",
        graph.outline.text.mend(f"Turned {arrows} around: the graph has {real}.", *edits),
    )


def _instead(graph: Graph, hop: Hop, left: set[str], right: set[str]) -> str:
    links = [step.link for step in graph.steps(left, right)] if left and right else []
    if not links and left and right and (routes := graph.routes(min(left), min(right))):
        route = drawn(min(routes, key=len))
        return f"They are connected by (:{quote(min(left))}){route}(:{quote(min(right))})."
    links = links or [link for link in graph.links if link.relationship in hop.relationship.names]
    real = list(dict.fromkeys(map(shown, links)))[:_LINKS_SHOWN]
    return f"It has {', '.join(real)}." if real else "Nothing connects those two labels."


def _rerouted(graph: Graph, hop: Hop) -> Mend | None:
    left, right, types = hop.left.names, hop.right.names, hop.relationship.names
    if len(left) != 1 or len(right) != 1 or left == right or hop.pattern.where or len(types) > 1:
        return None
    if hop.pattern.labels.names and not types:
        return None
    route = _meant_route(graph.routes(min(left), min(right)), types)
    if route is None or _asks_for_another_relation(graph, hop, route):
        return None
    # A second node of a label that the query has elsewhere would not be the same node.
    present = {name for entity in graph.outline.entities for name in entity.names}
    if present.intersection(step.target for step in route[:-1]):
        return None
    arrows = _arrows(graph, hop, route)
    if arrows is None:
        return None
    real = f"(:{quote(min(left))}){drawn(route)}(:{quote(min(right))})"
    change = f"Changed {_pattern(hop, left, right)}, which the graph does not have, to {real}."
    return graph.outline.text.mend(change, Edit(hop.tokens, drawn(route, arrows)))


def _asks_for_another_relation(graph: Graph, hop: Hop, route: Route) -> bool:
    """Who is banned from a branch is not who joined it, though the graph knows nothing else."""
    names = [n for s in route for n in (s.link.relationship or "", s.link.start, s.link.end)]
    real = {*stems(" ".join(names)), *stems(_MERE_LINKS)}
    written = terms(" ".join(hop.relationship.names)).keys()
    return any(
        not (is_ordinary(term) or real & {term, *related_terms(term)})
        for term in written & terms(graph.inspection.question).keys()
    )


def _meant_route(routes: list[Route], types: set[str]) -> Route | None:
    direct = [route for route in routes if len(route) == 1]
    named = [route for route in routes if any(s.link.relationship in types for s in route)]
    straight = [route for route in routes if len({step.forward for step in route}) == 1]
    if direct:
        # Beside a direct REVIEWED, a BOUGHT may well mean the way through an order.
        rivals = [route for route in (*named, *straight) if len(route) == 2]
        return direct[0] if len(direct) == 1 and not rivals else None
    if len(named) == 1 and (len(routes) == 1 or len(named[0]) == 2):
        return named[0]
    if len(routes) == 1 and (straight or len(routes[0]) == 2):
        return routes[0]
    return None


def _arrows(graph: Graph, hop: Hop, route: Route) -> list[str] | None:
    """The hop's variable and map go to the one step that has their properties."""
    outline, variable = graph.outline, hop.pattern.variable
    reads = [read for read in outline.reads if read.entity is hop.relationship]
    uses = sum(part == syntax.Variable(variable or "") for part in parts(outline.tree))
    holders = list(route[:1])
    if len(route) > 1 and (reads or uses):
        keys = {read.key for read in reads}
        holders = [
            step
            for step in route
            if keys and keys <= set(graph.types("relationship", step.link.relationship))
        ]
    if len(holders) != 1:
        return None
    entries = ", ".join(f"{quote(k)}: {outline.written(v)}" for k, v in hop.pattern.properties)
    name, rest = quote(variable) if variable else "", f" {{{entries}}}" if entries else ""
    return [step.arrow(name, rest) if step == holders[0] else step.arrow() for step in route]
