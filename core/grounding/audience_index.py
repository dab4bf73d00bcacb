"""Matches a question against the tables and values that one audience may see."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from core.grounding.annotation import AnnotatedSchema, all_names, places_in, used_definitions
from core.grounding.context_file import Definition
from core.grounding.lexicon import Clue, Lexicon, Mention
from core.grounding.table_choice import Paths, TableChoice, TableChooser, nearby_tables
from core.grounding.table_status import table_statuses
from core.grounding.values import Spelling, StoredValue, VisibleValues
from core.types.schema import Link, Schema, Status
from core.types.words import STOP_WORDS, is_ordinary, squash, stem, terms, words

_TOKEN = re.compile(r"(?:[^\W_]|[\u0300-\u036f])+[+#]*")
_PERSON = re.compile(r"(first|last|given|family|sur|middle)name")
_OPENING_QUOTES = tuple("\"'“‘`")
_CLOSING_QUOTES = tuple("\"'”’`")
_LONGEST_PHRASE = 10
_SHORT_LIST = 250
_SHORTEST_WORD = 3
_ENDINGS = (("ies", "y"), ("es", ""), ("s", ""), ("y", "ies"), ("", "s"), ("", "es"))

SURE, LIKELY, DOUBTFUL = 0.95, 0.75, 0.3

_MOST_VALUES = 12
_PLACES_PER_PHRASE = 2
# Enough to be chosen, but after the tables that the question itself names.
_EARLIER_WEIGHT = 0.6
# A mention that is this strong counts as a whole word in the score.
_FULLY_EXPLAINED = 0.75


@dataclass(frozen=True)
class ValueMatch:
    """A phrase of the question, and the stored value that it stands for."""

    typed: str
    stored: StoredValue


@dataclass(frozen=True, kw_only=True)
class Grounding:
    """All of it is visible to the audience that asked."""

    schema: Schema
    tables: Mapping[str, str]
    """The tables that the question needs and those that connect them, best first, with reasons."""
    nearby: tuple[str, ...] = ()
    """Further likely tables, best first. The less sure the choice, the more there are."""
    joins: tuple[Link, ...] = ()
    """The links among `tables`."""
    columns: frozenset[tuple[str, str]] = frozenset()
    """The columns that the question touches, each with its table."""
    values: tuple[ValueMatch, ...] = ()
    profiles: Callable[[str], Mapping[str, str]] = field(repr=False, compare=False)
    """Gives the profiles of a table's columns."""
    statuses: Mapping[str, Status] = field(default_factory=dict)
    definitions: Mapping[str, str] = field(default_factory=dict)
    """The business terms that the question uses, with their meanings."""
    glossary: Mapping[str, str] = field(default_factory=dict)
    """All business terms, with their meanings."""
    description: str = ""
    """The context file's description of the source."""
    rules: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    score: float = 0
    """About 1 for each word of the question that this source explains."""


class Phrase(NamedTuple):
    """A run of words in a question that might be a stored value."""

    typed: str
    start: int
    end: int
    is_marked: bool
    """Quotes or capitals set it apart from the words around it."""
    neighbours: str


@dataclass(frozen=True)
class ValueHit:
    """A phrase that was found in the value index, and how surely."""

    phrase: Phrase
    spelling: Spelling
    strength: float

    @property
    def matches(self) -> list[ValueMatch]:
        """A full name gives one for each half."""
        typed, stored = self.phrase.typed, self.spelling.stored
        if len(stored) == 2:
            for token in _TOKEN.finditer(typed):
                given, family = typed[: token.end()], typed[token.end() :].strip()
                if squash(given) == squash(stored[0].value):
                    return [ValueMatch(given, stored[0]), ValueMatch(family, stored[1])]
        return [ValueMatch(typed, value) for value in stored]


def hits(question: str, values: VisibleValues) -> list[ValueHit]:
    """In the order of the question. A phrase inside a longer one that matched is left out."""
    phrases = {phrase: _forms(phrase.typed) for phrase in _phrases(question)}
    stored = values.spellings({form for forms in phrases.values() for form in forms})
    found: list[ValueHit] = []
    matched = [phrase for phrase, forms in phrases.items() if not stored.keys().isdisjoint(forms)]
    for phrase in sorted(matched, key=lambda p: p.start - p.end):
        if any(s.phrase.start < phrase.end and phrase.start < s.phrase.end for s in found):
            continue
        found += [
            ValueHit(phrase, spelling, strength)
            for form in phrases[phrase]
            for spelling in stored.get(form, ())
            if (strength := _strength(phrase, spelling, is_exact=form == phrases[phrase][0]))
        ]
    return sorted(found, key=lambda s: (s.phrase.start, -s.strength, s.spelling))


