"""One run as a Slack thread: its progress, and then its answer for those who may see it."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from bot.adapters.slack.allowances import Allowances, Rejections
from bot.adapters.slack.api import (
    CLOSED_BECAUSE,
    CallFailed,
    Workspace,
    direct_channel,
    is_shared,
    thread_id,
    waiting_out_trouble,
)
from bot.adapters.slack.audience import SlackAudiences
from bot.adapters.slack.destinations import (
    CommandResponse,
    Conversation,
    Destination,
    Ephemeral,
    message_receipt,
    retract,
    send,
    send_first,
    show,
    warning,
)
from bot.adapters.slack.files import download
from bot.adapters.slack.progress import StatusMessage, ThreadStatus
from bot.adapters.slack.render.messages import WRITING, Message, render, render_question
from bot.queue.sender import ChannelGone, DeliveryError, PlatformDown
from bot.render.captions import SENT_PRIVATELY
from core.types.reply import Notice, Reply, Text
from core.types.request import Attachment, Request
from core.types.text import counted, shorten

logger = logging.getLogger(__name__)

# In `reply_to`: a try has begun that has no status message for the next one to carry on in.
_USES_STATUS = "thread_status"

_PEOPLE = ("slack:U", "slack:W")

_NOT_SENT_PRIVATELY = (
    "The answer holds more than this channel may see, and Slack would not let me send it to you "
    "privately. Ask me in a direct message."
)
_GUESTS_READ = (
    "A guest can read that channel, or Slack did not say who can. For answers there, an admin can "
    'add [channels."{channel}"] with sources = ["…"] and outsiders = true to threadquery.toml.'
)


async def unprompted_request(
    channel: str, user: str, workspace: Workspace, audiences: SlackAudiences
) -> Request:
    channel_id, user_id = channel.removeprefix("slack:"), user.removeprefix("slack:")
    outside = shared = has_guests = False
    request = Request(text="", channel=channel, user=user)
    with _sorting_failures():
        # A standing schedule may have no owner on Slack.
        if user.startswith(_PEOPLE):
            person = await workspace.person(user_id)
            if person.get("deleted"):
                raise CallFailed("user_disabled")
            outside = audiences.is_outsider(person)
            request = await audiences.identified(request, person)
        if channel.startswith(_PEOPLE):
            channel_id = await direct_channel(workspace.client, channel_id)
        else:
            info = await workspace.channel(channel_id)
            if info.get("is_archived"):
                raise CallFailed("is_archived")
            if info.get("is_member") is False:
                raise CallFailed("not_in_channel")
            shared = is_shared(info)
            has_guests = not shared and await audiences.has_guests(channel_id)
    return replace(
        request,
        unprompted=True,
        outside_user=outside,
        shared_channel=shared,
        guests_read=has_guests,
        command_prefix=workspace.command_prefix,
        reply_to={"user": user_id, "channel": channel_id},
    )


async def send_unprompted(
    messages: Sequence[Message], thread: Conversation, rejections: Rejections
) -> None:
    """Raises only while nothing is posted: after that, the caller's retry would post twice."""
    waiting = deque(messages)
    with _sorting_failures():
        await send_first(waiting, thread, rejections)

    codes = []
    while waiting:
        try:
            await send_first(waiting, thread, rejections)
        except CallFailed as failure:
            logger.warning("Slack did not take a message: %s", failure.code)
            codes.append(failure.code)
            waiting.popleft()
    if codes:
        missing = f"{counted(len(codes), 'message')}, with any files"
        text = f"This post lacks {missing}: Slack answered {', '.join(sorted(set(codes)))}."
        with suppress(DeliveryError):
            await send(warning(text), [thread], rejections)


@contextmanager
def _sorting_failures() -> Iterator[None]:
    try:
        yield
    except CallFailed as failure:
        if cause := CLOSED_BECAUSE.get(failure.code):
            raise ChannelGone(cause) from None
        raise DeliveryError(f"a call to Slack failed ({failure.code})") from None


