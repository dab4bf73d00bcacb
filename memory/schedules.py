"""Schedules and watches. What people change is kept apart from what the scheduler does."""

from dataclasses import dataclass

from memory.records import Progress, Schedule, Switch
from memory.store import Store, key

_SCHEDULES = key("schedules")
_SWITCHES = key("schedule-switches")
_PROGRESS = key("schedule-progress")


@dataclass(frozen=True)
class Entry:
    schedule: Schedule
    switch: Switch | None
    progress: Progress | None

    @property
    def is_paused(self) -> bool:
        return self.switch is not None and self.switch.paused


class Schedules:
    def __init__(self, store: Store, standing: tuple[Schedule, ...] = ()) -> None:
        self._store = store
        self._standing = standing

    async def entries(self) -> dict[str, Entry]:
        stored = map(Schedule.model_validate_json, (await self._store.fields(_SCHEDULES)).values())
        made = sorted(stored, key=lambda schedule: (schedule.created, schedule.id))
        switches, progress = (
            await self._store.fields(_SWITCHES),
            await self._store.fields(_PROGRESS),
        )
        return {
            each.id: Entry(
                each,
                Switch.model_validate_json(switches[each.id]) if each.id in switches else None,
                Progress.model_validate_json(progress[each.id]) if each.id in progress else None,
            )
            for each in (*self._standing, *made)
        }

    async def add(self, schedule: Schedule) -> None:
        await self._forget_state(schedule.id)
        await self._store.put_field(_SCHEDULES, schedule.id, schedule.model_dump_json())

    async def delete(self, schedule_id: str) -> None:
        await self._store.delete_field(_SCHEDULES, schedule_id)
        await self._forget_state(schedule_id)

    async def switch(self, schedule_id: str, switch: Switch) -> None:
        await self._store.put_field(_SWITCHES, schedule_id, switch.model_dump_json())

    async def note(self, schedule_id: str, progress: Progress) -> None:
        await self._store.put_field(_PROGRESS, schedule_id, progress.model_dump_json())

    async def _forget_state(self, schedule_id: str) -> None:
        await self._store.delete_field(_SWITCHES, schedule_id)
        await self._store.delete_field(_PROGRESS, schedule_id)
