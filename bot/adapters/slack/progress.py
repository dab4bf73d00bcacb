"""What a thread shows until the answer is there: Slack's status, or else a status message."""

import asyncio
import logging
import time
import warnings
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace

from bot.adapters.slack.allowances import Allowances
from bot.adapters.slack.api import (
    LOOKUP_SECONDS,
    CallFailed,
    Workspace,
    calling_slack,
    waiting_out_trouble,
)
from bot.adapters.slack.destinations import Conversation, message_receipt, retract, show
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

# In a minute, Slack takes 600 statuses with a step, and about 50 of each other call here.
_STATUS_MESSAGES = 30
_PREVIEWS = 15
_READS = 30
_SESSIONS = 20
_FIRST_STATUSES = 250
_LATER_STATUSES = 150

# Slack has deprecated the first. But the second shows no step, and needs the assistant pane.
_STEP_STATUS = "assistant.threads.setStatus"
_SESSION_STATUS = "agents.sessions.setStatus"
warnings.filterwarnings("ignore", f"{_STEP_STATUS} is deprecated")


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
        self._set_at = 0.0
        self._may_be_shown = False
        self._has_session = False

    async def begin(self, step: str) -> bool:
        """False if this thread needs a status message instead.

        So it does if the bot cannot read it: a second try could not find the first one's answer.
        """
        if self._thread.thread_ts is None:
            return False
        channel = await self._thread.channel_id()
        if not self._methods(channel) or not await self._allowances.may_read(channel):
            return False
        if self._allowances.statuses.allows(_FIRST_STATUSES):
            await self._set(step)
        if not self._methods(channel):
            return False
        await self._steps.start(lambda: self._keep_showing(step, RENEWAL_SECONDS))
        return True

    async def step(self, step: str) -> None:
        pause = self._set_at + STATUS_SECONDS - time.monotonic()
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
        self._may_be_shown |= is_repeat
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
        # A reply in the thread clears a step, but no session. And it may have gone elsewhere.
        if self._may_be_shown:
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

    def _methods(self, channel: str) -> list[str]:
        has_pane = self._workspace.has_scope("assistant:write")
        methods = (_STEP_STATUS, _SESSION_STATUS) if has_pane else (_STEP_STATUS,)
        return [each for each in methods if not self._allowances.rejections.has(each, channel)]

    async def _set(self, step: str) -> None:
        """An empty step clears the status. No status is worth waiting out a rate limit."""
        channel, thread_ts = self._thread.channel, self._thread.thread_ts
        if channel is None or thread_ts is None:
            return
        self._set_at, self._may_be_shown = time.monotonic(), True
        for method in [_SESSION_STATUS] if self._has_session else self._methods(channel):
            try:
                with calling_slack():
                    async with asyncio.timeout(LOOKUP_SECONDS):
                        call = self._set_step if method == _STEP_STATUS else self._set_session
                        await call(channel, thread_ts, step)
                return
            except CallFailed as failure:
                if failure.may_pass_later:
                    return
                self._has_session = False
                self._allowances.rejections.note(method, channel, failure)

    async def _set_step(self, channel: str, thread_ts: str, step: str) -> None:
        await self._workspace.client.assistant_threads_setStatus(
            channel_id=channel,
            thread_ts=thread_ts,
            status="is working…" if step else "",
            loading_messages=[status_line(step)] if step else None,
        )

    async def _set_session(self, channel: str, thread_ts: str, step: str) -> None:
        if step and (self._has_session or not self._allowances.sessions.allows(_SESSIONS)):
            return
        self._has_session = bool(step)
        await self._workspace.client.agents_sessions_setStatus(
            channel_id=channel, thread_ts=thread_ts, status="processing" if step else "active"
        )
