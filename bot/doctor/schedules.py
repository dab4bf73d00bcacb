"""Schedules that lose data because the rule of another channel hides it."""

import asyncio

from bot.app import open_store
from bot.doctor.findings import Finding, Findings
from bot.settings import Settings
from core.catalog import Clearance, ConfiguredSource
from core.request import Request
from core.schedules.status import title
from core.sources.visibility import Visibility
from memory.records import Schedule
from memory.schedules import Schedules


async def check_schedules(settings: Settings, configured: ConfiguredSource) -> Findings:
    source = configured.source.name
    if not any(rule.hidden_in(source) for rule in settings.access.channels.values()):
        return
    for schedule in await _schedules(settings):
        if schedule.source not in (None, source):
            continue
        place = Request(text="", channel=schedule.channel, user=schedule.owner or "")
        closed = settings.access.closed_names(place, source)
        if closed and await _is_affected(schedule, configured, closed):
            names = ", ".join(f"{source}.{name}" for name in closed)
            kind = "people" if place.direct else "channels"
            yield Finding(
                "warning",
                f"Schedule {schedule.id} ({title(schedule)}) in {schedule.channel} will fail or "
                f"show less: the rules of other channels close {names} there. Grant what it needs "
                f'under [{kind}."{schedule.channel}"], or add "{source}" to open.',
            )


async def _schedules(settings: Settings) -> list[Schedule]:
    if settings.redis_url is None and not await asyncio.to_thread(settings.home.exists):
        return list(settings.schedules)
    store = open_store(settings)
    try:
        entries = await Schedules(store, settings.schedules).entries()
    finally:
        await store.close()
    return [entry.schedule for entry in entries.values()]


async def _is_affected(schedule: Schedule, configured: ConfiguredSource, closed: list[str]) -> bool:
    """A report has no fixed query, and may read any table."""
    whole = configured.visibility
    without = Clearance(configured, whole, whole & Visibility.hiding(*closed))
    return not (schedule.query and await without.suits_room(schedule.query))
