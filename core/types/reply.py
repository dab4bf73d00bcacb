"""What the core hands back. All text is plain: a renderer must never read it as markup."""

import pickle
import re
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal, Protocol

from core.types.cells import Cell
from core.types.request import Action
from core.types.text import counted, fold, shorten

Row = tuple[Cell, ...]


class Overflow:
    """Blocking. It can be read any number of times, also by several threads at once.

    The file has no name: nobody else can open it, so it is safe to unpickle, and it goes with
    this object or with the process, however that ends.
    """

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        # Unbuffered, so that a full disk fails the write that does not fit and no later call.
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._seeking = threading.Lock()
        self._batches: list[tuple[int, int]] = []
        self._end = 0
        self._count = 0
        if batch := list(rows):
            self.extend(batch)

    def extend(self, batch: Sequence[Row]) -> None:
        """A batch is later read back whole. After an OSError the earlier ones still stand."""
        data = memoryview(pickle.dumps(batch))
        with self._seeking:
            self._file.seek(self._end)
            written = 0
            while written < len(data):
                written += self._file.write(data[written:])
            self._batches.append((self._end, written))
            self._end += written
            self._count += len(batch)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Row]:
        for start, size in self._batches:
            with self._seeking:
                self._file.seek(start)
                data = self._file.read(size)
            yield from pickle.loads(data)


@dataclass(frozen=True)
class Text:
    """A paragraph."""

    text: str


@dataclass(frozen=True)
class Heading:
    """The title of a report, or of one of its sections."""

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
    names: tuple[str, ...] = ()
    """The query's own names for the columns, if `columns` has them in words. A CSV uses these."""
    whole: "Table | None" = None
    """The table of which these are only the first rows, as in a report's summary."""

    @property
    def row_count(self) -> int:
        return len(self.rows) + len(self.overflow or ())

    def in_memory(self) -> "Table":
        """Blocking. With the overflow among its rows."""
        if not self.overflow:
            return self
        return replace(self, rows=(*self.rows, *self.overflow), overflow=None)


@dataclass(frozen=True)
class Series:
    """One line of a chart, or one colour of its bars."""

    name: str
    values: tuple[int | float | Decimal | None, ...]
    """One for each category. None is a gap, and never a zero."""


@dataclass(frozen=True)
class Chart:
    """A chart, as data. `bot/render/charts` draws it.

    A waterfall has one series: a start, the steps from it, and the end that they lead to.
    """

    title: str
    kind: Literal["line", "bar", "grouped", "pie", "waterfall"]
    category_label: str
    value_label: str
    categories: tuple[str, ...]
    series: tuple[Series, ...]
    note: str = ""
    """What was left out."""
    positions: tuple[float, ...] = ()
    """Where each category lies in time. Empty if they are not times."""
    series_label: str = ""
    """The column that the series' names come from, if they come from one."""
    band: tuple[tuple[float, float], ...] = ()
    """For a line: the range that was expected of each point. NaN where there is none."""
    marked: tuple[int, ...] = ()
    """The places of the points that are unusual."""

    @property
    def description(self) -> str:
        if self.kind == "waterfall":
            return f"A waterfall chart from {self.categories[0]} to {self.categories[-1]}."
        kind = "grouped bar" if self.kind == "grouped" else self.kind
        what = f"{shorten(self.value_label, 80)} by {shorten(self.category_label, 80)}"
        what += f" and {shorten(self.series_label, 80)}" if self.series_label else ""
        ends = [shorten(name, 40) for name in self.categories[:1] + self.categories[-1:]]
        span = f", from {' to '.join(ends)}" if self.positions else ""
        return f"A {kind} chart of {what}{span}."


@dataclass(frozen=True)
class Edge:
    """A link between two nodes of a `Network`."""

    start: int
    end: int
    """Both are indexes into the network's nodes, since two nodes may have one name."""
    label: str = ""
    directed: bool = True


@dataclass(frozen=True)
class Network:
    """Nodes and the links between them, to be drawn."""

    title: str
    nodes: tuple[str, ...]
    edges: tuple[Edge, ...]
    note: str = ""
    """What was left out."""

    @property
    def description(self) -> str:
        nodes, edges = counted(len(self.nodes), "node"), counted(len(self.edges), "link")
        return f"A drawing of {nodes} and {edges}."


@dataclass(frozen=True)
class Query:
    """The query behind an answer."""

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
    """A remark beside an answer: a hint, a warning or an error."""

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
    is_csv: bool = False
    """Then it is one table, which is handed over as CSV alone."""


Part = Text | Heading | Quote | Table | Chart | Network | Query | Notice | Choices | File


@dataclass(frozen=True)
class Reply:
    """What the bot says to one request."""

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


def report_file(title: str, parts: Sequence[Part]) -> File:
    stem = "-".join(re.findall("[a-z0-9]+", fold(title)))[:50].strip("-")
    return File(stem or "report", shorten(title, 200), tuple(parts))
