"""The way back from the queue to a platform."""

from typing import Protocol

from core.reply import Listener, Reply


class DeliveryError(Exception):
    """The platform would not take a message, even in its plainest form."""


class Outlet(Listener, Protocol):
    """Shows one run to the person who asked. Its methods fail only with `DeliveryError`.

    The queue calls them one at a time: `open`, `progress` at least once, perhaps `preview`, and
    `deliver` exactly once. Steps that pass while an earlier call is still under way are dropped.
    """

    async def open(self) -> str | None:
        """Start a thread for a request that has none, if this platform does so now, and name it."""

    async def deliver(self, reply: Reply) -> None: ...
