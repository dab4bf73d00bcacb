"""One run's way back to an HTTP caller, from whichever process runs it."""

import asyncio
import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from bot.adapters.http.callers import thread_of
from bot.adapters.http.handover import Handover, News
from bot.adapters.http.kept_runs import KeptRuns
from bot.outlet import DeliveryError, PlatformDown
from bot.render.markdown import report_markdown
from bot.render.page import page_answer, page_preview
from bot.render.summary import summary
from core.assistant import Answer
from core.errors import BadInput
from core.reply import File, Reply
from core.request import Attachment, Request
from memory.records import Caution
from memory.store import StoreUnavailable

logger = logging.getLogger(__name__)

TO_PAGE = {"view": "page"}
TO_NAMELESS_THREAD = {"thread": "nameless"}
_LASTING = ("ingest", "schedule", "watch")


class HttpOutlet:
    def __init__(self, request: Request, handover: Handover, kept: KeptRuns) -> None:
        self._request = request
        self._handover = handover
        self._kept = kept

    @property
    def reply_to(self) -> Mapping[str, str]:
        return self._request.reply_to

    async def open(self) -> None:
        """A channel here is one thread already."""

    async def progress(self, step: str) -> None:
        with suppress(StoreUnavailable):
            await self._handover.tell(self._request.id, News(kind="step", body=step))

    async def preview(self, reply: Reply) -> None:
        if self.reply_to == TO_PAGE:
            body = json.dumps(await asyncio.to_thread(page_preview, reply))
            with suppress(StoreUnavailable):
                await self._handover.tell(self._request.id, News(kind="preview", body=body))

    async def with_audience(self, request: Request) -> Request:
        return request

    async def download(self, attachment: Attachment, most_bytes: int) -> bytes:
        try:
            data = await self._handover.fetch_file(self._request.id, attachment.location)
        except StoreUnavailable as error:
            raise BadInput(f"I could not fetch {attachment.name}. {error}") from error
        if data is None:
            raise BadInput(f"{attachment.name} was no longer there at its turn. Send it again.")
        if len(data) > most_bytes:
            raise BadInput(f"{attachment.name} has more than {most_bytes:,} bytes. Split it.")
        return data

    async def deliver_answer(self, answer: Answer) -> None:
        try:
            news = News(kind="answer", body=await asyncio.to_thread(self._body, answer))
        except Exception:
            # Whatever the fault, the caller must not be left waiting.
            logger.exception("Run %s could not be shown", answer.run.id)
            fault = (
                f"I could not show the answer. An admin can find run {answer.run.id} in the log."
            )
            news = News(kind="failure", body=fault)
        # Before the caller hears, so that their next request finds the run listed.
        with suppress(StoreUnavailable):
            await self._kept.note(answer)
        try:
            await self._handover.tell(self._request.id, news)
        except StoreUnavailable as error:
            raise PlatformDown(str(error)) from error
        for attachment in self._request.attachments:
            await self._handover.drop_file(attachment.location)

    async def deliver(self, reply: Reply) -> Sequence[str]:
        raise DeliveryError("Over HTTP, only a caller who waits for an answer can be reached.")

    async def retract(self, receipts: Sequence[str]) -> None:
        """Nothing is posted, so there is nothing to delete."""

    def _body(self, answer: Answer) -> str:
        if self.reply_to == TO_PAGE:
            return json.dumps(page_answer(answer))
        run = answer.run
        if self.reply_to == TO_NAMELESS_THREAD and run.intent in _LASTING and not run.error:
            where = f"No thread_id was given. To use this again, give {thread_of(run.channel)}."
            warnings = (*run.warnings, Caution(kind="no-thread", message=where))
            answer = replace(answer, run=run.model_copy(update={"warnings": warnings}))
        shown = summary(answer)
        # A caller gets no files, so a report follows in full.
        reports = [report_markdown(part) for part in answer.reply.parts if isinstance(part, File)]
        return json.dumps(shown | {"output": "\n\n".join([str(shown["output"]), *reports])})
