"""The terminal: one question, a chat or lines from a pipe, and how replies are drawn."""

import asyncio
import io
import math
import re
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import assert_never

from rich import box
from rich.bar import Bar
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.spinner import Spinner
from rich.syntax import Syntax
from rich.table import Table as RichTable
from rich.text import Text as RichText

from bot.render.captions import (
    chart_values,
    file_caption,
    picture_caption,
    query_caption,
    rows_caption,
)
from bot.render.charts import to_png
from bot.render.report_files import report_files
from core.assistant import Answer, Assistant
from core.types.cells import Cell, is_number
from core.types.formatting import for_people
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
from core.types.request import Request
from core.types.text import printable, shorten

_NOTICE_STYLES = {"info": "dim", "warning": "yellow", "error": "red"}
_NARROWEST_COLUMN = 12
_MOST_BARS = 48
_LONGEST_BAR = 40
_SERIES_STYLES = ("blue", "yellow", "green", "magenta", "cyan", "red", "white")

KEPT_FILES = 200
# Whatever else a person keeps in the folder is not ours to remove.
_OURS = re.compile(r".+-[0-9a-f]{8,}\.(md|html|png)")

OPERATOR = "terminal:operator"
_EXITS = ("exit", "quit", "/exit", "/quit")
_SHOWN_ROWS = 100
_PREVIEW_ROWS = 10
# A pipe has no width, and its reader wants each row on one line.
_PIPE_WIDTH = 100_000


def draw(part: Part, *, width: int, rows: int, colour: bool) -> RenderableType:  # noqa: C901
    match part:
        case Text():
            return _text(part.text)
        case Heading():
            return _text(part.text, "bold")
        case Quote():
            return Group(_text(part.origin, "cyan"), Padding.indent(_text(part.text), 4))
        case File():
            return _text(file_caption(part), "dim")
        case Notice():
            return _text(part.text, _NOTICE_STYLES[part.level])
        case Choices():
            return Group(_text(part.prompt), *(_text(f"  {o}", "cyan") for o in part.options))
        case Query():
            code = printable(part.text)
            coloured = Syntax(code, part.language, theme="ansi_dark").highlight(code)
            coloured.rstrip()
            return Group(coloured if colour else RichText(code), _text(query_caption(part), "dim"))
        case Table():
            drawn = _table(Table(part.columns, part.rows[:rows]), width)
            if not (more := rows_caption(part, rows)):
                return drawn
            if len(part.rows) > rows:
                printed = f"{len(part.rows):,}" if part.overflow else "all"
                more += f" Piped or with --json, {printed} print."
            return Group(drawn, _text(more, "dim"))
        case Chart() | Network():
            return _picture(part, width)
        case _:
            assert_never(part)


def worth_showing(parts: Sequence[Part]) -> list[Part]:
    """Without pictures that text cannot draw, if their rows are there to read."""
    if not any(isinstance(part, Table) for part in parts):
        return list(parts)
    return [part for part in parts if not isinstance(part, Chart | Network) or _fits(part)]


def _fits(picture: Chart | Network) -> bool:
    return (
        isinstance(picture, Chart) and len(picture.categories) * len(picture.series) <= _MOST_BARS
    )


def _picture(picture: Chart | Network, width: int) -> RenderableType:
    if isinstance(picture, Network) or not _fits(picture):
        return _text(picture_caption(picture))
    note = [_text(picture.note, "dim")] if picture.note else []
    note += [_text("A terminal draws a pie as bars.", "dim")] * (picture.kind == "pie")
    return Group(_text(picture.title, "bold"), _bars(picture, width), *note)


def _table(table: Table, width: int) -> RenderableType:
    shown = [
        [_cell(cell, text) for cell, text in zip(row, texts, strict=True)]
        for row, texts in zip(table.rows, for_people(table.columns, table.rows), strict=True)
    ]
    is_record = len(shown) == 1 and len(table.columns) > 1
    if shown and (is_record or len(table.columns) * _NARROWEST_COLUMN > width):
        records = [_record(table.columns, row) for row in shown]
        return Group(records[0], *(Group(RichText(), record) for record in records[1:]))
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, column in enumerate(table.columns):
        numeric = any(is_number(row[index]) for row in table.rows)
        drawn.add_column(_text(column), justify="right" if numeric else "left", overflow="fold")
    for texts in shown:
        drawn.add_row(*texts)
    return drawn


