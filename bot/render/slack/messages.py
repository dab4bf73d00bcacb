"""A reply as Slack messages, each with a plainer form for when Slack rejects it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import assert_never

from bot.render.captions import query_caption
from bot.render.csv_export import to_csv
from bot.render.grid import grid
from bot.render.report_files import report_files
from bot.render.slack.table import table_block
from bot.render.slack.text import (
    Block,
    code,
    fenced,
    footnote,
    heading,
    notification,
    paragraph,
    quotation,
    split,
)
from core.reply import (
    Choices,
    Heading,
    Notice,
    Part,
    Query,
    Quote,
    Reply,
    Table,
    Text,
)
from core.reply import File as Report
from core.text import counted, printable, shorten

_BLOCK_CHARACTERS = 3_000
# Slack allows 50 blocks, and refuses a total near 13,000 characters. Both leave some room.
_MESSAGE_BLOCKS = 45
_MESSAGE_CHARACTERS = 11_000
_ATTACH_ABOVE_CHARACTERS = 9_000
_GRID_WIDTH = 80
_GRID_CHARACTERS = 2_500
_NOTICE_MARKS = {"info": "", "warning": "⚠️ ", "error": "❌ "}


@dataclass(frozen=True)
class File:
    name: str
    content: Table | bytes

    def encode(self) -> bytes:
        return to_csv(self.content) if isinstance(self.content, Table) else self.content


@dataclass(frozen=True)
class Message:
    text: str
    blocks: tuple[Block, ...] = ()
    files: tuple[File, ...] = ()
    plainer: tuple["Message", ...] = ()
    """The same content, to be sent instead if Slack rejects this message."""


@dataclass(frozen=True)
class _Piece:
    """Content that stays together in one message."""

    text: str
    blocks: tuple[Block, ...]
    characters: int
    files: tuple[File, ...] = ()
    as_grid: "_Piece | None" = None
    """Set on a table block: the table in monospace."""


def render(reply: Reply) -> tuple[Message, ...]:
    pieces = [piece for part in reply.parts for piece in _pieces(part)]
    return tuple(map(_message, _pages(pieces or _pieces(Text("I have nothing to show.")))))


def render_status(step: str) -> Message:
    line = shorten(printable(step), 200) or "Working"
    text = notification(line)
    return Message(text, (footnote(f"⏳ {line}"),), plainer=(Message(text),))


def render_question(user_id: str, question: str) -> Message:
    """Slack does not show a slash command, so this stands for it at the root of the thread."""
    line = f" asked: {shorten(printable(question), 1_000)}"
    block = paragraph(line)
    block["elements"][0]["elements"].insert(0, {"type": "user", "user_id": user_id})
    text = notification(f"Someone{line}")
    return Message(text, (block,), plainer=(Message(text),))


def _pieces(part: Part) -> list[_Piece]:
    match part:
        case Text():
            return _text_pieces(part.text, paragraph, "answer.txt")
        case Heading():
            return _text_pieces(part.text, heading, "heading.txt")
        case Quote():
            words = _text_pieces(part.text, quotation, "quote.txt")
            return words + _text_pieces(part.origin, footnote, "origin.txt")
        case Report():
            files = tuple(File(*each) for each in report_files(part).items())
            note = f"The whole report is in {' and '.join(file.name for file in files)}."
            return [_Piece(note, (footnote(note),), len(note), files)]
        case Notice():
            return _text_pieces(_NOTICE_MARKS[part.level] + part.text, paragraph, "notice.txt")
        case Choices():
            lines = [part.prompt, *(f"• {option}" for option in part.options)]
            return _text_pieces("\n".join(lines), paragraph, "choices.txt")
        case Query():
            query = _text_pieces(part.text, code, f"query.{part.language}")
            return query + _text_pieces(query_caption(part), footnote, "caption.txt")
        case Table():
            return [_table_piece(part)] if part.columns else []
        case _:
            assert_never(part)


def _text_pieces(raw: str, style: Callable[[str], Block], file_name: str) -> list[_Piece]:
    text = printable(raw)
    pieces = [
        _Piece(chunk, (style(chunk),), len(chunk)) for chunk in split(text, _BLOCK_CHARACTERS)
    ]
    if not pieces or len(text) <= _ATTACH_ABOVE_CHARACTERS:
        return pieces
    note = f"This is only the start. All of it is in {file_name}."
    return [_with_file(pieces[0], note, File(file_name, text.encode()))]


def _table_piece(table: Table) -> _Piece:
    file = File("result.csv", table)
    lines = grid(table, width=_GRID_WIDTH, max_characters=_GRID_CHARACTERS)
    text = lines.text if lines.text.strip() else "(blank)"
    plain = _Piece(text, (code(text),), len(text))
    if not lines.complete:
        plain = _with_file(plain, _table_note(table, lines.shown_rows), file)

    native = table_block(table)
    piece = _Piece("", (native.block,), native.characters, as_grid=plain)
    if not native.complete:
        note = _table_note(table, native.shown_rows, native.shown_columns)
        piece = _with_file(piece, note, file)
    return replace(piece, characters=max(piece.characters, plain.characters))


def _table_note(table: Table, rows: int, columns: int | None = None) -> str:
    shown = f"{rows:,} of {counted(len(table.rows), 'row')}"
    if columns is not None and columns < len(table.columns):
        shown += f" and {columns} of {len(table.columns):,} columns"
    elif rows == len(table.rows):
        shown += ", shortened to fit"
    return f"Showing {shown}. Everything is in result.csv."


def _with_file(piece: _Piece, note: str, file: File) -> _Piece:
    return replace(
        piece,
        text=f"{piece.text}\n{note}",
        blocks=(*piece.blocks, footnote(note)),
        characters=piece.characters + len(note),
        files=(file,),
    )


def _pages(pieces: Sequence[_Piece]) -> Iterator[list[_Piece]]:
    page: list[_Piece] = []
    for piece in pieces:
        if not _fits([*page, piece]):
            # A line just before a table is its heading, and moves on with it.
            lead = page[-1:] if piece.as_grid and len(page) > 1 and _is_prose(page[-1]) else []
            yield page[: len(page) - len(lead)]
            page = lead
        page.append(piece)
    yield page


def _is_prose(piece: _Piece) -> bool:
    return piece.blocks == (paragraph(piece.text),)


def _fits(page: Sequence[_Piece]) -> bool:
    return (
        sum(len(piece.blocks) for piece in page) <= _MESSAGE_BLOCKS
        and sum(piece.characters for piece in page) <= _MESSAGE_CHARACTERS
        and sum(piece.as_grid is not None for piece in page) <= 1
    )


def _message(page: Sequence[_Piece]) -> Message:
    """With a table block, or else with the table in monospace, or else with no blocks at all."""
    blocks = tuple(block for piece in page for block in piece.blocks)
    files = tuple(file for piece in page for file in piece.files)
    if any(piece.as_grid for piece in page):
        plain = _message([piece.as_grid or piece for piece in page])
        return Message(plain.text, blocks, files, (plain,))

    *texts, last = fenced("\n\n".join(piece.text for piece in page))
    bare = (*map(Message, texts), Message(last, files=files))
    return Message(notification(page[0].text), blocks, files, bare)
