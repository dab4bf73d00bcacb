"""The routes that the chat page calls. They are no public interface."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Literal
from uuid import uuid4

from fastapi import APIRouter, Depends, File, Form, HTTPException, Path, Response, UploadFile
from fastapi import Request as HttpRequest
from pydantic import Field, Json

from bot.adapters.http.adapter import HttpAdapter, HttpUpload
from bot.adapters.http.models import Body, FilePath, Words
from bot.adapters.http.page_conversation import (
    CONVERSATION_NAME,
    REQUEST_PREFIX,
    Conversation,
    only_notice,
)
from bot.adapters.http.page_files import files_router
from bot.adapters.http.page_holdings import current_transcripts, delete, holdings
from bot.adapters.http.page_parts import PageParts, Shown
from core.agent.suggestions import introduction
from core.commands.parsing import chosen_text
from core.context.run import RunContext
from core.context.services import Services
from core.tables.tasks import SUFFIXES as TABLE_SUFFIXES
from core.types.errors import BadInput, ThreadqueryError
from core.types.reply import Notice
from core.types.request import Action, Press, Request
from core.types.text import printable
from memory.store import StoreUnavailable
from memory.transcripts import Entry

_MOST_FILES = 10
_CONVERSATION = "/chat/conversations/{name}"
_ENTRY = _CONVERSATION + "/entries/{entry_id}"

_EntryId = Annotated[str, Path(pattern="^[0-9a-f]{32}$")]


class _Message(Body):
    text: Words
    file_names: list[FilePath] = Field([], max_length=_MOST_FILES)
    """A form's own names for its files have lost their quotation marks."""


class _Press(Body):
    action: Action | Literal["verify"]
    text: Words = ""


def _conversation(
    name: Annotated[str, Path(pattern=f"^{CONVERSATION_NAME}$")], http: HttpRequest
) -> Conversation:
    adapter: HttpAdapter = http.app.state.adapter
    return Conversation(adapter.services, name)


_Conversation = Annotated[Conversation, Depends(_conversation)]


def chat_router(adapter: HttpAdapter, services: Services, text_bytes: int) -> APIRouter:
    router = APIRouter(include_in_schema=False, dependencies=[Depends(_not_cached)])
    options = services.knowledge_options
    message_bytes = max(options.file_bytes, options.table_bytes)

    @router.get("/chat/welcome")
    async def welcome() -> Shown:
        request = Conversation(services, f"page-{uuid4().hex}").request()
        return {
            "parts": PageParts(await introduction(RunContext(request, services))).shown,
            "limits": {
                "file_bytes": options.file_bytes,
                "table_bytes": options.table_bytes,
                "table_suffixes": sorted(TABLE_SUFFIXES),
                "most_files": _MOST_FILES,
            },
        }

    router.include_router(files_router())
    router.include_router(_asking_router(adapter, text_bytes + message_bytes))
    router.include_router(_reading_router(adapter))
    router.include_router(_removing_router(adapter))
    return router


def _not_cached(response: Response) -> None:
    response.headers["Cache-Control"] = "no-store"


def _asking_router(adapter: HttpAdapter, body_bytes: int) -> APIRouter:
    """Each waits for the answer, and goes on if the page is closed."""
    router = APIRouter()

    def request_of(conversation: Conversation, entry_id: str) -> Request:
        return replace(
            conversation.request(),
            id=REQUEST_PREFIX + entry_id,
            reply_to={"entry": entry_id},
            local_admin=adapter.is_local_only,
        )

    # PUT, since the page names the entry, and sending it again asks nothing twice.
    @router.put(_ENTRY, max_body_size=body_bytes)
    async def send(
        conversation: _Conversation,
        entry_id: _EntryId,
        message: Annotated[Json[_Message], Form()],
        files: Annotated[list[UploadFile], File(default_factory=list)],
    ) -> Response:
        if len(files) != len(message.file_names):
            raise BadInput("Each file needs one name.")
        if files:
            adapter.check_room()
        # Until here they were on disk, and this is their only copy in memory.
        named = zip(message.file_names, files, strict=True)
        uploads = [HttpUpload(name, await file.read()) for name, file in named]
        request = replace(request_of(conversation, entry_id), text=message.text)
        return await _say(adapter, conversation, request, uploads)

    @router.post(_ENTRY + "/presses")
    async def press(conversation: _Conversation, entry_id: _EntryId, pressed: _Press) -> Response:
        reply = await conversation.reply(entry_id)
        if not (reply and reply.run_id):
            raise BadInput("That reply is no longer on record.")
        request = request_of(conversation, uuid4().hex)
        if pressed.action == "verify":
            text = f"/verify {reply.run_id}"
        elif pressed.action == "choice":
            choice = Press("choice", reply.run_id, pressed.text)
            text = await chosen_text(RunContext(request, adapter.services), choice)
        else:
            button = Press(pressed.action, reply.run_id, pressed.text)
            under = {**request.reply_to, "under": entry_id}
            return await _answer(adapter, replace(request, press=button, reply_to=under))
        return await _say(adapter, conversation, replace(request, text=text))

    return router


