"""Text, tables and files in forms that Slack will not read as markup."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

from bot.render.charts import to_png
from bot.render.csv_export import csv_file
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
