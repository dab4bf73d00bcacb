"""What `serve`, `worker` and `doctor` need of a chat platform."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Literal, Protocol

from bot.app.settings import Settings
from bot.platforms import PLATFORMS
from bot.queue.sender import ReplySender
from bot.queue.submit import RequestQueue
from core.types.request import Request

if TYPE_CHECKING:
    from fastapi import APIRouter

Level = Literal["ok", "note", "warning", "failed"]


class Adapter(Protocol):
    """The connection to one chat platform. It submits each message to the queue as a `Request`."""

    @property
    def platform(self) -> str: ...

    def routers(self) -> Sequence["APIRouter"]:
        """The routes that the platform calls, if any. They must check their callers themselves."""

    def is_connected(self) -> bool:
        """Whether a message that is sent now would arrive."""

    async def log_in(self) -> None:
        """After this its senders can post.

        A rejected token raises `SettingsError`. After `PlatformDown`, it is called again.
        """

    async def start(self) -> None:
        """Return once messages are being received. It fails as `log_in` does.

        A worker never calls this.
        """

    def sender(self, request: Request) -> ReplySender:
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


@dataclass(frozen=True)
class Diagnosis:
    """One line of `threadquery doctor`."""

    level: Level
    text: str
    """For a warning or a failure, the cause and then the way to fix it."""
    to_copy: tuple[str, ...] = ()
    """Statements, settings or links. They are never wrapped."""


Diagnoses = AsyncGenerator[Diagnosis, None]
"""Given one by one, so that those before a failure or the deadline are kept."""


class ChatPackage(Protocol):
    """What the `__init__.py` of a chat platform offers. docs/extending.md works through one.

    It imports the platform's SDK only inside its functions, since that takes up to a second.
    """

    TOKEN_VARIABLE: str
    """The environment variable that turns the platform on."""

    def is_set_up(self, settings: Settings) -> bool: ...

    def open_adapter(self, settings: Settings, queue: RequestQueue, *, listens: bool) -> Adapter:
        """Without `listens`, the process is a worker, which only posts."""

    def check(self, settings: Settings) -> Diagnoses:
        """Tries the tokens for `doctor`, and posts nothing."""


def chat_packages() -> dict[str, ChatPackage]:
    names = (platform.name for platform in PLATFORMS if platform.is_chat)
    return {name: import_module(f"{__package__}.{name}") for name in names}