def _phrases(question: str) -> Iterator[Phrase]:
    tokens = list(_TOKEN.finditer(question))
    capitals_tell = any(token[0].islower() for token in tokens)
    for first, token in enumerate(tokens):
        before = question[: token.start()]
        opens_sentence = before.rstrip()[-1:] in ("", ".", "?", "!")
        is_capital = capitals_tell and token[0][0].isupper() and token[0] != "I"
        is_capital = is_capital and not opens_sentence
        is_opened = before.endswith(_OPENING_QUOTES)
        for last in range(first, min(len(tokens), first + _LONGEST_PHRASE)):
            start, end = token.start(), tokens[last].end()
            is_quoted = is_opened and question.startswith(_CLOSING_QUOTES, end)
            beside = tokens[max(first - 1, 0) : first] + tokens[last + 1 : last + 2]
            neighbours = " ".join(other[0] for other in beside)
            yield Phrase(question[start:end], start, end, is_quoted or is_capital, neighbours)


def _forms(typed: str) -> list[str]:
    """As typed, then in the other grammatical number."""
    key = squash(typed)
    if len(key) <= _SHORTEST_WORD:
        return [key]
    others = [key.removesuffix(old) + new for old, new in _ENDINGS if key.endswith(old)]
    return [key] + [form for form in others if len(form) > _SHORTEST_WORD]


def _strength(phrase: Phrase, spelling: Spelling, *, is_exact: bool) -> float:
    said = words(phrase.typed)
    stored = words(" ".join(spelling.row))
    # "rated r" and "the new category" say which column they mean.
    home = terms(f"{spelling.table} {spelling.columns[0]}")
    is_person = _PERSON.search(squash(spelling.columns[0]))
    is_listed = spelling.among <= _SHORT_LIST and not is_person
    is_introduced = is_listed and bool(home.keys() & terms(phrase.neighbours))
    if phrase.typed.isdigit():
        return 0
    if phrase.is_marked and is_exact:
        # "In a" is not "INA".
        return SURE if len(said) == len(stored) or said[0] not in STOP_WORDS else 0
    if len(said) != len(stored) and not STOP_WORDS.isdisjoint((said[0], said[-1])):
        return 0
    if all(word in STOP_WORDS or is_ordinary(stem(word)) for word in said):
        is_content = is_exact and not STOP_WORDS.issuperset(said)
        return LIKELY if is_introduced and is_content else 0
    if len(said) > 1 or is_introduced:
        return SURE if is_exact else LIKELY
    if stem(said[0]) in home or len(said[0]) < _SHORTEST_WORD:
        return 0
    # Almost any word is somebody's name.
    if is_person or (spelling.among > _SHORT_LIST and not is_exact):
        return DOUBTFUL if is_exact else 0
    return LIKELY


@dataclass
class QuestionMatches:
    """What a question's words point to, before any table is chosen."""

    words: dict[str, Mention]
    needs: list[Mention]
    """Tables that a definition or the last query brings in. They are not words of the question."""
    hits: list[ValueHit]
    definitions: dict[str, Definition]
    closeness: Mapping[str, float] = field(default_factory=dict)


