"""Discord's ids and errors, and connections to it that honour a proxy."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from http import HTTPStatus
from pathlib import PurePosixPath
from typing import Self
from urllib.request import getproxies, proxy_bypass

import aiohttp
import discord
from aiohttp.connector import Connection
from aiohttp.tracing import Trace
from yarl import URL

from bot.queue.sender import ChannelGone, DeliveryError
from core.types.errors import BadInput, SettingsError
from core.types.request import Attachment
from core.types.text import shorten

PLATFORM = "discord"

# discord.py passes the network's errors on as they are. A timeout is an OSError.
CALL_FAILURES = (discord.HTTPException, aiohttp.ClientError, OSError)

_LASTING_CAUSES = {
    10003: "the channel is deleted",
    10004: "I am no longer on the server",
    10013: "the account is deleted",
    50001: "I have no access to the channel",
    50007: "direct messages are closed",
    50008: "the channel takes no messages",
    50013: "I may not post in the channel",
    50083: "the thread is archived",
    50278: "we share no server",
    160005: "the thread is locked",
}

CDN_PREFIXES = ("https://cdn.discordapp.com/", "https://media.discordapp.net/")
_TIMEOUT = aiohttp.ClientTimeout(total=120)
_CHUNK_BYTES = 64 * 1024


def platform_id(snowflake: int) -> str:
    return f"{PLATFORM}:{snowflake}"


def snowflake_of(named: str) -> int:
    """Ids in a settings file are typed by hand."""
    digits = named.removeprefix(f"{PLATFORM}:")
    if not (digits.isascii() and digits.isdigit()):
        raise ChannelGone(f"{named} is not a Discord id, which reads like discord:1234567890.")
    return int(digits)


@dataclass(frozen=True)
class ReplyAddress:
    """What `Request.reply_to` holds."""

    channel_id: int
    """The channel, thread or direct message to post in."""
    user_id: int
    application_id: int | None = None
    interaction_token: str | None = None
    """Posts where a command or button was used, for 15 minutes and with no need of permissions."""

    def to_strings(self) -> dict[str, str]:
        return {name: str(value) for name, value in asdict(self).items() if value is not None}

    @classmethod
    def from_strings(cls, strings: Mapping[str, str]) -> Self:
        application_id = strings.get("application_id")
        return cls(
            channel_id=int(strings["channel_id"]),
            user_id=int(strings["user_id"]),
            application_id=int(application_id) if application_id else None,
            interaction_token=strings.get("interaction_token"),
        )


def may_pass(error: Exception) -> bool:
    """Whether the same call could succeed a moment later."""
    return (
        not isinstance(error, discord.HTTPException) or error.status >= 500 or error.status == 429
    )


def is_worth_waiting_for(error: Exception) -> bool:
    """A rejected bot token counts, as the reply can wait for a restart with a new one."""
    is_rejected = isinstance(error, discord.HTTPException) and (error.status, error.code) == (
        401,
        0,
    )
    return is_rejected or may_pass(error)


def describe(error: BaseException) -> str:
    """Never the text of a network error: it may hold a URL, and that an interaction's token."""
    if isinstance(error, discord.HTTPException):
        return f"HTTP {error.status}, code {error.code}"
    return type(error).__name__


def delivery_error(error: Exception) -> DeliveryError:
    """A message that is refused for its content, as by AutoMod, says nothing of the next one."""
    if isinstance(error, discord.HTTPException) and error.code in _LASTING_CAUSES:
        return ChannelGone(f"On Discord, {_LASTING_CAUSES[error.code]}.")
    return DeliveryError(f"A call to Discord failed ({describe(error)}).")


class ProxyConnector(aiohttp.TCPConnector):
    """Chooses the proxy for each request by its host.

    discord.py's own `proxy` option holds for every host alike and misses partial webhooks.
    aiohttp's `trust_env` does not apply HTTPS_PROXY to the gateway's `wss` address.
    """

    def __init__(self) -> None:
        # As in discord.py, whose rate limiter bounds the number of connections.
        super().__init__(limit=0)

    async def connect(
        self,
        req: aiohttp.ClientRequest,
        traces: list[Trace],
        timeout: aiohttp.ClientTimeout,  # noqa: ASYNC109
    ) -> Connection:
        address = getproxies().get("https")
        if address and req.is_ssl() and not proxy_bypass(f"{req.host}:{req.port}"):
            req.update_proxy(_proxy_url(address), None, None)
        return await super().connect(req, traces, timeout)


def _proxy_url(address: str) -> URL:
    with suppress(ValueError):
        url = URL(address if "://" in address else f"http://{address}")
        if url.host and url.scheme in ("http", "https"):
            return url
    # The value is not repeated, because it may hold a password.
    raise SettingsError(
        "HTTPS_PROXY is not the address of an HTTP proxy, so Discord cannot be reached. Write it "
        "as http://host:port, or add discord.com,discord.gg,discordapp.com,discordapp.net to "
        "NO_PROXY."
    )


def attachments_of(attached: Iterable[discord.Attachment]) -> tuple[Attachment, ...]:
    return tuple(Attachment(_name(each), each.size, each.url) for each in attached)


def _name(attached: discord.Attachment) -> str:
    """Discord strips `filename` of letters outside ASCII, and two documents could share it."""
    if not attached.title:
        return attached.filename
    suffix = PurePosixPath(f"_{attached.filename}").suffix
    return attached.title.removesuffix(suffix) + suffix


async def download(attachment: Attachment, most_bytes: int) -> bytes:
    name = shorten(attachment.name, 80)
    too_large = BadInput(
        f"{name} is too large: the limit is {most_bytes:,} bytes. Split it, or send a smaller file."
    )
    if not attachment.location.startswith(CDN_PREFIXES):
        raise BadInput(f"{name} is not stored on Discord. Attach the file itself.")
    if attachment.size > most_bytes:
        raise too_large
    data = bytearray()
    try:
        async with (
            aiohttp.ClientSession(connector=ProxyConnector(), timeout=_TIMEOUT) as session,
            session.get(attachment.location, allow_redirects=False) as response,
        ):
            _check(response.status, name)
            async for chunk in response.content.iter_chunked(_CHUNK_BYTES):
                data += chunk
                if len(data) > most_bytes:
                    raise too_large
    except CALL_FAILURES as error:
        raise _failed(name, describe(error)) from None
    return bytes(data)


def _check(status: int, name: str) -> None:
    if status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        raise BadInput(f"The link to {name} has expired, or the file is deleted. Attach it again.")
    if status != HTTPStatus.OK:
        raise _failed(name, f"HTTP {status}")


def _failed(name: str, cause: str) -> BadInput:
    return BadInput(f"I could not fetch {name} from Discord ({cause}). Attach it again.")
