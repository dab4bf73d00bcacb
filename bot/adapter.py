"""What `serve` and `worker` need of a chat platform."""

from typing import Protocol

from bot.outlet import Outlet
from core.request import Request


class Adapter(Protocol):
    @property
    def platform(self) -> str: ...

    def is_connected(self) -> bool:
        """Whether a message that is sent now would arrive."""

    async def log_in(self) -> None:
        """After this its outlets can post.

        A rejected token raises `SettingsError`. After `PlatformDown`, it is called again.
        """

    async def start(self) -> None:
        """Return once messages are being received. It fails as `log_in` does.

        A worker never calls this.
        """

    def outlet(self, request: Request) -> Outlet:
        """Built from the request alone, so that any process can deliver the reply."""

    async def request_in(self, channel: str, user: str) -> Request:
        """An unprompted request with no text, as if this person asked there now.

        Who reads the channel, and the person's roles, are looked up anew. A `channel` equal to
        `user` is their direct message. Raises `ChannelGone`, or another `DeliveryError`.
        """

    async def wait_until_lost(self) -> None:
        """Return once no more messages can arrive without a restart."""

    async def stop_receiving(self) -> None:
        """Take no more messages. Replies that are under way can still be delivered."""

    async def close(self) -> None: ...
