"""One pass over a source: its queries, its time, and what it found or had to leave out."""

import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from core.quality.assessment import Defect
from core.sources.quoting import quoted, table_name
from core.sources.result import Result
from core.sources.source import Source
from core.sources.sql.quoting import bounded_count
from core.types.cells import Cell, to_text
from core.types.errors import AccessDenied, QueryError, QueryTimeout, Refused
from core.types.options import KnowledgeOptions
from core.types.schema import Dialect, Schema, TableSchema
from core.types.text import listed, shorten
from core.types.visibility import Visibility

NAMES_LISTED = 5


class Unchecked(Exception):
    """A check cannot be made. The message is the reason, as the end of a sentence."""


class Examination:
    """One pass over a source: it runs the checks' queries, and keeps their time and results."""

    def __init__(
        self, source: Source, schema: Schema, visibility: Visibility, options: KnowledgeOptions
    ) -> None:
        self._source = source
        self._seconds = options.validate_seconds
        self._deadline = time.monotonic() + options.validate_seconds
        self._skipped: dict[str, list[str]] = defaultdict(list)
        self.schema = schema
        self.visibility = visibility
        self.sample_rows = options.sample_rows
        self.findings: list[Defect] = []

    @contextmanager
    def checking(self, what: str) -> Iterator[None]:
        """A check that fails is noted as skipped, and the others go on."""
        try:
            yield
        except Unchecked as reason:
            self._skipped[str(reason)].append(what)
        except AccessDenied:
            self._skipped["it would reach data that is hidden here"].append(what)
        except QueryTimeout:
            self._skipped["the query ran past query_seconds"].append(what)
        except (Refused, QueryError) as error:
            self._skipped[shorten(str(error), 300).rstrip(".")].append(what)

    @property
    def skipped(self) -> list[str]:
        return [
            f"Could not check {listed(what, NAMES_LISTED)}: {why}."
            for why, what in self._skipped.items()
        ]

    async def query(self, text: str) -> Result:
        if time.monotonic() > self._deadline:
            raise Unchecked(
                f"the {self._seconds:g} s of validate_seconds were used up. "
                "Name fewer tables, or raise that setting"
            )
        return await self._source.query(text, self.visibility, probe=True)

    async def numbers(self, text: str) -> list[int]:
        """The one row of a query that counts."""
        return [number(cell) for cell in (await self.query(text)).rows[0]]

    async def require_whole(self, listing: str) -> None:
        """Records that look equal may differ in what is hidden."""
        if (await self._source.vet(listing, self.visibility)).withheld:
            raise Unchecked("what tells them apart may be hidden here")


def number(cell: Cell) -> int:
    return 0 if cell is None else int(to_text(cell))


def shown(cells: Iterable[Cell]) -> str:
    return ", ".join(shorten(to_text(cell), 60) for cell in cells if cell is not None) or "NULL"


class RecordQueries(ABC):
    """Writes the queries that read a table's rows or a label's nodes.

    A query that counts reads at most `most` records. One that is given to a person reads them all.
    """

    def __init__(self, table: TableSchema, dialect: Dialect, most: int) -> None:
        self.table = table
        self.dialect = dialect
        self.most = most
        self.name = table_name(table, dialect)
        self.size = 0
        """How many are examined, once they have been counted."""
        self.sampled = False

    def value(self, column: str) -> str:
        return f"n.{quoted(column, self.dialect)}"

    def values(self, columns: Sequence[str]) -> list[str]:
        return [self.value(column) for column in columns]

    def all_there(self, columns: Sequence[str]) -> str:
        return " AND ".join(f"{value} IS NOT NULL" for value in self.values(columns))

    @abstractmethod
    def counting(self) -> str:
        """Gives `most` + 1 if there are more than `most`."""

    @abstractmethod
    def select(self, expressions: Sequence[str], condition: str = "") -> str: ...

    @abstractmethod
    def listing(self, condition: str = "") -> str: ...

    @abstractmethod
    def tally(self, columns: Sequence[str], start: int) -> str:
        """Each value and how often it occurs, in order, from a position on."""

    @abstractmethod
    def repeats(self, columns: Sequence[str], condition: str, *, whole: bool = False) -> str:
        """Each value that occurs more than once, and how often."""

    @abstractmethod
    def surplus(self, columns: Sequence[str], condition: str) -> str:
        """How many records repeat an earlier one."""


def _where(condition: str) -> str:
    return f" WHERE {condition}" if condition else ""


