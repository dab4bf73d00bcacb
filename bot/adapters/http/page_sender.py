"""Writes a run's progress and answer into its conversation on the chat page."""

import asyncio
import json
from contextlib import suppress
from datetime import UTC, datetime

from bot.adapters.http.answer_channel import AnswerChannel, RunEvent
from bot.adapters.http.page_conversation import Conversation, only_notice
from bot.adapters.http.page_parts import PageParts, page_buttons
from bot.adapters.http.sender import HttpSender, StoredRuns
from bot.render.captions import LABELS
from core.assistant import Answer
from core.types.reply import Notice, Reply
from core.types.request import Request
from core.types.text import counted, duration
from memory.store import StoreUnavailable
from memory.transcripts import Entry, KeptReply, Progress


class PageSender(HttpSender):
    """The page that still waits hears directly. After a reload, it reads the conversation.

    `reply_to` names the reply's `entry` and, for a button, the entry that it is `under`.
    """

    def __init__(
        self, request: Request, handover: AnswerChannel, kept: StoredRuns, place: Conversation
    ) -> None:
        super().__init__(request, handover, kept)
        self._conversation = place
        self._entry_id = request.reply_to["entry"]
        self._preview = PageParts(())
        self._drawn: tuple[KeptReply, list[bytes]] | None = None

    async def progress(self, step: str) -> None:
        await super().progress(step)
        progress = Progress(at=datetime.now(UTC), step=step, parts=self._preview.shown)
        conversation = self._conversation
        with suppress(StoreUnavailable):
            await conversation.transcripts.note_progress(
                conversation.name, self._entry_id, progress
            )

    async def preview(self, reply: Reply) -> None:
        self._preview = await asyncio.to_thread(PageParts, reply.parts)
        await self.progress("Summing up")

    def _body(self, answer: Answer) -> str:
        reply, run = answer.reply, answer.run
        parts = PageParts(reply.parts, with_downloads=not reply.aside)
        facts = [duration(run.milliseconds / 1000), counted(run.model_calls, "model call")]
        kept = KeptReply(
            parts=parts.shown,
            run_id=reply.run_id,
            buttons=page_buttons(reply.buttons, may_verify=self._may_verify(answer)),
            facts=" · ".join([*facts, f"run {run.id}"]),
        )
        self._drawn = kept, parts.downloads
        return json.dumps({"aside" if reply.aside else "answer": kept.model_dump()})

    def _may_verify(self, answer: Answer) -> bool:
        run, is_admin = answer.run, self._conversation.services.access.is_admin(self._request)
        is_one_query = sum(record.used for record in run.queries) == 1
        return is_admin and is_one_query and run.intent == "query" and not run.verified

    async def _keep(self, answer: Answer, news: RunEvent) -> None:
        conversation, press = self._conversation, self._request.press
        if answer.reply.retracts:
            await conversation.retract(self.reply_to["under"])
        if answer.reply.aside:
            return
        # A conversation that was deleted meanwhile must not come back.
        if await conversation.transcripts.get(conversation.name):
            drawn = self._drawn or (only_notice(Notice(news.body, "error")), [])
            await conversation.keep(self._entry_id, *drawn)
            if press:
                label, now = LABELS[press.action], datetime.now(UTC)
                text = f"{label} {press.text}".strip()
                await conversation.add(Entry(id=self._entry_id, kind="press", at=now, text=text))
        await super()._keep(answer, news)
