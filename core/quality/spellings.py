"""Tells from names and proportions how data is meant to be, and which names mean one thing."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import TypeVar

from rapidfuzz.distance import OSA

from core.documents.passages import SnapshotNode
from core.types.schema import TableSchema
from core.types.text import fold
from core.types.words import words

_WORD = re.compile(r"\d+|[^\W\d_]+[+#]*")
_ROMAN = re.compile(r"[ivxlc]+")
_LEGAL = frozenset({"inc", "ltd", "llc", "plc", "gmbh", "corp", "corporation", "co", "limited"})
_DIRECTIONS = frozenset({"to", "from", "vs", "into"})
_LINKING = frozenset({"of", "and", "for", "in", "on", "de"})
_MOST_WORDS = 12
_LONGEST_WORD = 30
_ACRONYM_LETTERS = range(3, 7)

_Key = TypeVar("_Key", bound=Hashable)
_Words = tuple[str, ...]
_Pairs = Iterator[tuple[int, int]]

_OPTIONAL = frozenset(
    {"fax", "middle", "suffix", "nickname", "note", "comment", "remark", "extension", "optional"}
    | {"secondary", "alternate", "alternative", "homepage", "website", "region", "state"}
)
# An empty `shipped_date` says that it has not happened yet.
_LATER_EVENTS = frozenset(
    {"ship", "shipped", "delivered", "delivery", "return", "returned", "paid", "end", "ended", "to"}
    | {"closed", "finished", "completed", "resolved", "cancelled", "canceled", "deleted", "last"}
    | {"updated", "modified", "confirmed", "verified", "approved", "expire", "expiry", "until"}
)
_TIME_WORDS = frozenset({"date", "time", "at", "on", "timestamp", "datetime"})
_KEY_WORDS = ("id", "uuid", "key", "code", "number", "no")
_NEARLY_ALWAYS = 0.9
_REPEATS_BY_NATURE = 0.25


def alike(
    names: Sequence[SnapshotNode], *, acronyms: bool = False, ordered: bool = False
) -> list[list[int]]:
    """Groups of two or more, as positions in `names`. Two different types keep names apart."""
    words = [_words(node.name) for node in names]
    keys = words if ordered else map(_key, words)
    by_key = _gathered((key, place) for place, key in enumerate(keys) if key)
    joined = _gathered((_run_together(own), place) for place, own in enumerate(words) if own)
    same = [*by_key.values(), *joined.values()]
    pairs = [pair for places in same if len(places) > 1 for pair in _chained(places, names)]
    for one, other in _typos(list(by_key)):
        pairs += _chained(by_key[one] + by_key[other], names)
    if acronyms:
        pairs += [pair for both in _acronyms(names, words) for pair in _chained(both, names)]
    return _connected(pairs)


def _words(name: str) -> _Words:
    words = _WORD.findall(fold(name).replace("&", " and ").replace("'", "").replace("’", ""))
    if len(words) > 1 and words[-1] in _LEGAL:
        words.pop()
    return tuple(singular(word) for word in words if word != "the")


def singular(word: str) -> str:
    """One form for both numbers, which need not be a word: "movie" and "movies" give "movy"."""
    if len(word) < 4:
        return word
    if word.endswith("s") and not word.endswith("ss"):
        word = word[:-1]
    if word.endswith("ie") and len(word) > 3:
        return word[:-2] + "y"
    return word[:-1] if word.endswith(("sse", "xe", "che", "she")) else word


def _key(words: _Words) -> _Words:
    """Order is ignored, except in "Paris to Rome" and between the numbers of "Hall 1 Bay 2"."""
    if not _DIRECTIONS.isdisjoint(words):
        return words
    numbers = [word for word in words if word.isdigit()]
    return (*sorted(word for word in words if not word.isdigit()), *numbers)


def _run_together(words: _Words) -> str:
    return "".join(f"{word} " if word.isdigit() else word for word in words)


def _gathered(entries: Iterable[tuple[_Key, int]]) -> dict[_Key, list[int]]:
    gathered: dict[_Key, list[int]] = defaultdict(list)
    for key, place in entries:
        gathered[key].append(place)
    return gathered


def _chained(places: Sequence[int], names: Sequence[SnapshotNode]) -> _Pairs:
    by_type = _gathered((names[place].type.casefold(), place) for place in places)
    groups = [places] if len(by_type.keys() - {""}) < 2 else list(by_type.values())
    return ((group[0], place) for group in groups for place in group[1:])


def _typos(keys: list[_Words]) -> Iterator[tuple[_Words, _Words]]:
    """Keys that differ by one slip in one word."""
    uses = Counter(word for key in keys for word in key)
    blanks: dict[_Words, dict[str, _Words]] = defaultdict(dict)
    for key in keys:
        for place, word in enumerate(key if len(key) <= _MOST_WORDS else ()):
            if 3 <= len(word) <= _LONGEST_WORD and word.isalpha() and not _ROMAN.fullmatch(word):
                # A slip in the first letter is rare, and Gambia is not Zambia.
                blanks[(word[0], *key[:place], *key[place + 1 :])][word] = key
    for rest, fillers in blanks.items():
        for one, other in _near(list(fillers)) if len(fillers) > 1 else ():
            rarer, commoner = sorted((uses[one], uses[other]))
            # Two words that both recur, such as Marian and Marion, are both meant.
            is_stray = rarer == 1 or rarer * 10 <= commoner
            if is_stray and _is_slip(one, other, alone=not any(map(str.isalpha, rest[1:]))):
                yield fillers[one], fillers[other]


def _near(words: list[str]) -> set[tuple[str, str]]:
    """Words one edit apart have a form in common once each has lost at most one letter."""
    forms = _gathered(
        (form, place)
        for place, word in enumerate(words)
        for form in {word[:cut] + word[cut + 1 :] for cut in range(1, len(word) + 1)}
    )
    return {(words[a], words[b]) for places in forms.values() for a, b in combinations(places, 2)}


def _is_slip(one: str, other: str, *, alone: bool) -> bool:
    """The shorter a name, the likelier that one letter makes another: Iceland and Ireland."""
    replaced = len(one) == len(other) and sorted(one) != sorted(other)
    if replaced and one[-1] != other[-1]:
        # An ending carries meaning: employer and employee.
        return False
    least = 4 + 2 * replaced + 2 * alone
    return max(len(one), len(other)) >= least and OSA.distance(one, other) == 1


def _acronyms(names: Sequence[SnapshotNode], words: list[_Words]) -> _Pairs:
    """Only where just one name has those initials."""
    spelt_out = _gathered(
        (initials, place)
        for place, own in enumerate(words)
        if len(own) in _ACRONYM_LETTERS and all(word.isalpha() and word[1:] for word in own)
        for initials in {
            "".join(word[0] for word in own),
            "".join(word[0] for word in own if word not in _LINKING),
        }
    )
    for place, node in enumerate(names):
        letters = node.name.replace(".", "")
        if letters.isupper() and len(letters) in _ACRONYM_LETTERS:
            meanings = spelt_out.get(fold(letters), [])
            if len(meanings) == 1:
                yield meanings[0], place


def _connected(pairs: list[tuple[int, int]]) -> list[list[int]]:
    neighbours = _gathered([*pairs, *((b, a) for a, b in pairs)])
    groups: list[list[int]] = []
    seen: set[int] = set()
    for first in sorted(neighbours):
        if first not in seen:
            seen.add(first)
            group = [first]
            for place in group:
                fresh = set(neighbours[place]) - seen
                seen |= fresh
                group += fresh
            groups.append(sorted(group))
    return [group for group in groups if len(group) > 1]


def _parts(name: str) -> list[str]:
    return [singular(word) for word in words(name)]


def _named(table: TableSchema, *wanted: str) -> list[str]:
    """The columns with these names, in this order, whatever their case and separators."""
    columns = {"".join(_parts(column.name)): column.name for column in table.columns}
    return [columns[name] for name in dict.fromkeys(wanted) if name in columns]


def _entity(table: TableSchema) -> str:
    return "".join(_parts(table.bare_name))


def is_optional(column: str) -> bool:
    parts = set(_parts(column))
    is_later_line = column.endswith(("2", "3")) and column.casefold().startswith(("addr", "line"))
    is_pending = bool(parts & _LATER_EVENTS and parts & _TIME_WORDS)
    return is_later_line or is_pending or bool(parts & _OPTIONAL)


def is_usually_there(missing: int, of: int) -> bool:
    return missing * 2 < of


def repeats_by_nature(repeats: int, of: int) -> bool:
    """Whether so many values recur that they were never meant to tell records apart."""
    return repeats > max(2, of * _REPEATS_BY_NATURE)


def usual_type(types: Counter[str], of: int) -> str:
    """The type that nearly all have, or "" where several are normal."""
    usual = min(types, key=lambda name: (-types[name], name), default="")
    return usual if types[usual] >= of * _NEARLY_ALWAYS else ""


def own_ids(table: TableSchema) -> list[str]:
    return _named(table, "id", f"{_entity(table)}id")[:1]


def natural_keys(table: TableSchema) -> list[str]:
    return _named(table, "uuid", *(_entity(table) + word for word in _KEY_WORDS[1:]))


def emails(table: TableSchema) -> list[str]:
    return _named(table, "email", "emailaddress")


def name_columns(table: TableSchema) -> list[str]:
    """The one or two columns that hold what a record is called."""
    whole = _named(table, "name", f"{_entity(table)}name", "fullname", "companyname")
    halves = _named(table, "firstname", "lastname")
    return whole[:1] or (halves if len(halves) == 2 else _named(table, "title"))


def caption(table: TableSchema) -> list[str]:
    """The columns by which a person would recognise a record."""
    key = list(table.primary_key) or own_ids(table)
    first = [column.name for column in table.columns[:1]]
    return list(dict.fromkeys(key + name_columns(table))) or first
