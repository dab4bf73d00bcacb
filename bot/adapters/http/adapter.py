"""Puts a caller's question on the queue, and follows it until its answer is in."""

import time
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field, replace

from bot.adapters.http.callers import PLATFORM
from bot.adapters.http.handover import Handover, News
from bot.adapters.http.kept_runs import KeptRuns
from bot.adapters.http.outlet import HttpOutlet
from bot.app import App
from bot.settings import Settings
from core.request import Attachment, Request

_SILENT_SECONDS = 600
_PULSE_SECONDS = 15
_TOO_MANY_FILES = "I am busy with other files. Send it again in a minute."
_LOOK_LATER = "If it is answered later, GET /agents/runs will list it."


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes = field(repr=False)


class HttpAdapter:
    platform = PLATFORM

    def __init__(self, app: App, settings: Settings) -> None:
        self._jobs = app.jobs
        self._handover = Handover(app.services.store)
        self._most_held_bytes = 2 * settings.knowledge.file_bytes
        self.runs = KeptRuns(app.services)
        self.silent_seconds = max(_SILENT_SECONDS, 3 * settings.limits.model_seconds)
        """How long a caller waits for the next step. A long ingest takes many."""

    def outlet(self, request: Request) -> HttpOutlet:
        return HttpOutlet(request, self._handover, self.runs)

    async def ask(
        self, request: Request, uploads: Sequence[Upload] = ()
    ) -> AsyncGenerator[News | None]:
        """Ends with an answer or a failure. None comes now and then, while nothing happens."""
        attachments = tuple(
            Attachment(upload.name, len(upload.data), f"{request.id}-{number}")
            for number, upload in enumerate(uploads)
        )
        files = {a.location: upload.data for a, upload in zip(attachments, uploads, strict=True)}
        if files and self._handover.held_bytes > self._most_held_bytes:
            yield News(kind="failure", body=_TOO_MANY_FILES)
            return
        with self._handover.waiting(request.id, files) as waiter:
            for location, data in files.items():
                await self._handover.leave_file(location, data)
            await self._jobs.submit(replace(request, attachments=attachments))
            heard_at = time.monotonic()
            while (left := heard_at + self.silent_seconds - time.monotonic()) > 0:
                if news := await waiter.next(min(left, _PULSE_SECONDS)):
                    heard_at = time.monotonic()
                yield news
                if news and news.is_final:
                    return
        silence = f"Nothing was heard of this question for {self.silent_seconds:g} seconds."
        yield News(kind="failure", body=f"{silence} Check that a worker runs. {_LOOK_LATER}")

    def give_up(self) -> None:
        """Tell all who still wait that this process is ending."""
        stopped = f"The server stopped before the answer was in. {_LOOK_LATER}"
        self._handover.tell_all(News(kind="failure", body=stopped))
