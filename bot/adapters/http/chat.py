"""The chat page: its files, and the two routes that it calls."""

import json
from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import replace
from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Base64Bytes, Field

from bot.adapters.http.adapter import HttpAdapter, HttpUpload
from bot.adapters.http.answer_channel import RunEvent
from bot.adapters.http.models import Body, FilePath, Name, Words, request_from
from bot.adapters.http.sender import TO_PAGE, page_preview
from core.agent.suggestions import introduction
from core.context.run import RunContext
from core.context.services import Services
from core.types.reply import Reply

PAGE_FILES = {
    "/": "index.html",
    **{
        f"/page/{name}": name
        for name in ("chat.css", "chat.js", "parts.js", "server.js", "icon.svg")
    },
}
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_PAGE_HEADERS = {
    # Trusted Types make the browser refuse any string as markup, should the page ever try one.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_MOST_FILES = 10


class _ChatFile(Body):
    name: FilePath
    base64: Base64Bytes


class _Message(Body):
    text: Words
    thread_id: Name
    files: list[_ChatFile] = Field([], max_length=_MOST_FILES)


def chat_router(adapter: HttpAdapter, services: Services, text_bytes: int) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    folder = files(__package__).joinpath("page")
    contents = {name: folder.joinpath(name).read_bytes() for name in PAGE_FILES.values()}
    file_bytes = services.knowledge_options.file_bytes

    async def page_file(request: Request) -> Response:
        name = PAGE_FILES[request.scope["path"]]
        media_type = _TYPES[PurePath(name).suffix]
        return Response(contents[name], headers=_PAGE_HEADERS, media_type=media_type)

    for path in PAGE_FILES:
        router.add_api_route(path, page_file, methods=["GET", "HEAD"])

    @router.get("/chat/welcome")
    async def welcome() -> dict[str, object]:
        parts = await introduction(RunContext(request_from(None), services))
        return page_preview(Reply(parts)) | {"file_bytes": file_bytes, "most_files": _MOST_FILES}

    @router.post("/chat/messages", max_body_size=text_bytes + file_bytes * 4 // 3)
    async def send(message: _Message) -> StreamingResponse:
        request = replace(request_from(message.thread_id, message.text), reply_to=TO_PAGE)
        uploads = [HttpUpload(file.name, file.base64) for file in message.files]

        async def lines() -> AsyncIterator[str]:
            async with aclosing(adapter.ask(request, uploads)) as following:
                async for news in following:
                    # An empty line keeps a proxy from closing a quiet connection.
                    yield f"{_line(news)}\n" if news else "\n"

        unbuffered = {"X-Accel-Buffering": "no"}
        return StreamingResponse(lines(), headers=unbuffered, media_type="application/x-ndjson")

    return router


def _line(news: RunEvent) -> str:
    value = json.dumps(news.body) if news.kind in ("step", "failure") else news.body
    return f'{{"{news.kind}": {value}}}'
