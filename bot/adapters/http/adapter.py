"""Puts a caller's question on the queue, and follows it until its answer is in."""

import time
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field, replace

from bot.adapters.http.answer_channel import AnswerChannel, RunEvent
from bot.adapters.http.models import PLATFORM
from bot.adapters.http.page_conversation import Conversation
from bot.adapters.http.page_sender import PageSender
from bot.adapters.http.sender import HttpSender, StoredRuns
from bot.app.settings import Settings
from bot.app.wiring import App
from core.types.errors import Refused
from core.types.request import Attachment, Request

_SILENT_SECONDS = 600
_PULSE_SECONDS = 15
_TOO_MANY_FILES = "I am busy with other files. Send it again in a minute."
_LOOK_LATER = "If it is answered later, GET /agents/runs will list it."


@dataclass(frozen=True)
class HttpUpload:
    """A file that a caller sent with a question."""

    name: str
    data: bytes = field(repr=False)


class HttpAdapter:
    """Submits a caller's question to the queue, and waits for its progress and its answer."""

    platform = PLATFORM

    def __init__(self, app: App, settings: Settings) -> None:
        self._queue = app.queue
        self._handover = AnswerChannel(app.services.store)
        self._most_held_bytes = 2 * settings.knowledge.file_bytes
        self.services = app.services
        self.is_local_only = not (settings.api_token or settings.named_tokens)
        """Without a token, only this machine gets in."""
        self.runs = StoredRuns(app.services)
        self.silent_seconds = max(_SILENT_SECONDS, 3 * settings.limits.model_seconds)
        """How long a caller waits for the next step. A long ingest takes many."""

    def sender(self, request: Request) -> HttpSender:
        if request.on_page and (place := Conversation.of_channel(self.services, request.channel)):
            return PageSender(request, self._handover, self.runs, place)
        return HttpSender(request, self._handover, self.runs)

    def is_waiting_for(self, request_id: str) -> bool:
        return self._handover.is_waiting(request_id)

    def check_room(self) -> None:
        """Files stay in memory until their question is answered."""
        if self._handover.held_bytes > self._most_held_bytes:
            raise Refused(_TOO_MANY_FILES)

    async def ask(
        self, request: Request, uploads: Sequence[HttpUpload] = ()
    ) -> AsyncGenerator[RunEvent | None]:
        """Ends with an answer or a failure. None comes now and then, while nothing happens."""
        attachments = tuple(
            Attachment(upload.name, len(upload.data), f"{request.id}-{number}")
            for number, upload in enumerate(uploads)
        )
        files = {a.location: upload.data for a, upload in zip(attachments, uploads, strict=True)}
        if files:
            self.check_room()
        with self._handover.waiting(request.id, files) as waiter:
            for file in attachments:
                await self._handover.leave_file(file, files[file.location])
            await self._queue.submit(replace(request, attachments=attachments))
            heard_at = time.monotonic()
            while (left := heard_at + self.silent_seconds - time.monotonic()) > 0:
                if news := await waiter.next(min(left, _PULSE_SECONDS)):
                    heard_at = time.monotonic()
                yield news
                if news and news.is_final:
                    return
        silence = f"Nothing was heard of this question for {self.silent_seconds:g} seconds."
        yield RunEvent(kind="failure", body=f"{silence} Check that a worker runs. {_LOOK_LATER}")

    def give_up(self) -> None:
        """Tell all who still wait that this process is ending."""
        stopped = f"The server stopped before the answer was in. {_LOOK_LATER}"
        self._handover.tell_all(RunEvent(kind="failure", body=stopped))
