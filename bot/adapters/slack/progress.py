"""What a thread shows until the answer is there: Slack's status, or else a status message."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace

from cachetools import TTLCache

from bot.adapters.slack.api import (
    LOOKUP_SECONDS,
    CallFailed,
    Workspace,
    calling_slack,
    in_time,
    waiting_out_trouble,
)
from bot.adapters.slack.destinations import Conversation, message_receipt, retract, show
from bot.adapters.slack.rejections import Rejections
from bot.adapters.slack.render.messages import WRITING, render_preview, render_status, status_line
from bot.queue.sender import DeliveryError
from core.types.reply import Reply

logger = logging.getLogger(__name__)

# At most 20 edits a minute, which leaves the rest for the answers.
STEP_SECONDS = 3.0
STATUS_SECONDS = 1.0
# A message notifies, so rows are not posted ahead of a sentence that follows at once.
PREVIEW_SECONDS = 1.5
# Slack drops a status after two minutes. Renewals end, as another process may have answered.
RENEWAL_SECONDS = 90.0
_RENEWALS = 6

# In a minute, Slack takes about 50 edits, deletions or reads of a thread, and 600 statuses.
_STATUS_MESSAGES = 30
_PREVIEWS = 15
_READS = 30
_FIRST_STATUSES = 250
_LATER_STATUSES = 150

_SET_STATUS = "assistant.threads.setStatus"


class Pace:
    """Counts the calls of the last minute."""

    def __init__(self) -> None:
        self._spent: deque[float] = deque()

    def allows(self, most: int) -> bool:
        now = time.monotonic()
        while self._spent and self._spent[0] < now - 60:
            self._spent.popleft()
        if has_room := len(self._spent) < most:
            self._spent.append(now)
        return has_room


class Allowances:
    """What Slack lets the app do, and how often. All senders of a process share one."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.rejections = Rejections()
        self.edits, self.reads, self.statuses = Pace(), Pace(), Pace()
        self.step_turns = asyncio.Lock()
        self._history_scopes: TTLCache[str, str] = TTLCache(10_000, 3_600)

    async def may_read(self, channel: str) -> bool:
        scope = "im:history" if channel.startswith("D") else self._history_scopes.get(channel)
        if scope is None:
            if not (info := await in_time(self._workspace.channel(channel))):
                return False
            kind = "groups" if info.get("is_private") else "channels"
            scope = "mpim:history" if info.get("is_mpim") else f"{kind}:history"
            self._history_scopes[channel] = scope
        return self._workspace.has_scope(scope)


class _Background:
    """One task at a time, so that waiting for a turn does not hold the answer back."""

    def __init__(self) -> None:
        self.calling = asyncio.Lock()
        self._task: asyncio.Task[None] | None = None

    @property
    def is_running(self) -> bool:
        return self._task is not None and not self._task.done()

    async def start(self, work: Callable[[], Coroutine[None, None, None]]) -> None:
        await self.stop()
        self._task = asyncio.create_task(work())

    async def stop(self) -> None:
        # A call that is under way must land first, or it could come after the answer.
        async with self.calling:
            if self._task is not None:
                self._task.cancel()


class StatusMessage:
    """A message that shows the steps, then the rows, and that the answer takes the place of."""

    def __init__(self, thread: Conversation, allowances: Allowances) -> None:
        self._thread = thread
        self._allowances = allowances
        self._step = ""
        self._edits = _Background()

    async def step(self, step: str) -> None:
        self._step = step
        if self._thread.status_ts is None:
            if self._allowances.edits.allows(_STATUS_MESSAGES):
                await show(
                    render_status(step), self._thread.show_status, self._allowances.rejections
                )
        elif not self._edits.is_running:
            await self._edits.start(self._show_latest_step)

    async def preview(self, reply: Reply) -> None:
        if self._allowances.edits.allows(_PREVIEWS):
            await self.stop()
            message = await asyncio.to_thread(render_preview, reply)
            await show(message, self._thread.show_status, self._allowances.rejections)

    async def stop(self) -> None:
        await self._edits.stop()

    async def _show_latest_step(self) -> None:
        shown = None
        while shown != self._step:
            async with self._allowances.step_turns:
                await asyncio.sleep(STEP_SECONDS)
            async with self._edits.calling:
                shown = self._step
                with suppress(CallFailed):
                    await self._thread.show_status(render_status(shown))


