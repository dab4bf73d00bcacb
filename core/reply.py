"""What the core hands back. All text is plain: a renderer must never read it as markup."""

from dataclasses import dataclass
from typing import Literal, Protocol

from core.cells import Cell


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Table:
    """Rows under distinct headers. A renderer that shows only some of them says so."""

    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]


@dataclass(frozen=True)
class Query:
    text: str
    language: Literal["sql", "cypher"]
    source: str
    row_count: int | None = None
    """None for a query that did not run to its end."""
    seconds: float | None = None
    verified: bool = False
    parameters: tuple[tuple[str, Cell], ...] = ()


@dataclass(frozen=True)
class Notice:
    text: str
    level: Literal["info", "warning", "error"] = "info"


@dataclass(frozen=True)
class Choices:
    """Messages that the person could send next."""

    prompt: str
    options: tuple[str, ...]


Part = Text | Table | Query | Notice | Choices


@dataclass(frozen=True)
class Reply:
    parts: tuple[Part, ...]
    private: bool = False
    """For the asker alone: no part of it may appear in the channel."""


class Listener(Protocol):
    """Follows a run while it lasts. What it is given is fit for the whole channel."""

    async def progress(self, step: str) -> None: ...

    async def preview(self, reply: Reply) -> None:
        """The rows are in, and only the sentence about them is still to come."""
