"""The queries that have passed the guard against one reading of the catalog."""

from collections.abc import Mapping

from cachetools import LRUCache

from core.cells import Cell
from core.sources.source import Vetted
from core.sources.visibility import Visibility

MOST_CHARACTERS = 500_000
# What an entry takes besides its texts.
_ENTRY_CHARACTERS = 500

Key = tuple[str, Visibility, str]


def key_of(text: str, visibility: Visibility, parameters: Mapping[str, Cell]) -> Key:
    """All else that the guard's verdict depends on."""
    return text, visibility, repr(dict(parameters))


class Passed:
    """A run vets its query to learn who may see the rows, and again to run it."""

    def __init__(self) -> None:
        self._entries: LRUCache[Key, tuple[Vetted, int]] = LRUCache(
            MOST_CHARACTERS, getsizeof=lambda entry: entry[1]
        )

    def get(self, key: Key) -> Vetted | None:
        entry = self._entries.get(key)
        return entry[0] if entry else None

    def add(self, key: Key, vetted: Vetted) -> None:
        size = _ENTRY_CHARACTERS + len(key[0]) + len(key[2]) + len(vetted.statement)
        if size <= MOST_CHARACTERS:
            self._entries[key] = vetted, size
