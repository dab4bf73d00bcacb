"""What a source's account may do, as the server lists it. No write is ever tried."""

from collections.abc import Iterable
from dataclasses import dataclass

from core.text import listed

READER = "threadquery_reader"
_MOST_NAMED = 4


@dataclass(frozen=True, kw_only=True)
class Account:
    powers: tuple[str, ...] = ()
    """Each way in which it can write, as a clause such as "it is a superuser"."""
    doubt: str = ""
    """Why it may be able to write in other ways, as a clause."""
    reader: tuple[str, ...] = ()
    """Statements that make an account that only reads. Empty where the server has none."""
    filtered_tables: tuple[str, ...] = ()
    """Those of which row-level security may hide rows from it, directly or behind a view."""
    policies: tuple[str, ...] = ()
    """Statements that would let it see all their rows."""


def some_of(names: Iterable[str], separator: str = ", ") -> str:
    return listed(list(dict.fromkeys(names)), _MOST_NAMED, separator)