class AudienceIndex:
    """A source's tables, words and values as one audience sees them."""

    def __init__(self, annotated: AnnotatedSchema, values: VisibleValues) -> None:
        self.schema = annotated.schema
        self.values = values
        self.description = annotated.description
        self.annotated = annotated
        self._statuses = table_statuses(self.schema)
        self._names = all_names(self.schema)
        self._lexicon = Lexicon(annotated)
        self._paths = Paths(self.schema)

    def evidence(self, question: str, earlier: Iterable[str]) -> QuestionMatches:
        words = self._lexicon.mentions(question)
        seen = hits(question, self.values)
        for hit in seen:
            _add_sighting(words, hit)
        definitions = used_definitions(question, self.annotated.definitions)
        needs: dict[str, Clue] = {}
        for term, definition in definitions.items():
            for table, column in places_in(definition, self._names):
                clue = needs.setdefault(table, Clue(1, f'"{term}" is defined by it', column))
                for word in terms(" ".join([term, *definition.synonyms])).keys() & words.keys():
                    words[word].add(table, clue)
        needed = [Mention("", clues={table: clue}) for table, clue in needs.items()]
        needed += [
            Mention("", _EARLIER_WEIGHT, {table: Clue(1, "the last query used it")})
            for table in earlier
            if table in self.schema.by_name
        ]
        return QuestionMatches(words, needed, seen, definitions)

    def ground(self, evidence: QuestionMatches) -> Grounding:
        mentions = [*evidence.words.values(), *evidence.needs]
        choices = TableChooser(mentions, self._paths, evidence.closeness).choices() or [
            TableChoice()
        ]
        best = choices[0]
        tables = best.tables | dict(self._graph_parts(best.tables))
        nearby = nearby_tables(self.schema, self._paths, mentions, choices, evidence.closeness)
        values = _values(evidence, tables)
        touched = {(t, clue.column) for m in mentions for t, clue in m.clues.items() if clue.column}
        return Grounding(
            schema=self.schema,
            tables=tables,
            nearby=tuple(name for name in nearby if name not in tables),
            joins=tuple(self._links_among(tables)),
            columns=frozenset(touched | {(v.stored.table, v.stored.column) for v in values}),
            values=values,
            profiles=self.values.profiles,
            statuses=self._statuses,
            definitions={term: entry.meaning for term, entry in evidence.definitions.items()},
            glossary={
                ", ".join([term, *entry.synonyms]): entry.meaning
                for term, entry in self.annotated.definitions.items()
            },
            rules=self.annotated.rules,
            description=self.description,
            score=sum(
                mention.weight * min(1, best.strengths.get(position, 0) / _FULLY_EXPLAINED)
                for position, mention in enumerate(evidence.words.values())
            ),
        )

    def _links_among(self, tables: Collection[str]) -> list[Link]:
        return [link for link in self.schema.links if link.start in tables and link.end in tables]

    def _graph_parts(self, chosen: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        """The labels of the chosen relationships, and the relationships between chosen labels."""
        present = set(chosen)
        for name in chosen:
            links = [link for link in self.schema.links if link.relationship == name]
            if links:
                link = max(links, key=lambda k: (k.start in present) + (k.end in present))
                for label in [end for end in (link.start, link.end) if end not in present]:
                    present.add(label)
                    yield label, f"{name} connects it"
        for link in self._links_among(present):
            if link.relationship and link.relationship not in chosen:
                yield link.relationship, f"it joins {link.start} to {link.end}"


def _add_sighting(words: dict[str, Mention], hit: ValueHit) -> None:
    typed, spelling = hit.phrase.typed, hit.spelling
    reason = f'it holds "{typed}" in {" and ".join(spelling.columns)}'
    for word in _stems_of(hit):
        mention = words.setdefault(word, Mention(typed))
        mention.add(spelling.table, Clue(hit.strength, reason, spelling.columns[0]))
        if len(_stems_of(hit)) == 1:
            mention.weight = 1


def _stems_of(hit: ValueHit) -> Sequence[str]:
    return list(terms(hit.phrase.typed)) or [hit.phrase.typed]


def _values(evidence: QuestionMatches, tables: Collection[str]) -> tuple[ValueMatch, ...]:
    """Those in the chosen tables, unless a name there explains the same words better."""
    by_phrase: dict[int, list[ValueHit]] = {}
    for hit in evidence.hits:
        rivals = [evidence.words[stem].clues for stem in _stems_of(hit)]
        is_best = hit.phrase.is_marked or any(
            all(clues[table].strength <= hit.strength for table in tables if table in clues)
            for clues in rivals
        )
        if is_best and hit.spelling.table in tables:
            by_phrase.setdefault(hit.phrase.start, []).append(hit)
    kept = (s for found in by_phrase.values() for s in found[:_PLACES_PER_PHRASE])
    return tuple(dict.fromkeys(match for s in kept for match in s.matches))[:_MOST_VALUES]