async def _say(
    adapter: HttpAdapter,
    conversation: Conversation,
    request: Request,
    uploads: Sequence[HttpUpload] = (),
) -> Response:
    entry = Entry(
        id=request.reply_to["entry"],
        kind="message",
        at=datetime.now(UTC),
        text=request.text[: adapter.services.limits.message_characters],
        file_names=tuple(upload.name for upload in uploads),
    )
    # With the store down it is still answered, though not kept.
    with suppress(StoreUnavailable):
        if reply := await conversation.reply(entry.id):
            return _json(f'{{"answer": {reply.model_dump_json()}}}')
        await conversation.add(entry)
    if adapter.is_waiting_for(request.id):
        raise HTTPException(409, "That message is being answered already.")
    try:
        return await _answer(adapter, request, uploads)
    except ThreadqueryError as error:
        await conversation.keep(entry.id, only_notice(Notice(str(error), "error")), [])
        raise


async def _answer(
    adapter: HttpAdapter, request: Request, uploads: Sequence[HttpUpload] = ()
) -> Response:
    *_, last = [news async for news in adapter.ask(request, uploads) if news]
    if last.kind == "failure":
        raise HTTPException(503, last.body)
    return _json(last.body)


def _json(body: str) -> Response:
    return Response(body, media_type="application/json")


def _reading_router(adapter: HttpAdapter) -> APIRouter:
    router = APIRouter()

    @router.get("/chat/conversations")
    async def conversations() -> list[Shown]:
        return [each.model_dump() for each in await current_transcripts(adapter.services)]

    @router.get(_CONVERSATION)
    async def entries(conversation: _Conversation) -> Shown:
        found = await conversation.transcripts.entries(conversation.name)
        is_full = len(found) >= conversation.transcripts.most_entries
        return {"entries": [entry.model_dump() for entry in found], "is_full": is_full}

    @router.get(_ENTRY)
    async def state(conversation: _Conversation, entry_id: _EntryId) -> Shown:
        return await conversation.state(entry_id, adapter.silent_seconds)

    @router.get(_ENTRY + "/downloads/{number}")
    async def download(conversation: _Conversation, entry_id: _EntryId, number: int) -> Response:
        if (data := await conversation.download(entry_id, number)) is None:
            raise HTTPException(404, "That file is no longer kept. Ask again to get it anew.")
        no_store = {"Cache-Control": "no-store"}
        return Response(data, headers=no_store, media_type="application/octet-stream")

    @router.get(_CONVERSATION + "/holdings")
    async def held(conversation: _Conversation) -> list[Shown]:
        return [
            {"kind": h.kind, "id": h.id, "name": printable(h.name), "details": printable(h.details)}
            for h in await holdings(conversation)
        ]

    return router


def _removing_router(adapter: HttpAdapter) -> APIRouter:
    router = APIRouter()

    @router.delete(_CONVERSATION + "/holdings/{holding_id}", status_code=204)
    async def remove(conversation: _Conversation, holding_id: str) -> None:
        for holding in await holdings(conversation):
            if holding.id == holding_id:
                await holding.remove()

    @router.delete(_CONVERSATION, status_code=204)
    async def delete_conversation(conversation: _Conversation) -> None:
        # Its run could still add a file or a schedule, which nobody would then reach.
        if await conversation.is_answering():
            raise HTTPException(409, "An answer is under way here. Delete it once that is in.")
        await delete(conversation)

    return router
