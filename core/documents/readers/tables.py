"""A table of any format as lines of text, in which each value keeps its column."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise, takewhile

from core.types.text import one_line

# Word allows 63 columns, and HTML a span of 1,000.
WIDEST_SPAN = 100

_HEADER_ROWS = 4
_YEARS_APART = 10
# 2024, 2023/24, 2024-03-31, 31.12.2024, or one of them with a note's mark.
_PERIOD = re.compile(
    r"(?:\d\d?[./-]){0,2}((?:19|20)\d\d)(?:[/–-]\d{1,4}){0,2} ?(?:\*+|\^?\(\d\)|\^\d)?"
)
# Accounts put a currency's sign, an amount and its closing bracket in three cells.
_SIGN_CELL = re.compile(r"(?:(?<=^[$€£¥])|(?<=\| [$€£¥])) \| ")
_CLOSING_CELL = re.compile(r"(?<=\d) \| (?=[)%]+(?: \||$))")


@dataclass(eq=False)
class TableCell:
    """A merged cell is the same object in each place that it covers."""

    text: str
    header: bool = False

    def __post_init__(self) -> None:
        self.text = one_line(self.text)


Row = list[TableCell]


def is_figure(text: str) -> bool:
    return any(map(str.isdigit, text)) and not any(map(str.isalpha, text))


def could_be_header(texts: list[str]) -> bool:
    """Its only figures are years or dates, near to each other."""
    periods = [_PERIOD.fullmatch(text) for text in texts if is_figure(text)]
    years = sorted(int(period[1]) for period in periods if period)
    return len(years) == len(periods) and all(b - a <= _YEARS_APART for a, b in pairwise(years))


def table_lines(rows: list[Row], *, words_head: bool = True) -> Iterator[str]:
    """`Item: Tea; Price: 4` under a header, else `Tea | 4`.

    With `words_head`, a first row of words is a header although nothing marks it as one.
    """
    for header, body in sections(rows, words_head=words_head):
        yield from _labelled(header, body) if header else _unlabelled(body)


def sections(rows: list[Row], *, words_head: bool) -> Iterator[tuple[list[Row], list[Row]]]:
    """Each header, which may be empty, and the rows under it."""
    rows = [row for row in rows if _filled(row)]
    titles = list(takewhile(lambda row: _filled(row) == row[:1], rows))
    yield [], titles
    rows = rows[len(titles) :]
    header = _header(rows, words_head)
    start = len(header)
    for number in range(start, len(rows)) if header else ():
        if _heads_anew(rows, number, header):
            yield header, rows[start:number]
            header, start = [rows[number]], number + 1
    yield header, rows[start:]


def _header(rows: list[Row], words_head: bool) -> list[Row]:
    marked = list(takewhile(lambda row: all(cell.header for cell in _filled(row)), rows))
    marked = marked if len(marked) < len(rows) else []
    for number, row in enumerate(rows[:_HEADER_ROWS]):
        if number >= len(marked) and _names_periods(rows, number):
            return rows[: number + 1 + _names_parts(row, rows[number + 1])]
        # Only such a row as "Year ended 31 December" stands above the years.
        spans = not row[0].text or len(_filled(row)) < sum(bool(cell.text) for cell in row)
        if not (spans and could_be_header([cell.text for cell in row])):
            break
    if marked or not rows:
        return marked
    # Two unmarked columns are as often a name and its value, unless the corner is empty.
    first = _filled(rows[0])
    is_wide = len(first) > (2 if rows[0][0].text else 1)
    is_worded = all(any(map(str.isalpha, cell.text)) for cell in first)
    return rows[:1] if words_head and is_wide and is_worded else []


def _names_periods(rows: list[Row], number: int) -> bool:
    """Years above years are values, and so is the one in `Founded | 1998`."""
    row, below = rows[number], rows[number + 1 : number + 1 + _HEADER_ROWS]
    places = [place for place, cell in enumerate(row) if _PERIOD.fullmatch(cell.text)]
    if not places or not could_be_header([cell.text for cell in row]):
        return False
    under = [r[place].text for r in below for place in places if place < len(r) and r[place].text]
    periods = sum(bool(_PERIOD.fullmatch(text)) for text in under)
    return periods * 2 < len(under) and (len(_filled(row)) > 2 or not row[0].text)


def _names_parts(years: Row, below: Row) -> bool:
    """As Revenue and Cost do, under a year that spans both."""
    spanned = [
        n for n, cell in enumerate(years) if years.count(cell) > 1 and _PERIOD.fullmatch(cell.text)
    ]
    parts = [below[n] for n in spanned if n < len(below)]
    return len(set(parts)) == len(spanned) > 0 and all(
        c.text and not any(map(str.isdigit, c.text)) for c in parts
    )


def _heads_anew(rows: list[Row], number: int, header: list[Row]) -> bool:
    """One table may hold another run of years further down."""
    row = rows[number]
    looks_alike = row[0].text in ("", header[-1][0].text) or all(c.header for c in _filled(row))
    is_dated = any(_PERIOD.fullmatch(cell.text) for cell in header[-1])
    # Under figures that are no years, a whole row of years is a header, whatever its first cell.
    years = [cell for cell in row[1:] if cell.text]
    is_run = len({cell.text for cell in years}) > 1 and all(
        _PERIOD.fullmatch(c.text) for c in years
    )
    return (
        is_dated
        and (looks_alike or is_run)
        and len(_filled(row)) > 1
        and _names_periods(rows, number)
    )


def _labelled(header: list[Row], rows: list[Row]) -> Iterator[str]:
    above = [
        _filled([row[place] for row in header if place < len(row)])
        for place in range(max(map(len, header)))
    ]
    used: set[TableCell] = set()
    for row in rows:
        if len(set(row)) == 1 < len(row):
            yield row[0].text
            continue
        heads: dict[TableCell, list[Row]] = {cell: [] for cell in _filled(row)}
        for cell, cells in zip(row, above, strict=False):
            if cell.text and cells and cell not in cells and cells not in heads[cell]:
                heads[cell].append(cells)
                used.update(cells)
        for before, cell in pairwise(heads):
            if cell.text in (")", ")%", "%"):
                heads[cell] = heads[before]
        pairs = (
            _pair(labels, [cell.text for cell in cells])
            for labels, cells in groupby(heads, heads.__getitem__)
        )
        yield "; ".join(pairs)
    if unused := [cell.text for row in header for cell in _filled(row) if cell not in used]:
        yield " | ".join(dict.fromkeys(unused))


def _pair(labels: list[Row], values: list[str]) -> str:
    label = ", ".join(" ".join(cell.text for cell in cells) for cells in labels)
    value = _CLOSING_CELL.sub("", _SIGN_CELL.sub("", " | ".join(values)))
    return f"{label}: {value}" if label else value


def _unlabelled(rows: list[Row]) -> Iterator[str]:
    """An empty cell keeps its place, unless its whole column is empty."""
    starts = [
        {place: c.text for place, c in enumerate(row) if c.text and row[place - 1 : place] != [c]}
        for row in rows
    ]
    columns = sorted({place for texts in starts for place in texts})
    for texts in starts:
        last = max(texts)
        shown = takewhile(last.__ge__, columns)
        yield " | ".join(texts.get(place, "") for place in shown).strip()


def _filled(row: Row) -> Row:
    return [cell for cell in dict.fromkeys(row) if cell.text]
