"""What a conversation holds besides its messages, and how to delete all of it."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Literal

from bot.adapters.http.page_conversation import Conversation, transcripts_in
from core.context.documents import space_of
from core.context.services import Services
from core.schedules.timing import Timing, listed_as, status
from core.types.errors import SourceUnavailable
from core.types.text import counted, listed
from memory.records import UploadedFile
from memory.transcripts import Transcript


@dataclass(frozen=True)
class Holding:
    """A document, an uploaded spreadsheet or a schedule of one conversation."""

    kind: Literal["document", "spreadsheet", "schedule"]
    id: str
    name: str
    details: str
    remove: Callable[[], Awaitable[None]]


async def holdings(conversation: Conversation) -> list[Holding]:
    services, channel = conversation.services, conversation.request().channel
    return [
        *await _documents(services, space_of(channel)),
        *await _spreadsheets(services, space_of(channel)),
        *await _schedules(services, channel),
    ]


async def delete(conversation: Conversation) -> None:
    """It leaves the list last, so that what a failure leaves behind can still be reached."""
    for holding in await holdings(conversation):
        await holding.remove()
    await conversation.services.conversations.forget(conversation.request().channel)
    await conversation.transcripts.delete(conversation.name)


async def current_transcripts(services: Services) -> list[Transcript]:
    """One whose messages have expired stays listed for as long as it holds something."""
    transcripts, current = transcripts_in(services), []
    for transcript in await transcripts.all():
        if transcript.review_at < datetime.now(UTC):
            conversation = Conversation(services, transcript.id)
            with suppress(SourceUnavailable):
                if not await holdings(conversation):
                    await delete(conversation)
                    continue
                await transcripts.keep_listed(transcript)
        current.append(transcript)
    return current


async def _documents(services: Services, space: str) -> list[Holding]:
    library = services.knowledge.documents
    return [
        Holding(
            "document", d.id, d.name, counted(d.passages, "passage"), partial(library.remove, d)
        )
        for d in await library.documents(space)
    ]


async def _spreadsheets(services: Services, space: str) -> list[Holding]:
    uploads = services.files.library.uploads

    async def remove(file: UploadedFile) -> None:
        await uploads.remove(space, file)
        await services.files.forget(file.tables)

    def tables(file: UploadedFile) -> str:
        return listed([f"{table.name} ({counted(table.rows, 'row')})" for table in file.tables], 10)

    return [
        Holding("spreadsheet", file.tables[0].data, file.name, tables(file), partial(remove, file))
        for file in await uploads.of(space)
    ]


async def _schedules(services: Services, channel: str) -> list[Holding]:
    return [
        Holding(
            "schedule",
            schedule.id,
            listed_as(schedule),
            f"{Timing.of(schedule)} · {status(entry, services.clock())}",
            partial(services.schedules.delete, schedule.id),
        )
        for entry in (await services.schedules.entries()).values()
        # One with no date stands in the settings.
        if (schedule := entry.schedule).channel == channel and schedule.created
    ]
