"""The graph strategy: the entities that a question names, and the facts within two steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from core.knowledge.snapshot import Edge
from core.knowledge.spelling import search_terms, without_legal_form
from core.knowledge.store import entities
from core.knowledge.store.documents import Document
from core.knowledge.store.graph import KnowledgeGraph

_CANDIDATES = 20
_NAMED = 4
_FACTS_READ = 100
_FACTS_KEPT = 15


@dataclass(frozen=True)
class Fact:
    subject: str
    relation: str
    object: str
    passage: str


@dataclass(frozen=True)
class Neighbourhood:
    facts: tuple[Fact, ...] = ()
    passages: dict[str, float] = field(default_factory=dict)
    """By id: 1 for one that states a fact about a named entity, and less for those further off."""


async def neighbourhood(
    graph: KnowledgeGraph, documents: Sequence[Document], terms: Sequence[str], query: str
) -> Neighbourhood:
    """`query` is `terms` as the full-text index takes them."""
    if not any(document.entities for document in documents):
        return Neighbourhood()
    asked = set(terms)
    known = await entities.named(
        graph, documents, await entities.by_words(graph, query, _CANDIDATES)
    )
    seeds = _named_in(asked, known)
    if not seeds:
        return Neighbourhood()

    def worth(edge: Edge) -> tuple[int, int]:
        return len(asked.intersection(search_terms(edge.relation))), len(set(edge) & set(seeds))

    near = await entities.facts_around(graph, documents, seeds, _FACTS_READ)
    near = sorted(near, key=worth, reverse=True)[:_FACTS_KEPT]
    beyond = [end for edge in near for end in (edge.start, edge.end) if end not in seeds]
    far = await entities.facts_around(graph, documents, beyond[:_FACTS_KEPT], _FACTS_READ)
    far = [edge for edge in far if edge.start not in seeds and edge.end not in seeds]
    edges = [*near, *sorted(far, key=worth, reverse=True)][:_FACTS_KEPT]

    ends = {end for edge in edges for end in (edge.start, edge.end)}
    known |= await entities.named(graph, documents, sorted(ends - known.keys()))
    facts = [
        Fact(known[edge.start].name, edge.relation, known[edge.end].name, edge.origin)
        for edge in edges
        if edge.start in known and edge.end in known
    ]
    passages = {edge.origin: 0.3 for edge in edges}
    passages |= {passage: 0.6 for seed in seeds for passage in known[seed].passages[:5]}
    passages |= {edge.origin: 1 if worth(edge) > (0, 1) else 0.8 for edge in reversed(near)}
    return Neighbourhood(tuple(facts), passages)


def _named_in(asked: set[str], known: dict[str, entities.Entity]) -> list[str]:
    """Those whose whole name is asked for. Failing that, those whose name holds all that is."""
    names = {key: set(search_terms(without_legal_form(each.name))) for key, each in known.items()}
    whole = {key: name for key, name in names.items() if name and name <= asked}
    # "New York" is not also a mention of "York".
    longest = [key for key, name in whole.items() if not any(name < n for n in whole.values())]
    return (longest or [key for key, name in names.items() if asked <= name])[:_NAMED]
