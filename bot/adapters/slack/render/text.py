"""Text, tables and files in forms that Slack will not read as markup."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

from bot.render.charts import to_png
from bot.render.csv_export import csv_file
from core.types.cells import is_number
from core.types.formatting import for_people
from core.types.reply import Chart, Network, Table
from core.types.text import printable, shorten

Block = dict[str, Any]

# chat.update takes 4,000 bytes of text, counted after escaping.
_FENCED_BYTES = 3_900
_NOTIFICATION_CHARACTERS = 300
# Where a zero-width space keeps a fence closed, a link unfetched and a broadcast silent.
_ACTIVE = re.compile(r"(?<=`)|(?<=:)(?=//)|(?<=\bwww)(?=\.)|(?<=@)(?=here|channel|everyone)", re.I)

_FILE_BYTES = 1_000_000_000
_ALT_TEXT_CHARACTERS = 1_000

# Slack allows 100 rows, 20 columns and 10,000 characters. Fewer rows keep a thread readable, and
# fewer characters leave room for the sentence and the query in the same message.
_PREVIEW_ROWS = 25
_LISTING_ROWS = 99
_COLUMNS = 20
_CHARACTERS = 6_000
_CELL_CHARACTERS = 500
_RECORD_CHARACTERS = 3_000
_FIELD_CHARACTERS = 200


def paragraph(text: str) -> Block:
    return _rich_text("rich_text_section", text)


def heading(text: str) -> Block:
    """Bold text, since a header block holds 150 characters and reads `:name:` as an emoji."""
    block = paragraph(text)
    block["elements"][0]["elements"][0]["style"] = {"bold": True}
    return block


def quotation(text: str) -> Block:
    return _rich_text("rich_text_quote", text)


def code(text: str) -> Block:
    return _rich_text("rich_text_preformatted", text)


def fields(pairs: Sequence[tuple[str, str]]) -> Block:
    """Not a section's fields: those have bold names only as mrkdwn, and there can be only ten."""
    elements: list[Block] = []
    for number, (name, value) in enumerate(pairs, 1):
        elements += [
            {"type": "text", "text": f"{name}:", "style": {"bold": True}},
            {"type": "text", "text": f" {value}" + "\n" * (number < len(pairs))},
        ]
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}


def footnote(text: str) -> Block:
    return {"type": "context", "elements": [plain(text)]}


def plain(text: str) -> Block:
    return {"type": "plain_text", "text": text, "emoji": False}


def notification(text: str) -> str:
    """The `text` of a message with blocks, which notifications and screen readers use."""
    return _inert(shorten(printable(text), _NOTIFICATION_CHARACTERS))


def fenced(text: str) -> Iterator[str]:
    """Texts for messages without blocks. mrkdwn has no escape for `*` or `_`, except a fence."""
    for chunk in split(text, _FENCED_BYTES):
        safe = _inert(chunk)
        if len(safe.encode()) <= _FENCED_BYTES:
            yield f"```\n{safe}\n```"
        else:
            for half in split(chunk, len(chunk) * 2 // 3):
                yield from fenced(half)


def split(text: str, length: int) -> Iterator[str]:
    """Chunks of at most `length` characters, ending at a line or a word where one is near."""
    while text:
        end = len(text)
        if end > length:
            near = length // 2
            end = text.rfind("\n", near, length) + 1 or text.rfind(" ", near, length) + 1 or length
        chunk, text = text[:end].strip("\n"), text[end:]
        # Slack rejects empty text.
        if chunk.strip():
            yield chunk


def _rich_text(style: str, text: str) -> Block:
    element = {"type": style, "elements": [{"type": "text", "text": text}]}
    return {"type": "rich_text", "elements": [element]}


def _inert(text: str) -> str:
    defused = _ACTIVE.sub("\u200b", text)
    return defused.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


@dataclass(frozen=True)
class Contents:
    """An open file that is ready to be uploaded."""

    file: IO[bytes]
    size: int
    caveat: str = ""


@dataclass(frozen=True)
class SlackUpload:
    """A file of a reply. It is not written or drawn until it is opened."""

    name: str
    content: bytes | Table | Chart | Network

    @property
    def alt_text(self) -> str | None:
        if isinstance(self.content, Chart | Network):
            return shorten(printable(self.content.description), _ALT_TEXT_CHARACTERS)
        return None

    def open(self) -> Contents:
        """Blocking. The caller closes the file."""
        content = self.content
        if isinstance(content, Table):
            csv = csv_file(content, _FILE_BYTES)
            caveat = (
                f"{self.name} holds only {csv.rows:,} of the {content.row_count:,} rows, "
                "because Slack takes no larger file."
            )
            return Contents(csv.file, csv.size, caveat if csv.rows < content.row_count else "")
        data = content if isinstance(content, bytes) else to_png(content)
        return Contents(io.BytesIO(data), len(data))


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
        cut = [(_cut(name, _FIELD_CHARACTERS), _cut(value, share)) for name, value in whole]
        pairs = []
        for pair in cut:
            if len(longer := _record_text([*pairs, pair])) > _RECORD_CHARACTERS:
                break
            pairs, text = [*pairs, pair], longer
    return TablePreview(fields(pairs), len(text), 1, len(pairs), pairs == whole, text)


def _record_text(pairs: list[tuple[str, str]]) -> str:
    return "\n".join(f"{name}: {value}" for name, value in pairs)


def _rows(table: Table, most: int) -> TablePreview:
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
    return TablePreview(block, _length(lines), len(lines) - 1, width, complete)


def _length(lines: list[list[str]]) -> int:
    return sum(len(text) for line in lines for text in line)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _column_setting(table: Table, index: int) -> dict[str, str | bool]:
    cells = [row[index] for row in table.rows[:_LISTING_ROWS] if row[index] is not None]
    if cells and all(map(is_number, cells)):
        return {"align": "right"}
    return {"align": "left", "is_wrapped": True}
