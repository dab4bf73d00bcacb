"""The routes put together behind their guard, and what a bad request is told."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.routing import Route

from bot.adapters.http.adapter import HttpAdapter
from bot.adapters.http.agents import agents_router
from bot.adapters.http.chat import PAGE_FILES, chat_router
from bot.adapters.http.guard import Guard
from bot.adapters.http.probes import probes_router
from bot.app import App
from bot.platforms import Platforms
from bot.settings import Settings
from core.errors import BadInput, ThreadqueryError
from core.text import printable, shorten
from memory.store import StoreUnavailable

_BODY_BYTES = 1_000_000
_HEALTH_PATHS = ("/healthz", "/readyz", "/agents/health")
_NAMED_FAULTS = 5


def build_api(
    app: App,
    settings: Settings,
    adapter: HttpAdapter | None,
    routers: Sequence[APIRouter] = (),
    platforms: Platforms | None = None,
) -> FastAPI:
    """Without an adapter, only health and metrics. `routers` check their callers themselves."""
    api = FastAPI(
        title="threadquery",
        summary="Ask your databases in plain words.",
        version=version("threadquery"),
        openapi_url="/openapi.json" if adapter else None,
        redoc_url=None,
        swagger_ui_oauth2_redirect_url=None,
        max_body_size=_BODY_BYTES,
    )
    if adapter:
        api.include_router(agents_router(adapter, settings))
        api.include_router(chat_router(adapter, app.services, _BODY_BYTES))
    api.state.adapter = adapter
    for router in (probes_router(app, platforms), *routers):
        api.include_router(router)
    signed = [r.path for router in routers for r in router.routes if isinstance(r, Route)]
    api.add_middleware(
        Guard, token=settings.api_token, open_paths={*_HEALTH_PATHS, *signed}, page_paths=PAGE_FILES
    )

    @api.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        """FastAPI's own handler repeats the input, and fails on NaN or a lone surrogate in it."""
        return _problem(422, " ".join(map(_fault, error.errors()[:_NAMED_FAULTS])))

    @api.exception_handler(StoreUnavailable)
    @api.exception_handler(ThreadqueryError)
    async def failed(_: Request, error: Exception) -> JSONResponse:
        return _problem(422 if isinstance(error, BadInput) else 503, settings.redact(str(error)))

    return api


def _fault(error: Mapping[str, Any]) -> str:
    place = [str(name) for name in error["loc"]]
    if error["type"] == "json_invalid":
        return f"The body is not JSON: {error['ctx']['error']}, at character {place[-1]}."
    return f"{shorten('.'.join(place[1:] or place), 80)}: {error['msg']}."


def _problem(status: int, detail: str) -> JSONResponse:
    return JSONResponse({"detail": printable(detail)}, status)
