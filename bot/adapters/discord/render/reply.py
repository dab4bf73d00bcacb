"""A reply as a few Discord messages."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import assert_never

import wcwidth

from bot.adapters.discord.render.pages import (
    Button,
    Page,
    attached,
    escape,
    fence,
    file_alone,
    fit,
    handed_over,
    marked,
    pack,
    picture,
    plain_page,
)
from bot.adapters.discord.render.tables import result_positions, table_pages, table_preview
from bot.render.captions import (
    LABELS,
    NOTHING_TO_SHOW,
    NOTICE_MARKS,
    folded_caption,
    folds_queries,
    is_said,
    query_caption,
)
from bot.render.csv_export import to_csv
from core.types.reply import (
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
from core.types.request import Press
from core.types.text import one_line, printable, shorten

_PER_ROW = 5
_ROWS = 5
# Discord allows 80, but a phone shows about this much. Its longest label then has under 80
# UTF-16 units too.
_LABEL_CHARACTERS = 34

MAX_MESSAGES = 6
_GOES_ON = "-# The reply goes on for longer than I post here. All of it is in reply.txt."


def button_rows(reply: Reply) -> tuple[tuple[Button, ...], ...]:
    """Options for which there is no room stay in the text, to be typed."""
    if not reply.run_id:
        return ()
    actions = _in_rows(
        [Button(LABELS[each], Press(each, reply.run_id)) for each in dict.fromkeys(reply.buttons)]
    )
    numbered = not _speak_for_themselves(reply)
    choices = [
        Button(
            f"{number}. {shorten(option, _LABEL_CHARACTERS)}".rstrip() if numbered else option,
            Press("choice", reply.run_id, str(number)),
        )
        for number, option in enumerate(_options(reply), start=1)
    ]
    return _in_rows(choices)[: _ROWS - len(actions)] + actions


def option_lines(reply: Reply, position: int, choices: Choices) -> Iterator[str]:
    """For the part at `position`."""
    if reply.run_id and _speak_for_themselves(reply):
        return
    earlier = len(_options(Reply(reply.parts[:position])))
    for number, option in enumerate(choices.options, start=earlier + 1):
        # Discord would renumber a list of its own.
        mark = f"**{number}.**" if reply.run_id else "-"
        yield from fit(" ".join(option.split()), partial(marked, mark))


def _options(reply: Reply) -> list[str]:
    return [
        " ".join(printable(option).split())
        for part in reply.parts
        if isinstance(part, Choices)
        for option in part.options
    ]


def _speak_for_themselves(reply: Reply) -> bool:
    """A few short options, right under their prompt, need no list beside their buttons."""
    options = _options(reply)
    last = reply.parts[-1] if reply.parts else None
    return (
        isinstance(last, Choices)
        and len(last.options) == len(options) <= _PER_ROW
        and all(wcwidth.width(each) > 0 and len(each) <= _LABEL_CHARACTERS for each in options)
    )


def _in_rows(buttons: Sequence[Button]) -> tuple[tuple[Button, ...], ...]:
    return tuple(tuple(buttons[at : at + _PER_ROW]) for at in range(0, len(buttons), _PER_ROW))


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
                pages.append(picture(part, name("chart", "png")))
            case File():
                pages += handed_over(part)
            case Choices():
                pages += _fitted(part.prompt, escape)
                pages += map(plain_page, option_lines(reply, position, part))
            case Query() if folds_queries(reply):
                pages += _line("-#", folded_caption(part))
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
    uploads = [file_alone(upload) for page in rest for upload in page.files]
    return pack([plain_page(_GOES_ON), attached("reply.txt", whole), *uploads])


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
