"""One run as a Slack thread: a status message that shows progress and becomes the answer."""

import asyncio
from contextlib import suppress

from slack_sdk.web.async_client import AsyncWebClient

from bot.adapters.slack.api import CallFailed
from bot.adapters.slack.attachments import download
from bot.adapters.slack.places import CommandResponse, Conversation, Ephemeral, Place
from bot.adapters.slack.sending import send, show
from bot.adapters.slack.workspace import thread_id
from bot.outlet import DeliveryError
from bot.render.captions import SENT_PRIVATELY
from bot.render.slack.messages import render, render_question, render_status
from core.reply import Notice, Reply, Text
from core.request import Attachment, Request
from core.text import shorten

# An app may edit 50 messages a minute in a workspace. Steps use at most 20, answers the rest.
STEP_SECONDS = 3.0
_NOT_SENT_PRIVATELY = (
    "The answer holds more than this channel may see, and Slack would not let me send it to you "
    "privately. Ask me in a direct message."
)


class SlackOutlet:
    def __init__(self, client: AsyncWebClient, request: Request, step_turns: asyncio.Lock) -> None:
        """All outlets share `step_turns`, as they share the limit on edits."""
        self._client = client
        self._request = request
        self._step_turns = step_turns
        address = request.reply_to
        self._thread = Conversation(
            client, address["user"], address.get("channel"), address.get("thread_ts")
        )
        self._step = ""
        self._step_edit: asyncio.Task[None] | None = None
        self._editing = asyncio.Lock()

    async def open(self) -> str | None:
        with suppress(CallFailed):
            await self._ensure_thread()
        channel, root = self._request.reply_to.get("channel"), self._thread.thread_ts
        return thread_id(channel, root) if channel and root else None

    async def progress(self, step: str) -> None:
        self._step = step
        if self._thread.status_ts is None:
            await self._ensure_thread()
            await show(render_status(step), self._thread.show_status)
        elif self._step_edit is None or self._step_edit.done():
            # In the background, because waiting for a turn must not hold the answer back.
            self._step_edit = asyncio.create_task(self._show_latest_step())

    async def preview(self, reply: Reply) -> None:
        await self._stop_steps()
        await self._ensure_thread()
        await show(render(reply)[0], self._thread.show_status)

    async def download(self, attachment: Attachment, most_bytes: int) -> bytes:
        return await download(self._client, attachment, most_bytes)

    async def deliver(self, reply: Reply) -> None:
        await self._stop_steps()
        with suppress(CallFailed):
            await self._ensure_thread()
        if reply.private and not self._request.direct:
            await self._deliver_privately(reply)
        else:
            await send(render(reply), [self._thread, *self._private_places()])

    async def _deliver_privately(self, reply: Reply) -> None:
        question = Text(f"You asked: {shorten(self._request.text, 200)}")
        try:
            await send(render(Reply((question, *reply.parts))), self._private_places())
        except DeliveryError:
            await send(render(Reply((Notice(_NOT_SENT_PRIVATELY, "error"),))), [self._thread])
            raise
        await send(render(Reply((Text(SENT_PRIVATELY),))), [self._thread])

    def _private_places(self) -> list[Place]:
        thread, address = self._thread, self._request.reply_to
        places: list[Place] = []
        if not self._request.direct:
            places.append(Conversation(self._client, thread.user))
        if "channel" in address:
            places.append(
                Ephemeral(self._client, thread.user, address["channel"], thread.thread_ts)
            )
        if "response_url" in address:
            places.append(CommandResponse(self._client, address["response_url"]))
        return places

    async def _ensure_thread(self) -> None:
        if self._thread.thread_ts is None:
            root = render_question(self._thread.user, self._request.text)
            await show(root, self._thread.start_thread)

    async def _show_latest_step(self) -> None:
        shown = None
        while shown != self._step:
            async with self._step_turns:
                await asyncio.sleep(STEP_SECONDS)
            async with self._editing:
                shown = self._step
                with suppress(CallFailed):
                    await self._thread.show_status(render_status(shown))

    async def _stop_steps(self) -> None:
        # An edit that is under way must land first, or it could overwrite the answer.
        async with self._editing:
            if self._step_edit is not None:
                self._step_edit.cancel()
