"""Sharing a file. The SDK's `files_upload_v2` reads it whole, so its three steps are taken here."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

import aiohttp
from slack_sdk.web.async_client import AsyncWebClient

from bot.adapters.slack.api import UNREACHABLE, CallFailed, calling_slack
from bot.render.slack.files import Contents, Upload

logger = logging.getLogger(__name__)

_CHUNK_BYTES = 64 * 1024
_ATTEMPTS = 3
_TIMEOUT = aiohttp.ClientTimeout(total=600, sock_connect=30, sock_read=60)


@dataclass(frozen=True)
class Uploaded:
    file_id: str
    caveat: str


async def share(
    client: AsyncWebClient, upload: Upload, channel: str, thread_ts: str | None
) -> Uploaded:
    try:
        contents = await asyncio.to_thread(upload.open)
    except Exception:
        # A full disk, or a chart that cannot be drawn, must not cost the rest of the reply.
        logger.exception("%s could not be made", upload.name)
        raise CallFailed("it could not be made; the log has the cause") from None

    with contents.file, calling_slack():
        ticket = await client.files_getUploadURLExternal(
            filename=upload.name, length=contents.size, alt_txt=upload.alt_text
        )
        await _transfer(ticket["upload_url"], contents, client.proxy)
        await client.files_completeUploadExternal(
            files=[{"id": ticket["file_id"], "title": upload.name}],
            channel_id=channel,
            thread_ts=thread_ts,
        )
    return Uploaded(ticket["file_id"], contents.caveat)


async def _transfer(url: str, contents: Contents, proxy: str | None) -> None:
    headers = {"Content-Length": str(contents.size)}
    async with aiohttp.ClientSession(timeout=_TIMEOUT) as session:
        for _ in range(_ATTEMPTS):
            with suppress(aiohttp.ClientConnectionError):
                body = _chunks(contents.file)
                async with session.post(url, data=body, headers=headers, proxy=proxy) as response:
                    if response.status == 200:
                        return
                    if response.status < 500:
                        raise CallFailed(f"status {response.status}")
    raise CallFailed(UNREACHABLE)


async def _chunks(file: IO[bytes]) -> AsyncIterator[bytes]:
    """Given the file itself, aiohttp would close it after the first attempt."""
    file.seek(0)
    while chunk := await asyncio.to_thread(file.read, _CHUNK_BYTES):
        yield chunk
