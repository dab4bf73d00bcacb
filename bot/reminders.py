"""Tells the admins that corrections or proposed definitions are waiting, at most once an hour."""

import logging
from collections.abc import Mapping
from datetime import datetime, timedelta

from bot.adapters.adapter import Adapter
from bot.app.wiring import App
from bot.queue.sender import DeliveryError
from core.types.reply import Reply, Text
from core.types.text import counted
from memory.repositories import PROPOSALS
from memory.store import FOREVER, key

logger = logging.getLogger(__name__)

_PAUSE = timedelta(hours=1)
_RETRY_SECONDS = 600
_TOLD = key("proposals-told")


async def remind_admins(app: App, adapters: Mapping[str, Adapter]) -> None:
    """The message holds only counts, since an admin may not see what a proposal is about."""
    services, now = app.services, app.services.clock()
    admins = [name for name in services.access.admins if name.partition(":")[0] in adapters]
    if not (admins and (made := await services.store.get(PROPOSALS))):
        return
    told, _, at = (await services.store.get(_TOLD) or "").partition(" ")
    if told == made or (at and now < datetime.fromisoformat(at) + _PAUSE):
        return
    # Any process may get here, and only one is to write.
    if await services.store.count(key("proposals-turn", told, at), _RETRY_SECONDS) > 1:
        return
    notes = [note for name in services.sources for note in await services.taught_notes.of(name)]
    waiting = {
        ("correction", "verify queue"): len(await services.corrections.waiting()),
        ("proposed definition", "remember list"): sum(not note.accepted_by for note in notes),
    }
    if not any(waiting.values()):
        await services.store.put(_TOLD, f"{made} {at}", FOREVER)
        return
    for admin in admins:
        adapter = adapters[admin.partition(":")[0]]
        try:
            request = await adapter.request_in(admin, admin)
            lines = [
                f"• {counted(count, noun)}: {request.command_prefix}{command}"
                for (noun, command), count in waiting.items()
                if count
            ]
            reply = Reply((Text("\n".join(["These wait for an admin:", *lines])),))
            await app.queue.deliver(adapter.sender(request), reply)
        # A role among the admins has no direct messages.
        except DeliveryError as error:
            logger.info("%s was not told what waits for an admin: %s", admin, error)
        else:
            await services.store.put(_TOLD, f"{made} {now.isoformat()}", FOREVER)
