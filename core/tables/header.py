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
_THOUSANDS = re.compile(r"\W+000s?\W*")
_MISSING = re.compile(MISSING, re.IGNORECASE)
_MOST_ROWS = 6
# In a table with no figures, the header is looked for among so many rows.
_ROWS_OF_TEXT = 10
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
    return [
        n
        for n, cell in enumerate(cells)
        if _FIGURE.fullmatch(cell) and not _THOUSANDS.fullmatch(cell)
    ]


def is_period(cell: str) -> bool:
    return bool(_PERIOD.fullmatch(cell))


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
    """`rows` are the sheet's first that are not blank, all of the same length.

    The header's main row is the widest row of words above the first row of figures.
    """
    grid = [cells for _, cells in rows]
    counts = [len(filled(cells)) for cells in grid]
    usual = sorted(counts)[len(counts) * 3 // 4]
    full = [n for n, count in enumerate(counts) if count >= max(usual * 0.6, min(usual, 2))]
    data = next((n for n in full if _starts_data(grid, n, full)), None)
    above = range(min(len(grid), full[0] + _ROWS_OF_TEXT) if data is None else data)
    named = [n for n in above if could_be_header(grid[n]) and counts[n] >= min(usual, 2)]
    if not named:
        return _without_plain_header(grid, full, data)
    used = sorted({place for n in full for place in filled(grid[n])})
    # The cell over the rows' own labels is often empty.
    widths = {n: counts[n] + (not grid[n][used[0]]) for n in named}
    least = max(widths.values()) * (0.8 if data is None else 1)
    start = next(n for n in named if widths[n] >= least)
    # A single column may have a title above it, with a blank row between.
    start += usual == 1 and not start and len(rows) > 2 and not _are_adjacent(*rows[:2])
    end, numeric = start + 1, [] if data is None else figures(grid[data])
    while end not in (len(rows), data, start + _MOST_ROWS) and _goes_on(
        rows[start : end + 1], used, numeric, merged
    ):
        end += 1
    while start and end - start < _MOST_ROWS and _starts_with_groups(rows[start - 1 : end], used):
        start -= 1
    return Header(start, end, _names(_spread(rows[start:end], merged)))


def _goes_on(
    rows: Sequence[NumberedRow], used: list[int], numeric: list[int], merged: Sequence[Range]
) -> bool:
    """Whether the last of these rows is still part of the header."""
    *upper, (number, cells) = rows
    is_unclear = _is_unclear(upper, used[1:])
    is_merged = any(top < number <= bottom for (top, _), (bottom, _) in merged)
    words = {place for place in filled(cells) if not _MISSING.fullmatch(cells[place])}
    has_units = not cells[used[0]] and numeric and words and (is_unclear or words <= set(numeric))
    # Survey exports have a row of questions under their ids.
    describes = len({cells[place] for place in words.intersection(numeric)}) == len(numeric) > 1
    return could_be_header(cells) and bool(
        describes or is_merged or has_units or (is_unclear and words_over(cells, numeric))
    )


def _starts_with_groups(rows: Sequence[NumberedRow], used: list[int]) -> bool:
    """Whether the first of these rows labels groups of columns, and is no title."""
    cells = rows[0][1]
    has_groups = not cells[used[0]] or (len(filled(cells)) > 1 and _is_unclear(rows[1:], used))
    is_label = could_be_header(cells) or bool(_PERIOD.fullmatch(max(cells)))
    return has_groups and is_label and _are_adjacent(*rows[:2])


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
    """A lone year names a column if no year stands under it. A figure may stand beside a header."""
    first = full[0] if data is None else data
    own = figures(grid[first])
    below = grid[first + 1] if first + 1 < len(grid) else grid[first]
    is_beside = not any(below[p] for p in own) and all(grid[first][p] for p in figures(below))
    is_year = all(
        _PERIOD.fullmatch(grid[first][p]) and not _PERIOD.fullmatch(below[p]) for p in own
    )
    if is_year or (is_beside and figures(below)):
        return Header(first, first + 1, [_name([cell]) for cell in grid[first]])
    while first and len(filled(grid[first - 1])) > 1:
        first -= 1
    return Header(first, first, [""] * len(grid[first]))


def _are_adjacent(upper: NumberedRow, lower: NumberedRow) -> bool:
    """In a CSV, a value may take several lines."""
    return lower[0] - upper[0] in (1, 1 + "".join(upper[1]).count("\n"))


def _is_unclear(rows: Sequence[NumberedRow], places: Sequence[int]) -> bool:
    """Whether these rows leave a column without a name, or two with the same."""
    names = _names([cells for _, cells in rows])
    own = [names[place] for place in places]
    return not all(own) or len(set(own)) < len(own)


def _spread(rows: Sequence[NumberedRow], merged: Sequence[Range]) -> list[list[str]]:
    """With each group's label over all of its columns."""
    layers = []
    starts: set[int] = set()
    for depth, (number, cells) in enumerate(rows):
        layer = list(cells)
        ranges = [(first, last) for (top, first), (_, last) in merged if top == number]
        for first, last in ranges:
            layer[first : last + 1] = [
                label for label in cells[first : first + 1] for _ in cells[first : last + 1]
            ]
        # A CSV has lost its merged cells, and has the label over the first of its columns.
        below = {place for _, lower in rows[depth + 1 :] for place in filled(lower)}
        for before, place in pairwise(range(len(layer))) if not ranges else ():
            if not layer[place] and {before, place} <= below and place not in starts:
                layer[place] = layer[before]
        starts |= set(filled(cells))
        layers.append(layer)
    return layers


def _names(layers: Sequence[list[str]]) -> list[str]:
    return [_name(column) for column in zip(*layers, strict=True)]


def _name(parts: Sequence[str]) -> str:
    text = one_line(
        " ".join(dict.fromkeys(part for part in parts if not part.startswith('{"'))).replace(
            TYPED, ""
        )
    )
    return shorten(printable(text), _LONGEST_NAME)
