"""Matching a written name to real ones, and what a column's name says about its values."""

from collections.abc import Iterable
from functools import lru_cache

from rapidfuzz import fuzz, process

from core.types.schema import TableSchema
from core.types.words import words

_NEAR_ENOUGH = 60
_SUGGESTIONS = 3
_PLURALS = (("ies", "y"), ("sses", "ss"), ("xes", "x"), ("ches", "ch"), ("ss", "ss"), ("s", ""))
_FIRST = frozenset({"first", "given", "firstname", "forename", "fname"})
_LAST = frozenset({"last", "family", "lastname", "surname", "lname"})
_NAMES = frozenset({"name", "title", "fullname", "username"}) | (
    (_FIRST | _LAST) - {"first", "given", "last", "family"}
)
_QUALIFIERS = _FIRST | _LAST | {"middle", "full", "display", "company"}
_SHORTEST_ABBREVIATION = 3


@lru_cache(maxsize=20_000)
def normal_form(name: str) -> str:
    """Without letter case, separators and plurals. A stemmer would equate `rating` and `rate`."""
    return "".join(map(_singular, words(name)))


def variants(written: str, names: Iterable[str]) -> list[str]:
    """The names with the same normal form. They are worth suggesting, but may mean other things."""
    wanted = normal_form(written)
    return [name for name in names if wanted and normal_form(name) == wanted]


def in_other_case(written: str, names: Iterable[str]) -> str | None:
    """The one name that differs at most in letter case. Only such a name may be put in by a fix."""
    found = [name for name in names if name.lower() == written.lower()]
    return found[0] if len(found) == 1 else None


def suggestion(written: str, names: Iterable[str]) -> str:
    """A sentence, after a space, that offers the closest names. Empty if none is close.

    Qualified names are compared by their last part.
    """
    found = process.extract(
        written,
        {name: name.rpartition(".")[2] for name in sorted(names)},
        scorer=fuzz.WRatio,
        processor=normal_form,
        score_cutoff=_NEAR_ENOUGH,
        limit=_SUGGESTIONS,
    )
    return f" The nearest: {', '.join(name for _, _, name in found)}." if found else ""


def is_id_of(column: str, table: str) -> bool:
    return normal_form(column) in ("id", "uuid", f"{normal_form(table)}id")


def is_name(column: str) -> bool:
    """Whether it holds the name of anything: `last_name`, `countryName`, `title`."""
    return not _NAMES.isdisjoint(words(column))


def is_own_name(column: str, table: str) -> bool:
    """In a table of customers: `last_name` and `cust_name`, but not `country_name`."""
    own = [_singular(word) for word in words(table)]
    others = set(words(column)) - _NAMES - _QUALIFIERS
    return is_name(column) and all(_abbreviates(_singular(word), own) for word in others)


def is_part_of_name(column: str) -> bool:
    """A first name or a last name."""
    return is_name(column) and not (_FIRST | _LAST).isdisjoint(words(column))


def name_columns(table: TableSchema) -> set[str]:
    """The columns that name a table's own rows."""
    found = {c.name for c in table.columns if is_own_name(c.name, table.bare_name)}
    # Beside a name, a title is a rank or a job.
    return {name for name in found if "title" not in words(name)} or found


def _abbreviates(word: str, own: list[str]) -> bool:
    is_long_enough = len(word) >= _SHORTEST_ABBREVIATION
    return word in own or (is_long_enough and any(one.startswith(word) for one in own))


def _singular(word: str) -> str:
    for plural, singular in _PLURALS:
        if word.endswith(plural) and len(word) > len(plural):
            return word.removesuffix(plural) + singular
    return word
