"""As much of a table as suits Slack's table block."""

from dataclasses import dataclass

from bot.render.slack.text import Block
from core.cells import is_number, to_text
from core.reply import Table
from core.text import printable

# Slack allows 100 rows, 20 columns and 10,000 characters. Fewer rows keep a thread readable, and
# fewer characters leave room for the sentence and the query in the same message.
_ROWS = 25
_COLUMNS = 20
_CHARACTERS = 6_000
_CELL_CHARACTERS = 500


@dataclass(frozen=True)
class TableBlock:
    block: Block
    characters: int
    shown_rows: int
    shown_columns: int
    complete: bool


def table_block(table: Table) -> TableBlock:
    width = min(len(table.columns), _COLUMNS)
    # The header and one row always fit.
    cell_limit = min(_CELL_CHARACTERS, _CHARACTERS // (2 * width))
    lines: list[list[str]] = []
    characters = 0
    cut = False
    for row in (table.columns, *table.rows[:_ROWS]):
        # Slack rejects an empty cell.
        whole = [printable(to_text(cell)) or " " for cell in row[:width]]
        line = [text if len(text) <= cell_limit else text[: cell_limit - 1] + "…" for text in whole]
        if characters + sum(map(len, line)) > _CHARACTERS:
            break
        characters += sum(map(len, line))
        cut = cut or line != whole
        lines.append(line)

    shown_rows = len(lines) - 1
    block = {
        "type": "table",
        "column_settings": [_column_setting(table, index) for index in range(width)],
        "rows": [[{"type": "raw_text", "text": text} for text in line] for line in lines],
    }
    complete = not cut and shown_rows == len(table.rows) and width == len(table.columns)
    return TableBlock(block, characters, shown_rows, width, complete)


def _column_setting(table: Table, index: int) -> dict[str, str | bool]:
    cells = [row[index] for row in table.rows[:_ROWS] if row[index] is not None]
    if cells and all(map(is_number, cells)):
        return {"align": "right"}
    return {"align": "left", "is_wrapped": True}
