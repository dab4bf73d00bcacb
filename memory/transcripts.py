"""The chat page's conversations: their list, what was said in each, and its downloads."""

import asyncio
import zlib
from base64 import b64decode, b64encode
from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import JsonValue

from memory.records import Record
from memory.store import Store, key

_LIST = key("transcripts")
DOWNLOAD_BYTES = 20_000_000
"""What one conversation's downloads may take in the store. The oldest make room."""
_MOST_DOWNLOADS = 1_000


class Transcript(Record):
    """A conversation, as the list shows it."""

    version: Literal[1] = 1
    id: str
    title: str
    at: datetime
    """When the last entry was added."""
    posted_at: datetime | None = None
    """When a schedule or a watch last posted."""
    review_at: datetime
    """From then on it has no entries, and may leave the list."""


class Entry(Record):
    """What a reply answers: a message, a pressed button, or a schedule's time."""

    version: Literal[1] = 1
    id: str
    kind: Literal["message", "press", "post"]
    at: datetime
    text: str = ""
    file_names: tuple[str, ...] = ()


class Progress(Record):
    """How far the answer to an entry has come."""

    version: Literal[1] = 1
    at: datetime
    step: str
    parts: list[JsonValue]


class KeptReply(Record):
    """A reply in the form in which the page draws it."""

    version: Literal[1] = 1
    parts: list[JsonValue]
    run_id: str = ""
    buttons: tuple[JsonValue, ...] = ()
    facts: str = ""


class Transcripts:
    """Each reply has a key of its own, so that processes write them without a lock."""

    def __init__(self, store: Store, *, entries: int, lifetime: timedelta) -> None:
        self._store = store
        self.most_entries = entries
        self._lifetime = lifetime
        self._seconds = lifetime.total_seconds()

    async def all(self) -> list[Transcript]:
        """The latest first."""
        stored = (await self._store.fields(_LIST)).values()
        return sorted(map(Transcript.model_validate_json, stored), key=lambda t: t.at, reverse=True)

    async def get(self, name: str) -> Transcript | None:
        stored = await self._store.field(_LIST, name)
        return None if stored is None else Transcript.model_validate_json(stored)

    async def keep_listed(self, transcript: Transcript) -> None:
        renewed = transcript.model_copy(update={"review_at": datetime.now(UTC) + self._lifetime})
        await self._store.put_field(_LIST, transcript.id, renewed.model_dump_json())

    async def delete(self, name: str) -> None:
        await self._store.delete_under(_key(name))
        await self._store.delete_field(_LIST, name)

    async def add(self, name: str, entry: Entry, title: str) -> None:
        """The title is for a new conversation. An entry that is there already keeps its place."""
        earlier = await self._stored_entries(name)
        if any(each.id == entry.id for each in earlier):
            return
        listed = await self.get(name)
        listed = listed or Transcript(id=name, title=title, at=entry.at, review_at=entry.at)
        posted_at = entry.at if entry.kind == "post" else listed.posted_at
        await self.keep_listed(listed.model_copy(update={"at": entry.at, "posted_at": posted_at}))
        stored = entry.model_dump_json()
        await self._store.append(_key(name, "entries"), stored, self.most_entries, self._seconds)
        for dropped in [*earlier, entry][: -self.most_entries]:
            await self._drop(_key(name, "reply", dropped.id))

    async def entries(self, name: str) -> list[Entry]:
        """Oldest first."""
        # Redis expires a list as a whole, so old entries are dropped here.
        oldest = datetime.now(UTC) - self._lifetime
        entries = await self._stored_entries(name)
        return list({entry.id: entry for entry in entries if entry.at > oldest}.values())

    async def _stored_entries(self, name: str) -> list[Entry]:
        return list(map(Entry.model_validate_json, await self._store.items(_key(name, "entries"))))

    async def note_progress(self, name: str, entry_id: str, progress: Progress) -> None:
        await self._store.put(
            _key(name, "progress", entry_id), progress.model_dump_json(), self._seconds
        )

    async def progress(self, name: str, entry_id: str) -> Progress | None:
        stored = await self._store.get(_key(name, "progress", entry_id))
        return Progress.model_validate_json(stored) if stored else None

    async def keep_reply(self, name: str, entry_id: str, reply: KeptReply) -> None:
        await self._store.put(_key(name, "reply", entry_id), reply.model_dump_json(), self._seconds)
        await self._drop(_key(name, "progress", entry_id))

    async def reply(self, name: str, entry_id: str) -> KeptReply | None:
        stored = await self._store.get(_key(name, "reply", entry_id))
        return KeptReply.model_validate_json(stored) if stored else None

    async def keep_download(self, name: str, entry_id: str, number: int, data: bytes) -> None:
        packed = await asyncio.to_thread(lambda: b64encode(zlib.compress(data)).decode())
        place, listing = _key(name, "download", entry_id, str(number)), _key(name, "downloads")
        room, kept = DOWNLOAD_BYTES - len(packed), 1
        for item in reversed(await self._store.items(listing)):
            size, _, older = item.partition(" ")
            room -= int(size)
            if room >= 0 and kept < _MOST_DOWNLOADS:
                kept += 1
            else:
                await self._drop(older)
        await self._store.append(listing, f"{len(packed)} {place}", kept, self._seconds)
        await self._store.put(place, packed, self._seconds)

    async def download(self, name: str, entry_id: str, number: int) -> bytes | None:
        if not (packed := await self._store.get(_key(name, "download", entry_id, str(number)))):
            return None
        return await asyncio.to_thread(lambda: zlib.decompress(b64decode(packed)))

    async def drop_downloads(self, name: str, entry_id: str) -> None:
        await self._store.delete_under(_key(name, "download", entry_id))

    async def _drop(self, place: str) -> None:
        # Overwritten, because deleting by prefix would scan all of Redis.
        await self._store.put(place, "", 1)


def _key(name: str, *rest: str) -> str:
    return key("transcript", name, *rest)
