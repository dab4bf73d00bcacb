"""The API's routes: ask, read the record, and check health and metrics."""

import asyncio
import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.security import HTTPBearer

from bot.adapters.connections import Connections
from bot.adapters.http.adapter import HttpAdapter, HttpUpload
from bot.adapters.http.auth import is_admitted, token_name
from bot.adapters.http.models import (
    Context,
    ErrorBody,
    Health,
    RunRequest,
    RunSummary,
    request_from,
)
from bot.adapters.http.sender import TO_NAMELESS_THREAD
from bot.app.settings import Settings
from bot.app.wiring import App
from core.context.run import RunContext
from core.documents.readers.document import check_size
from core.tables.tasks import SUFFIXES as TABLE_SUFFIXES
from core.tables.tasks import suffix_of
from core.types.errors import BadInput
from core.types.options import KnowledgeOptions
from core.types.request import Request as CoreRequest
from core.types.text import shorten

# It only gives /docs its Authorize button. The guard checks the token, before any body is read.
BEARER = Depends(HTTPBearer(auto_error=False, description="THREADQUERY_API_TOKEN, if it is set."))


TokenName = Annotated[str, Depends(token_name)]


def mcp_caller(request: Request) -> CoreRequest:
    """Under the single token, all MCP callers are one person."""
    caller = request_from("mcp", token=token_name(request))
    return replace(caller, channel=caller.user, parent_channel=None)


def read_inside(folder: Path | None, named: str, options: KnowledgeOptions) -> HttpUpload:
    """Blocking. It is read here, since a worker's machine may not have the folder."""
    if folder is None:
        raise BadInput(
            "context.file_path needs a folder to read from. "
            'An admin can add folder = "…" under [http] in threadquery.toml.'
        )
    root = Path(os.path.realpath(folder))
    path, shown = Path(os.path.realpath(root / named)), shorten(named, 200)
    try:
        # One message for both, which then says nothing of what exists outside.
        if not (path.is_relative_to(root) and path.is_file()):
            raise BadInput(f"There is no file {shown} inside the folder that [http] names.")
        if suffix_of(named) not in TABLE_SUFFIXES:
            check_size(shown, path.stat().st_size, options)
        elif path.stat().st_size > options.table_bytes:
            raise BadInput(
                f"{shown} has over {options.table_bytes:,} bytes (knowledge.table_bytes)."
            )
        return HttpUpload(Path(named).name, path.read_bytes())
    except OSError as error:
        raise BadInput(f"{shown} cannot be read: {error.strerror}.") from None


def agents_router(adapter: HttpAdapter, settings: Settings) -> APIRouter:
    router = APIRouter(
        prefix="/agents",
        tags=["agents"],
        dependencies=[BEARER],
        responses={"4XX": {"model": ErrorBody}, "5XX": {"model": ErrorBody}},
    )

    @router.post("/run", response_model=RunSummary, response_model_exclude_unset=True)
    async def run(question: RunRequest, token: TokenName) -> Response:
        """Ask, and wait for the answer. A run that is refused or fails is a 200 with `error`."""
        context = question.context or Context()
        request = replace(
            request_from(question.thread_id, _text(question.request, context.topic), token),
            source=context.source or None,
            reply_to={} if question.thread_id else TO_NAMELESS_THREAD,
        )
        uploads = [
            await asyncio.to_thread(read_inside, settings.http_folder, path, settings.knowledge)
            for path in filter(None, [context.file_path])
        ]
        *_, last = [news async for news in adapter.ask(request, uploads) if news]
        if last.kind == "failure":
            raise HTTPException(503, last.body)
        return Response(last.body, media_type="application/json")

    @router.get("/run/{run_id}", response_model=RunSummary, response_model_exclude_unset=True)
    async def get_run(run_id: str, token: TokenName) -> dict[str, object]:
        """A run of an HTTP thread, with the first rows of its results."""
        if (found := await adapter.runs.get(run_id, token)) is None:
            raise HTTPException(404, "There is no such run to show. GET /agents/runs lists them.")
        return found

    @router.get("/runs", response_model=list[RunSummary], response_model_exclude_unset=True)
    async def list_runs(
        token: TokenName, limit: Annotated[int, Query(ge=1)] = 20
    ) -> list[dict[str, object]]:
        """The runs of all HTTP threads, or a named token's own, newest first."""
        return await adapter.runs.newest(limit, token)

    return router


def _text(request: str, topic: str | None) -> str:
    if not topic:
        return request
    if not request.lstrip().startswith("/"):
        return f"/report {topic}"
    if request.split()[0].casefold() != "/report":
        raise BadInput("context.topic is for a report. Leave it out with another command.")
    return f"{request} {topic}"


def probes_router(app: App, platforms: Connections | None) -> APIRouter:
    router = APIRouter(tags=["operations"])

    async def why_not_ready() -> str | None:
        return await app.queue.problem() or (platforms.start_problem() if platforms else None)

    def state(problem: str | None) -> Health:
        # A connection that drops later leaves the process ready. Otherwise an outage of Slack
        # would take every replica away from its HTTP callers.
        if problem := problem or (platforms.connection_problem() if platforms else None):
            return Health(status="degraded", problem=app.services.redact(problem))
        return Health(status="ok")

    @router.get("/healthz", response_model_exclude_none=True)
    async def live() -> Health:
        """The process responds. Nothing else is checked."""
        return Health(status="ok")

    @router.get("/readyz", response_model_exclude_none=True, responses={503: {"model": Health}})
    async def ready(response: Response) -> Health:
        """503, with the reason, while the store is down or the process is starting or stopping."""
        problem = await why_not_ready()
        response.status_code = 503 if problem else 200
        return state(problem)

    @router.get("/agents/health", dependencies=[BEARER])
    async def health(request: Request) -> Health:
        """As /readyz, but always a 200. To try the sources and the model, run `/health`."""
        sources = list(
            RunContext(request_from(None, token=token_name(request)), app.services).usable_sources
        )
        shown = sources if is_admitted(request) else None
        return state(await why_not_ready()).model_copy(update={"sources": shown})

    @router.get("/metrics", dependencies=[BEARER], response_class=Response)
    async def metrics() -> Response:
        """In Prometheus's text format."""
        body, content_type = await app.queue.metrics_page()
        return Response(body, media_type=content_type)

    return router
