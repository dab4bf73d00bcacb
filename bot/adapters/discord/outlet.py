"""One run as the asker sees it: a status message that becomes the answer."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

import discord

from bot.adapters.discord.addresses import ReplyAddress
from bot.adapters.discord.failures import CALL_FAILURES, describe
from bot.adapters.discord.routes import AsFollowUp, Posted, Route, ToChannel, ToPerson, uploads
from bot.outlet import DeliveryError
from bot.render.captions import SENT_PRIVATELY
from bot.render.discord import Attachment, Page, plain_page, render, render_preview
from bot.render.discord_text import escape
from core.reply import Reply, Text
from core.request import Request
from core.text import shorten

logger = logging.getLogger(__name__)

_LINE_CHARACTERS = 200
DIRECT_MESSAGES_CLOSED = (
    "The answer holds more than this channel may see, and I could not send it to you privately. "
    "Allow direct messages from this server, or ask with `/ask`."
)
SENT_DIRECTLY = "Discord would not let me post the answer here, so I sent it as a direct message."
PARTLY_REFUSED = (
    "Discord refused some or all of the answer. Ask again, perhaps for less; "
    "if that fails too, an admin can find the reason in my log."
)


class DiscordOutlet:
    def __init__(self, client: discord.Client, request: Request) -> None:
        address = ReplyAddress.from_strings(request.reply_to)
        self._request = request
        self._person = ToPerson(client, address.user_id)
        self._public: list[Route] = [ToChannel(client, address.channel_id)]
        self._private: list[Route] = [self._person]
        if address.application_id and address.interaction_token:
            follow_up = partial(
                AsFollowUp, client, address.application_id, address.interaction_token
            )
            self._public.append(follow_up(ephemeral=False))
            self._private.append(follow_up(ephemeral=True))
        self._status: Posted | None = None

    async def open(self) -> str | None:
        """Its thread was opened when the message arrived."""
        return None

    async def progress(self, step: str) -> None:
        await self._show(f"-# {escape(shorten(step, _LINE_CHARACTERS))}…")

    async def preview(self, reply: Reply) -> None:
        await self._show(render_preview(reply))

    async def deliver(self, reply: Reply) -> None:
        if reply.private and not self._request.direct:
            await self._deliver_privately(reply)
        else:
            await self._deliver_in_place(reply)

    async def _show(self, content: str) -> None:
        """Progress that Discord refuses is only logged: the answer has more ways to arrive."""
        page = plain_page(content)
        if self._status is None:
            self._status = await self._send(page, self._public, "status")
        else:
            await self._edit_status(page)

    async def _deliver_in_place(self, reply: Reply) -> None:
        pages = await _render(reply)
        for number, page in enumerate(pages):
            if not await self._post(page, f"page {number}"):
                rest = pages[number:]
                sent = not self._request.direct and await self._send_all(rest, [self._person])
                await self._conclude(SENT_DIRECTLY if sent else PARTLY_REFUSED, delivered=sent)
                return

    async def _deliver_privately(self, reply: Reply) -> None:
        # The answer arrives away from its question.
        question = Text(f"You asked: {shorten(self._request.text, _LINE_CHARACTERS)}")
        pages = await _render(Reply((question, *reply.parts)))
        sent = await self._send_all(pages, self._private)
        await self._conclude(SENT_PRIVATELY if sent else DIRECT_MESSAGES_CLOSED, delivered=sent)

    async def _conclude(self, note: str, *, delivered: bool) -> None:
        """Say in the channel what became of an answer that is not there."""
        if not await self._post(plain_page(note), "note") and not delivered:
            raise DeliveryError(f"Discord took no reply in {self._request.channel}")

    async def _post(self, page: Page, key: str) -> bool:
        """In place of the status while there is one, and otherwise as a new message."""
        if not await self._edit_status(page):
            if not await self._send(page, self._public, key):
                return False
            if self._status is not None:
                # Left standing, it would go on saying that work is under way.
                with suppress(*CALL_FAILURES):
                    await self._status.delete()
        self._status = None
        return True

    async def _edit_status(self, page: Page) -> bool:
        if (status := self._status) is None:
            return False

        async def edit(content: str, file: Attachment | None) -> Posted:
            return await status.edit(content=content, attachments=uploads(file))

        return await self._try_both_forms(page, edit) is not None

    async def _send_all(self, pages: list[Page], routes: Sequence[Route]) -> bool:
        for number, page in enumerate(pages):
            if not await self._send(page, routes, f"aside {number}"):
                return False
        return True

    async def _send(self, page: Page, routes: Sequence[Route], key: str) -> Posted | None:
        for route in routes:
            send = partial(route.send, key=f"{self._request.id}/{key}")
            if posted := await self._try_both_forms(page, send):
                return posted
        return None

    async def _try_both_forms(
        self, page: Page, put: Callable[[str, Attachment | None], Awaitable[Posted]]
    ) -> Posted | None:
        forms = [(page.content, page.file)]
        if page.file:
            forms.append((page.content_without_file, None))
        for content, file in forms:
            try:
                return await put(content, file)
            except CALL_FAILURES as error:
                logger.warning(
                    "Discord refused a message for %s (%s)", self._request.channel, describe(error)
                )
        return None


async def _render(reply: Reply) -> list[Page]:
    # Writing a CSV of many rows on the event loop would hold up every other conversation.
    return await asyncio.to_thread(render, reply)
