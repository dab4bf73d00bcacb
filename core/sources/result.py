"""A query's rows, gathered one at a time so that the caps hold before memory is spent."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from core.types.cells import to_cell, to_text
from core.types.options import Limits
from core.types.reply import Overflow, Row

Cap = Literal["rows", "result_bytes", "export_rows", "export_bytes", "query_seconds", "disk"]

_BATCH_ROWS = 500
_BATCH_BYTES = 256_000


@dataclass(frozen=True)
class Result:
    """The rows that a query returned, and whether any are missing."""

    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    seconds: float = 0.0
    truncated: bool = False
    """The source had more rows than are in `rows`."""
    shortened: bool = False
    """Some cell was cut to the cap on its size."""
    overflow: Overflow | None = None
    """The rows that follow `rows`, if they were asked for."""
    cap: Cap | None = None
    """What ended the reading before the source's last row."""
    filtered_tables: tuple[str, ...] = ()
    """The tables of which the database's own row-level security may have hidden rows."""
    in_own_zone: bool = False
    """A view kept the query from running in the time zone that was asked for."""

    @property
    def row_count(self) -> int:
        return len(self.rows) + len(self.overflow or ())

    @property
    def cut_off(self) -> bool:
        """The source had, or at a deadline may have had, more rows than `row_count`."""
        return self.truncated and (self.overflow is None or self.cap is not None)


class RowCollector:
    """Make one just before the query is sent: it also keeps the time."""

    def __init__(self, limits: Limits, *, overflow: bool = False) -> None:
        self._limits = limits
        self._exporting = overflow
        self._started = time.perf_counter()
        self._rows: list[Row] = []
        self._batch: list[Row] = []
        self._overflow: Overflow | None = None
        self._count = self._bytes = self._batch_bytes = 0
        self._shortened = False
        self.cap: Cap | None = None
        self.overflowing = False
        """Memory is full, and rows now go to disk."""

    @property
    def most_rows(self) -> int:
        return max(self._limits.rows, self._limits.export_rows if self._exporting else 0)

    def add(self, values: Iterable[object]) -> bool:
        """Keep a row. False means that it did not fit, and that the caller must stop reading."""
        row, size, shortened = self._fit(values)
        self._count += 1
        self._bytes += size
        limits = self._limits
        if self._count <= limits.rows and self._bytes <= limits.result_bytes:
            self._rows.append(row)
        elif cap := self._cap_passed():
            self.cap = cap
            return False
        else:
            self.overflowing = True
            self._batch.append(row)
            self._batch_bytes += size
            if len(self._batch) >= _BATCH_ROWS or self._batch_bytes >= _BATCH_BYTES:
                self._write_batch()
        self._shortened |= shortened
        return self.cap is None

    def time_out(self) -> None:
        self.cap = self.cap or "query_seconds"

    def result(self, columns: Sequence[str]) -> Result:
        """Blocking, if there is an overflow."""
        if self._batch:
            self._write_batch()
        return Result(
            columns=distinct_headers(columns),
            rows=tuple(self._rows),
            seconds=time.perf_counter() - self._started,
            truncated=self.overflowing or self.cap is not None,
            shortened=self._shortened,
            overflow=self._overflow or None,
            cap=self.cap,
        )

    def _cap_passed(self) -> Cap | None:
        """For a row that does not fit in memory."""
        limits = self._limits
        # Whatever reads only `rows` would take a result with none there for an empty one.
        if not (self._exporting and self._rows):
            return "rows" if self._count > limits.rows else "result_bytes"
        if self._count > self.most_rows:
            return "export_rows" if limits.export_rows >= limits.rows else "rows"
        if self._bytes > max(limits.result_bytes, limits.export_bytes):
            return "export_bytes" if limits.export_bytes >= limits.result_bytes else "result_bytes"
        return None

    def _write_batch(self) -> None:
        batch, self._batch, self._batch_bytes = self._batch, [], 0
        try:
            self._overflow = self._overflow or Overflow()
            self._overflow.extend(batch)
        except OSError:
            self.cap = "disk"

    def _fit(self, values: Iterable[object]) -> tuple[Row, int, bool]:
        """The row, its bytes as text, and whether a cell was shortened."""
        most = self._limits.cell_characters
        cells, size, shortened = [], 0, False
        for value in values:
            cell = to_cell(value)
            text = to_text(cell)
            if len(text) > most:
                shortened = True
                cell = text = text[:most] + "…"
            size += len(text.encode(errors="replace"))
            cells.append(cell)
        return tuple(cells), size, shortened


def distinct_headers(columns: Sequence[str]) -> tuple[str, ...]:
    """`name, name` becomes `name, name (2)`."""
    headers: dict[str, None] = {}
    for column in columns:
        header, count = column, 1
        while header in headers or (count > 1 and header in columns):
            count += 1
            header = f"{column} ({count})"
        headers[header] = None
    return tuple(headers)
