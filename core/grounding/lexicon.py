"""Which tables each word of a question points to, by names, synonyms and descriptions."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from core.grounding.annotation import AnnotatedSchema
from core.types.schema import TableSchema
from core.types.words import STOP_WORDS, is_ordinary, related_terms, stem, stems, terms, words

Kind = Literal["table", "short name", "column", "key", "comment"]

# For a name that the question holds in full, and at most for one that it holds in part.
_STRENGTHS: dict[Kind, tuple[float, float]] = {
    "table": (1.0, 0.7),
    "short name": (0.95, 0.6),
    "column": (0.6, 0.5),
    "key": (0.3, 0.25),
    "comment": (0.3, 0.3),
}
# "unit price" is a column, even if there is a table of units.
_WHOLE_PHRASE = 0.9
# In `order_product` both words belong to other tables first.
_BORROWED = 0.6
# A view repeats the words of its tables, and has no joins.
_VIEW = 0.6
_ORDINARY_WEIGHT = 0.3
_RESEMBLANCE = 0.75
_RELATED = 0.6
_SHORTEST_PART = 4


class Name(NamedTuple):
    """One name by which a question may refer to a table: its own, a column's or a synonym."""

    table: TableSchema
    column: str
    kind: Kind
    terms: tuple[str, ...]
    subject: str
    """What a reason calls it, such as "its column title"."""


def schema_names(annotated: AnnotatedSchema) -> Iterator[Name]:
    schema = annotated.schema
    keys = {(link.start, name) for link in schema.links for name in link.start_columns}
    whole = {stems(table.bare_name) for table in schema.tables}
    prefixes = Counter(name[:length] for name in whole for length in range(1, len(name)))
    for table in schema.tables:
        texts = [*_own_texts(table, keys), *_synonyms(table, annotated)]
        own = stems(table.bare_name)
        # `crm_contact` is also `contact`, but `order_line` belongs to `order` and is no `line`.
        for length in range(1, len(own)):
            if prefixes[own[:length]] > 1 and own[:length] not in whole:
                rest = " ".join(words(table.bare_name)[length:])
                texts.append(("", "short name", rest, "its name"))
        for column, kind, text, subject in texts:
            if found := tuple(terms(text)):
                yield Name(table, column, kind, found, subject)


def _own_texts(
    table: TableSchema, keys: set[tuple[str, str]]
) -> Iterator[tuple[str, Kind, str, str]]:
    yield "", "table", table.bare_name, "its name"
    yield "", "comment", f"{table.namespace} {table.comment}", "its description"
    for column in table.columns:
        name = column.name
        subject = _subject(table, name)
        yield name, "key" if (table.name, name) in keys else "column", name, subject
        if column.comment:
            yield name, "comment", column.comment, f"the description of {subject}"


def _synonyms(
    table: TableSchema, annotated: AnnotatedSchema
) -> Iterator[tuple[str, Kind, str, str]]:
    """The team chose these words, so even a column's counts as much as a table's name."""
    for name in ("", *(column.name for column in table.columns)):
        for word in annotated.synonyms.get((table.name, name), ()):
            yield name, "table", word, f"a synonym for {_subject(table, name) if name else 'it'}"


def _subject(table: TableSchema, column: str) -> str:
    return f"its {'column' if table.kind in ('table', 'view') else 'property'} {column}"


class Clue(NamedTuple):
    """A reason to think that a word of the question points to a table."""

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
    def is_telling(self) -> bool:
        return self.weight > _ORDINARY_WEIGHT

    @property
    def strength(self) -> float:
        return max((clue.strength for clue in self.clues.values()), default=0)

    def add(self, table: str, clue: Clue) -> None:
        if table not in self.clues or clue.strength > self.clues[table].strength:
            self.clues[table] = clue


class Lexicon:
    """The words that point to each table of a schema."""

    def __init__(self, annotated: AnnotatedSchema) -> None:
        self._has_tables = any(table.kind != "view" for table in annotated.schema.tables)
        self._names: dict[str, list[Name]] = defaultdict(list)
        self._table_terms: set[str] = set()
        for name in schema_names(annotated):
            for term in name.terms:
                self._names[term].append(name)
            if name.kind in ("table", "short name") and name.table.kind != "view":
                self._table_terms.update(name.terms if len(name.terms) == 1 else ())
        self._vocabulary = [term for term in self._names if not is_ordinary(term)]

    def mentions(self, question: str) -> dict[str, Mention]:
        """By the stem of each word."""
        asked = terms(question)
        readings = {term: self._readings(term) for term in asked}
        for term, joined in self._run_together(words(question)):
            readings[term][joined] = 1
        heard = {r for found in readings.values() for r in found if found[r] > _RELATED}
        mentions = {}
        for term, typed in asked.items():
            mention = Mention(typed, _ORDINARY_WEIGHT if is_ordinary(term) else 1)
            for reading, likeness in readings[term].items():
                for name in self._names[reading]:
                    strength = likeness * self._strength(name, reading, heard)
                    known = mention.clues.get(name.table.name)
                    if known is None or strength > known.strength:
                        reason = f'{name.subject} matches "{typed}"'
                        mention.clues[name.table.name] = Clue(strength, reason, name.column)
            mentions[term] = mention
        return mentions

    def _readings(self, term: str) -> dict[str, float]:
        """The terms that a word may stand for: itself, a compound, a short form or a typo."""
        readings = {term: 1.0} if term in self._names else {}
        if is_ordinary(term):
            return readings
        if term not in self._table_terms:
            readings |= dict.fromkeys(sorted(related_terms(term) & self._names.keys()), _RELATED)
        for known in self._vocabulary:
            if (known in term or term in known) and _is_part(*sorted((known, term), key=len)):
                readings[known] = 1 if known == term else _RESEMBLANCE
        if not readings and len(term) > _SHORTEST_PART:
            typos = process.extract(term, self._vocabulary, scorer=OSA.distance, score_cutoff=1)
            readings = {known: _RESEMBLANCE for known, _, _ in typos if known[0] == term[0]}
        return readings

    def _run_together(self, said: list[str]) -> Iterator[tuple[str, str]]:
        """Each half of "check ins", with the name `checkin`."""
        for pair in pairwise(said):
            if (joined := stem("".join(pair))) in self._names:
                yield from ((stem(word), joined) for word in pair if word not in STOP_WORDS)

    def _strength(self, name: Name, term: str, heard: set[str]) -> float:
        whole, partial = _STRENGTHS[name.kind]
        # Nobody says the number in `address2`.
        parts = [part for part in name.terms if part in heard or not part.isdigit()]
        share = sum(part in heard or part == term for part in parts) / len(parts)
        strength = whole if share == 1 or name.kind == "comment" else partial * (1 + share) / 2
        if len(parts) > 1 and name.kind != "comment":
            if name.kind == "column" and share == 1 and "id" not in parts:
                strength = _WHOLE_PHRASE
            elif term in self._table_terms and name.subject == "its name":
                strength *= _BORROWED
        is_named = name.kind == "table" and share == 1 and term == parts[-1]
        is_view = name.table.kind == "view" and self._has_tables
        return strength * _VIEW if is_view and not is_named else strength


def _is_part(short: str, long: str) -> bool:
    if len(short) < _SHORTEST_PART:
        return len(short) == _SHORTEST_PART - 1 and long == f"{short}ment"
    is_tail = long.endswith(short) and len(long) - len(short) >= _SHORTEST_PART
    return is_tail or long.startswith(short)
