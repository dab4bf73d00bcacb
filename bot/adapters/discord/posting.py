"""The messages of one run: each tried by every route and in every form, and noted."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot.adapters.discord.failures import CALL_FAILURES, describe, is_worth_waiting_for
from bot.adapters.discord.routes import Posted, Route
from bot.render.discord.pages import Page
from core.request import Request

logger = logging.getLogger(__name__)


class Posting:
    def __init__(self, request: Request, status: Posted | None = None) -> None:
        self._request = request
        self._status = status
        self.receipts: list[str] = []
        self.last_failure: Exception = ConnectionError()
        self.trouble: Exception | None = None
        """A failure, on any route, that time may mend."""

    def status_id_in(self, channel_id: int) -> int | None:
        receipt = self._status.receipt if self._status else None
        return receipt.message_id if receipt and receipt.channel_id == channel_id else None

    async def show_status(self, page: Page, routes: Sequence[Route]) -> None:
        """Progress that Discord refuses is only logged: the answer has more ways to arrive."""
        if self._status is None:
            self._status = await self._send(page, routes, "status")
        else:
            await self._try_both_forms(page, self._status.edit)

    async def drop_status(self) -> None:
        """Left standing, it would go on saying that work is under way."""
        status, self._status = self._status, None
        if status is not None:
            with suppress(*CALL_FAILURES):
                await status.message.delete()

    async def post(self, page: Page, routes: Sequence[Route], key: str) -> bool:
        """In place of the status while there is one, and otherwise as a new message."""
        if self._status and await self._try_both_forms(page, self._status.edit):
            self.receipts.append(self._status.receipt.to_text())
            self._status = None
            return True
        if sent := await self.send(page, routes, key):
            await self.drop_status()
        return sent

    async def send(self, page: Page, routes: Sequence[Route], key: str) -> bool:
        if posted := await self._send(page, routes, key):
            self.receipts.append(posted.receipt.to_text())
        return posted is not None

    async def send_all(self, pages: Sequence[Page], routes: Sequence[Route]) -> int:
        """Stops at the first that is refused. Returns how many went out."""
        for number, page in enumerate(pages):
            if not await self.send(page, routes, f"message {number}"):
                return number
        return len(pages)

    async def _send(self, page: Page, routes: Sequence[Route], key: str) -> Posted | None:
        for route in routes:
            send = partial(route.send, key=f"{self._request.id}/{key}")
            if posted := await self._try_both_forms(page, send):
                return posted
        return None

    async def _try_both_forms(
        self, page: Page, put: Callable[[Page], Awaitable[Posted]]
    ) -> Posted | None:
        forms = [page]
        if page.files:
            forms.append(replace(page, content=page.content_without_files, files=()))
        for form in forms:
            try:
                return await put(form)
            except CALL_FAILURES as error:
                self.last_failure = error
                self.trouble = error if is_worth_waiting_for(error) else self.trouble
                logger.warning(
                    "Discord refused a message for %s (%s)", self._request.channel, describe(error)
                )
        return None
