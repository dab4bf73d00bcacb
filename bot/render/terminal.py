"""A reply as rich draws it. Strings go in as `Text`, so that none is read as rich's markup."""

from typing import assert_never

from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.syntax import Syntax
from rich.table import Table as RichTable
from rich.text import Text as RichText

from bot.render.captions import query_caption
from core.cells import is_number, to_text
from core.reply import Choices, File, Heading, Notice, Part, Query, Quote, Table, Text
from core.text import printable

_NOTICE_STYLES = {"info": "dim", "warning": "yellow", "error": "red"}
_NARROWEST_COLUMN = 12


def draw(part: Part, *, width: int, rows: int, colour: bool) -> RenderableType:
    match part:
        case Text():
            return _text(part.text)
        case Heading():
            return _text(part.text, "bold")
        case Quote():
            return Group(_text(part.origin, "cyan"), Padding.indent(_text(part.text), 4))
        case File():
            return _text(f"The whole report: {part.title}", "dim")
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
            if len(part.rows) <= rows:
                return drawn
            more = f"Showing {rows:,} of {len(part.rows):,} rows. Piped or with --json, all print."
            return Group(drawn, _text(more, "dim"))
        case _:
            assert_never(part)


def _table(table: Table, width: int) -> RenderableType:
    if len(table.columns) * _NARROWEST_COLUMN > width:
        return Group(*(_record(table, index) for index in range(len(table.rows))))
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, column in enumerate(table.columns):
        numeric = any(is_number(row[index]) for row in table.rows)
        drawn.add_column(_text(column), justify="right" if numeric else "left", overflow="fold")
    for row in table.rows:
        drawn.add_row(*(_text(to_text(cell), "dim" if cell is None else "") for cell in row))
    return drawn


def _record(table: Table, index: int) -> RenderableType:
    """One row as names and values, for a table with too many columns to stand side by side."""
    drawn = RichTable.grid(padding=(0, 2))
    drawn.add_column(style="bold", overflow="fold")
    drawn.add_column(overflow="fold")
    for column, cell in zip(table.columns, table.rows[index], strict=True):
        drawn.add_row(_text(column), _text(to_text(cell)))
    return Group(RichText(), drawn) if index else drawn


def _text(text: str, style: str = "") -> RichText:
    return RichText(printable(text), style=style)
