"""One run as the asker sees it: a status message that becomes the answer."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

import discord

from bot.adapters.discord.api import (
    CALL_FAILURES,
    ReplyAddress,
    delivery_error,
    describe,
    download,
    is_worth_waiting_for,
)
from bot.adapters.discord.opening import Opening
from bot.adapters.discord.render.pages import Page, close_files, escape, plain_page
from bot.adapters.discord.render.reply import render, render_preview
from bot.adapters.discord.routes import (
    AsFollowUp,
    Posted,
    Receipt,
    Route,
    ToChannel,
    ToPerson,
    delete,
)
from bot.queue.sender import DeliveryError, PlatformDown
from bot.render.captions import SENT_PRIVATELY
from core.types.reply import Reply, Text
from core.types.request import Attachment, Request
from core.types.text import shorten

logger = logging.getLogger(__name__)

_LINE_CHARACTERS = 200
_STATUS = "status_id"
DIRECT_MESSAGES_CLOSED = (
    "The answer holds more than this channel may see, and I could not send it to you privately. "
    "Allow direct messages from this server, or ask with `/ask`."
)
SENT_DIRECTLY = "Discord would not let me post the answer here, so I sent it as a direct message."
PARTLY_REFUSED = (
    "Discord refused some or all of the answer. Ask again, perhaps for less; "
    "if that fails too, an admin can find the reason in my log."
)


class Posting:
    """Sends the messages of one run. It tries each route, and plainer forms of each message."""

    def __init__(self, request: Request, status: Posted | None = None) -> None:
        self._request = request
        self._status = status
        self.receipts: list[str] = []
        self.last_failure: Exception = ConnectionError()
        self.trouble: Exception | None = None
        """The last failure on any route that a later try may not meet."""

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


class DiscordSender:
    """Posts one request's progress and reply on Discord."""

    def __init__(self, client: discord.Client, request: Request) -> None:
        self._client = client
        self._address_to(request)

    def _address_to(self, request: Request) -> None:
        client, address = self._client, ReplyAddress.from_strings(request.reply_to)
        self._request = request
        self._channel = ToChannel(client, address.channel_id)
        status = request.reply_to.get(_STATUS)
        self._posting = Posting(request, self._channel.posted(int(status)) if status else None)
        self._person = ToPerson(client, address.user_id)
        self._public: list[Route] = [self._channel]
        self._ephemeral: list[Route] = []
        if address.application_id and address.interaction_token:
            follow_up = partial(
                AsFollowUp, client, address.application_id, address.interaction_token
            )
            self._public.append(follow_up(ephemeral=False))
            self._ephemeral.append(follow_up(ephemeral=True))

    @property
    def reply_to(self) -> Mapping[str, str]:
        status = self._posting.status_id_in(self._channel.channel_id)
        return {**self._request.reply_to, **({_STATUS: str(status)} if status else {})}

    async def open(self) -> str | None:
        if (opening := Opening.pending_in(self._request.reply_to)) is None:
            return None
        asked_at = ReplyAddress.from_strings(self._request.reply_to)
        address = await opening.carry_out(self._client, asked_at)
        self._address_to(replace(self._request, reply_to=address.to_strings()))
        return None if address.channel_id == asked_at.channel_id else str(address.channel_id)

    async def with_audience(self, request: Request) -> Request:
        return request

    async def download(self, attachment: Attachment, most_bytes: int) -> bytes:
        return await download(attachment, most_bytes)

    async def progress(self, step: str) -> None:
        await self._show(f"-# {escape(shorten(step, _LINE_CHARACTERS))}…")

    async def preview(self, reply: Reply) -> None:
        await self._show(render_preview(reply))

    async def deliver(self, reply: Reply) -> Sequence[str]:
        await self.open()
        self._posting.trouble = None
        if self._request.unprompted:
            await self._deliver_unprompted(reply)
        elif reply.aside:
            await self._deliver_aside(reply)
        elif reply.private and not self._request.direct:
            await self._deliver_privately(reply)
        else:
            await self._deliver_in_place(reply)
        return self._posting.receipts

    async def retract(self, receipts: Sequence[str]) -> None:
        """In order, so that the message with the button stays if an earlier one is refused."""
        for receipt in receipts:
            await delete(self._client, Receipt.from_text(receipt))

    async def _show(self, content: str) -> None:
        if not self._request.unprompted:
            await self._posting.show_status(plain_page(content), self._public)

    async def _deliver_in_place(self, reply: Reply) -> None:
        async with _rendered(reply) as pages:
            for number, page in enumerate(pages):
                if not await self._posting.post(page, self._public, f"page {number}"):
                    self._wait_out_trouble()
                    rest = pages[number:]
                    sent = not self._request.direct and await self._send(rest, [self._person])
                    await self._conclude(SENT_DIRECTLY if sent else PARTLY_REFUSED, delivered=sent)
                    return

    async def _deliver_privately(self, reply: Reply) -> None:
        if self._request.text:
            # The answer arrives away from its question.
            question = Text(f"You asked: {shorten(self._request.text, _LINE_CHARACTERS)}")
            reply = replace(reply, parts=(question, *reply.parts))
        async with _rendered(reply) as pages:
            sent = await self._send(pages, [self._person, *self._ephemeral])
        await self._conclude(SENT_PRIVATELY if sent else DIRECT_MESSAGES_CLOSED, delivered=sent)

    async def _deliver_aside(self, reply: Reply) -> None:
        await self._posting.drop_status()
        if not reply.parts:
            return
        async with _rendered(reply) as pages:
            if not await self._send(pages, [*self._ephemeral, self._person]):
                raise delivery_error(self._posting.last_failure)

    async def _deliver_unprompted(self, reply: Reply) -> None:
        if (reply.private or reply.aside) and not self._request.direct:
            raise DeliveryError("It holds more than this channel may see.")
        async with _rendered(reply) as pages:
            sent = await self._posting.send_all(pages, [self._channel])
        if not sent:
            raise delivery_error(self._posting.last_failure)
        if sent < len(pages):
            note = plain_page(
                f"⚠️ This post is incomplete: only {sent} of its {len(pages)} messages arrived. "
                f"{delivery_error(self._posting.last_failure)}"
            )
            note = replace(note, buttons=pages[-1].buttons)
            await self._posting.send(note, [self._channel], "note")

    async def _send(self, pages: Sequence[Page], routes: Sequence[Route]) -> bool:
        sent = await self._posting.send_all(pages, routes)
        if sent < len(pages):
            self._wait_out_trouble()
        return sent == len(pages)

    def _wait_out_trouble(self) -> None:
        """While nothing is out, the whole reply can be sent later, and to where it belongs."""
        if not self._posting.receipts and self._posting.trouble:
            raise PlatformDown(str(delivery_error(self._posting.trouble)))

    async def _conclude(self, note: str, *, delivered: bool) -> None:
        """Say in the channel what became of an answer that is not there."""
        if not await self._posting.post(plain_page(note), self._public, "note") and not delivered:
            raise DeliveryError(f"Discord took no reply in {self._request.channel}")


@asynccontextmanager
async def _rendered(reply: Reply) -> AsyncIterator[list[Page]]:
    # A CSV or a chart made on the event loop would hold up every other conversation.
    pages = await asyncio.to_thread(render, reply)
    try:
        yield pages
    finally:
        close_files(pages)
