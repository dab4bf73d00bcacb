"""A reply as a few Discord messages."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import assert_never

from bot.render.captions import query_caption
from bot.render.csv_export import to_csv
from bot.render.discord_text import MESSAGE_CHARACTERS, escape, fence, fit
from bot.render.grid import Grid, grid
from core.cells import Cell, to_text
from core.reply import Choices, Notice, Part, Query, Reply, Table, Text
from core.text import counted

FILE_BYTES = 10 * 1024 * 1024
MAX_MESSAGES = 6
# A wider code block wraps on a phone, and its columns fall apart.
_GRID_WIDTH = 42
# Leaves room for the sentence and a query of usual length in the same message.
_GRID_CHARACTERS = 1100
_NOTICE_MARKS = {"info": "", "warning": "⚠️ ", "error": "❌ "}
_TOO_LARGE = "The whole is too large for a Discord file, so ask for less."
_NOT_ATTACHED = (
    "Discord would not take the file with the whole of it. "
    "Ask for less, or have an admin allow me to Attach Files."
)


@dataclass(frozen=True)
class Attachment:
    name: str
    data: bytes


@dataclass(frozen=True)
class Page:
    """One message, or a stretch of one."""

    content: str
    content_without_file: str
    """What to send instead if Discord will not take the file."""
    file: Attachment | None = None


def plain_page(content: str) -> Page:
    return Page(content, content)


def render(reply: Reply) -> list[Page]:
    """At least one message and at most `MAX_MESSAGES`. Whatever is left out is said to be."""
    # Tables beside a query are its rows. Any other is a listing, such as that of `help`.
    results = any(isinstance(part, Query) for part in reply.parts)
    pages = _pack(page for part in reply.parts for page in _part(part, results))
    if len(pages) > MAX_MESSAGES:
        whole = "\n\n".join(map(_as_text, reply.parts)).encode(errors="replace")
        lead = "-# The reply goes on for longer than I post here."
        pages[MAX_MESSAGES - 1 :] = [_with_file(lead, Attachment("reply.txt", whole))]
    return pages or [plain_page("I have nothing to show.")]


def render_preview(reply: Reply) -> str:
    """The start of a reply, in one message that needs no file."""
    pages: list[Page] = []
    for part in reply.parts:
        if isinstance(part, Table):
            pages.append(plain_page(_shown_rows(part, _grid(part))))
        else:
            pages += _part(part, results=True)
    return _pack([*pages, plain_page("-# Writing the answer…")])[0].content


def _part(part: Part, results: bool) -> Iterator[Page]:
    match part:
        case Text():
            yield from map(plain_page, fit(part.text, escape))
        case Notice():
            yield from map(plain_page, fit(_NOTICE_MARKS[part.level] + part.text, escape))
        case Choices():
            yield from map(plain_page, fit(part.prompt, escape))
            for option in part.options:
                yield from map(plain_page, fit(_one_line(option), lambda text: f"- {escape(text)}"))
        case Query():
            yield from map(plain_page, fit(part.text, partial(fence, language=part.language)))
            caption = _one_line(query_caption(part))
            yield from map(plain_page, fit(caption, lambda text: f"-# {escape(text)}"))
        case Table() if results:
            yield _result(part)
        case Table():
            yield from map(plain_page, _listing(part))
        case _:
            assert_never(part)


def _grid(table: Table) -> Grid:
    return grid(table, width=_GRID_WIDTH, max_characters=_GRID_CHARACTERS)


def _result(table: Table) -> Page:
    shown = _grid(table)
    text = _shown_rows(table, shown)
    if shown.complete:
        return plain_page(text)
    return _with_file(text, Attachment("result.csv", to_csv(table)))


def _shown_rows(table: Table, shown: Grid) -> str:
    if shown.complete:
        return fence(shown.text)
    rows = counted(len(table.rows), "row")
    if shown.shown_rows == len(table.rows):
        return f"{fence(shown.text)}\n-# Showing {rows}, shortened."
    return f"{fence(shown.text)}\n-# Showing {shown.shown_rows:,} of {rows}."


def _with_file(lead: str, file: Attachment) -> Page:
    if len(file.data) > FILE_BYTES:
        return plain_page(f"{lead} {_TOO_LARGE}")
    return Page(f"{lead} All of it is in {file.name}.", f"{lead} {_NOT_ATTACHED}", file)


def _listing(table: Table) -> Iterator[str]:
    """Aligned if every row fits on a line. Otherwise a list, which flows to any screen's width."""
    shown = _grid(table)
    header_lines = 2
    if shown.complete and len(shown.text.split("\n")) == header_lines + len(table.rows) > 3:
        yield fence(shown.text)
        return
    for row in table.rows:
        title, *values = map(_one_line, row)
        if len(values) > 1:
            named = zip(map(_one_line, table.columns[1:]), values, strict=True)
            values = [f"{name}: {value}" for name, value in named if value]
        details = " · ".join(values)
        entry = f"- **{escape(title)}** {escape(details)}".rstrip()
        if title and len(entry) <= MESSAGE_CHARACTERS:
            yield entry
        else:
            yield from fit(f"{title} {details}".strip(), lambda text: f"- {escape(text)}")


def _one_line(cell: Cell) -> str:
    return " ".join(to_text(cell).split())


def _pack(stretches: Iterable[Page]) -> list[Page]:
    """Join neighbours while they fit. One file to a message keeps a request within its size."""
    pages: list[Page] = []
    for stretch in stretches:
        if pages and not (pages[-1].file and stretch.file):
            joined = Page(
                f"{pages[-1].content}\n{stretch.content}",
                f"{pages[-1].content_without_file}\n{stretch.content_without_file}",
                pages[-1].file or stretch.file,
            )
            if max(len(joined.content), len(joined.content_without_file)) <= MESSAGE_CHARACTERS:
                pages[-1] = joined
                continue
        pages.append(stretch)
    return pages


def _as_text(part: Part) -> str:
    match part:
        case Text() | Notice():
            return part.text
        case Choices():
            return "\n".join((part.prompt, *part.options))
        case Query():
            return f"{part.text}\n{query_caption(part)}"
        case Table():
            return to_csv(part).decode("utf-8-sig")
        case _:
            assert_never(part)
