"""Each part of a reply as blocks, with the files that hold what the blocks cannot."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from typing import assert_never

from bot.render.captions import NOTHING_TO_SHOW, NOTICE_MARKS, is_said, query_caption
from bot.render.grid import grid
from bot.render.report_files import report_files
from bot.render.slack.buttons import choice_buttons, fits_a_button
from bot.render.slack.files import Upload
from bot.render.slack.table import record_block, table_block
from bot.render.slack.text import Block, code, footnote, heading, paragraph, quotation, split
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
from core.text import counted, printable, shorten

_BLOCK_CHARACTERS = 3_000
_ATTACH_ABOVE_CHARACTERS = 9_000
_GRID_WIDTH = 80
_GRID_CHARACTERS = 2_500


@dataclass(frozen=True)
class Piece:
    """Content that stays together in one message."""

    text: str
    blocks: tuple[Block, ...]
    characters: int
    files: tuple[Upload, ...] = ()
    as_grid: "Piece | None" = None
    """Set on a table block: the table in monospace."""
    leads: bool = False
    """It introduces a table that follows it."""


def pieces(reply: Reply) -> list[Piece]:
    maker, parts = _Maker(reply.run_id), reply.parts
    made: list[Piece] = []
    for index, part in enumerate(parts):
        if not (index and is_said(part, parts[index - 1])):
            # A result has its query somewhere under it.
            listing = not any(isinstance(later, Query) for later in parts[index:])
            made += maker.pieces(part, listing=listing)
    return made or maker.pieces(Text(NOTHING_TO_SHOW), listing=False)


class _Maker:
    """Numbers the choices, and the files of one name, across a reply."""

    def __init__(self, run_id: str) -> None:
        self._run_id = run_id
        self._choice_numbers = count(1)
        self._names = Counter[str]()

    def pieces(self, part: Part, *, listing: bool) -> list[Piece]:
        match part:
            case Text():
                return self._text(part.text, paragraph, "answer.txt")
            case Heading():
                return self._text(part.text, heading, "heading.txt")
            case Quote():
                words = self._text(part.text, quotation, "quote.txt")
                return words + self._text(part.origin, footnote, "origin.txt")
            case Notice():
                return self._text(NOTICE_MARKS[part.level] + part.text, paragraph, "notice.txt")
            case Choices():
                return self._choices(part)
            case Query():
                query = self._text(part.text, code, f"query.{part.language}")
                return query + self._text(query_caption(part), footnote, "caption.txt")
            case Table():
                return [self._table(part, listing=listing)] if part.columns else []
            case Chart() | Network():
                name = self._name("chart.png" if isinstance(part, Chart) else "network.png")
                note = shorten(printable(f"{name}: {part.description} {part.note}"), 1_000)
                return [_note(note, Upload(name, part))]
            case File():
                return self._files(part)
            case _:
                assert_never(part)

    def _name(self, name: str) -> str:
        self._names[name] += 1
        return name if self._names[name] == 1 else name.replace(".", f"-{self._names[name]}.")

    def _text(self, raw: str, style: Callable[[str], Block], file_name: str) -> list[Piece]:
        text = printable(raw)
        made = [
            Piece(chunk, (style(chunk),), len(chunk), leads=style in (paragraph, heading))
            for chunk in split(text, _BLOCK_CHARACTERS)
        ]
        if not made or len(text) <= _ATTACH_ABOVE_CHARACTERS:
            return made
        file = Upload(self._name(file_name), text.encode())
        return [_with_file(made[0], f"This is only the start. All of it is in {file.name}.", file)]

    def _files(self, file: File) -> list[Piece]:
        if file.is_csv:
            tables = [part for part in file.parts if isinstance(part, Table)]
            return [_csv_note(self._name(f"{file.stem}.csv"), table) for table in tables]
        files = report_files(file)
        note = f"The whole report is in {' and '.join(files)}."
        return [_note(note, *(Upload(name, data) for name, data in files.items()))]

    def _choices(self, choices: Choices) -> list[Piece]:
        options = {next(self._choice_numbers): option for option in choices.options}
        if not self._run_id:
            lines = [choices.prompt, *(f"• {option}" for option in choices.options)]
            return self._text("\n".join(lines), paragraph, "choices.txt")

        numbered = {number: f"{number}. {option}" for number, option in options.items()}
        brief = all(map(fits_a_button, choices.options))
        lines = [choices.prompt, *(() if brief else numbered.values())]
        made = self._text("\n".join(lines), paragraph, "choices.txt")
        for block in choice_buttons(options if brief else numbered, self._run_id):
            labels = "\n".join(f"• {button['text']['text']}" for button in block["elements"])
            made.append(Piece(labels if brief else "", (block,), len(labels)))
        return made

    def _table(self, table: Table, *, listing: bool) -> Piece:
        if table.row_count == len(table.rows) == 1:
            record = record_block(table)
            piece = Piece(record.text, (record.block,), record.characters)
            if record.complete:
                return piece
            return _with_csv(piece, table, self._name("result.csv"), 1, record.columns)

        lines = grid(table, width=_GRID_WIDTH, max_characters=_GRID_CHARACTERS)
        native = table_block(table, listing=listing)
        fits_grid = lines.complete and table.row_count == len(table.rows)
        name = "" if fits_grid and native.complete else self._name("result.csv")
        text = lines.text if lines.text.strip() else "(blank)"
        plain = Piece(text, (code(text),), len(text))
        if not fits_grid:
            plain = _with_csv(plain, table, name, lines.shown_rows, len(table.columns))
        piece = Piece("", (native.block,), native.characters, as_grid=plain)
        if not native.complete:
            piece = _with_csv(piece, table, name, native.rows, native.columns)
        return replace(piece, characters=max(piece.characters, plain.characters))


def _note(text: str, *files: Upload) -> Piece:
    return Piece(text, (footnote(text),), len(text), files)


def _csv_note(name: str, table: Table) -> Piece:
    return _note(f"{name}: {counted(table.row_count, 'row')}", Upload(name, table))


def _with_csv(piece: Piece, table: Table, name: str, rows: int, columns: int) -> Piece:
    shown = f"{rows:,} of {counted(table.row_count, 'row')}"
    if columns < len(table.columns):
        shown += f" and {columns} of {len(table.columns):,} columns"
    elif rows == table.row_count:
        shown += ", shortened to fit"
    return _with_file(piece, f"Showing {shown}. Everything is in {name}.", Upload(name, table))


def _with_file(piece: Piece, note: str, file: Upload) -> Piece:
    blocks = (*piece.blocks, footnote(note))
    characters = piece.characters + len(note)
    return Piece(f"{piece.text}\n{note}", blocks, characters, (file,), piece.as_grid)
