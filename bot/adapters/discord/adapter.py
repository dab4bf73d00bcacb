"""The life of the connection to Discord."""

import asyncio
import logging
from functools import partial

import discord

from bot.adapters.discord.api import CALL_FAILURES, PLATFORM, describe, snowflake_of
from bot.adapters.discord.client import DiscordClient
from bot.adapters.discord.sender import DiscordSender
from bot.queue.sender import PlatformDown, ReplySender
from bot.queue.submit import RequestQueue
from core.types.errors import SettingsError, ThreadqueryError
from core.types.request import Request

logger = logging.getLogger(__name__)

_AUTHENTICATION_FAILED = 4004
_REJECTED_TOKEN = (
    "Discord rejected DISCORD_TOKEN. Reset the token on the Bot page of the developer portal, "
    "and set the new one."
)


class DiscordAdapter:
    """The `Adapter` for Discord. Without `listens` it can post, and registers no commands."""

    platform = PLATFORM

    def __init__(self, token: str, queue: RequestQueue, *, listens: bool = True) -> None:
        self._new_client = partial(DiscordClient, queue, listens=listens)
        self.client = self._new_client()
        self._token = token
        self._gateway: asyncio.Task[None] | None = None

    async def log_in(self) -> None:
        try:
            await self.client.login(self._token)
        except (discord.LoginFailure, *CALL_FAILURES) as error:
            # A second login on the same client would leak the first one's session.
            await self.client.close()
            self.client = self._new_client()
            raise _explain(error) from None

    def routers(self) -> tuple[()]:
        return ()

    def is_connected(self) -> bool:
        is_running = self._gateway is not None and not self._gateway.done()
        return is_running and self.client.ws is not None and self.client.ws.open

    def sender(self, request: Request) -> ReplySender:
        return DiscordSender(self.client, request)

    async def request_in(self, channel: str, user: str) -> Request:
        return await self.client.audiences.unprompted(snowflake_of(channel), snowflake_of(user))

    async def wait_until_lost(self) -> None:
        if self._gateway is not None:
            await asyncio.wait([self._gateway])

    async def stop_receiving(self) -> None:
        """Discord sends nothing twice, so what comes until `close` is queued all the same."""

    async def close(self) -> None:
        if self._gateway is not None:
            self._gateway.remove_done_callback(_report_loss)
            self._gateway.cancel()
            await asyncio.gather(self._gateway, return_exceptions=True)
        await self.client.close()

    async def start(self) -> None:
        gateway = self._gateway = asyncio.create_task(self.client.connect())
        ready = asyncio.create_task(self.client.wait_until_ready())
        try:
            await asyncio.wait((gateway, ready), return_when=asyncio.FIRST_COMPLETED)
        finally:
            ready.cancel()
        if gateway.done():
            error = gateway.exception()
            # If its very first connection fails, discord.py trips over the missing socket.
            raise _explain(error if error and self.client.ws else ConnectionError())
        gateway.add_done_callback(_report_loss)


def _report_loss(gateway: asyncio.Task[None]) -> None:
    """discord.py reconnects by itself, and ends only when trying again cannot help."""
    if not gateway.cancelled():
        reason = _explain(gateway.exception() or ConnectionError())
        logger.critical("No more Discord messages will arrive until a restart. %s", reason)


def _explain(error: BaseException) -> ThreadqueryError | PlatformDown:
    closed_with = error.code if isinstance(error, discord.ConnectionClosed) else None
    if isinstance(error, discord.LoginFailure) or closed_with == _AUTHENTICATION_FAILED:
        return SettingsError(_REJECTED_TOKEN)
    if isinstance(error, discord.PrivilegedIntentsRequired):
        return ThreadqueryError("Message Content Intent was switched off. Restart to do without.")
    if closed_with:
        return ThreadqueryError(f"Discord refused the connection (close code {closed_with}).")
    return PlatformDown(
        f"The connection to Discord failed ({describe(error)}). Check the network, HTTPS_PROXY "
        "and discordstatus.com."
    )
