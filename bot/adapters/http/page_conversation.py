"""One conversation of the chat page: who asks in it, and how its replies are kept and read."""

import asyncio
import hashlib
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from bot.adapters.http.models import PLATFORM, request_from, thread_of
from bot.adapters.http.page_parts import PageParts, Shown, page_buttons
from bot.queue.context import ticket_of
from core.commands.runs import may_see
from core.context.run import RunContext
from core.context.services import Services
from core.types.errors import ThreadqueryError
from core.types.reply import Heading, Notice, Reply, Text
from core.types.request import Request
from core.types.text import printable, shorten
from memory.backlog import Backlog
from memory.transcripts import Entry, KeptReply, Transcripts

PAGE_USER = "page:user"
"""Of a platform of its own, so that no name of a thread can make a caller this person."""
CONVERSATION_NAME = "page-[0-9a-f]{32}"
REQUEST_PREFIX = "page-"
"""With its entry's id, it makes a request's id."""

_TITLE_CHARACTERS = 80
_WITHHELD = "I no longer show this answer: the access rules have changed, or its record is gone."
_UNHEARD = "Nothing has been heard of this question for long. Check that a worker runs."


def transcripts_in(services: Services) -> Transcripts:
    """They hold the rows of runs, and so are kept as runs are."""
    lifetime = timedelta(days=services.limits.run_days)
    return Transcripts(services.store, entries=services.limits.runs_listed, lifetime=lifetime)


def only_notice(notice: Notice) -> KeptReply:
    return KeptReply(parts=PageParts([notice]).shown)


class Conversation:
    """It is the HTTP thread of its name, in which the page's one person asks."""

    def __init__(self, services: Services, name: str) -> None:
        self.services, self.name = services, name
        self.transcripts = transcripts_in(services)

    @classmethod
    def of_channel(cls, services: Services, channel: str) -> "Conversation | None":
        name = thread_of(channel) or ""
        return cls(services, name) if re.fullmatch(CONVERSATION_NAME, name) else None

    def request(self, text: str = "") -> Request:
        return replace(request_from(self.name, text), user=PAGE_USER, on_page=True)

    async def add(self, entry: Entry, title: str = "") -> None:
        title = title or entry.text or ", ".join(entry.file_names)
        await self.transcripts.add(self.name, entry, shorten(printable(title), _TITLE_CHARACTERS))

    async def keep(self, entry_id: str, reply: KeptReply, downloads: list[bytes]) -> None:
        for number, data in enumerate(downloads):
            await self.transcripts.keep_download(self.name, entry_id, number, data)
        await self.transcripts.keep_reply(self.name, entry_id, reply)

    async def post(self, request_id: str, reply: Reply) -> None:
        """A schedule's post or notice. Another try with the same id makes no second one."""
        entry_id = hashlib.sha256(request_id.encode()).hexdigest()[:32]
        parts = await asyncio.to_thread(PageParts, reply.parts, with_downloads=True)
        kept = KeptReply(
            parts=parts.shown, run_id=reply.run_id, buttons=page_buttons(reply.buttons)
        )
        await self.keep(entry_id, kept, parts.downloads)
        words = (part.text for part in reply.parts if isinstance(part, Heading | Text | Notice))
        await self.add(Entry(id=entry_id, kind="post", at=datetime.now(UTC)), next(words, "A post"))

    async def retract(self, entry_id: str) -> None:
        await self.transcripts.keep_reply(self.name, entry_id, only_notice(Notice("Deleted.")))
        await self.transcripts.drop_downloads(self.name, entry_id)

    async def reply(self, entry_id: str) -> KeptReply | None:
        """As far as today's rules let it be seen."""
        kept = await self.transcripts.reply(self.name, entry_id)
        if kept is None or await self._may_show(kept):
            return kept
        return only_notice(Notice(_WITHHELD, "warning"))

    async def download(self, entry_id: str, number: int) -> bytes | None:
        kept = await self.transcripts.reply(self.name, entry_id)
        if kept and await self._may_show(kept):
            return await self.transcripts.download(self.name, entry_id, number)
        return None

    async def state(self, entry_id: str, silent_seconds: float) -> Shown:
        """Its `answer`, or else the `step` that it is at and any `parts` that are in."""
        # In this order, since the reply is written before the progress is dropped.
        progress = await self.transcripts.progress(self.name, entry_id)
        if reply := await self.reply(entry_id):
            return {"answer": reply.model_dump()}
        entries = await self.transcripts.entries(self.name)
        last = progress or next((entry for entry in entries if entry.id == entry_id), None)
        if last and (datetime.now(UTC) - last.at).total_seconds() > silent_seconds:
            return {"answer": only_notice(Notice(_UNHEARD, "error")).model_dump()}
        return progress.model_dump() if progress else {"step": "Waiting for its turn", "parts": []}

    async def is_answering(self) -> bool:
        here = ticket_of(self.request()).channel
        for ticket in await Backlog(self.services.store, PLATFORM).tickets():
            # A ticket outlasts its reply by a moment.
            entry_id = ticket.request.removeprefix(REQUEST_PREFIX)
            if ticket.channel == here and not await self.transcripts.reply(self.name, entry_id):
                return True
        return False

    async def _may_show(self, kept: KeptReply) -> bool:
        if not kept.run_id:
            return True
        run = await self.services.runs.get(kept.run_id)
        try:
            return run is not None and await may_see(RunContext(self.request(), self.services), run)
        except ThreadqueryError:
            return False
