"""The checks on one namespace of the knowledge graph."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from core.documents.passages import GraphSnapshot, SnapshotEdge, SnapshotNode
from core.quality.assessment import EXAMPLES, Assessment, Defect, assessed, clean, naming
from core.quality.spellings import alike, is_usually_there, usual_type
from core.sources.quoting import literal
from core.types.text import counted, shorten

_FACT = "RETURN a.name AS subject, r.relation AS relation, b.name AS object"
_ENTITY = "RETURN n.name AS name, n.type AS type"
_COPULA = re.compile(r"^(is|are)[ _-]+", re.IGNORECASE)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def assess_knowledge(graph: GraphSnapshot, space: str) -> Assessment:
    checks, size = _Checks(graph, space), len(graph.nodes)
    findings: list[Defect] = []
    if graph.nodes:
        findings += [checks.likely_duplicates(), *checks.untyped()]
        findings += [] if graph.sampled else [checks.orphans()]
    if graph.edges:
        findings += [checks.self_loops(), checks.repeated_facts(), checks.reworded_facts()]
        findings += checks.odd_ends()
    relations = counted(len(graph.edges), "relation")
    examined = f"{counted(size, 'entity')}, {relations}"
    if not graph.sampled:
        return assessed("cypher", examined, findings)
    sampled = f"The graph is larger: a sample of {relations} was examined."
    skipped = "Orphans were not checked: an entity's relations may lie outside the sample."
    return assessed("cypher", examined, findings, sampled, [skipped])


def _text(value: str) -> str:
    return literal(value, "cypher")


def _some(examples: Iterable[str]) -> tuple[str, ...]:
    return tuple(shorten(example, 160) for example in islice(examples, EXAMPLES))


class _Checks:
    def __init__(self, graph: GraphSnapshot, space: str) -> None:
        self._nodes, self._edges = graph.nodes, graph.edges
        self._entities = f"MATCH (n:Entity {{space: {_text(space)}}})"
        self._facts = f"MATCH (a:Entity {{space: {_text(space)}}})-[r:RELATES]->(b:Entity)"

    def orphans(self) -> Defect:
        linked = {end for edge in self._edges for end in (edge.start, edge.end)}
        names = sorted(node.name for key, node in self._nodes.items() if key not in linked)
        query = f"{self._entities} WHERE NOT (n)-[:RELATES]-() {_ENTITY}"
        return Defect("orphans", "entities", len(names), len(self._nodes), _some(names), query)

    def untyped(self) -> Iterator[Defect]:
        names = sorted(node.name for node in self._nodes.values() if not node.type)
        if is_usually_there(len(names), of := len(self._nodes)):
            query = f"{self._entities} WHERE coalesce(n.type, '') = '' {_ENTITY}"
            yield Defect("missing-properties", "entity types", len(names), of, _some(names), query)

    def likely_duplicates(self) -> Defect:
        nodes = sorted(self._nodes.values())
        groups = [[nodes[place].name for place in group] for group in alike(nodes, acronyms=True)]
        query = naming(
            [", ".join(map(_text, group)) for group in groups],
            lambda some: f"{self._entities} WHERE n.name IN [{', '.join(some)}] {_ENTITY}",
            "cypher",
        )
        count = sum(len(group) - 1 for group in groups)
        examples = _some(" / ".join(group) for group in groups)
        return Defect("likely-duplicates", "entities", count, len(nodes), examples, query)

    def self_loops(self) -> Defect:
        loops = [edge for edge in self._edges if edge.start == edge.end]
        query = f"{self._facts} WHERE a = b {_FACT}"
        examples = _some(map(self._shown, loops))
        return Defect("self-loops", "relations", len(loops), len(self._edges), examples, query)

    def repeated_facts(self) -> Defect:
        repeats = {edge: times - 1 for edge, times in Counter(self._edges).items() if times > 1}
        query = (
            f"{self._facts} WITH a, b, r.relation AS relation, r.passage AS passage, "
            "count(*) AS times WHERE times > 1 "
            "RETURN a.name AS subject, relation, b.name AS object, times"
        )
        count, examples = sum(repeats.values()), _some(map(self._shown, repeats))
        return Defect("parallel-edges", "repeated facts", count, len(self._edges), examples, query)

    def reworded_facts(self) -> Defect:
        relations = sorted({edge.relation for edge in self._edges})
        plain = [SnapshotNode(_HUMP.sub(" ", _COPULA.sub("", relation))) for relation in relations]
        families = {relations[place]: group[0] for group in alike(plain) for place in group}
        wordings: dict[tuple[str, int, str], set[str]] = defaultdict(set)
        for start, relation, end, _ in self._edges:
            if relation in families:
                wordings[start, families[relation], end].add(relation)
        twins = [(a, sorted(found), b) for (a, _, b), found in wordings.items() if len(found) > 1]
        query = naming(
            sorted({f"[{', '.join(map(_text, found))}]" for _, found, _ in twins}),
            lambda some: (
                f"UNWIND [{', '.join(some)}] AS wordings {self._facts} "
                "WHERE r.relation IN wordings "
                "WITH a, b, wordings, collect(DISTINCT r.relation) AS relations "
                "WHERE size(relations) > 1 RETURN a.name AS subject, relations, b.name AS object"
            ),
            "cypher",
        )
        count = sum(len(found) - 1 for _, found, _ in twins)
        examples = _some(
            self._shown(SnapshotEdge(a, " / ".join(found), b)) for a, found, b in twins
        )
        return Defect("parallel-edges", "reworded facts", count, len(self._edges), examples, query)

    def odd_ends(self) -> Iterator[Defect]:
        by_relation: dict[str, list[SnapshotEdge]] = defaultdict(list)
        for edge in self._edges:
            by_relation[edge.relation].append(edge)
        for relation, edges in by_relation.items():
            yield from self._odd_end(relation, "subject", [(e, e.start) for e in edges])
            yield from self._odd_end(relation, "object", [(e, e.end) for e in edges])

    def _odd_end(
        self, relation: str, role: str, ends: list[tuple[SnapshotEdge, str]]
    ) -> Iterator[Defect]:
        typed = [(edge, kind) for edge, end in ends if (kind := self._nodes[end].type.lower())]
        if not (usual := usual_type(Counter(kind for _, kind in typed), len(typed))):
            return
        if not (odd := [(edge, kind) for edge, kind in typed if kind != usual]):
            yield clean("mixed-types")
            return
        variable = "a" if role == "subject" else "b"
        query = (
            f"{self._facts} WHERE r.relation = {_text(relation)} "
            f"AND NOT toLower(coalesce({variable}.type, '')) IN ['', {_text(usual)}] "
            f"{_FACT}, {variable}.type AS type"
        )
        examples = _some(f"{self._shown(edge)} ({kind}, not {usual})" for edge, kind in odd)
        where = f"the {role} of {relation}"
        yield Defect("mixed-types", where, len(odd), len(typed), examples, query)

    def _shown(self, edge: SnapshotEdge) -> str:
        return f"{self._nodes[edge.start].name} → {edge.relation} → {self._nodes[edge.end].name}"
