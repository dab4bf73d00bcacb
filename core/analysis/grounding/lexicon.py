"""Which tables each word of a question points to, by names, synonyms and descriptions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from core.analysis.grounding.annotation import Annotated
from core.analysis.words import STOP_WORDS, is_ordinary, stem, terms, words
from core.sources.schema import Table

_Kind = Literal["table", "column", "key", "comment"]

# For a name that the question holds in full, and at most for one that it holds in part.
_STRENGTHS: dict[_Kind, tuple[float, float]] = {
    "table": (1.0, 0.7),
    "column": (0.6, 0.5),
    "key": (0.3, 0.25),
    "comment": (0.3, 0.3),
}
# "unit price" is a column, even if there is a table of units.
_WHOLE_PHRASE = 0.9
# A view repeats the words of its tables, and has no joins.
_VIEW = 0.6
_ORDINARY_WEIGHT = 0.3
_RESEMBLANCE = 0.75
_SHORTEST_PART = 4


class Clue(NamedTuple):
    strength: float
    reason: str
    column: str = ""


@dataclass
class Mention:
    """Something that the question speaks of, with the tables that could be meant."""

    typed: str
    weight: float = 1
    clues: dict[str, Clue] = field(default_factory=dict)

    @property
    def strength(self) -> float:
        return max((clue.strength for clue in self.clues.values()), default=0)

    def add(self, table: str, clue: Clue) -> None:
        if table not in self.clues or clue.strength > self.clues[table].strength:
            self.clues[table] = clue


class _Name(NamedTuple):
    table: Table
    column: str
    kind: _Kind
    terms: tuple[str, ...]
    subject: str


class Lexicon:
    def __init__(self, annotated: Annotated) -> None:
        schema = annotated.schema
        keys = {(link.start, name) for link in schema.links for name in link.start_columns}
        self._has_tables = any(table.kind != "view" for table in schema.tables)
        self._names: dict[str, list[_Name]] = defaultdict(list)
        for table in schema.tables:
            for name in _names(table, annotated.synonyms, keys):
                for term in name.terms:
                    self._names[term].append(name)
        self._vocabulary = [term for term in self._names if not is_ordinary(term)]

    def mentions(self, question: str) -> dict[str, Mention]:
        """By the stem of each word."""
        asked = terms(question)
        readings = {term: self._readings(term) for term in asked}
        for term, joined in self._run_together(words(question)):
            readings[term][joined] = 1
        heard = {reading for found in readings.values() for reading in found}
        mentions = {}
        for term, typed in asked.items():
            mention = Mention(typed, _ORDINARY_WEIGHT if is_ordinary(term) else 1)
            for reading, likeness in readings[term].items():
                for name in self._names[reading]:
                    strength = likeness * self._strength(name, heard)
                    known = mention.clues.get(name.table.name)
                    if known is None or strength > known.strength:
                        reason = f'{name.subject} matches "{typed}"'
                        mention.clues[name.table.name] = Clue(strength, reason, name.column)
            mentions[term] = mention
        return mentions

    def _readings(self, term: str) -> dict[str, float]:
        """The terms that a word may stand for: itself, a compound, a short form, a typo."""
        readings = {term: 1.0} if term in self._names else {}
        if is_ordinary(term):
            return readings
        for known in self._vocabulary:
            if known != term and _is_part(*sorted((known, term), key=len)):
                readings[known] = _RESEMBLANCE
        if not readings and len(term) > _SHORTEST_PART:
            typos = process.extract(term, self._vocabulary, scorer=OSA.distance, score_cutoff=1)
            readings = {known: _RESEMBLANCE for known, _, _ in typos if known[0] == term[0]}
        return readings

    def _run_together(self, said: list[str]) -> Iterator[tuple[str, str]]:
        """Each half of "check ins", with the name `checkin`."""
        for pair in pairwise(said):
            if (joined := stem("".join(pair))) in self._names:
                yield from ((stem(word), joined) for word in pair if word not in STOP_WORDS)

    def _strength(self, name: _Name, heard: set[str]) -> float:
        whole, partial = _STRENGTHS[name.kind]
        share = sum(term in heard for term in name.terms) / len(name.terms)
        if name.kind == "comment":
            strength = whole
        elif share < 1:
            strength = partial * (0.5 + 0.5 * share)
        else:
            strength = _WHOLE_PHRASE if name.kind == "column" and len(name.terms) > 1 else whole
        is_named = name.kind == "table" and share == 1
        is_view = name.table.kind == "view" and self._has_tables
        return strength * _VIEW if is_view and not is_named else strength


def _is_part(short: str, long: str) -> bool:
    if len(short) < _SHORTEST_PART:
        return len(short) == _SHORTEST_PART - 1 and long == f"{short}ment"
    is_tail = long.endswith(short) and len(long) - len(short) >= _SHORTEST_PART
    return is_tail or long.startswith(short)


def _names(
    table: Table, synonyms: Mapping[tuple[str, str], Iterable[str]], keys: set[tuple[str, str]]
) -> Iterator[_Name]:
    texts: list[tuple[str, _Kind, str, str]] = [
        ("", "table", table.bare_name, "its name"),
        ("", "comment", f"{table.namespace} {table.comment}", "its description"),
    ]
    texts += [
        ("", "table", word, "a synonym for it") for word in synonyms.get((table.name, ""), ())
    ]
    noun = "property" if table.kind in ("label", "relationship") else "column"
    for column in table.columns:
        name = column.name
        kind: _Kind = "key" if (table.name, name) in keys else "column"
        texts.append((name, kind, name, f"its {noun} {name}"))
        if column.comment:
            texts.append((name, "comment", column.comment, f"the description of its {noun} {name}"))
        for word in synonyms.get((table.name, name), ()):
            texts.append((name, "table", word, f"a synonym for its {noun} {name}"))
    for name, kind, text, subject in texts:
        if found := tuple(terms(text)):
            yield _Name(table, name, kind, found, subject)
