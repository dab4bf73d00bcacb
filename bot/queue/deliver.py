"""Gets a finished answer to its platform: from one process only, however long that takes."""

import asyncio
import logging
import time
from contextlib import suppress

from bot.queue.context import STORE_PAUSE_SECONDS, QueueContext, ticket_of
from bot.queue.sender import AnswerSender, DeliveryError, PlatformDown, ReplySender
from core.assistant import Answer
from core.types.request import Request
from memory.store import StoreUnavailable

logger = logging.getLogger(__name__)

_FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 60.0
_DELIVERY_SECONDS = 24 * 3600


class Delivery:
    """Delivers one answer, and retries while the platform is down."""

    def __init__(self, queue: QueueContext, request: Request, sender: ReplySender) -> None:
        self._queue, self._request, self._sender = queue, request, sender
        self._ticket = ticket_of(request)
        self._keeping_claim: asyncio.Task[None] | None = None

    async def send(self, answer: Answer) -> None:
        try:
            await self._send_until_taken(answer)
        finally:
            if self._keeping_claim:
                self._keeping_claim.cancel()

    async def _send_until_taken(self, answer: Answer) -> None:
        pause, deadline = _FIRST_PAUSE_SECONDS, time.monotonic() + _DELIVERY_SECONDS
        while await self._wins_delivery():
            try:
                if isinstance(self._sender, AnswerSender):
                    await self._sender.deliver_answer(answer)
                else:
                    await self._queue.posts.deliver(self._sender, answer.reply)
                return
            except DeliveryError as error:
                if not (isinstance(error, PlatformDown) and time.monotonic() < deadline):
                    self._queue.give_up(self._ticket, str(error))
                    return
                self._queue.metrics.undelivered(self._queue.platform, will_retry=True)
                channel = self._request.channel
                logger.warning("A reply in %s waits for %.0f s: %s", channel, pause, error)
            await self._queue.pause(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    async def _wins_delivery(self) -> bool:
        """Of two processes that have both run the request, one delivers and the other waits."""
        backlog, seconds = self._queue.backlog, self._queue.takeover_seconds
        # With the store down, a reply that may be a second one is better than none.
        with suppress(StoreUnavailable):
            while not (await backlog.progress_of(self._ticket)).is_done:
                if self._keeping_claim or await backlog.claim_delivery(self._ticket, seconds):
                    self._keeping_claim = self._keeping_claim or asyncio.create_task(self._renew())
                    return True
                await self._queue.pause(STORE_PAUSE_SECONDS)
            return False
        return True

    async def _renew(self) -> None:
        while True:
            await asyncio.sleep(self._queue.takeover_seconds / 4)
            with suppress(StoreUnavailable):
                await self._queue.backlog.renew_claim(self._ticket, self._queue.takeover_seconds)
