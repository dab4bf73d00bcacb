"""Carries files to the process that answers an HTTP caller, and its progress and answer back."""

import asyncio
import time
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import Literal

from pydantic import ValidationError

from core.types.request import Attachment
from memory.records import Record
from memory.store import Store, StoreUnavailable, key

_NEWS_SECONDS = 120
_UPLOAD_SECONDS = 1_800
_PIECE_BYTES = 1_000_000
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.15, 1.0
_OTHER_VERSION = "A worker of another version took this question. Run one version everywhere."


class RunEvent(Record):
    """One step or answer on its way to the process where the caller waits."""

    version: Literal[1] = 1
    kind: Literal["step", "answer", "failure"]
    body: str
    """A sentence or, for an answer, JSON that is ready for the caller."""

    @property
    def is_final(self) -> bool:
        return self.kind in ("answer", "failure")


class Waiter:
    """Holds the latest news only: a step that has passed is of no use."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = files
        self._latest: RunEvent | None = None
        self._changed = asyncio.Event()

    def tell(self, news: RunEvent) -> None:
        if not (self._latest and self._latest.is_final):
            self._latest = news
            self._changed.set()

    async def next(self, seconds: float) -> RunEvent | None:
        try:
            async with asyncio.timeout(seconds):
                await self._changed.wait()
        except TimeoutError:
            return None
        self._changed.clear()
        return self._latest


class AnswerChannel:
    """Direct if the caller waits in this process, and through the store if not."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiters: dict[str, Waiter] = {}

    @property
    def held_bytes(self) -> int:
        return sum(len(data) for each in self._waiters.values() for data in each.files.values())

    def is_waiting(self, request_id: str) -> bool:
        return request_id in self._waiters

    @contextmanager
    def waiting(self, request_id: str, files: Mapping[str, bytes]) -> Iterator[Waiter]:
        waiter = self._waiters[request_id] = Waiter(files)
        # A task of its own, so that a store that hangs does not delay an answer from here.
        polling = asyncio.create_task(self._poll(request_id, waiter))
        try:
            yield waiter
        finally:
            polling.cancel()
            del self._waiters[request_id]

    async def tell(self, request_id: str, news: RunEvent) -> None:
        if waiter := self._waiters.get(request_id):
            waiter.tell(news)
        else:
            await self._store.put(_news_key(request_id), news.model_dump_json(), _NEWS_SECONDS)

    def tell_all(self, news: RunEvent) -> None:
        for waiter in self._waiters.values():
            waiter.tell(news)

    async def leave_file(self, file: Attachment, data: bytes) -> None:
        """In pieces, so that a large file is never in memory a second time."""
        # With the store down the question runs here, where the waiter has the file.
        with suppress(StoreUnavailable):
            for start, place in _pieces(file):
                piece = b64encode(data[start : start + _PIECE_BYTES]).decode()
                await self._store.put(place, piece, _UPLOAD_SECONDS)

    async def fetch_file(self, request_id: str, file: Attachment) -> bytes | None:
        if waiter := self._waiters.get(request_id):
            return waiter.files[file.location]
        # Unlike a join, this hands over its own buffer.
        whole = BytesIO()
        for _, place in _pieces(file):
            if not (piece := await self._store.get(place)):
                return None
            whole.write(b64decode(piece))
        return whole.getvalue()

    async def drop_file(self, file: Attachment) -> None:
        # Overwritten, because deleting by prefix would scan all of Redis.
        with suppress(StoreUnavailable):
            for _, place in _pieces(file):
                await self._store.put(place, "", 1)

    async def _poll(self, request_id: str, waiter: Waiter) -> None:
        started, last = time.monotonic(), None
        while True:
            # The longer it has taken, the less a further moment matters.
            pause = (time.monotonic() - started) / 5
            await asyncio.sleep(min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE))
            try:
                stored = await self._store.get(_news_key(request_id))
                if stored and stored != last:
                    waiter.tell(RunEvent.model_validate_json(last := stored))
            except StoreUnavailable:
                continue
            except ValidationError:
                waiter.tell(RunEvent(kind="failure", body=_OTHER_VERSION))


def _news_key(request_id: str) -> str:
    return key("http", "news", request_id)


def _pieces(file: Attachment) -> Iterator[tuple[int, str]]:
    """Where each starts in the file, and its key."""
    for start in range(0, file.size, _PIECE_BYTES):
        yield start, key("http", "file", file.location, str(start))
