"""Downloads the files that people attach, and uploads those of a reply."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import IO
from urllib.parse import urljoin, urlsplit

import aiohttp
from slack_sdk.web.async_client import AsyncWebClient

from bot.adapters.slack.api import (
    UNREACHABLE,
    CallFailed,
    Payload,
    Workspace,
    calling_slack,
    in_time,
)
from bot.adapters.slack.render.text import Contents, SlackUpload
from core.types.errors import BadInput
from core.types.request import Attachment

_FILE_HOST = "https://files.slack.com/"
_REDIRECTS = 3
_TIMEOUT = aiohttp.ClientTimeout(total=300, sock_connect=30, sock_read=30)
_NEEDED_FACTS = ("id", "size", "is_external", "file_access", "url_private_download", "url_private")
_EXTERNAL = "it is a link to a file outside Slack. Download it, and attach the copy."
_GONE = "it has been deleted from Slack. Attach it again."
_NOT_ALLOWED = "Slack would not let me read it. Check that the app has the scope files:read."

logger = logging.getLogger(__name__)

_CHUNK_BYTES = 64 * 1024
_ATTEMPTS = 3
_UPLOAD_TIMEOUT = aiohttp.ClientTimeout(total=600, sock_connect=30, sock_read=60)


async def attachments(event: Payload, workspace: Workspace) -> tuple[Attachment, ...]:
    async def described(file: Payload) -> Attachment:
        if _is_stub(file):
            file = await in_time(workspace.file(file["id"])) or file
        facts = {name: file[name] for name in _NEEDED_FACTS if name in file}
        name = file.get("name") or file.get("title") or f"Slack file {file['id']}"
        problem = _EXTERNAL if file.get("is_external") else ""
        return Attachment(name, file.get("size") or 0, json.dumps(facts), problem)

    return tuple(await asyncio.gather(*map(described, event.get("files") or ())))


async def download(client: AsyncWebClient, attachment: Attachment, most_bytes: int) -> bytes:
    try:
        with calling_slack():
            file = json.loads(attachment.location)
            if _is_stub(file):
                file = (await client.files_info(file=file["id"]))["file"]
            return await _fetch(client, file, most_bytes)
    except BadInput as cause:
        raise BadInput(f"I could not fetch {attachment.name}: {cause}") from None
    except CallFailed as failure:
        known = {"missing_scope": _NOT_ALLOWED, "file_deleted": _GONE, "file_not_found": _GONE}
        advice = known.get(failure.code, f"{failure.code}. Attach it again.")
        raise BadInput(f"I could not fetch {attachment.name}: {advice}") from None


def may_get_token(url: str, api_url: str) -> bool:
    """Each prefix ends in a slash, so that no other host, port or user name can follow it."""
    api = urlsplit(api_url)
    configured = () if api_url == AsyncWebClient.BASE_URL else (f"{api.scheme}://{api.netloc}/",)
    return url.startswith((_FILE_HOST, *configured))


def _is_stub(file: Payload) -> bool:
    """In Slack Connect, an event gives little more than a file's id."""
    return file.get("file_access") == "check_file_info"


async def _fetch(client: AsyncWebClient, file: Payload, most_bytes: int) -> bytes:
    url = file.get("url_private_download") or file.get("url_private")
    if file.get("is_external") or (url and not may_get_token(url, client.base_url)):
        raise BadInput(_EXTERNAL)
    if not url:
        raise BadInput("Slack has deleted or hidden it. Attach it again.")

    headers = {"Authorization": f"Bearer {client.token}"}
    async with aiohttp.ClientSession(headers=headers, timeout=_TIMEOUT) as session:
        for _ in range(_REDIRECTS + 1):
            async with session.get(url, allow_redirects=False, proxy=client.proxy) as response:
                if "Location" not in response.headers:
                    return await _read(response, file.get("size"), most_bytes)
                url = urljoin(url, response.headers["Location"])
            # Slack sends a token that may not read the file on to the workspace's sign-in page.
            if not may_get_token(url, client.base_url):
                break
    raise BadInput(_NOT_ALLOWED)


async def _read(response: aiohttp.ClientResponse, size: int | None, most_bytes: int) -> bytes:
    if response.status != 200:
        known = {401: _NOT_ALLOWED, 403: _NOT_ALLOWED, 404: _GONE}
        raise BadInput(known.get(response.status, f"Slack answered {response.status}. Try again."))
    data = bytearray()
    async for chunk in response.content.iter_any():
        data += chunk
        if len(data) > most_bytes:
            raise BadInput(f"it is larger than the limit of {most_bytes:,} bytes. Split it.")
    # The sign-in page can also come with a 200. Its length tells it from an attached page.
    if response.content_type == "text/html" and len(data) != size:
        raise BadInput(_NOT_ALLOWED)
    return bytes(data)


@dataclass(frozen=True)
class Uploaded:
    """A file that Slack has taken, and a note if it had to be cut."""

    file_id: str
    caveat: str


async def share(
    client: AsyncWebClient, upload: SlackUpload, channel: str, thread_ts: str | None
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
    async with aiohttp.ClientSession(timeout=_UPLOAD_TIMEOUT) as session:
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
