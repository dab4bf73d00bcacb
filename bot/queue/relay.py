"""Passes a run's news to an outlet in order, without making the run wait for the platform."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from core.reply import Reply

logger = logging.getLogger(__name__)


class Relay:
    """News that is overtaken while an earlier piece is being shown is dropped."""

    def __init__(
        self, show: Callable[[str | Reply], Awaitable[None]], *, shows_steps: bool
    ) -> None:
        self.has_shown = False
        self._show = show
        self._shows_steps = shows_steps
        self._waiting: str | Reply | None = None
        self._sending: asyncio.Task[None] | None = None

    async def progress(self, step: str) -> None:
        if self._shows_steps:
            self._pass_on(step)

    async def preview(self, reply: Reply) -> None:
        self._pass_on(reply)

    async def finish(self) -> None:
        self._waiting = None
        if self._sending:
            await self._sending

    def _pass_on(self, news: str | Reply) -> None:
        self.has_shown = True
        if self._sending is None or self._sending.done():
            self._sending = asyncio.create_task(self._send(news))
        else:
            self._waiting = news

    async def _send(self, news: str | Reply | None) -> None:
        while news is not None:
            try:
                await self._show(news)
            except Exception:
                # Whatever became of the progress, the answer must still go out.
                logger.exception("Progress could not be shown")
            news, self._waiting = self._waiting, None
