"""Conversations, runs, verified questions, corrections, notes and schedules, on any `Store`."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

from cachetools import LRUCache
from pydantic import ValidationError

from memory.records import (
    Correction,
    PauseState,
    Run,
    SavedQuestion,
    Schedule,
    ScheduleProgress,
    TaughtNote,
    Turn,
)
from memory.store import FOREVER, Store, key

PROPOSALS = key("proposals")
_CORRECTIONS = key("corrections")
_RUNS_A_DAY = 100_000
_SCHEDULES = key("schedules")
_SWITCHES = key("schedule-switches")
_PROGRESS = key("schedule-progress")


class Conversations:
    """The recent turns of each channel and thread."""

    def __init__(self, store: Store, *, turns: int, lifetime: timedelta) -> None:
        self._store = store
        self._turns = turns
        self._lifetime = lifetime

    async def history(self, channel: str, thread: str | None) -> list[Turn]:
        """The thread's own turns or, for a new thread, the channel's latest. Oldest first."""
        own = await self.of_thread(channel, thread) if thread else []
        return own or await self._read(key("turns", channel))

    async def of_thread(self, channel: str, thread: str) -> list[Turn]:
        return await self._read(key("turns", channel, thread))

    async def remember(self, channel: str, thread: str | None, turn: Turn) -> None:
        names = [key("turns", channel), *([key("turns", channel, thread)] if thread else [])]
        for name in names:
            await self._store.append(
                name, turn.model_dump_json(), self._turns, self._lifetime.total_seconds()
            )

    async def forget(self, channel: str) -> None:
        await self._store.delete_under(key("turns", channel))

    async def _read(self, name: str) -> list[Turn]:
        # Redis expires a list as a whole, so a busy channel's old turns are dropped here.
        oldest = datetime.now(UTC) - self._lifetime
        turns = map(Turn.model_validate_json, await self._store.items(name))
        return [turn for turn in turns if turn.at > oldest]


class Corrections:
    """The corrections that wait for an admin."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def waiting(self) -> list[Correction]:
        stored = (await self._store.fields(_CORRECTIONS)).values()
        return sorted(map(Correction.model_validate_json, stored), key=lambda each: each.at)

    async def add(self, correction: Correction) -> None:
        await self._store.put_field(_CORRECTIONS, correction.id, correction.model_dump_json())
        await note_proposal(self._store)

    async def remove(self, correction_id: str) -> None:
        await self._store.delete_field(_CORRECTIONS, correction_id)


class TaughtNotes:
    """The definitions and rules that were given in chat, accepted or not. They do not expire."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def of(self, source: str) -> list[TaughtNote]:
        """Oldest first."""
        stored = (await self._store.fields(key("taught", source))).values()
        return sorted(map(TaughtNote.model_validate_json, stored), key=lambda note: note.at)

    async def keep(self, note: TaughtNote) -> None:
        await self._store.put_field(key("taught", note.source), note.id, note.model_dump_json())
        if not note.accepted_by:
            await note_proposal(self._store)

    async def remove(self, note: TaughtNote) -> None:
        await self._store.delete_field(key("taught", note.source), note.id)


async def note_proposal(store: Store) -> None:
    """Count what waits for an admin, so that one read tells whether there is anything new."""
    await store.count(PROPOSALS, FOREVER)


class Names:
    """What the platforms last called people and channels, by their ids."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._written: LRUCache[str, str] = LRUCache(10_000)

    async def note(self, platform_id: str, name: str) -> None:
        if name and self._written.get(platform_id) != name:
            await self._store.put_field(key("names"), platform_id, name)
            self._written[platform_id] = name

    async def all(self) -> dict[str, str]:
        return await self._store.fields(key("names"))


