"""The /agents routes: ask, and read the record."""

import asyncio
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.security import HTTPBearer

from bot.adapters.http.adapter import HttpAdapter
from bot.adapters.http.callers import request_from
from bot.adapters.http.folder import read_inside
from bot.adapters.http.models import Context, Problem, Question, RunSummary
from bot.adapters.http.outlet import TO_NAMELESS_THREAD
from bot.settings import Settings
from core.errors import BadInput

# It only gives /docs its Authorize button. The guard checks the token, before any body is read.
BEARER = Depends(HTTPBearer(auto_error=False, description="THREADQUERY_API_TOKEN, if it is set."))


def agents_router(adapter: HttpAdapter, settings: Settings) -> APIRouter:
    router = APIRouter(
        prefix="/agents",
        tags=["agents"],
        dependencies=[BEARER],
        responses={"4XX": {"model": Problem}, "5XX": {"model": Problem}},
    )

    @router.post("/run", response_model=RunSummary)
    async def run(question: Question) -> Response:
        """Ask, and wait for the answer. A run that is refused or fails is a 200 with `error`."""
        context = question.context or Context()
        request = replace(
            request_from(question.thread_id, _text(question.request, context.topic)),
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

    @router.get("/run/{run_id}", response_model=RunSummary)
    async def get_run(run_id: str) -> dict[str, object]:
        """A run of an HTTP thread, with the first rows of its results."""
        if (found := await adapter.runs.get(run_id)) is None:
            raise HTTPException(404, "There is no such run to show. GET /agents/runs lists them.")
        return found

    @router.get("/runs", response_model=list[RunSummary])
    async def list_runs(limit: Annotated[int, Query(ge=1)] = 20) -> list[dict[str, object]]:
        """The runs of all HTTP threads, newest first."""
        return await adapter.runs.newest(limit)

    return router


def _text(request: str, topic: str | None) -> str:
    if not topic:
        return request
    if not request.lstrip().startswith("/"):
        return f"/report {topic}"
    if request.split()[0].casefold() != "/report":
        raise BadInput("context.topic is for a report. Leave it out with another command.")
    return f"{request} {topic}"
