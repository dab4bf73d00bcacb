"""A table as narrow monospace text, fit to stand inside a code fence."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import wcwidth

from core.types.cells import Cell, is_number
from core.types.formatting import for_people
from core.types.reply import Table
from core.types.text import printable

_GAP = "  "
_LINES_PER_CELL = 4
# A column is never squeezed below its longest word, unless that word is longer than this.
_LONGEST_UNBROKEN_WORD = 20
_LINE_BREAK = re.compile("[\n\u2028\u2029]")
_FENCE = re.compile("`{3,}")


@dataclass(frozen=True)
class Grid:
    """A table as monospace text, and how much of it that shows."""

    text: str
    shown_rows: int
    complete: bool
    """False if any row, column or part of a cell was left out."""


@dataclass(frozen=True)
class _Lines:
    """A header, a row or a cell as it is shown."""

    lines: list[str]
    cut: bool = False


def grid(table: Table, *, width: int, max_characters: int) -> Grid:
    """Aligned columns where they fit in `width` cells; otherwise name/value lines for each row."""
    names = [_one_line(name) for name in table.columns]
    rows = _rows_within_reach(table, width, max_characters)
    numeric = [_holds_numbers(column) for column in zip(*table.rows[: len(rows)], strict=True)]
    numeric = numeric or [False] * len(names)
    widths = _column_widths([names, *rows], numeric, width, may_wrap=table.row_count != 1)
    if widths is not None:
        rule = _GAP.join("-" * each for each in widths)
        header = _row(names, widths, numeric)
        header.lines.append(rule)
        body = [_row(row, widths, numeric) for row in rows]
        if any(len(row.lines) > 1 for row in body):
            # Without a gap, the second line of a row would pass for a row of its own.
            for row in body[1:]:
                row.lines.insert(0, "")
        columns = _fill(header, body, table.row_count, max_characters)
        if columns.shown_rows or not rows:
            return columns
    if not rows:
        header = _wrap(", ".join(names), width, max_characters)
        return _fill(header, [], table.row_count, max_characters)
    return _records(names, rows, table.row_count, width, max_characters)


def break_fences(text: str) -> str:
    """Nothing can be escaped inside a fence, so zero-width spaces part the backticks."""
    return _FENCE.sub(lambda run: "\u200b".join(run[0]), text)


def _one_line(text: str) -> str:
    return break_fences(_LINE_BREAK.sub("↵", printable(text)).replace("\t", " "))


def _rows_within_reach(table: Table, width: int, max_characters: int) -> list[list[str]]:
    """Rows that could never be shown must cost no time, and must not widen the columns."""
    rows: list[list[str]] = []
    least_characters = 0
    most_rows = max_characters // (len(table.columns) + 1) + 1
    for row in for_people(table.columns, table.rows[:most_rows]):
        rows.append([_one_line(text) for text in row])
        least_characters += sum(min(len(text), width) + 1 for text in rows[-1])
        if least_characters > max_characters:
            break
    return rows


def _holds_numbers(column: Sequence[Cell]) -> bool:
    values = [cell for cell in column if cell is not None]
    return bool(values) and all(map(is_number, values))


def _column_widths(
    rows: list[list[str]], numeric: list[bool], width: int, *, may_wrap: bool
) -> list[int] | None:
    """None if the columns cannot stand side by side."""
    columns = list(zip(*rows, strict=True))
    widths = [min(max(1, *map(wcwidth.width, column)), width + 1) for column in columns]
    excess = sum(widths) + len(_GAP) * (len(widths) - 1) - width
    if excess <= 0:
        return widths
    floors = [
        full if is_numeric else min(full, _longest_word(column))
        for column, full, is_numeric in zip(columns, widths, numeric, strict=True)
    ]
    if not may_wrap or sum(widths) - sum(floors) < excess:
        return None
    for _ in range(excess):
        squeezable = (index for index, floor in enumerate(floors) if widths[index] > floor)
        widths[max(squeezable, key=widths.__getitem__)] -= 1
    return widths


def _longest_word(column: Iterable[str]) -> int:
    longest = max((wcwidth.width(word) for text in column for word in text.split()), default=0)
    return min(max(longest, 2), _LONGEST_UNBROKEN_WORD)


def _wrap(text: str, width: int, max_lines: int) -> _Lines:
    if wcwidth.width(text) <= width:
        return _Lines([text])
    # Wrapping is slow, so it is spared the text that lies well beyond the last line.
    head = text[: 2 * width * max_lines]
    lines = wcwidth.wrap(head, width) or [""]
    if len(lines) <= max_lines and head == text:
        return _Lines(lines)
    *whole, last = lines[: max(1, max_lines)]
    return _Lines([*whole, wcwidth.clip(last, 0, width - 1).rstrip() + "…"], cut=True)


def _row(texts: list[str], widths: list[int], numeric: list[bool]) -> _Lines:
    cells = [_wrap(text, each, _LINES_PER_CELL) for text, each in zip(texts, widths, strict=True)]
    lines = [
        _GAP.join(map(_pad, pieces, widths, numeric)).rstrip()
        for pieces in zip_longest(*(cell.lines for cell in cells), fillvalue="")
    ]
    return _Lines(lines, any(cell.cut for cell in cells))


def _pad(text: str, width: int, to_the_right: bool) -> str:
    padding = " " * (width - wcwidth.width(text))
    return padding + text if to_the_right else text + padding


def _records(
    names: list[str], rows: list[list[str]], row_count: int, width: int, max_characters: int
) -> Grid:
    name_width = min(max(2, *map(wcwidth.width, names)), width // 2)
    value_width = width - name_width - len(_GAP)
    # A lone record has the room to itself, so one long value is shown as far as it can be.
    max_lines = _LINES_PER_CELL
    if row_count == 1:
        max_lines = max(max_lines, max_characters // (width + 1) - len(names) + 1)

    def record(number: int, row: list[str]) -> _Lines:
        lines, cut = [""] if number else [], False
        for name, value in zip(names, row, strict=True):
            left = _wrap(name, name_width, _LINES_PER_CELL)
            right = _wrap(value, value_width, max_lines)
            cut = cut or left.cut or right.cut
            for label, text in zip_longest(left.lines, right.lines, fillvalue=""):
                lines.append(f"{_pad(label, name_width, False)}{_GAP}{text}".rstrip())
        return _Lines(lines, cut)

    records = (record(number, row) for number, row in enumerate(rows))
    shown = _fill(_Lines([]), records, row_count, max_characters)
    if shown.shown_rows:
        return shown
    start = _fill(record(0, rows[0]), [], row_count, max_characters).text
    return Grid(start, shown_rows=1 if start else 0, complete=False)


def _fill(header: _Lines, rows: Iterable[_Lines], row_count: int, max_characters: int) -> Grid:
    """As many lines of the header as fit, and then as many whole rows."""
    text = "\n".join(header.lines)
    if len(text) > max_characters:
        return Grid(text[: max_characters + 1].rpartition("\n")[0], shown_rows=0, complete=False)
    lines, shown_rows, cut = list(header.lines), 0, header.cut
    for row in rows:
        longer = "\n".join(lines + row.lines)
        if len(longer) > max_characters:
            break
        text, lines, shown_rows, cut = longer, lines + row.lines, shown_rows + 1, cut or row.cut
    return Grid(text, shown_rows, complete=shown_rows == row_count and not cut)
