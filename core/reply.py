"""What the core hands back. All text is plain: a renderer must never read it as markup."""

from dataclasses import dataclass
from typing import Literal, Protocol

from core.cells import Cell
from core.request import Action
from core.sources.overflow import Overflow


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Quote:
    """A document's own words."""

    text: str
    origin: str


@dataclass(frozen=True)
class Table:
    """Rows under distinct headers. A renderer that shows only some of them says so."""

    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    overflow: Overflow | None = None
    """The rows that follow `rows`, on disk."""

    @property
    def row_count(self) -> int:
        return len(self.rows) + len(self.overflow or ())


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


@dataclass(frozen=True)
class File:
    """A whole report, which is handed over as Markdown and as HTML."""

    stem: str
    """The files' name, in letters, digits and hyphens, with no suffix."""
    title: str
    parts: tuple["Part", ...]


Part = Text | Heading | Quote | Table | Query | Notice | Choices | File


@dataclass(frozen=True)
class Reply:
    parts: tuple[Part, ...]
    private: bool = False
    """For the asker alone: no part of it may appear in the channel."""
    aside: bool = False
    """It answers a button, and only whoever pressed it is to see it, in place and in passing."""
    run_id: str = ""
    """What its buttons refer to. Without one, its choices are not buttons."""
    buttons: tuple[Action, ...] = ()
    retracts: str = ""
    """The run whose reply is to be deleted."""


class Listener(Protocol):
    """Follows a run while it lasts. What it is given is fit for the whole channel."""

    async def progress(self, step: str) -> None: ...

    async def preview(self, reply: Reply) -> None:
        """The rows are in, and only the sentence about them is still to come."""
