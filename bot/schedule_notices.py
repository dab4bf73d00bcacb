"""Reaching a schedule's channel and its owner."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from bot.adapter import Adapter
from bot.adapters.http.callers import request_from, thread_of
from bot.app import App
from bot.outlet import ChannelGone, DeliveryError
from core.reply import Notice, Reply
from core.request import Request
from core.schedules.keeping import RECORDED_ONLY
from memory.records import Schedule

logger = logging.getLogger(__name__)

# Stands for someone who is not on the platform, and so has no rights beyond the channel's.
_NOBODY = "0"


class Messenger:
    def __init__(self, app: App, adapters: Mapping[str, Adapter], schedule: Schedule) -> None:
        self._app, self._adapters, self._schedule = app, adapters, schedule
        self._platform = schedule.channel.partition(":")[0]

    async def request(self, *, as_owner: bool = True) -> Request:
        channel, owner = self._schedule.channel, self._schedule.owner
        if not (as_owner and owner and owner.startswith(f"{self._platform}:")):
            owner = f"{self._platform}:{_NOBODY}"
        if thread_id := thread_of(channel):
            return replace(request_from(thread_id), unprompted=True)
        if self._platform in RECORDED_ONLY:
            return Request(text="", channel=channel, user=owner, unprompted=True)
        return await self._adapters[self._platform].request_in(channel, owner)

    async def deliver(self, request: Request, reply: Reply) -> None:
        if adapter := self._adapters.get(request.platform):
            await self._app.jobs.deliver(adapter.outlet(request), reply)

    async def tell_channel(self, text: str) -> None:
        """If it can be reached, and is not just its owner's direct message."""
        if self._schedule.channel != self._schedule.owner:
            try:
                await self.deliver(await self.request(as_owner=False), _notice(text))
            except DeliveryError as error:
                logger.warning("%s could not be told: %s", self._schedule.channel, error)

    async def tell_owner(self, text: str, command: str) -> bool:
        """Or else the first admin who can be reached. False if a later try may reach someone."""
        is_settled = True
        for person in filter(None, (self._schedule.owner, *self._app.services.access.admins)):
            if adapter := self._adapters.get(person.partition(":")[0]):
                try:
                    request = await adapter.request_in(person, person)
                    advice = f" {request.command_prefix}schedule {command} {self._schedule.id}"
                    await self.deliver(request, _notice(text + advice * bool(command)))
                except DeliveryError as error:
                    is_settled &= isinstance(error, ChannelGone)
                else:
                    return True
        logger.error("Nobody could be told: %s", text)
        return is_settled


def _notice(text: str) -> Reply:
    return Reply((Notice(text, "warning"),))
