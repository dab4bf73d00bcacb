"""Files that people attach, fetched from Discord's own file servers and with no token."""

from collections.abc import Iterable
from http import HTTPStatus
from pathlib import PurePosixPath

import aiohttp
import discord

from bot.adapters.discord.failures import CALL_FAILURES, describe
from bot.adapters.discord.proxy import ProxyConnector
from core.errors import BadInput
from core.request import Attachment
from core.text import shorten

CDN_PREFIXES = ("https://cdn.discordapp.com/", "https://media.discordapp.net/")
_TIMEOUT = aiohttp.ClientTimeout(total=120)
_CHUNK_BYTES = 64 * 1024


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
