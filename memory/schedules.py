"""Stored schedules and watches."""

from dataclasses import dataclass

from pydantic import ValidationError

from memory.records import Progress, Schedule, Switch
from memory.store import Store, key

_SCHEDULES = key("schedules")
_SWITCHES = key("schedule-switches")
_PROGRESS = key("schedule-progress")


@dataclass(frozen=True)
class Entry:
    """A schedule with its state: whether it is paused, and what has been posted."""

    schedule: Schedule
    switch: Switch | None
    progress: Progress | None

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

    async def entries(self) -> dict[str, Entry]:
        return (await self.read())[0]

    async def read(self) -> tuple[dict[str, Entry], list[str]]:
        """The entries by id, and the ids of unreadable records, such as a later version's."""
        stored, switches, progress = [
            await self._store.fields(name) for name in (_SCHEDULES, _SWITCHES, _PROGRESS)
        ]
        standing = {schedule.id: schedule for schedule in self._standing}
        entries, unreadable = [], []
        for name in (*standing, *stored):
            try:
                entries.append(
                    Entry(
                        standing.get(name) or Schedule.model_validate_json(stored[name]),
                        Switch.model_validate_json(switches[name]) if name in switches else None,
                        Progress.model_validate_json(progress[name]) if name in progress else None,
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

    async def switch(self, schedule_id: str, switch: Switch) -> None:
        await self._store.put_field(_SWITCHES, schedule_id, switch.model_dump_json())

    async def save_progress(self, schedule_id: str, progress: Progress) -> None:
        await self._store.put_field(_PROGRESS, schedule_id, progress.model_dump_json())

    async def _forget_state(self, schedule_id: str) -> None:
        await self._store.delete_field(_SWITCHES, schedule_id)
        await self._store.delete_field(_PROGRESS, schedule_id)
