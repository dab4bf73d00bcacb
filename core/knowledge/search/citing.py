"""Passages as a reader sees them: the telling part of each, and where it stands."""

import re
from collections.abc import Sequence

from core.knowledge.search.retrieval import Hit
from core.knowledge.spelling import search_terms
from core.reply import Quote
from core.text import shorten

_EXCERPT_CHARACTERS = 400
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n")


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