class TableRecords(RecordQueries):
    """The `RecordQueries` for a SQL table."""

    def examined(self, uses: str) -> str:
        """What follows FROM, for a query whose other parts are in `uses`."""
        if not self.sampled:
            return f"{self.name} AS n"
        columns, order = [column.name for column in self.table.columns], ""
        # The key's order gives each query the same sample, whichever index covers its columns.
        if key := self.table.primary_key:
            columns = [name for name in columns if name in key or self.value(name) in uses]
            order = f" ORDER BY {', '.join(self.values(key))}"
        values = ", ".join(self.values(columns))
        return f"(SELECT {values} FROM {self.name} AS n{order} LIMIT {self.most}) AS n"

    def counting(self) -> str:
        return bounded_count(self.table, self.most + 1, self.dialect)

    def select(self, expressions: Sequence[str], condition: str = "") -> str:
        values, where = ", ".join(expressions), _where(condition)
        return f"SELECT {values} FROM {self.examined(values + where)}{where}"

    def listing(self, condition: str = "") -> str:
        return f"SELECT n.* FROM {self.name} AS n{_where(condition)}"

    def tally(self, columns: Sequence[str], start: int) -> str:
        values = ", ".join(self.values(columns))
        counts = self.select([values, "COUNT(*)"], self.all_there(columns))
        return f"{counts} GROUP BY {values} ORDER BY {values} LIMIT {self.most} OFFSET {start}"

    def repeats(self, columns: Sequence[str], condition: str, *, whole: bool = False) -> str:
        values = ", ".join(self.values(columns))
        rows = f"{self.name} AS n" if whole else self.examined(values)
        return (
            f"SELECT {values}, COUNT(*) AS occurrences FROM {rows}{_where(condition)} "
            f"GROUP BY {values} HAVING COUNT(*) > 1"
        )

    def surplus(self, columns: Sequence[str], condition: str) -> str:
        values = ", ".join(self.values(columns))
        groups = f"SELECT COUNT(*) - 1 AS extra FROM {self.examined(values)}{_where(condition)}"
        return f"SELECT SUM(extra) FROM ({groups} GROUP BY {values}) AS repeats"


class GraphRecords(RecordQueries):
    """Nodes as `n`, or relationships as `n` from `a` to `b`."""

    def match(self, *, whole: bool = False) -> str:
        is_label = self.table.kind == "label"
        match = f"MATCH (n:{self.name})" if is_label else f"MATCH (a)-[n:{self.name}]->(b)"
        if whole or not self.sampled:
            return match
        return f"{match} WITH {self._variables} LIMIT {self.most} WITH {self._variables}"

    @property
    def _variables(self) -> str:
        return "n" if self.table.kind == "label" else "a, n, b"

    def counting(self) -> str:
        return f"{self.match(whole=True)} WITH n LIMIT {self.most + 1} RETURN count(n)"

    def select(self, expressions: Sequence[str], condition: str = "") -> str:
        columns = ", ".join(f"{text} AS c{place}" for place, text in enumerate(expressions))
        return f"{self.match()}{_where(condition)} RETURN {columns}"

    def listing(self, condition: str = "") -> str:
        return f"{self.match(whole=True)}{_where(condition)} RETURN {self._variables}"

    def tally(self, columns: Sequence[str], start: int) -> str:
        counts = self.select([*self.values(columns), "count(*)"], self.all_there(columns))
        order = ", ".join(f"c{place}" for place in range(len(columns)))
        return f"{counts} ORDER BY {order} SKIP {start}"

    def repeats(self, columns: Sequence[str], condition: str, *, whole: bool = False) -> str:
        names = ", ".join(f"value{place}" for place in range(1, len(columns) + 1))
        return f"{self.groups(columns, condition, whole=whole)} RETURN {names}, occurrences"

    def surplus(self, columns: Sequence[str], condition: str) -> str:
        return f"{self.groups(columns, condition)} RETURN sum(occurrences - 1)"

    def groups(self, columns: Sequence[str], condition: str, *, whole: bool = False) -> str:
        """Nodes that agree in these properties, or relationships that do and share their ends."""
        keys = [] if self.table.kind == "label" else ["a", "b"]
        keys += [f"{value} AS value{place}" for place, value in enumerate(self.values(columns), 1)]
        return (
            f"{self.match(whole=whole)}{_where(condition)} "
            f"WITH {', '.join(keys)}, count(*) AS occurrences WHERE occurrences > 1"
        )
