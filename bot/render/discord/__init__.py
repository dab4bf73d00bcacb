"""A reply as a few Discord messages."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import assert_never

from bot.render.captions import NOTHING_TO_SHOW, NOTICE_MARKS, is_said, query_caption
from bot.render.csv_export import to_csv
from bot.render.discord import files
from bot.render.discord.buttons import button_rows, option_lines
from bot.render.discord.pages import Page, pack, plain_page
from bot.render.discord.tables import result_positions, table_pages, table_preview
from bot.render.discord.text import escape, fence, fit, marked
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
    Reply,
    Table,
    Text,
)
from core.text import one_line

MAX_MESSAGES = 6
_GOES_ON = "-# The reply goes on for longer than I post here. All of it is in reply.txt."


def render(reply: Reply) -> list[Page]:
    """Blocking. Whatever is left out is said to be, and the caller closes the files.

    Only files that need more room take it past `MAX_MESSAGES`.
    """
    pages = pack(_stretches(reply))
    if any(page.content for page in pages[MAX_MESSAGES:]):
        pages[MAX_MESSAGES - 1 :] = _as_files(reply, pages[MAX_MESSAGES - 1 :])
    *earlier, last = pages or [plain_page(NOTHING_TO_SHOW)]
    return [*earlier, replace(last, buttons=button_rows(reply))]


def render_preview(reply: Reply) -> str:
    """The start of a reply, in one message that needs no file."""
    pages: list[Page] = []
    for part in reply.parts:
        if isinstance(part, Table):
            pages.append(plain_page(table_preview(part)))
        elif isinstance(part, Text | Heading | Quote | Notice | Query):
            pages += _words(part)
    return pack([*pages, plain_page("-# Writing the answer…")])[0].content


def _stretches(reply: Reply) -> Iterator[Page]:
    results = result_positions(reply.parts)
    used: Counter[str] = Counter()

    def name(stem: str, suffix: str) -> str:
        return f"{stem}-{used[suffix] + 1}.{suffix}" if used[suffix] else f"{stem}.{suffix}"

    for position, part in enumerate(reply.parts):
        pages: list[Page] = []
        match part:
            case Table():
                if not (position and is_said(part, reply.parts[position - 1])):
                    csv_name = name("result", "csv")
                    pages += table_pages(part, is_result=position in results, csv_name=csv_name)
            case Chart() | Network():
                pages.append(files.picture(part, name("chart", "png")))
            case File():
                pages += files.handed_over(part)
            case Choices():
                pages += _fitted(part.prompt, escape)
                pages += map(plain_page, option_lines(reply, position, part))
            case _:
                pages += _words(part)
        used.update(upload.name.rpartition(".")[2] for page in pages for upload in page.files)
        yield from pages


def _words(part: Text | Heading | Quote | Notice | Query) -> list[Page]:
    match part:
        case Text():
            return _fitted(part.text, escape)
        case Heading():
            return _line("###", part.text)
        case Quote():
            return _fitted(part.text, _quoted) + _line("-#", part.origin)
        case Notice():
            return _fitted(NOTICE_MARKS[part.level] + part.text, escape)
        case Query():
            code = _fitted(part.text, partial(fence, language=part.language))
            return code + _line("-#", query_caption(part))
        case _:
            assert_never(part)


def _fitted(text: str, mark_up: Callable[[str], str]) -> list[Page]:
    return [plain_page(piece) for piece in fit(text, mark_up)]


def _line(mark: str, text: str) -> list[Page]:
    return _fitted(one_line(text), partial(marked, mark))


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in escape(text.strip()).split("\n"))


def _as_files(reply: Reply, rest: list[Page]) -> list[Page]:
    whole = "\n\n".join(map(_as_text, reply.parts)).encode(errors="replace")
    uploads = [files.file_alone(upload) for page in rest for upload in page.files]
    return pack([plain_page(_GOES_ON), files.attached("reply.txt", whole), *uploads])


def _as_text(part: Part) -> str:
    match part:
        case Text() | Notice() | Heading():
            return part.text
        case Quote():
            return f"{part.text}\n— {part.origin}"
        case Choices():
            return "\n".join((part.prompt, *part.options))
        case Query():
            return f"{part.text}\n{query_caption(part)}"
        case Table():
            text = to_csv(replace(part, overflow=None)).decode("utf-8-sig")
            cut = f"The first {len(part.rows):,} of {part.row_count:,} rows."
            return text + cut if part.overflow else text
        case File() | Chart() | Network():
            return part.title
        case _:
            assert_never(part)
