"""Finds passages by words, by meaning and through the graph, and quotes them with their origin."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Literal, TypeVar

from core.documents.library import DocumentLibrary
from core.documents.passages import SnapshotEdge, indexed, search_terms, without_legal_form
from core.documents.store import entities, passages
from core.documents.store.documents import Document
from core.documents.store.graph import KnowledgeGraph
from core.types.errors import ModelError
from core.types.reply import Quote
from core.types.text import counted, shorten

_CANDIDATES = 20
_NAMED = 4
_FACTS_READ = 100
_FACTS_KEPT = 15

Strategy = Literal["hybrid", "vector", "graph"]
Value = TypeVar("Value")
_MOST_TERMS = 40
_SHOWN = 5
_LEAST_OF_BEST = 0.4
# A passage's rank is its likeness in meaning, from 0 to 1, plus these shares of the other scores.
_WORDS_SHARE = 0.3
_GRAPH_SHARE = 0.1
_GENERATED_HANDICAP = 0.9
_COVERAGE_SHARE = 0.6

_EXCERPT_CHARACTERS = 400
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n")


@dataclass(frozen=True)
class Fact:
    """A relation between two entities, and the passage that states it."""

    subject: str
    relation: str
    object: str
    passage: str


@dataclass(frozen=True)
class Neighbourhood:
    """The facts within two steps of the entities that a question names."""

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

    def worth(edge: SnapshotEdge) -> tuple[int, int]:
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


class Fit(IntEnum):
    """How well a passage matches a question."""

    NONE = 0
    LOOSE = 1
    CLOSE = 2


@dataclass(frozen=True)
class Hit:
    """A passage that a search found."""

    document: Document
    passage: passages.StoredPassage
    score: float
    likeness: float | None
    """From an unrelated text (0) to the same (1)."""
    fit: Fit


@dataclass(frozen=True)
class SearchResult:
    """The passages and facts that a search found, best first."""

    hits: tuple[Hit, ...] = ()
    """Best first, whatever their fit."""
    facts: tuple[tuple[Fact, Hit | None], ...] = ()
    """Each with the passage that states it. An accepted proposal has none."""
    warnings: tuple[str, ...] = ()

    @property
    def relevant(self) -> list[Hit]:
        """Those that have to do with the question, and are not far behind the best."""
        fitting = [hit for hit in self.hits if hit.fit]
        return [hit for hit in fitting if hit.score >= fitting[0].score * _LEAST_OF_BEST][:_SHOWN]


@dataclass(frozen=True)
class _Meaning:
    ids: Sequence[str] = ()
    vector: list[float] | None = None
    model: str | None = None
    floor: float = 0
    warning: str = ""


async def retrieve(
    library: DocumentLibrary,
    documents: Sequence[Document],
    text: str,
    strategy: Strategy = "hybrid",
) -> SearchResult:
    if not documents:
        return SearchResult()
    terms = list(dict.fromkeys(search_terms(text)))[:_MOST_TERMS]
    spaces = {document.space for document in documents}
    query = " ".join(indexed(terms, space) for space in spaces) if terms else ""
    meaning, by_words, around = await asyncio.gather(
        _by_meaning(library, documents, text) if strategy != "graph" else _ready(_Meaning()),
        passages.by_words(library.graph, documents, query, _CANDIDATES)
        if strategy == "hybrid" and query
        else _ready(dict[str, float]()),
        neighbourhood(library.graph, documents, terms, query)
        if strategy != "vector" and query
        else _ready(Neighbourhood()),
    )
    if strategy == "vector" and meaning.vector is None:
        raise ModelError(meaning.warning)
    ids = list(dict.fromkeys([*meaning.ids, *by_words, *around.passages]))
    by_revision = {document.revision: document for document in documents}
    best_words = max(by_words.values(), default=0) or 1
    hits = {}
    for passage in await passages.fetch(library.graph, documents, ids, meaning.vector):
        document = by_revision[passage.revision]
        likeness = None
        if passage.cosine is not None and document.model == meaning.model:
            likeness = (passage.cosine - meaning.floor) / (1 - meaning.floor)
        nearness = around.passages.get(passage.id, 0)
        score = (likeness or 0) + _WORDS_SHARE * by_words.get(passage.id, 0) / best_words
        score += _GRAPH_SHARE * nearness
        score *= _GENERATED_HANDICAP if document.kind == "generated" else 1
        hits[passage.id] = Hit(document, passage, score, likeness, Fit.NONE)
    ranked = sorted(hits.values(), key=lambda hit: (-hit.score, hit.passage.id))
    return SearchResult(
        hits=tuple(
            replace(hit, fit=Fit.CLOSE if strategy == "graph" else _fit(hit, terms))
            for hit in ranked[: _CANDIDATES // 2]
        ),
        facts=tuple((fact, hits.get(fact.passage)) for fact in around.facts),
        warnings=(meaning.warning,) if meaning.warning else (),
    )


async def _ready(value: Value) -> Value:
    return value


async def _by_meaning(
    library: DocumentLibrary, documents: Sequence[Document], text: str
) -> _Meaning:
    try:
        model, vector = await library.embedder.for_search(text)
    except ModelError as error:
        return _Meaning(warning=f"I could not search by meaning. {error}")
    embedded = [document for document in documents if document.model == model.name]
    warning = ""
    if missing := len(documents) - len(embedded):
        warning = (
            f"I searched {counted(missing, 'document')} by words alone, for want of vectors. "
            "An admin can run docs reindex."
        )
    ids = await passages.by_vector(library.graph, embedded, vector, _CANDIDATES)
    return _Meaning(ids, vector, model.name, model.floor, warning)


def _fit(hit: Hit, terms: Sequence[str]) -> Fit:
    """Ranks only compare. This says whether a passage has to do with the question at all."""
    held = set(search_terms(hit.passage.with_heading))
    coverage = len(held.intersection(terms)) / len(terms) if terms else 0
    if hit.likeness is None:
        return Fit.CLOSE if coverage >= 0.6 else Fit.LOOSE if coverage > 0.3 else Fit.NONE
    evidence = hit.likeness + _COVERAGE_SHARE * coverage
    if evidence >= 0.65 or coverage == 1 or hit.likeness >= 0.45:
        return Fit.CLOSE
    return Fit.LOOSE if evidence >= 0.42 or hit.likeness >= 0.3 else Fit.NONE


def citation(hit: Hit) -> str:
    name = hit.document.name + (" (generated)" if hit.document.kind == "generated" else "")
    return f"{name}, {hit.passage.place}" if hit.passage.place else name


def quotes(hits: Sequence[Hit], question: str) -> list[Quote]:
    return [
        Quote(excerpt(hit.passage.text, question), f"[{number}] {citation(hit)}")
        for number, hit in enumerate(hits, start=1)
    ]


def excerpt(text: str, question: str) -> str:
    """The run of whole sentences that holds the most of the question's words."""
    if len(text) <= _EXCERPT_CHARACTERS:
        return text
    asked = set(search_terms(question))
    starts = [0, *(gap.end() for gap in _SENTENCE_END.finditer(text))]
    spans = list(zip(starts, [*starts[1:], len(text)], strict=True))

    def reach(start: int, first_end: int) -> int:
        return max([first_end, *(end for _, end in spans if end - start <= _EXCERPT_CHARACTERS)])

    def worth(span: tuple[int, int]) -> tuple[int, int]:
        whole, first = text[span[0] : reach(*span)], text[span[0] : span[1]]
        return len(asked & set(search_terms(whole))), len(asked & set(search_terms(first)))

    start, first_end = max(spans, key=worth)
    end = reach(start, first_end)
    shown = text[start:end].strip()
    if len(shown) > 2 * _EXCERPT_CHARACTERS:
        shown, end = shorten(shown, 2 * _EXCERPT_CHARACTERS), len(text)
    return f"{'… ' if start else ''}{shown}{' …' if end < len(text) else ''}"
