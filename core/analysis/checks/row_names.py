"""The columns that name a table's own rows, as opposed to those that classify them."""

from core.analysis.words import stem, stems, words
from core.sources.schema import Table

_FIRST = frozenset({"first", "given", "firstname", "forename", "fname"})
_LAST = frozenset({"last", "family", "lastname", "surname", "lname"})
_NAMES = frozenset(
    {"name", "title", "fullname", "firstname", "forename", "fname", "lastname", "surname", "lname"}
)
_QUALIFIERS = _FIRST | _LAST | {"full", "display", "company"}
_ID_WORDS = frozenset({"id", "ids", "identifier", "identifiers", "code", "codes", "key", "keys"})
_MIN_ABBREVIATION = 3


def name_columns(table: Table) -> set[str]:
    """In a table of customers: `last_name` and `cust_name`, but not `country_name`."""
    own = stems(table.bare_name)
    found = set()
    for column in table.columns:
        parts = set(words(column.name))
        others = parts - _NAMES - _QUALIFIERS
        if parts & _NAMES and all(_abbreviates(stem(word), own) for word in others):
            found.add(column.name)
    # Beside a name, a title is a rank or a job.
    return {name for name in found if "title" not in words(name)} or found


def names_wanted(table: Table, question: str) -> list[str]:
    """The names to show beside a bare id, unless ids were asked for, or there is no question."""
    if not question or _ID_WORDS.intersection(words(question)):
        return []
    names = name_columns(table)
    return [column.name for column in table.columns if column.name in names]


def name_halves(table: Table) -> list[str]:
    """The first name and the last, in the table's order."""
    names = name_columns(table)
    own = [column.name for column in table.columns if column.name in names]
    return [name for name in own if set(words(name)) & (_FIRST | _LAST)]


def is_half_a_name(table: Table, columns: set[str]) -> bool:
    """A first name without the last one, or the reverse."""
    return columns < set(name_halves(table))


def _abbreviates(word: str, own: tuple[str, ...]) -> bool:
    return word in own or (len(word) >= _MIN_ABBREVIATION and any(o.startswith(word) for o in own))
