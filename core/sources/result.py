"""A query's rows, gathered one at a time so that the caps hold before memory is spent."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from core.cells import Cell, to_cell, to_text
from core.limits import Limits


@dataclass(frozen=True)
class Result:
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    seconds: float = 0.0
    truncated: bool = False
    """The source had more rows than the caps on rows and bytes allow."""
    shortened: bool = False
    """Some cell was cut to the cap on its size."""


class RowCollector:
    """Make one just before the query is sent: it also keeps the time."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._started = time.perf_counter()
        self._rows: list[tuple[Cell, ...]] = []
        self._bytes = 0
        self.truncated = False
        self.shortened = False

    def add(self, values: Iterable[object]) -> bool:
        """Keep a row. False means that it did not fit, and that the caller must stop reading."""
        if len(self._rows) < self._limits.rows:
            row = tuple(self._fit(to_cell(value)) for value in values)
            if self._bytes <= self._limits.result_bytes:
                self._rows.append(row)
                return True
        self.truncated = True
        return False

    def result(self, columns: Sequence[str]) -> Result:
        return Result(
            columns=distinct_headers(columns),
            rows=tuple(self._rows),
            seconds=time.perf_counter() - self._started,
            truncated=self.truncated,
            shortened=self.shortened,
        )

    def _fit(self, cell: Cell) -> Cell:
        text = to_text(cell)
        if len(text) > self._limits.cell_characters:
            self.shortened = True
            cell = text = text[: self._limits.cell_characters] + "…"
        self._bytes += len(text.encode(errors="replace"))
        return cell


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
