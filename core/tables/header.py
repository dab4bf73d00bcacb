"""Finds a table's header among the first rows of a sheet, and names the columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from core.tables.sheets import TYPED, NumberedRow, Range
from core.types.text import one_line, printable, shorten

MISSING = r"n/?a|n\.a\.?|#n/a|nan|null|none|nil|[-–—?]|--|\.\.\.?"
"""How people write that there is no value, in lower case."""

_FIGURE = re.compile(
    rf"{TYPED}.*|(?:[A-Z]{{1,3}}(?=\W))?\W{{0,4}}\d[\d\W]*(?:[A-Z]{{3}}|円|[eE][-+]\d+|T[\d\W]+Z?)?"
)
_PERIOD = re.compile(
    r"(?:19|20)\d\d(?:[-/.]\d\d?(?:[-/.]\d\d?)?|[-/]\d{4})? ?\*?|\d\d?[-/.]\d\d?[-/.]\d{4}"
)
_MISSING = re.compile(MISSING, re.IGNORECASE)
_MOST_ROWS = 6
_LONGEST_NAME = 120


@dataclass(frozen=True)
class Header:
    """The places of its rows among the first rows. If they are equal, there is no header."""

    start: int
    end: int
    names: list[str]
    """Empty for a column that has none."""


def filled(cells: Sequence[str]) -> list[int]:
    return [place for place, cell in enumerate(cells) if cell]


def figures(cells: Sequence[str]) -> list[int]:
    """The places of the cells that look like a number or a date."""
    return [place for place, cell in enumerate(cells) if _FIGURE.fullmatch(cell)]


def could_be_header(cells: Sequence[str]) -> bool:
    """It has no figures but a run of periods, or of the numbers from 1."""
    own = [cells[place] for place in figures(cells)]
    is_run = len(own) > 1 and all(map(_PERIOD.fullmatch, own))
    return (
        not own
        or is_run
        or (3 < len(own) < len(cells) and own == [str(n + 1) for n in range(len(own))])
    )


def words_over(cells: Sequence[str], places: Sequence[int]) -> bool:
    """Whether a row has words or periods in most of the places where the data has figures."""
    own = [cells[p] for p in places if p < len(cells) and cells[p]]
    named = [cell for cell in own if not _MISSING.fullmatch(cell)]
    return 2 * len(named) > len(places) and could_be_header(cells)


def find_header(rows: Sequence[NumberedRow], merged: Sequence[Range]) -> Header:
    """`rows` are the sheet's first that are not blank, all of the same length."""
    grid = [cells for _, cells in rows]
    counts = [len(filled(cells)) for cells in grid]
    usual = sorted(counts)[len(counts) * 3 // 4]
    full = [n for n, count in enumerate(counts) if count >= usual * 0.6 and count >= min(usual, 2)]
    data = next((n for n in full if _starts_data(grid, n, full)), None)
    above = [n for n in range(full[0] + 10 if data is None else data) if n < len(grid)]
    named = [n for n in above if could_be_header(grid[n]) and counts[n] >= min(usual, 2)]
    if not named:
        return _without_plain_header(grid, full, data)
    # The cell over the rows' own labels is often empty.
    left = min(filled(grid[n])[0] for n in full)
    widths = {n: counts[n] + (not grid[n][left]) for n in named}
    most = max(widths.values())
    start = next(n for n in named if widths[n] >= (most * 0.8 if data is None else most))
    # One column may have a title above it, with a blank row between.
    while usual == 1 and start + 2 < len(rows) and not start and rows[1][0] > rows[0][0] + 1:
        start += 1
    end, numeric = start + 1, figures(grid[data]) if data is not None else []
    used = {place for n in full for place in filled(grid[n]) if place > left}
    while end < len(rows) and end - start < _MOST_ROWS and end != data:
        is_merged = any(top <= rows[end - 1][0] < bottom for (top, _), (bottom, _) in merged)
        is_open = _is_unclear(_names(rows[start:end], merged, spread=False), used)
        is_units = not grid[end][left] and counts[end] and could_be_header(grid[end])
        if not (
            (is_open and words_over(grid[end], numeric))
            or (is_merged and could_be_header(grid[end]))
            or (is_units and numeric and (is_open or words_over(grid[end], numeric)))
        ):
            break
        end += 1
    while start and end - start < _MOST_ROWS and _are_adjacent(*rows[start - 1 : start + 1]):
        cells = grid[start - 1]
        is_open = _is_unclear(_names(rows[start:end], merged, spread=False), used | {left})
        has_groups = not cells[left] or (counts[start - 1] > 1 and is_open)
        if not (has_groups and (could_be_header(cells) or _PERIOD.fullmatch(max(cells)))):
            break
        start -= 1
    return Header(start, end, _names(rows[start:end], merged, spread=True))


def _starts_data(grid: Sequence[list[str]], row: int, full: list[int]) -> bool:
    """A date or a total above the table is followed by a wider row of words."""
    width = len(filled(grid[row]))
    later = (cells for cells in grid[row + 1 : row + 6] if could_be_header(cells))
    is_above = row == full[0] or len(figures(grid[row])) == 1 == width - 1
    return not could_be_header(grid[row]) and not (
        is_above
        and any(len(filled(c)) > width and words_over(c, figures(grid[row])) for c in later)
    )


def _without_plain_header(grid: Sequence[list[str]], full: list[int], data: int | None) -> Header:
    """A lone year names a column if what stands under it is no year."""
    first = full[0] if data is None else data
    own = figures(grid[first])
    below = grid[first + 1] if first + 1 < len(grid) else grid[first]
    if all(_PERIOD.fullmatch(grid[first][p]) and not _PERIOD.fullmatch(below[p]) for p in own):
        return Header(first, first + 1, [_name([cell]) for cell in grid[first]])
    while first and len(filled(grid[first - 1])) > 1:
        first -= 1
    return Header(first, first, [""] * len(grid[first]))


def _are_adjacent(upper: NumberedRow, lower: NumberedRow) -> bool:
    """In a CSV, a value may take several lines."""
    return lower[0] - upper[0] in (1, 1 + "".join(upper[1]).count("\n"))


def _is_unclear(names: list[str], places: set[int]) -> bool:
    own = [names[place] for place in places]
    return not all(own) or len(set(own)) < len(own)


def _names(rows: Sequence[NumberedRow], merged: Sequence[Range], *, spread: bool) -> list[str]:
    """With `spread`, a group's label also goes to the columns to its right that belong to it."""
    layers = [list(cells) for _, cells in rows]
    starts: set[int] = set()
    for depth, ((number, cells), layer) in enumerate(
        zip(rows, layers, strict=True) if spread else ()
    ):
        ranges = [(first, last) for (top, first), (_, last) in merged if top == number]
        for first, last in ranges:
            layer[first : last + 1] = [cells[first]] * len(layer[first : last + 1])
        # A CSV has lost its merged cells, and has the label over the first of its columns.
        for before, place in pairwise(range(len(layer))) if not ranges else ():
            has_own = any(other[place] for _, other in rows[depth + 1 :])
            has_parts = any(other[before] for _, other in rows[depth + 1 :])
            if not layer[place] and has_own and has_parts and place not in starts:
                layer[place] = layer[before]
        starts |= set(filled(cells))
    return [_name(column) for column in zip(*layers, strict=True)]


def _name(parts: Sequence[str]) -> str:
    text = one_line(" ".join(dict.fromkeys(parts)).replace(TYPED, ""))
    return shorten(printable(text), _LONGEST_NAME)
