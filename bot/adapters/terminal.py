"""The terminal: one question, a chat at a prompt, or lines from a pipe."""

import asyncio
import io
import signal
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.history import FileHistory
from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text as RichText

from bot.render.saving import Saved, save_files
from bot.render.terminal import draw, worth_showing
from core.assistant import Answer, Assistant
from core.reply import Notice, Reply
from core.request import Request
from core.text import printable

OPERATOR = "terminal:operator"
_EXITS = ("exit", "quit", "/exit", "/quit")
_SHOWN_ROWS = 100
_PREVIEW_ROWS = 10
# A pipe has no width, and its reader wants each row on one line.
_PIPE_WIDTH = 100_000


def operator_request(
    text: str, *, channel: str | None = None, source: str | None = None
) -> Request:
    if channel and ":" not in channel:
        channel = f"terminal:{channel}"
    return Request(
        text=text, channel=channel or OPERATOR, user=OPERATOR, source=source, operator=True
    )


class Terminal:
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

    async def save(self, answer: Answer) -> Saved:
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
