"""Finds the phrases of a question that are stored values, and says how sure each is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from core.analysis.grounding.grounding import ValueMatch
from core.analysis.grounding.value_lookup import Spelling, VisibleValues
from core.analysis.words import STOP_WORDS, is_ordinary, squash, stem, terms, words

_TOKEN = re.compile(r"(?:[^\W_]|[\u0300-\u036f])+[+#]*")
_PERSON = re.compile(r"(first|last|given|family|sur|middle)name")
_OPENING_QUOTES = tuple("\"'“‘`")
_CLOSING_QUOTES = tuple("\"'”’`")
_LONGEST_PHRASE = 10
_SHORT_LIST = 250
_SHORTEST_WORD = 3
_ENDINGS = (("ies", "y"), ("es", ""), ("s", ""), ("y", "ies"), ("", "s"), ("", "es"))

SURE, LIKELY, DOUBTFUL = 0.95, 0.75, 0.3


class Phrase(NamedTuple):
    typed: str
    start: int
    end: int
    is_marked: bool
    """Quotes or capitals set it apart from the words around it."""
    neighbours: str


@dataclass(frozen=True)
class Sighting:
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


def sightings(question: str, values: VisibleValues) -> list[Sighting]:
    """In the order of the question. A phrase inside a longer one that matched is left out."""
    phrases = {phrase: _forms(phrase.typed) for phrase in _phrases(question)}
    stored = values.spellings({form for forms in phrases.values() for form in forms})
    found: list[Sighting] = []
    matched = [phrase for phrase, forms in phrases.items() if not stored.keys().isdisjoint(forms)]
    for phrase in sorted(matched, key=lambda p: p.start - p.end):
        if any(s.phrase.start < phrase.end and phrase.start < s.phrase.end for s in found):
            continue
        found += [
            Sighting(phrase, spelling, strength)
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
