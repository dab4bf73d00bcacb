"""Ranking passages by words, by meaning and by the graph, and judging whether any is relevant."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Literal, TypeVar

from core.errors import ModelError
from core.knowledge.library import Library
from core.knowledge.search.neighbourhood import Fact, Neighbourhood, neighbourhood
from core.knowledge.spelling import indexed, search_terms
from core.knowledge.store import passages
from core.knowledge.store.documents import Document
from core.text import counted

Strategy = Literal["hybrid", "vector", "graph"]
Value = TypeVar("Value")

_CANDIDATES = 20
_MOST_TERMS = 40
_SHOWN = 5
_LEAST_OF_BEST = 0.4
# A passage's rank is its likeness in meaning, from 0 to 1, plus these shares of the other scores.
_WORDS_SHARE = 0.3
_GRAPH_SHARE = 0.1
_GENERATED_HANDICAP = 0.9
_COVERAGE_SHARE = 0.6


class Fit(IntEnum):
    NONE = 0
    LOOSE = 1
    CLOSE = 2


@dataclass(frozen=True)
class Hit:
    document: Document
    passage: passages.StoredPassage
    score: float
    likeness: float | None
    """From an unrelated text (0) to the same (1)."""
    fit: Fit


@dataclass(frozen=True)
class Found:
    hits: tuple[Hit, ...] = ()
    """Best first, whatever their fit."""
    facts: tuple[tuple[Fact, Hit | None], ...] = ()
    """Each with the passage that states it. An accepted proposal has none."""
    cautions: tuple[str, ...] = ()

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
    caution: str = ""


async def retrieve(
    library: Library, documents: Sequence[Document], text: str, strategy: Strategy = "hybrid"
) -> Found:
    if not documents:
        return Found()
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
        raise ModelError(meaning.caution)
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
    return Found(
        hits=tuple(
            replace(hit, fit=Fit.CLOSE if strategy == "graph" else _fit(hit, terms))
            for hit in ranked[: _CANDIDATES // 2]
        ),
        facts=tuple((fact, hits.get(fact.passage)) for fact in around.facts),
        cautions=(meaning.caution,) if meaning.caution else (),
    )


async def _ready(value: Value) -> Value:
    return value


async def _by_meaning(library: Library, documents: Sequence[Document], text: str) -> _Meaning:
    try:
        model, vector = await library.vectoriser.for_search(text)
    except ModelError as error:
        return _Meaning(caution=f"I could not search by meaning. {error}")
    embedded = [document for document in documents if document.model == model.name]
    caution = ""
    if missing := len(documents) - len(embedded):
        caution = (
            f"I searched {counted(missing, 'document')} by words alone, for want of vectors. "
            "An admin can run docs reindex."
        )
    ids = await passages.by_vector(library.graph, embedded, vector, _CANDIDATES)
    return _Meaning(ids, vector, model.name, model.floor, caution)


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