class ThreadStatus:
    """Slack's own status under the thread, and early rows in a message that is later deleted."""

    def __init__(self, thread: Conversation, workspace: Workspace, allowances: Allowances) -> None:
        self._thread = thread
        self._workspace = workspace
        self._allowances = allowances
        self._steps, self._previews = _Background(), _Background()
        self._answer_mark, self._preview_mark = thread.mark, f"preview {thread.mark}"
        self._early: Conversation | None = None
        self._set_at: float | None = None

    async def begin(self, step: str) -> bool:
        """False if this thread needs a status message instead.

        So it does if the bot cannot read it: a second try could not find the first one's answer.
        """
        if self._thread.thread_ts is None:
            return False
        channel, rejections = await self._thread.channel_id(), self._allowances.rejections
        if rejections.has(_SET_STATUS, channel) or not await self._allowances.may_read(channel):
            return False
        if self._allowances.statuses.allows(_FIRST_STATUSES):
            await self._set(step)
        if rejections.has(_SET_STATUS, channel):
            self._set_at = None
            return False
        await self._steps.start(lambda: self._keep_showing(step, RENEWAL_SECONDS))
        return True

    async def step(self, step: str) -> None:
        pause = (self._set_at or 0) + STATUS_SECONDS - time.monotonic()
        await self._steps.start(lambda: self._keep_showing(step, pause))

    async def preview(self, reply: Reply) -> None:
        await self.step(WRITING)
        await self._previews.start(lambda: self._post_preview(reply))

    async def stop(self) -> None:
        await self._previews.stop()
        await self._steps.stop()

    async def find_earlier_try(self, *, is_repeat: bool) -> None:
        """An answer that it posted is to be overwritten, and its early rows deleted."""
        thread = self._thread
        if thread.thread_ts is None or not (is_repeat or self._allowances.reads.allows(_READS)):
            return
        with suppress(CallFailed), waiting_out_trouble():
            channel = await thread.channel_id()
            for block_id, ts in await self._workspace.own_replies(channel, thread.thread_ts):
                receipt = message_receipt(channel, ts)
                if block_id.startswith(self._preview_mark):
                    self._preview_place().receipts.append(receipt)
                elif block_id.startswith(self._answer_mark) and not thread.status_ts:
                    thread.status_ts = ts
                    thread.receipts.append(receipt)

    async def clear(self) -> None:
        """Rows that Slack does not delete now are left for the reply's Delete button."""
        early, self._early = self._early, None
        if early is not None:
            receipts = list(dict.fromkeys(early.receipts))
            try:
                await retract(self._workspace.client, receipts)
            except DeliveryError as error:
                logger.warning("The early rows stay beside the answer: %s", error)
                self._thread.receipts += receipts
        # Slack clears it at a reply in the thread, but an answer may have gone elsewhere.
        if self._set_at is not None:
            await self._set("")

    def _preview_place(self) -> Conversation:
        if self._early is None:
            self._early = replace(
                self._thread, receipts=[], status_ts=None, mark=self._preview_mark
            )
        return self._early

    async def _post_preview(self, reply: Reply) -> None:
        await asyncio.sleep(PREVIEW_SECONDS)
        if self._allowances.edits.allows(_PREVIEWS):
            message = await asyncio.to_thread(render_preview, reply)
            async with self._previews.calling:
                with suppress(CallFailed):
                    place = self._preview_place()
                    await show(message, place.show_status, self._allowances.rejections)

    async def _keep_showing(self, step: str, pause: float) -> None:
        for _ in range(_RENEWALS):
            await asyncio.sleep(pause)
            if self._allowances.statuses.allows(_LATER_STATUSES):
                async with self._steps.calling:
                    await self._set(step)
            pause = RENEWAL_SECONDS

    async def _set(self, step: str) -> None:
        """An empty step clears the status. No status is worth waiting out a rate limit."""
        channel, rejections = await self._thread.channel_id(), self._allowances.rejections
        if self._thread.thread_ts is None or rejections.has(_SET_STATUS, channel):
            return
        self._set_at = time.monotonic()
        try:
            with calling_slack():
                async with asyncio.timeout(LOOKUP_SECONDS):
                    await self._workspace.client.assistant_threads_setStatus(
                        channel_id=channel,
                        thread_ts=self._thread.thread_ts,
                        status="is working…" if step else "",
                        loading_messages=[status_line(step)] if step else None,
                    )
        except CallFailed as failure:
            rejections.note(_SET_STATUS, channel, failure)
