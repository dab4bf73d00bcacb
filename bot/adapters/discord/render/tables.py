"""A table in the form that reads best on a phone: fields, an aligned block, or a list."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from bot.adapters.discord.render.pages import (
    MESSAGE_CHARACTERS,
    Page,
    escape,
    fence,
    fit,
    marked,
    plain_page,
    with_csv,
)
from bot.render.grid import Grid, grid
from core.types.formatting import for_people
from core.types.reply import Part, Query, Table
from core.types.text import counted, one_line

# A wider code block wraps on a phone, and its columns fall apart.
_GRID_WIDTH = 42
# Leaves room for the sentence and a query of usual length in the same message.
_GRID_CHARACTERS = 1100
_GRID_HEADER_LINES = 2
# More would push the sentence off a phone's screen, however narrow the rows are.
_WHOLE_ROWS = 30
_PREVIEW_ROWS = 15
_LISTED_ROWS = 150
_INLINE_CHARACTERS = 30


def result_positions(parts: Sequence[Part]) -> set[int]:
    """Which tables are a query's rows. Any other is a listing, such as a run's plan.

    An answer has its rows before their query, and the record of a run has them after it.
    """
    found = [
        (position, part)
        for position, part in enumerate(parts)
        if isinstance(part, Table) or (isinstance(part, Query) and part.row_count)
    ]
    if found and isinstance(found[-1][1], Table):
        found.reverse()
    return {
        position
        for (position, part), (_, neighbour) in pairwise(found)
        if isinstance(part, Table) and isinstance(neighbour, Query)
    }


def table_pages(table: Table, *, is_result: bool, csv_name: str) -> Iterator[Page]:
    if fields := _fields(table):
        yield plain_page(fields)
        return
    is_listing = not (is_result or table.overflow) and 0 < table.row_count <= _LISTED_ROWS
    shown = _grid(table) if is_listing else _first_rows(table)
    one_line_each = shown.text.count("\n") + 1 == _GRID_HEADER_LINES + table.row_count
    if is_listing and not (shown.complete and one_line_each):
        yield from map(plain_page, _listing(table))
    elif shown.complete:
        yield plain_page(fence(shown.text))
    else:
        yield with_csv(_shown_rows(table, shown), table, csv_name)


def table_preview(table: Table) -> str:
    return _fields(table) or _shown_rows(table, _first_rows(table))


def _grid(table: Table) -> Grid:
    return grid(table, width=_GRID_WIDTH, max_characters=_GRID_CHARACTERS)


def _first_rows(table: Table) -> Grid:
    if table.row_count <= _WHOLE_ROWS:
        return _grid(table)
    return replace(_grid(Table(table.columns, table.rows[:_PREVIEW_ROWS])), complete=False)


def _shown_rows(table: Table, shown: Grid) -> str:
    if shown.complete:
        return fence(shown.text)
    rows = counted(table.row_count, "row")
    if shown.shown_rows == table.row_count:
        return f"{fence(shown.text)}\n-# Showing {rows}, shortened."
    return f"{fence(shown.text)}\n-# Showing {shown.shown_rows:,} of {rows}."


def _fields(table: Table) -> str | None:
    """None unless it is one record, and short enough to be shown whole."""
    if not len(table.rows) == table.row_count == 1:
        return None
    named = zip(table.columns, _texts(table)[0], strict=True)
    text = "\n".join(
        f"**{escape(one_line(name))}:** {escape(value)}".rstrip() for name, value in named
    )
    return text if len(text) <= _GRID_CHARACTERS else None


def _listing(table: Table) -> Iterator[str]:
    """It flows to any screen's width. Short values share a line, and a sentence has its own."""
    names = [one_line(name) for name in table.columns[1:]]
    for row in _texts(table):
        title, *values = map(one_line, row)
        lines: list[list[str]] = [[]]
        for name, value in zip(names, values, strict=True):
            if len(values) == 1:
                lines[0].append(value)
            elif len(value) > _INLINE_CHARACTERS:
                lines += [[f"{name}: {value}"], []]
            elif value:
                lines[-1].append(f"{name}: {value}")
        beside, *below = (" · ".join(line) for line in lines)
        first = f"- **{escape(title)}** {escape(beside)}".rstrip()
        entry = "\n  ".join([first, *(escape(line) for line in below if line)])
        if title and len(entry) <= MESSAGE_CHARACTERS:
            yield entry
        else:
            whole = " · ".join(filter(None, (title, beside, *below))) or "(blank)"
            yield from fit(whole, partial(marked, "-"))


def _texts(table: Table) -> Sequence[Sequence[str]]:
    return for_people(table.columns, table.rows)