def _record(columns: Sequence[str], row: Sequence[RichText]) -> RenderableType:
    drawn = RichTable.grid(padding=(0, 2))
    drawn.add_column(style="bold", overflow="fold")
    drawn.add_column(overflow="fold")
    for column, text in zip(columns, row, strict=True):
        drawn.add_row(_text(column), text)
    return drawn


def _bars(chart: Chart, width: int) -> RenderableType:
    """Lines too become bars, one for each time. Negative ones run left from zero."""
    ends = [0, *(float(value) for series in chart.series for value in series.values if value)]
    low, span = min(ends), max(ends) - min(ends) or 1
    length = max(2, min(_LONGEST_BAR, width // 3))
    # Zero lies between two characters, so that the smallest bar is on its own side.
    cells = length - (low < 0)
    zero = math.ceil(-low / span * cells)
    several = len(chart.series) > 1
    drawn = RichTable(box=None, pad_edge=False, header_style="dim")
    for name in (chart.category_label, *[chart.series_label] * several):
        drawn.add_column(_text(name), overflow="fold")
    drawn.add_column(_text(chart.value_label), justify="right", overflow="fold")
    drawn.add_column(width=length)
    labels = chart_values(chart)
    for place, category in enumerate(chart.categories):
        for index, series in enumerate(chart.series):
            value, style = series.values[place], _SERIES_STYLES[index % len(_SERIES_STYLES)]
            begin, end = sorted((zero, zero + float(value or 0) / span * cells))
            names = ["" if index else category, *[series.name] * several]
            drawn.add_row(
                *(_text(shorten(name, _LONGEST_BAR)) for name in names),
                _cell(value, labels[index][place]),
                Bar(length, begin, end, color=style),
            )
    return drawn


def _cell(cell: Cell, text: str) -> RichText:
    return _text(text, "dim" if cell is None else "")


def _text(text: str, style: str = "") -> RichText:
    return RichText(printable(text), style=style)


@dataclass(frozen=True)
class SavedFile:
    """Where a reply's files were saved, or why they were not."""

    paths: tuple[Path, ...] = ()
    failure: str = ""


def save_files(reply: Reply, run_id: str, folder: Path) -> SavedFile:
    """Blocks while it draws and writes."""
    paths: list[Path] = []
    try:
        for name, content in _files(reply):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            stem, _, suffix = name.rpartition(".")
            path, copy = folder / f"{stem}-{run_id}.{suffix}", 1
            while path in paths:
                copy += 1
                path = folder / f"{stem}-{copy}-{run_id}.{suffix}"
            path.write_bytes(content)
            paths.append(path)
    except OSError as error:
        failure = (
            f"A file could not be saved in {folder}: {error.strerror}. "
            "Fix that, or set THREADQUERY_HOME to another folder, and ask again."
        )
        return SavedFile(tuple(paths), failure)
    if paths:
        _remove_oldest(folder)
    return SavedFile(tuple(paths))


def _files(reply: Reply) -> Iterator[tuple[str, bytes]]:
    # Beside a table, a chart is an extra that is not worth the wait for matplotlib.
    has_table = any(isinstance(part, Table) for part in reply.parts)
    for part in reply.parts:
        if isinstance(part, File):
            yield from report_files(part).items()
        elif isinstance(part, Chart | Network) and not has_table:
            yield "chart.png" if isinstance(part, Chart) else "network.png", to_png(part)


def _remove_oldest(folder: Path) -> None:
    # Another process may be clearing up too, and the next save tries again.
    with suppress(OSError):
        ours = [path for path in folder.iterdir() if _OURS.fullmatch(path.name)]
        for path in sorted(ours, key=lambda path: path.stat().st_mtime_ns)[:-KEPT_FILES]:
            path.unlink()


def operator_request(
    text: str, *, channel: str | None = None, source: str | None = None
) -> Request:
    if channel and ":" not in channel:
        channel = f"terminal:{channel}"
    return Request(
        text=text, channel=channel or OPERATOR, user=OPERATOR, source=source, operator=True
    )


class Terminal:
    """Asks questions from a shell, and draws the replies."""

    def __init__(
        self, assistant: Assistant, *, channel: str | None, source: str | None, folder: Path
    ) -> None:
        self._assistant = assistant
        self._folder = folder
        self._source = source
        self._channel = channel
        self._console = Console() if sys.stdout.isatty() else Console(width=_PIPE_WIDTH)

    async def ask(self, text: str, options: Mapping[str, str] | None = None) -> Answer:
        request = operator_request(text, channel=self._channel, source=self._source)
        request = replace(request, options=options or {})
        if not sys.stdout.isatty():
            return await self._assistant.answer(request)
        with Live(console=self._console, transient=True, refresh_per_second=10) as live:
            status = _Status(live)
            await status.progress("Working on it")
            return await self._assistant.answer(request, status)

    async def save(self, answer: Answer) -> SavedFile:
        """The reports and pictures that a terminal cannot show."""
        return await asyncio.to_thread(save_files, answer.reply, answer.run.id, self._folder)

    async def deliver(self, answer: Answer) -> None:
        self.show(answer.reply)
        saved = await self.save(answer)
        if saved.paths or saved.failure:
            self._console.print()
        for path in saved.paths:
            # Unwrapped, so that it can be copied or clicked.
            self._console.print(RichText(printable(f"Saved {path}")), soft_wrap=True)
        if saved.failure:
            self.show(Reply((Notice(saved.failure, "error"),)))

    def show(self, reply: Reply) -> None:
        console = self._console
        rows = _SHOWN_ROWS if sys.stdout.isatty() else sys.maxsize
        private = Notice(f"In {self._channel} this reply would go to the asker privately.")
        parts = worth_showing(reply.parts)
        for index, part in enumerate((*parts, *([private] if reply.private else []))):
            if index:
                console.print()
            console.print(draw(part, width=console.width, rows=rows, colour=console.is_terminal))

    async def chat(self, history: Path) -> int:
        if sys.stdin.isatty():
            await self._chat_at_prompt(history)
        else:
            await self._chat_from_pipe()
        return 0

    async def _chat_from_pipe(self) -> None:
        # Reading may block the loop: nothing else runs on it between two questions.
        lines = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig", errors="replace")
        for line in filter(None, map(str.strip, lines)):
            if line.casefold() in _EXITS:
                return
            await self._turn(line)

    async def _chat_at_prompt(self, history: Path) -> None:
        history.touch(mode=0o600)  # noqa: ASYNC240
        # Here, since a single command has no use for it.
        from prompt_toolkit import PromptSession
        from prompt_toolkit.history import FileHistory

        session = PromptSession[str](history=FileHistory(history))
        await self._turn("hello")
        self._console.print("/help lists the commands. Leave with exit or quit.\n", style="dim")
        while True:
            try:
                line = (await session.prompt_async("> ")).strip()
            except KeyboardInterrupt:
                continue
            except EOFError:
                return
            if line.casefold() in _EXITS:
                return
            if line:
                await self._interruptible_turn(line)

    async def _interruptible_turn(self, line: str) -> None:
        """Ctrl-C ends the question, not the chat."""
        loop, turn = asyncio.get_running_loop(), asyncio.create_task(self._turn(line))
        before = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(turn.cancel))
        try:
            await asyncio.wait([turn])
        finally:
            signal.signal(signal.SIGINT, before)
        if turn.cancelled():
            self.show(Reply((Notice("Stopped."),)))
        else:
            turn.result()

    async def _turn(self, line: str) -> None:
        await self.deliver(await self.ask(line))
        self._console.print()


class _Status:
    """A spinner, with the rows above it once they are in."""

    def __init__(self, live: Live) -> None:
        self._live = live

    async def progress(self, step: str) -> None:
        self._live.update(Spinner("dots", step), refresh=True)

    async def preview(self, reply: Reply) -> None:
        width = self._live.console.width
        parts = (draw(part, width=width, rows=_PREVIEW_ROWS, colour=True) for part in reply.parts)
        self._live.update(Group(*parts, Spinner("dots", "Summing up")), refresh=True)
