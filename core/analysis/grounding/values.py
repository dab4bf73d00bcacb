"""Real values of a source, as the rest of the analysis sees them."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class StoredValue:
    table: str
    column: str
    value: str


class Values(Protocol):
    """The indexed values that one audience may see. The index is bounded, so it may miss one."""

    def spelled_like(self, text: str) -> list[StoredValue]:
        """Equal to `text` but for letter case, accents, spaces and punctuation."""

    def nearest(self, text: str, table: str, column: str) -> list[str]:
        """Up to three close values of one column, closest first."""
