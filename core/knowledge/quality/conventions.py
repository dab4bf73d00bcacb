"""What names and proportions say about how data is meant to be. They keep sound data unblamed."""

from collections import Counter

from core.analysis.words import words
from core.knowledge.quality.spellings import singular
from core.sources.schema import Table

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


def _parts(name: str) -> list[str]:
    return [singular(word) for word in words(name)]


def _named(table: Table, *wanted: str) -> list[str]:
    """The columns with these names, in this order, whatever their case and separators."""
    columns = {"".join(_parts(column.name)): column.name for column in table.columns}
    return [columns[name] for name in dict.fromkeys(wanted) if name in columns]


def _entity(table: Table) -> str:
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


def own_ids(table: Table) -> list[str]:
    return _named(table, "id", f"{_entity(table)}id")[:1]


def natural_keys(table: Table) -> list[str]:
    return _named(table, "uuid", *(_entity(table) + word for word in _KEY_WORDS[1:]))


def emails(table: Table) -> list[str]:
    return _named(table, "email", "emailaddress")


def name_columns(table: Table) -> list[str]:
    """The one or two columns that hold what a record is called."""
    whole = _named(table, "name", f"{_entity(table)}name", "fullname", "companyname")
    halves = _named(table, "firstname", "lastname")
    return whole[:1] or (halves if len(halves) == 2 else _named(table, "title"))


def caption(table: Table) -> list[str]:
    """The columns by which a person would recognise a record."""
    key = list(table.primary_key) or own_ids(table)
    first = [column.name for column in table.columns[:1]]
    return list(dict.fromkeys(key + name_columns(table))) or first
