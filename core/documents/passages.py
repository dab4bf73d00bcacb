"""What a document is made of: passages, facts, and the spellings under which they are indexed."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from core.types.text import fold
from core.types.words import STOP_WORDS, squash, stem, words

_ARTICLE = re.compile(r"^the\s+(?=\w)")
_LEGAL_FORM = re.compile(
    r"(?<=[\w.)]),?\s+(?:&\s*)?(?:inc|incorporated|ltd|limited|llc|llp|plc|corp|corporation|co"
    r"|company|gmbh|ag|s\.?a|b\.?v|n\.?v|pty)\.?$"
)
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\W_]+(?=\d)|^-(?=\d)")
# Scripts that put no spaces between words: Thai, kana and Han.
_UNSPACED = re.compile(r"([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+)")
_TERM_CHARACTERS = 30


@dataclass(frozen=True)
class Triple:
    """A fact, in the spelling of its passage."""

    subject: str
    relation: str
    object: str
    subject_type: str = ""
    object_type: str = ""


@dataclass(frozen=True)
class Passage:
    """A stretch of a document that is found, and cited, as a whole."""

    text: str
    place: str = ""
    """Where a reader would look for it: `page 3`, `Terms > Payment` or `rows 2 to 21`."""
    heading: str = ""
    """The titles above it, which are searched with it."""
    triples: tuple[Triple, ...] = ()

    @property
    def with_heading(self) -> str:
        return f"{self.heading}\n{self.text}".strip()


@dataclass(frozen=True)
class ParsedDocument:
    """A file's passages, and notes on what its reader left out."""

    passages: tuple[Passage, ...]
    omissions: tuple[str, ...] = ()
    """Sentences on what could not be read, such as a scanned page among typed ones."""


class SnapshotNode(NamedTuple):
    """A node of a `GraphSnapshot`."""

    name: str
    type: str = ""
    """A source's label, or an entity's type if a document gives one."""


class SnapshotEdge(NamedTuple):
    """An edge of a `GraphSnapshot`."""

    start: str
    relation: str
    end: str
    origin: str = ""
    """In the knowledge graph, the id of the passage that states it."""


@dataclass(frozen=True)
class GraphSnapshot:
    """A graph in memory, to be examined as a whole."""

    nodes: dict[str, SnapshotNode]
    """By id. Every edge's ends are here."""
    edges: list[SnapshotEdge]
    sampled: bool = False
    """The graph has more than this."""


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:20]


def without_legal_form(name: str) -> str:
    return _LEGAL_FORM.sub("", _ARTICLE.sub("", fold(name).strip()))


def entity_key(name: str) -> str:
    """The same for "The Acme Co." and "ACME", but not for "1.5" and "15"."""
    plain = without_legal_form(name).replace("&", " and ")
    marks = [found[0] for found in _BETWEEN_DIGITS.finditer(plain)]
    pieces = map(squash, _BETWEEN_DIGITS.split(plain))
    return "".join(piece + mark for piece, mark in zip(pieces, [*marks, ""], strict=True)) or name


def relation_name(relation: str) -> str:
    """`WORKS_FOR` and `worksFor` are both `works for`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", relation)
    return " ".join(spaced.lower().split()) or relation


def search_terms(text: str) -> list[str]:
    """Stems in order, repeats and all. Text without spaces becomes pairs of characters."""
    found = []
    for word in words(text):
        for place, run in enumerate(_UNSPACED.split(word)):
            if place % 2:
                found += [first + second for first, second in pairwise(run)] or [run]
            elif run and run not in STOP_WORDS:
                found.append(stem(run[:_TERM_CHARACTERS]))
    return found


def indexed(terms: Iterable[str], space: str) -> str:
    """Each term behind its namespace, in letters and digits alone.

    So one full-text index keeps namespaces apart, both engines stem alike, and nothing that a
    person types is read as the index's query syntax.
    """
    return " ".join(
        f"{space[:8]}{term}" if term.isascii() else f"{space[:8]}0x{term.encode().hex()}"
        for term in terms
    )