class SavedQuestions:
    """The questions that admins have verified in chat, by source. They do not expire."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def of(self, source: str) -> list[SavedQuestion]:
        """Newest first."""
        stored = await self._store.fields(key("verified", source))
        return sorted(map(_parsed, stored.values()), key=lambda kept: kept.at, reverse=True)

    async def keep(self, source: str, kept: SavedQuestion) -> None:
        await self._store.put_field(key("verified", source), kept.id, kept.model_dump_json())

    async def remove(self, source: str, kept_id: str) -> None:
        await self._store.delete_field(key("verified", source), kept_id)


# Every question reads them all.
@lru_cache(maxsize=10_000)
def _parsed(stored: str) -> SavedQuestion:
    return SavedQuestion.model_validate_json(stored)


class Runs:
    """The records of runs, by id and listed by channel."""

    def __init__(self, store: Store, *, listed: int, lifetime: timedelta) -> None:
        self._store = store
        self._listed = listed
        self._seconds = lifetime.total_seconds()

    async def record(self, run: Run, channel: str) -> None:
        """Keep a run, listed under `channel`: a private one is not listed where it was asked."""
        await self._store.put(key("run", run.id), run.model_dump_json(), self._seconds)
        for listing in (key("runs", channel), key("runs")):
            await self._store.append(listing, run.id, self._listed, self._seconds)
        queries = tuple(q.model_copy(update={"rows": ()}) for q in run.queries)
        brief = run.model_copy(
            update={"queries": queries, "plan": (), "relevant": (), "extras": {}}
        )
        day = key("audit", str(run.at.astimezone(UTC).date()))
        await self._store.append(day, brief.model_dump_json(), _RUNS_A_DAY, self._seconds)

    async def audit(self, since: date, now: datetime) -> AsyncIterator[Run]:
        """The runs of all channels from a day in UTC on, newest first, without rows or steps."""
        oldest = now - timedelta(seconds=self._seconds)
        seen, day = set(), now.astimezone(UTC).date()
        while day >= max(since, oldest.date()):
            for stored in reversed(await self._store.items(key("audit", str(day)))):
                run = Run.model_validate_json(stored)
                seen.add(run.id)
                if run.at > oldest:
                    yield run
            day -= timedelta(days=1)
        # A release without the lists by day has left its runs only here.
        for run_id in reversed(await self._store.items(key("runs"))):
            if run_id not in seen and (old := await self.get(run_id)) and old.at.date() >= since:
                yield old

    async def get(self, run_id: str) -> Run | None:
        stored = await self._store.get(key("run", run_id))
        return None if stored is None else Run.model_validate_json(stored)

    async def newest(self, channel: str | None = None) -> AsyncIterator[Run]:
        """The runs of one channel, or of all."""
        listing = key("runs") if channel is None else key("runs", channel)
        for run_id in reversed(await self._store.items(listing)):
            if run := await self.get(run_id):
                yield run


@dataclass(frozen=True)
class ScheduleEntry:
    """A schedule with its state: whether it is paused, and what has been posted."""

    schedule: Schedule
    switch: PauseState | None
    progress: ScheduleProgress | None

    @property
    def is_paused(self) -> bool:
        return self.switch is not None and self.switch.paused


class Schedules:
    """The schedules made in chat, together with the `standing` ones from threadquery.toml.

    A schedule, its pause switch and its progress are separate fields in the store. People write
    the first two while the scheduler writes the third, and neither overwrites the other.
    """

    def __init__(self, store: Store, standing: tuple[Schedule, ...] = ()) -> None:
        self._store = store
        self._standing = standing

    async def entries(self) -> dict[str, ScheduleEntry]:
        return (await self.read())[0]

    async def read(self) -> tuple[dict[str, ScheduleEntry], list[str]]:
        """The entries by id, and the ids of unreadable records, such as a later version's."""
        stored, switches, progress = [
            await self._store.fields(name) for name in (_SCHEDULES, _SWITCHES, _PROGRESS)
        ]
        standing = {schedule.id: schedule for schedule in self._standing}
        entries, unreadable = [], []
        for name in (*standing, *stored):
            try:
                entries.append(
                    ScheduleEntry(
                        standing.get(name) or Schedule.model_validate_json(stored[name]),
                        PauseState.model_validate_json(switches[name])
                        if name in switches
                        else None,
                        ScheduleProgress.model_validate_json(progress[name])
                        if name in progress
                        else None,
                    )
                )
            except ValidationError:
                unreadable.append(name)
        entries.sort(key=lambda entry: str(entry.schedule.created or ""))
        return {entry.schedule.id: entry for entry in entries}, unreadable

    async def add(self, schedule: Schedule) -> None:
        if schedule.id not in await self._store.fields(_SCHEDULES):
            await self._forget_state(schedule.id)
        await self._store.put_field(_SCHEDULES, schedule.id, schedule.model_dump_json())

    async def delete(self, schedule_id: str) -> None:
        await self._store.delete_field(_SCHEDULES, schedule_id)
        await self._forget_state(schedule_id)

    async def switch(self, schedule_id: str, switch: PauseState) -> None:
        await self._store.put_field(_SWITCHES, schedule_id, switch.model_dump_json())

    async def save_progress(self, schedule_id: str, progress: ScheduleProgress) -> None:
        await self._store.put_field(_PROGRESS, schedule_id, progress.model_dump_json())

    async def _forget_state(self, schedule_id: str) -> None:
        await self._store.delete_field(_SWITCHES, schedule_id)
        await self._store.delete_field(_PROGRESS, schedule_id)
