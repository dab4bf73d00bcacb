"""As much of a table as suits a message: rows as Slack's table block, one record as fields."""

from dataclasses import dataclass

from bot.render.slack.text import Block, fields
from core.cells import is_number
from core.formatting import for_people
from core.reply import Table
from core.text import printable

# Slack allows 100 rows, 20 columns and 10,000 characters. Fewer rows keep a thread readable, and
# fewer characters leave room for the sentence and the query in the same message.
_PREVIEW_ROWS = 25
_LISTING_ROWS = 99
_COLUMNS = 20
_CHARACTERS = 6_000
_CELL_CHARACTERS = 500
_RECORD_CHARACTERS = 3_000
_FIELD_CHARACTERS = 200


@dataclass(frozen=True)
class Shown:
    block: Block
    characters: int
    rows: int
    columns: int
    complete: bool
    text: str = ""
    """A record's fields, a line each."""


def table_block(table: Table, *, listing: bool) -> Shown:
    """A listing is there to be read to its end, so it gets all the rows that Slack allows."""
    if listing and table.row_count <= _LISTING_ROWS:
        whole = _rows(table, _LISTING_ROWS)
        if whole.complete:
            return whole
    return _rows(table, _PREVIEW_ROWS)


def record_block(table: Table) -> Shown:
    [values] = for_people(table.columns, table.rows)
    whole = [
        (printable(name), printable(value))
        for name, value in zip(table.columns, values, strict=True)
    ]
    pairs = whole
    if len(text := _record_text(pairs)) > _RECORD_CHARACTERS:
        share = max(_FIELD_CHARACTERS, _RECORD_CHARACTERS // len(whole) - _FIELD_CHARACTERS - 3)
        cut = [(_cut(name, _FIELD_CHARACTERS), _cut(value, share)) for name, value in whole]
        pairs = []
        for pair in cut:
            if len(longer := _record_text([*pairs, pair])) > _RECORD_CHARACTERS:
                break
            pairs, text = [*pairs, pair], longer
    return Shown(fields(pairs), len(text), 1, len(pairs), pairs == whole, text)


def _record_text(pairs: list[tuple[str, str]]) -> str:
    return "\n".join(f"{name}: {value}" for name, value in pairs)


def _rows(table: Table, most: int) -> Shown:
    width = min(len(table.columns), _COLUMNS)
    header, rows = table.columns[:width], [row[:width] for row in table.rows[:most]]
    # Slack rejects an empty cell.
    whole = [
        [printable(cell) or " " for cell in row] for row in (header, *for_people(header, rows))
    ]
    lines = whole
    if _length(whole) > _CHARACTERS:
        # The header and one row always fit.
        limit = min(_CELL_CHARACTERS, _CHARACTERS // (2 * width))
        lines = [[_cut(text, limit) for text in line] for line in whole]
        while _length(lines) > _CHARACTERS:
            lines.pop()

    block = {
        "type": "table",
        "column_settings": [_column_setting(table, index) for index in range(width)],
        "rows": [[{"type": "raw_text", "text": text} for text in line] for line in lines],
    }
    complete = lines == whole and (len(rows), width) == (table.row_count, len(table.columns))
    return Shown(block, _length(lines), len(lines) - 1, width, complete)


def _length(lines: list[list[str]]) -> int:
    return sum(len(text) for line in lines for text in line)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _column_setting(table: Table, index: int) -> dict[str, str | bool]:
    cells = [row[index] for row in table.rows[:_LISTING_ROWS] if row[index] is not None]
    if cells and all(map(is_number, cells)):
        return {"align": "right"}
    return {"align": "left", "is_wrapped": True}