class SlackSender:
    """Shows one run in Slack."""

    def __init__(
        self,
        request: Request,
        workspace: Workspace,
        audiences: SlackAudiences,
        allowances: Allowances,
        takeover_seconds: float,
    ) -> None:
        self._audiences = audiences
        self._client = client = workspace.client
        self._request = request
        self._rejections = allowances.rejections
        address, receipts = request.reply_to, list[str]()
        self._receipts = receipts
        self._direct_message = Conversation(client, address["user"], receipts)
        self._thread = replace(
            self._direct_message,
            channel=address.get("channel"),
            thread_ts=address.get("thread_ts"),
            threads_itself=request.unprompted,
            mark=f"{request.id} ",
        )
        if status := address.get("status"):
            self._thread.channel, self._thread.status_ts = channel, ts = status.split(":")
            receipts.append(message_receipt(channel, ts))
        self._status = ThreadStatus(self._thread, workspace, allowances)
        self._status_message = StatusMessage(self._thread, allowances)
        self._progress: ThreadStatus | StatusMessage | None = None
        self._is_repeat = _USES_STATUS in address
        self._overtakable_at = time.monotonic() + takeover_seconds / 2

    @property
    def reply_to(self) -> Mapping[str, str]:
        thread, address = self._thread, dict(self._request.reply_to)
        if thread.thread_ts:
            address["thread_ts"] = thread.thread_ts
        if thread.status_ts:
            address["status"] = f"{thread.channel}:{thread.status_ts}"
        if self._progress is self._status:
            address[_USES_STATUS] = "yes"
        return address

    async def open(self) -> str | None:
        with suppress(CallFailed):
            await self._ensure_thread()
        channel, root = self._request.reply_to.get("channel"), self._thread.thread_ts
        return thread_id(channel, root) if channel and root else None

    async def with_audience(self, request: Request) -> Request:
        checked = await self._audiences.checked(request)
        self._request = replace(self._request, guests_read=checked.guests_read)
        return checked

    async def progress(self, step: str) -> None:
        if self._request.unprompted:
            return
        is_first = self._progress is None
        shown = await self._begin(step)
        if not (is_first and shown is self._status):
            await shown.step(step)

    async def preview(self, reply: Reply) -> None:
        if not (self._request.unprompted or reply.private or reply.aside):
            await (await self._begin(WRITING)).preview(reply)

    async def download(self, attachment: Attachment, most_bytes: int) -> bytes:
        return await download(self._client, attachment, most_bytes)

    async def deliver(self, reply: Reply) -> Sequence[str]:
        await self._status.stop()
        await self._status_message.stop()
        uses_status = self._progress is self._status
        is_late = uses_status and time.monotonic() > self._overtakable_at
        if self._is_repeat or is_late:
            await self._status.find_earlier_try(is_repeat=self._is_repeat)
        try:
            await self._deliver(reply)
        except PlatformDown:
            # The early rows stay until the next try, and Slack may have taken the answer after all.
            self._is_repeat |= uses_status
            raise
        except DeliveryError:
            await self._status.clear()
            raise
        await self._status.clear()
        return tuple(self._receipts)

    async def retract(self, receipts: Sequence[str]) -> None:
        await retract(self._client, receipts)

    async def _begin(self, step: str) -> ThreadStatus | StatusMessage:
        if self._progress is None:
            await self._ensure_thread()
            has_status = self._thread.status_ts is None and await self._status.begin(step)
            self._progress = self._status if has_status else self._status_message
        return self._progress

    async def _send(self, reply: Reply, places: Sequence[Destination]) -> None:
        await send(await _rendered(reply), places, self._rejections)

    async def _deliver(self, reply: Reply) -> None:
        confidential = reply.private and not self._request.direct
        if self._request.unprompted:
            if confidential or reply.aside:
                raise DeliveryError("the post holds more than this channel may see")
            await send_unprompted(await _rendered(reply), self._thread, self._rejections)
        elif reply.aside:
            await self._deliver_aside(reply)
        else:
            with suppress(CallFailed), waiting_out_trouble():
                await self._ensure_thread()
            if confidential:
                await self._deliver_privately(reply)
            else:
                await self._send(reply, [self._thread, *self._private_places()])

    async def _deliver_aside(self, reply: Reply) -> None:
        # All that is posted so far is a status, which no answer will now take the place of.
        with suppress(DeliveryError):
            await self.retract(self._receipts)
        self._receipts.clear()
        places = self._passing_places(files_to=self._direct_message)
        await self._send(reply, [*places, self._direct_message])

    async def _deliver_privately(self, reply: Reply) -> None:
        if question := shorten(self._request.text, 200):
            reply = replace(reply, parts=(Text(f"You asked: {question}"), *reply.parts))
        if self._request.guests_read:
            advice = Notice(_GUESTS_READ.format(channel=self._request.channel))
            reply = replace(reply, parts=(*reply.parts, advice))
        # The channel saw no question if a button was pressed, and so needs no word of it.
        unseen = self._request.press and self._thread.status_ts is None
        here = self._passing_places() if unseen else [self._thread]
        try:
            await self._send(reply, self._private_places())
        except DeliveryError as error:
            if not isinstance(error, PlatformDown):
                await self._send(Reply((Notice(_NOT_SENT_PRIVATELY, "error"),)), here)
            raise
        # The answer is out, and its receipts matter more than this note.
        with suppress(DeliveryError):
            await self._send(Reply((Text(SENT_PRIVATELY),)), here)

    def _private_places(self) -> list[Destination]:
        elsewhere = [] if self._request.direct else [self._direct_message]
        return [*elsewhere, *self._passing_places()]

    def _passing_places(self, files_to: Conversation | None = None) -> list[Destination]:
        thread, address = self._thread, self._request.reply_to
        # Slack would show nothing in a thread that has no replies yet.
        thread_ts = None if "top_level" in address else thread.thread_ts
        places: list[Destination] = []
        if channel := address.get("channel"):
            places.append(Ephemeral(self._client, thread.user, channel, thread_ts, files_to))
        if url := address.get("response_url"):
            places.append(CommandResponse(self._client, url, thread_ts, files_to))
        return places

    async def _ensure_thread(self) -> None:
        request = self._request
        if self._thread.thread_ts is None and not (request.press or request.unprompted):
            question = render_question(self._thread.user, request.text)
            await show(question, self._thread.start_thread, self._rejections)


async def _rendered(reply: Reply) -> tuple[Message, ...]:
    """In a thread, because a report's files are written, and its charts drawn, on the way."""
    return await asyncio.to_thread(render, reply)
