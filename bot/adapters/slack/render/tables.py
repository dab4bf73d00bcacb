"""A result as a table that can be sorted and paged, as a plain table, or as a record's fields."""

from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate

from bot.adapters.slack.render.text import Block, fields
from core.types.cells import Cell, is_number
from core.types.formatting import for_people
from core.types.reply import Table
from core.types.text import counted, cut_to, printable, shorten

# Slack allows 100 rows, 20 columns and 10,000 characters. Fewer rows keep a thread readable, and
# fewer characters leave room for the sentence and the query in the same message.
_PREVIEW_ROWS = 25
_LISTING_ROWS = 99
_COLUMNS = 20
_CHARACTERS = 6_000
_CELL_CHARACTERS = 500
_RECORD_CHARACTERS = 3_000
_FIELD_CHARACTERS = 200

# A data table takes 200 rows. Slack's earlier limit, which is safe everywhere, is 100.
_DATA_ROWS = 100
_PAGE_ROWS = 10
_CAPTION_CHARACTERS = 200
# Slack's clients hold a number as a double.
_EXACT_NUMBERS = 2**53


@dataclass(frozen=True)
class TablePreview:
    """The part of a table that fits in a message."""

    block: Block
    characters: int
    rows: int
    columns: int
    complete: bool
    text: str = ""
    """A record's fields, a line each."""


def table_block(table: Table, *, listing: bool) -> TablePreview:
    """A listing is there to be read to its end, so it gets all the rows that Slack allows."""
    if listing and table.row_count <= _LISTING_ROWS:
        whole = _rows(table, _LISTING_ROWS)
        if whole.complete:
            return whole
    return _rows(table, _PREVIEW_ROWS)


def record_block(table: Table) -> TablePreview:
    [values] = for_people(table.columns, table.rows)
    whole = [
        (printable(name), printable(value))
        for name, value in zip(table.columns, values, strict=True)
    ]
    pairs = whole
    if len(text := _record_text(pairs)) > _RECORD_CHARACTERS:
        share = max(_FIELD_CHARACTERS, _RECORD_CHARACTERS // len(whole) - _FIELD_CHARACTERS - 3)
        cut = [(cut_to(name, _FIELD_CHARACTERS), cut_to(value, share)) for name, value in whole]
        pairs = []
        for pair in cut:
            if len(longer := _record_text([*pairs, pair])) > _RECORD_CHARACTERS:
                break
            pairs, text = [*pairs, pair], longer
    return TablePreview(fields(pairs), len(text), 1, len(pairs), pairs == whole, text)


def _record_text(pairs: list[tuple[str, str]]) -> str:
    return "\n".join(f"{name}: {value}" for name, value in pairs)


def data_table_block(table: Table) -> TablePreview:
    """For a table with rows. Its caption says where sorting could mislead."""
    lines, is_complete = _lines(table, _DATA_ROWS)
    header, *body = lines
    rows = [[_text_cell(text) for text in line] for line in lines]
    sorted_as_text = []
    for index, name in enumerate(header):
        cells = [row[index] for row in table.rows[: len(body)]]
        values = [_sort_value(cell) for cell in cells]
        # Slack sorts by value only if every cell of the column has one.
        if None not in values:
            for row, value in zip(rows[1:], values, strict=True):
                row[index] |= {"type": "raw_number", "value": value}
        elif any(map(is_number, cells)):
            sorted_as_text.append(name)

    caption = counted(table.row_count, "row")
    if len(body) < table.row_count:
        caption = f"The first {len(body)} of {caption}. Sorting and filtering cover only these"
    if sorted_as_text:
        caption += f". Sorts as text, not by value: {', '.join(sorted_as_text)}"
    caption = shorten(caption, _CAPTION_CHARACTERS)
    block = {"type": "data_table", "caption": caption, "page_size": _PAGE_ROWS, "rows": rows}
    return TablePreview(block, _length(lines) + len(caption), len(body), len(header), is_complete)


def _rows(table: Table, most: int) -> TablePreview:
    lines, is_complete = _lines(table, most)
    width = len(lines[0])
    block = {
        "type": "table",
        "column_settings": [_column_setting(table, index) for index in range(width)],
        "rows": [[_text_cell(text) for text in line] for line in lines],
    }
    return TablePreview(block, _length(lines), len(lines) - 1, width, is_complete)


def _lines(table: Table, most: int) -> tuple[list[list[str]], bool]:
    """The header and the rows that fit, and whether that is all of the table."""
    width = min(len(table.columns), _COLUMNS)
    header, rows = table.columns[:width], [row[:width] for row in table.rows[:most]]
    # Slack rejects an empty cell.
    whole = [
        [printable(cell) or " " for cell in row] for row in (header, *for_people(header, rows))
    ]
    lines = _fitting(whole)
    if len(lines) < min(len(whole), 1 + _PREVIEW_ROWS):
        # The header and one row always fit.
        limit = min(_CELL_CHARACTERS, _CHARACTERS // (2 * width))
        lines = _fitting([[cut_to(text, limit) for text in line] for line in whole])
    return lines, lines == whole and (len(rows), width) == (table.row_count, len(table.columns))


def _fitting(lines: list[list[str]]) -> list[list[str]]:
    totals = accumulate(sum(map(len, line)) for line in lines)
    return [line for line, total in zip(lines, totals, strict=True) if total <= _CHARACTERS]


def _text_cell(text: str) -> Block:
    return {"type": "raw_text", "text": text}


def _sort_value(cell: Cell) -> int | float | None:
    if isinstance(cell, bool) or not isinstance(cell, int | float | Decimal):
        return None
    value = float(cell) if isinstance(cell, Decimal) else cell
    # NaN and the infinities fail this too, and JSON has no form for them.
    return value if abs(value) <= _EXACT_NUMBERS else None


def _length(lines: list[list[str]]) -> int:
    return sum(len(text) for line in lines for text in line)


def _column_setting(table: Table, index: int) -> dict[str, str | bool]:
    cells = [row[index] for row in table.rows[:_LISTING_ROWS] if row[index] is not None]
    if cells and all(map(is_number, cells)):
        return {"align": "right"}
    return {"align": "left", "is_wrapped": True}
