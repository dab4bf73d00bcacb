"""Returns an answer to an HTTP caller, and finds earlier runs again."""

import asyncio
import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Literal

from bot.adapters.http.answer_channel import AnswerChannel, RunEvent
from bot.adapters.http.models import request_from, thread_of, token_of
from bot.queue.sender import DeliveryError, PlatformDown
from bot.render.markdown import kept_summary, report_markdown, summary, to_markdown
from core.assistant import Answer
from core.commands.runs import steps_of, visible_run
from core.context.run import RunContext
from core.context.services import Services
from core.types.errors import BadInput
from core.types.reply import (
    File,
    Quote,
    Reply,
)
from core.types.request import Attachment, Request
from memory.records import Record, RunWarning
from memory.store import StoreUnavailable, key

# A list of their own: in that of all runs, a busy Slack would crowd these out.
_LISTING = key("http", "runs")
_OUTPUT_CHARACTERS = 20_000

logger = logging.getLogger(__name__)

TO_NAMELESS_THREAD = {"thread": "nameless"}
_LASTING = ("ingest", "schedule", "watch")


class _Output(Record):
    version: Literal[1] = 1
    markdown: str


class StoredRuns:
    """Finds the runs of HTTP callers again, as far as today's rules let them be seen."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._store = services.store
        self._seconds = timedelta(days=services.limits.run_days).total_seconds()

    async def note(self, answer: Answer) -> None:
        reply, run = answer.reply, answer.run
        if not reply.run_id:
            return
        token = token_of(run.user)
        await self._store.append(
            _LISTING + token, run.id, self._services.limits.runs_listed, self._seconds
        )
        # Other replies hold what no scope vouches for, such as words of a document since removed.
        has_quotes = any(isinstance(part, Quote) for part in reply.parts)
        if run.intent in ("query", "own query") and not has_quotes:
            markdown = await asyncio.to_thread(to_markdown, reply)
            if len(markdown) <= _OUTPUT_CHARACTERS:
                output = _Output(markdown=markdown).model_dump_json()
                await self._store.put(key("http", "output", run.id), output, self._seconds)

    async def get(self, run_id: str, token: str = "") -> dict[str, object] | None:
        run = await self._services.runs.get(run_id.casefold())
        if run is None or (thread_id := thread_of(run.channel, token)) is None:
            return None
        ctx = RunContext(request_from(thread_id, token=token), self._services)
        try:
            steps = await steps_of(ctx, await visible_run(ctx, run.id))
        except BadInput:
            return None
        if other_rules := tuple(ctx.trace.warnings):
            # Its reasons, its error and its sentence may name what is hidden by now.
            error = run.error and f"Its outcome: {run.outcome}."
            run = run.model_copy(
                update={"plan": (), "quality": {}, "warnings": other_rules, "error": error}
            )
        elif stored := await self._store.get(key("http", "output", run.id)):
            return kept_summary(run, _Output.model_validate_json(stored).markdown)
        return kept_summary(run, await asyncio.to_thread(to_markdown, Reply(steps)))

    async def newest(self, count: int, token: str = "") -> list[dict[str, object]]:
        found: list[dict[str, object]] = []
        # A delivery that was tried again is listed twice.
        for run_id in dict.fromkeys(reversed(await self._store.items(_LISTING + token))):
            if len(found) == count:
                break
            if run := await self.get(run_id, token):
                found.append(run)
        return found


class HttpSender:
    """The `ReplySender` for HTTP. It reaches the caller from whichever process runs the job."""

    def __init__(self, request: Request, handover: AnswerChannel, kept: StoredRuns) -> None:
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
            await self._handover.tell(self._request.id, RunEvent(kind="step", body=step))

    async def preview(self, reply: Reply) -> None:
        """A program gets the rows once, with the answer."""

    async def with_audience(self, request: Request) -> Request:
        return request

    async def download(self, attachment: Attachment, most_bytes: int) -> bytes:
        try:
            data = await self._handover.fetch_file(self._request.id, attachment)
        except StoreUnavailable as error:
            raise BadInput(f"I could not fetch {attachment.name}. {error}") from error
        if data is None:
            raise BadInput(f"{attachment.name} was no longer there at its turn. Send it again.")
        if len(data) > most_bytes:
            raise BadInput(f"{attachment.name} has more than {most_bytes:,} bytes. Split it.")
        return data

    async def deliver_answer(self, answer: Answer) -> None:
        try:
            news = RunEvent(kind="answer", body=await asyncio.to_thread(self._body, answer))
        except Exception:
            # Whatever the fault, the caller must not be left waiting.
            logger.exception("Run %s could not be shown", answer.run.id)
            fault = (
                f"I could not show the answer. An admin can find run {answer.run.id} in the log."
            )
            news = RunEvent(kind="failure", body=fault)
        try:
            # Before the caller hears, so that their next request finds the run listed.
            await self._keep(answer, news)
        except StoreUnavailable as error:
            if not self._handover.is_waiting(self._request.id):
                raise PlatformDown(str(error)) from error
        try:
            await self._handover.tell(self._request.id, news)
        except StoreUnavailable as error:
            raise PlatformDown(str(error)) from error
        for attachment in self._request.attachments:
            await self._handover.drop_file(attachment)

    async def deliver(self, reply: Reply) -> Sequence[str]:
        raise DeliveryError("Over HTTP, only a caller who waits for an answer can be reached.")

    async def retract(self, receipts: Sequence[str]) -> None:
        """Nothing is posted, so there is nothing to delete."""

    async def _keep(self, answer: Answer, news: RunEvent) -> None:
        await self._kept.note(answer)

    def _body(self, answer: Answer) -> str:
        run = answer.run
        if self.reply_to == TO_NAMELESS_THREAD and run.intent in _LASTING and not run.error:
            where = f"No thread_id was given. To use this again, give {thread_of(run.channel)}."
            warnings = (*run.warnings, RunWarning(kind="no-thread", message=where))
            answer = replace(answer, run=run.model_copy(update={"warnings": warnings}))
        shown = summary(answer)
        # A caller gets no files, so a report follows in full.
        reports = [report_markdown(part) for part in answer.reply.parts if isinstance(part, File)]
        return json.dumps(shown | {"output": "\n\n".join([str(shown["output"]), *reports])})
