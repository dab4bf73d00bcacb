"""A reply as rich draws it. Strings go in as `Text`, so that none is read as rich's markup."""

import math
from collections.abc import Sequence
from typing import assert_never

from rich import box
from rich.bar import Bar
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.syntax import Syntax
from rich.table import Table as RichTable
from rich.text import Text as RichText

from bot.render.captions import (
    chart_values,
    file_caption,
    picture_caption,
    query_caption,
    rows_caption,
)
from core.cells import Cell, is_number
from core.formatting import for_people
from core.reply import (
    Chart,
    Choices,
    File,
    Heading,
    Network,
    Notice,
    Part,
    Query,
    Quote,
    Table,
    Text,
)
from core.text import printable, shorten

_NOTICE_STYLES = {"info": "dim", "warning": "yellow", "error": "red"}
_NARROWEST_COLUMN = 12
_MOST_BARS = 48
_LONGEST_BAR = 40
_SERIES_STYLES = ("blue", "yellow", "green", "magenta", "cyan", "red", "white")


def draw(part: Part, *, width: int, rows: int, colour: bool) -> RenderableType:  # noqa: C901
    match part:
        case Text():
            return _text(part.text)
        case Heading():
            return _text(part.text, "bold")
        case Quote():
            return Group(_text(part.origin, "cyan"), Padding.indent(_text(part.text), 4))
        case File():
            return _text(file_caption(part), "dim")
        case Notice():
            return _text(part.text, _NOTICE_STYLES[part.level])
        case Choices():
            return Group(_text(part.prompt), *(_text(f"  {o}", "cyan") for o in part.options))
        case Query():
            code = printable(part.text)
            coloured = Syntax(code, part.language, theme="ansi_dark").highlight(code)
            coloured.rstrip()
            return Group(coloured if colour else RichText(code), _text(query_caption(part), "dim"))
        case Table():
            drawn = _table(Table(part.columns, part.rows[:rows]), width)
            if not (more := rows_caption(part, rows)):
                return drawn
            if len(part.rows) > rows:
                printed = f"{len(part.rows):,}" if part.overflow else "all"
                more += f" Piped or with --json, {printed} print."
            return Group(drawn, _text(more, "dim"))
        case Chart() | Network():
            return _picture(part, width)
        case _:
            assert_never(part)


def worth_showing(parts: Sequence[Part]) -> list[Part]:
    """Without pictures that text cannot draw, if their rows are there to read."""
    if not any(isinstance(part, Table) for part in parts):
        return list(parts)
    return [part for part in parts if not isinstance(part, Chart | Network) or _fits(part)]


def _fits(picture: Chart | Network) -> bool:
    return (
        isinstance(picture, Chart) and len(picture.categories) * len(picture.series) <= _MOST_BARS
    )


def _picture(picture: Chart | Network, width: int) -> RenderableType:
    if isinstance(picture, Network) or not _fits(picture):
        return _text(picture_caption(picture))
    note = [_text(picture.note, "dim")] if picture.note else []
    return Group(_text(picture.title, "bold"), _bars(picture, width), *note)


def _table(table: Table, width: int) -> RenderableType:
    shown = [
        [_cell(cell, text) for cell, text in zip(row, texts, strict=True)]
        for row, texts in zip(table.rows, for_people(table.columns, table.rows), strict=True)
    ]
    is_record = len(shown) == 1 and len(table.columns) > 1
    if shown and (is_record or len(table.columns) * _NARROWEST_COLUMN > width):
        records = [_record(table.columns, row) for row in shown]
        return Group(records[0], *(Group(RichText(), record) for record in records[1:]))
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, column in enumerate(table.columns):
        numeric = any(is_number(row[index]) for row in table.rows)
        drawn.add_column(_text(column), justify="right" if numeric else "left", overflow="fold")
    for texts in shown:
        drawn.add_row(*texts)
    return drawn


def _record(columns: Sequence[str], row: Sequence[RichText]) -> RenderableType:
    drawn = RichTable.grid(padding=(0, 2))
    drawn.add_column(style="bold", overflow="fold")
    drawn.add_column(overflow="fold")
    for column, text in zip(columns, row, strict=True):
        drawn.add_row(_text(column), text)
    return drawn


def _bars(chart: Chart, width: int) -> RenderableType:
    """Lines too become bars, one for each time. Negative ones run left from zero."""
    ends = [0, *(float(value) for series in chart.series for value in series.values if value)]
    low, span = min(ends), max(ends) - min(ends) or 1
    length = max(2, min(_LONGEST_BAR, width // 3))
    # Zero lies between two characters, so that the smallest bar is on its own side.
    cells = length - (low < 0)
    zero = math.ceil(-low / span * cells)
    several = len(chart.series) > 1
    drawn = RichTable(box=None, pad_edge=False, header_style="dim")
    for name in (chart.category_label, *[chart.series_label] * several):
        drawn.add_column(_text(name), overflow="fold")
    drawn.add_column(_text(chart.value_label), justify="right", overflow="fold")
    drawn.add_column(width=length)
    labels = chart_values(chart)
    for place, category in enumerate(chart.categories):
        for index, series in enumerate(chart.series):
            value, style = series.values[place], _SERIES_STYLES[index % len(_SERIES_STYLES)]
            begin, end = sorted((zero, zero + float(value or 0) / span * cells))
            names = ["" if index else category, *[series.name] * several]
            drawn.add_row(
                *(_text(shorten(name, _LONGEST_BAR)) for name in names),
                _cell(value, labels[index][place]),
                Bar(length, begin, end, color=style),
            )
    return drawn


def _cell(cell: Cell, text: str) -> RichText:
    return _text(text, "dim" if cell is None else "")


def _text(text: str, style: str = "") -> RichText:
    return RichText(printable(text), style=style)
