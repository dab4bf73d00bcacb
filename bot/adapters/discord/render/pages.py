"""Discord messages and their attachments, with text escaped and joined up to the limits."""

import io
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import IO

from bot.render.charts import to_png
from bot.render.csv_export import csv_file
from bot.render.grid import break_fences
from bot.render.report_files import report_files
from core.types.reply import Chart, File, Network, Table
from core.types.request import Press
from core.types.text import counted, printable

MESSAGE_CHARACTERS = 2000

# discord.py's escape_markdown is no help here: it leaves mentions and bare links working.
_MARKUP = re.compile(
    r"""
      [\\*_~|`\[<]     # emphasis, code, masked links; mentions, emoji and times in <…>
    | :(?=//|\w+:)     # links, and emoji by name
    """,
    re.VERBOSE,
)
_LINE_MARKUP = re.compile(r"^([^\S\n]*(?:\d+(?=\.\s))?)([#>+-]|(?<=\d)\.)", re.MULTILINE)
# Pings and invitations are spotted in the raw text, where a backslash does not hide them.
_SPOTTED = re.compile(
    r"(?<=@)(?=everyone|here)|(?<=discord)(?=(?:app)?\.(?:gg|com|gift|new)/)", re.IGNORECASE
)

FILE_BYTES = 10 * 1024 * 1024
_FILES_PER_MESSAGE = 10

# Discord takes 1,024, but escaped it must also fit in a message.
_DESCRIPTION_CHARACTERS = 500
_TOO_LARGE = "is too large for a Discord file, so ask for less."
_NOT_TAKEN = "Discord would not take"
_ADVICE = "Ask for less, or have an admin allow me to Attach Files."


def escape(text: str) -> str:
    inline = _MARKUP.sub(r"\\\g<0>", printable(text))
    return _SPOTTED.sub("\u200b", _LINE_MARKUP.sub(r"\1\\\2", inline))


def marked(mark: str, line: str) -> str:
    return f"{mark} {escape(line)}"


def fence(text: str, language: str = "") -> str:
    return f"```{language}\n{break_fences(printable(text))}\n```"


def fit(text: str, mark_up: Callable[[str], str]) -> list[str]:
    """Marked-up pieces of a message each. Cutting first keeps every escape and fence whole."""
    if not text.strip():
        return []
    if len(text) <= MESSAGE_CHARACTERS and len(whole := mark_up(text)) <= MESSAGE_CHARACTERS:
        return [whole]
    head, tail = _halve(text)
    return fit(head, mark_up) + fit(tail, mark_up)


def _halve(text: str) -> tuple[str, str]:
    """At a line's end near the middle or, failing that, between words."""
    middle = len(text) // 2
    for separator in ("\n", ". ", " "):
        at = text.rfind(separator, middle // 2, middle + middle // 2)
        if at > 0:
            return text[:at] + separator.strip(), text[at + len(separator) :]
    return text[:middle], text[middle:]


@dataclass(frozen=True)
class DiscordUpload:
    """A file to attach to a message."""

    name: str
    file: IO[bytes]
    size: int
    description: str | None = None


@dataclass(frozen=True)
class Button:
    """A button's label, and the press that it stands for."""

    label: str
    press: Press


@dataclass(frozen=True)
class Page:
    """One message, or a stretch of one."""

    content: str
    content_without_files: str
    """What to send instead if Discord will not take the files."""
    files: tuple[DiscordUpload, ...] = ()
    buttons: tuple[tuple[Button, ...], ...] = ()
    """In rows."""


def plain_page(content: str) -> Page:
    return Page(content, content)


def pack(stretches: Iterable[Page]) -> list[Page]:
    """Join neighbours while they fit."""
    pages: list[Page] = []
    for stretch in stretches:
        if pages and _fits(joined := _join(pages[-1], stretch)):
            pages[-1] = joined
        else:
            pages.append(stretch)
    return pages


def close_files(pages: Iterable[Page]) -> None:
    for page in pages:
        for upload in page.files:
            upload.file.close()


def _join(first: Page, second: Page) -> Page:
    return Page(
        "\n".join(filter(None, (first.content, second.content))),
        f"{first.content_without_files}\n{second.content_without_files}",
        first.files + second.files,
    )


def _fits(page: Page) -> bool:
    return (
        max(len(page.content), len(page.content_without_files)) <= MESSAGE_CHARACTERS
        and len(page.files) <= _FILES_PER_MESSAGE
        # Together, since a request has a limit of its own.
        and sum(upload.size for upload in page.files) <= FILE_BYTES
    )


def with_csv(lead: str, table: Table, name: str) -> Page:
    export = csv_file(table, FILE_BYTES)
    if export.size > FILE_BYTES or (table.row_count and not export.rows):
        export.file.close()
        return plain_page(f"{lead} The whole {_TOO_LARGE}")
    note = f"All of it is in {escape(name)}."
    if export.rows < table.row_count:
        held = counted(export.rows, "row")
        note = f"{escape(name)} has the first {held}, which is all that fits in a Discord file."
    refused = f"{lead} {_NOT_TAKEN} the file with the whole of it. {_ADVICE}"
    return Page(f"{lead} {note}", refused, (DiscordUpload(name, export.file, export.size),))


def handed_over(part: File) -> Iterator[Page]:
    if not part.is_csv:
        yield from (attached(name, data) for name, data in report_files(part).items())
        return
    for table in part.parts:
        if isinstance(table, Table):
            yield with_csv(f"-# {counted(table.row_count, 'row')}.", table, f"{part.stem}.csv")


def picture(part: Chart | Network, name: str) -> Page:
    try:
        png = to_png(part)
    except Exception:
        # The rows must still arrive.
        logging.getLogger(__name__).exception("A picture could not be drawn")
        return plain_page("-# I could not draw the picture. An admin can find why in my log.")
    return attached(name, png, printable(part.description)[:_DESCRIPTION_CHARACTERS])


def attached(name: str, data: bytes, description: str | None = None) -> Page:
    if len(data) > FILE_BYTES:
        return plain_page(f"-# {escape(name)} {_TOO_LARGE}")
    return file_alone(DiscordUpload(name, io.BytesIO(data), len(data), description))


def file_alone(upload: DiscordUpload) -> Page:
    shows = f" {escape(upload.description)}" if upload.description else ""
    return Page("", f"-# {_NOT_TAKEN} {escape(upload.name)}. {_ADVICE}{shows}", (upload,))
