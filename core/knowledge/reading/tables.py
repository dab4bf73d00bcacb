"""A table as lines of text, each of which can be read without the others."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from core.text import one_line

# Word allows 63 columns, and HTML a span of 1,000.
WIDEST_SPAN = 100


@dataclass(eq=False)
class Cell:
    """A merged cell is the same object in each place that it covers."""

    text: str
    header: bool = False

    def __post_init__(self) -> None:
        self.text = one_line(self.text)


Row = list[Cell]


def table_lines(rows: list[Row]) -> Iterator[str]:
    """`Item: Tea; Price: 4` under a header, else `Tea | 4`."""
    rows = [row for row in rows if _filled(row)]
    titles = list(takewhile(lambda row: len(set(row)) == 1, rows))
    yield from map(_unlabelled, titles)
    rows = rows[len(titles) :]
    header = _header(rows)
    width = max(map(len, header), default=0)
    labels = [
        " ".join(cell.text for cell in _filled([row[place] for row in header if place < len(row)]))
        for place in range(width)
    ]
    used: set[int] = set()
    for row in rows[len(header) :]:
        if not header or len(set(row)) == 1 < len(row):
            yield _unlabelled(row)
            continue
        cells: dict[Cell, list[str]] = {cell: [] for cell in _filled(row)}
        for place, (cell, label) in enumerate(zip(row, labels, strict=False)):
            if cell.text and label and label not in cells[cell]:
                cells[cell].append(label)
            if cell.text:
                used.add(place)
        yield "; ".join(
            f"{', '.join(names)}: {cell.text}" if names else cell.text
            for cell, names in cells.items()
        )
    if unused := [label for place, label in enumerate(labels) if label and place not in used]:
        yield " | ".join(unused)


def _header(rows: list[Row]) -> list[Row]:
    marked = list(takewhile(lambda row: all(cell.header for cell in _filled(row)), rows))
    if marked and len(marked) < len(rows):
        return marked
    # Two unmarked columns are as often a name and its value, and figures are seldom a header.
    first = _filled(rows[0]) if rows else []
    if len(first) > 2 and all(any(map(str.isalpha, cell.text)) for cell in first):
        return rows[:1]
    return []


def _filled(row: Row) -> Row:
    return [cell for cell in dict.fromkeys(row) if cell.text]


def _unlabelled(row: Row) -> str:
    return " | ".join(cell.text for cell in _filled(row))
