"""Finds a PDF page's tables from where its text stands, since a PDF does not mark them.

Text stays in the order in which it was drawn, which keeps columns of prose apart.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from core.documents.readers.tables import Row, TableCell, could_be_header, is_figure, table_lines

# Distances are in heights of a line.
_WRAPPED_GAP = 0.5
_TABLE_GAP = 2.5
_LINES_BETWEEN_ROWS = 2
# More lines than this, and longer ones, are a column of prose and no cell.
_CELL_LINES = 6
_CELL_WIDTH = 25
_MOST_COLUMNS = 60


@dataclass
class Box:
    """Text and its edges. Upwards is positive."""

    text: str
    left: float
    bottom: float
    right: float
    top: float

    @property
    def height(self) -> float:
        return self.top - self.bottom

    def is_level_with(self, other: "Box") -> bool:
        shared = min(self.top, other.top) - max(self.bottom, other.bottom)
        return shared > 0.3 * min(self.height, other.height)

    def is_in_line_with(self, other: "Box") -> bool:
        """One is above the other."""
        return self.left < other.right and other.left < self.right


# The lines of one cell, and the cells of one row.
Cell = list[Box]
Cells = list[Cell]


def page_blocks(pieces: Iterable[Box]) -> Iterator[str | list[str]]:
    """Lines of prose, and each table as a list of lines. A piece is text without a wide gap."""
    table: list[list[Box]] = []
    between: list[list[Box]] = []
    for row in (row for cells in _rows(pieces) for row in _as_boxes(cells)):
        if table and not _goes_on(table, between, row):
            yield from _table(table)
            yield from (line[0].text for line in between)
            table, between = [], []
        if len(row) > 1:
            table += [*between, row]
            between = []
        elif table:
            between.append(row)
        else:
            yield row[0].text
    yield from _table(table)
    yield from (line[0].text for line in between)


def _around(boxes: list[Box]) -> Box:
    return Box(
        " ".join(box.text for box in boxes),
        min(box.left for box in boxes),
        min(box.bottom for box in boxes),
        max(box.right for box in boxes),
        max(box.top for box in boxes),
    )


def _rows(pieces: Iterable[Box]) -> list[Cells]:
    rows: list[Cells] = []
    for piece in pieces:
        last = rows[-1][-1][-1] if rows else None
        if last and piece.left >= last.right and piece.top > last.bottom and _reach(rows, piece):
            rows[-1].append([piece])
        elif last and _wraps(rows[-1], piece):
            rows[-1][-1].append(piece)
        else:
            rows.append([[piece]])
    return rows


def _reach(rows: list[Cells], piece: Box) -> bool:
    """Whether it is the row's next cell. If it starts lines higher, those were one cell."""
    start = len(rows) - 1
    while start and len(rows[start]) == 1:
        above, line = rows[start - 1][-1][-1], rows[start][0][0]
        is_beside = above.bottom + 0.3 * above.height < piece.top and above.right <= piece.left
        if not (is_beside and above.is_in_line_with(line) and above.top > line.top):
            break
        start -= 1
    lines = [line for row in rows[start:] for line in row[-1]]
    is_prose = len(lines) > _CELL_LINES and len(_around(lines).text) > _CELL_WIDTH * len(lines)
    whole = _around([*lines, *(line for cell in rows[start] for line in cell)])
    if is_prose or len(rows[start]) >= _MOST_COLUMNS or piece.bottom > whole.top + piece.height / 2:
        return False
    rows[start:] = [[*rows[start][:-1], lines]]
    return True


def _wraps(row: Cells, piece: Box) -> bool:
    last = row[-1][-1]
    if len(row) < 2 or not last.is_in_line_with(piece) or piece.top >= last.top:
        return False
    before = _around([line for cell in row[:-1] for line in cell])
    is_close = last.bottom - piece.top < _WRAPPED_GAP * piece.height and not is_figure(piece.text)
    return piece.left >= before.right and (is_close or before.is_level_with(piece))


def _as_boxes(cells: Cells) -> list[list[Box]]:
    """Figures above each other are no wrapped cell: that table was drawn column by column."""
    if not any(sum(is_figure(line.text) for line in cell) > 1 for cell in cells):
        return [[_around(cell) for cell in cells]]
    rows: list[list[Box]] = []
    for line in sorted((line for cell in cells for line in cell), key=lambda box: -box.top):
        if rows and rows[-1][0].is_level_with(line):
            rows[-1].append(line)
        else:
            rows.append([line])
    return [sorted(row, key=lambda box: box.left) for row in rows]


def _goes_on(table: list[list[Box]], between: list[list[Box]], row: list[Box]) -> bool:
    """A row under another table's header would be worse than one under none."""
    height = min(box.height for box in row)
    gap = _around((between or table)[-1]).bottom - _around(row).top
    if not -height < gap < _TABLE_GAP * height:
        return False
    if len(row) == 1:
        return len(between) < _LINES_BETWEEN_ROWS
    has_figures = any(is_figure(box.text) for box in table[-1])
    is_apart = between or (gap > height and has_figures)
    if is_apart and could_be_header([box.text for box in row]):
        return False
    # A header may span the columns under it.
    return len(table) == 1 or not (_straddles(row, table[-1]) or _straddles(table[-1], row))


def _straddles(row: list[Box], other: list[Box]) -> bool:
    return any(sum(map(box.is_in_line_with, other)) > 1 for box in row)


def _table(rows: list[list[Box]]) -> Iterator[str | list[str]]:
    if sum(len(row) > 1 for row in rows) < 2:
        yield from (_around(row).text for row in rows)
        return
    columns = _columns(rows)
    grid = [_placed(row, columns) for row in rows]
    # A table that goes on from the page before starts with values, which may all be words.
    has_figures = any(is_figure(box.text) for row in rows[1:] for box in row)
    yield list(table_lines(grid, words_head=has_figures))


def _columns(rows: list[list[Box]]) -> list[Box]:
    columns: list[Box] = []
    full = [row for row in rows if len(row) > 1]
    for row in sorted(full, key=len, reverse=True):
        for box in row:
            met = [place for place, column in enumerate(columns) if column.is_in_line_with(box)]
            if not met:
                columns.append(box)
            elif len(met) == 1:
                columns[met[0]] = _around([columns[met[0]], replace(box, text="")])
    columns.sort(key=lambda column: column.left)
    return _with_headers_joined(columns, full)


def _with_headers_joined(columns: list[Box], rows: list[list[Box]]) -> list[Box]:
    """A header that is set left or centred may not reach its figures, which are set right."""

    def holds(column: Box, rows: list[list[Box]]) -> bool:
        return any(column.is_in_line_with(box) for row in rows for box in row)

    joined = columns[:1]
    for before, column in pairwise(columns):
        if not holds(before, rows[1:]) and not holds(column, rows[:1]):
            joined[-1] = _around([before, column])
        else:
            joined.append(column)
    return joined


def _placed(row: list[Box], columns: list[Box]) -> Row:
    cells = [TableCell("") for _ in columns]
    for box in row:
        places = [place for place, column in enumerate(columns) if column.is_in_line_with(box)]
        if len(row) == 1 and len(places) != 1:
            return [TableCell(box.text)] * len(columns)
        if not places or cells[places[0]].text:
            taken = cells[places[0] if places else -1]
            taken.text = f"{taken.text} | {box.text}"
        else:
            cells[places[0] : places[-1] + 1] = [TableCell(box.text)] * (places[-1] + 1 - places[0])
    return cells
