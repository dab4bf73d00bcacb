"""Delivers replies, and notes where they went so that any process can delete them later."""

from contextlib import suppress
from dataclasses import replace

from bot.outlet import DeliveryError, Outlet
from core.reply import Notice, Reply
from memory.records import Receipts
from memory.store import Store, StoreUnavailable, key


class Posts:
    def __init__(self, store: Store, kept_seconds: float) -> None:
        self._store = store
        self._kept_seconds = kept_seconds

    async def deliver(self, outlet: Outlet, reply: Reply) -> None:
        if reply.retracts:
            reply = await self._retract(outlet, reply)
        receipts = await outlet.deliver(reply)
        if receipts and "delete" in reply.buttons:
            with suppress(StoreUnavailable):
                stored = Receipts(notes=tuple(receipts)).model_dump_json()
                await self._store.put(key("posted", reply.run_id), stored, self._kept_seconds)

    async def _retract(self, outlet: Outlet, reply: Reply) -> Reply:
        try:
            if (receipts := await self._store.get(key("posted", reply.retracts))) is None:
                raise DeliveryError("I have no note of where it was posted")
            await outlet.retract(Receipts.model_validate_json(receipts).notes)
        except (DeliveryError, StoreUnavailable) as error:
            return replace(reply, parts=(Notice(f"I could not delete it: {error}", "error"),))
        return reply
