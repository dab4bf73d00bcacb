"""The routes put together behind their guard, and what a bad request is told."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from importlib.metadata import version
from ipaddress import ip_address
from typing import Any

import uvicorn
from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.routing import Route

from bot.adapters.connections import Connections
from bot.adapters.http.adapter import HttpAdapter
from bot.adapters.http.auth import AuthMiddleware
from bot.adapters.http.chat import chat_router
from bot.adapters.http.page_files import PAGE_FILES
from bot.adapters.http.routes import agents_router, probes_router
from bot.app.settings import Settings
from bot.app.wiring import App
from bot.queue.submit import DRAIN_SECONDS
from core.types.errors import BadInput, SettingsError, ThreadqueryError
from core.types.text import printable, shorten
from memory.store import StoreUnavailable

_BODY_BYTES = 1_000_000
_HEALTH_PATHS = ("/healthz", "/readyz", "/agents/health")
_NAMED_FAULTS = 5

logger = logging.getLogger(__name__)

_LAST_WORDS_SECONDS = 2


def build_api(
    app: App,
    settings: Settings,
    adapter: HttpAdapter | None,
    routers: Sequence[APIRouter] = (),
    platforms: Connections | None = None,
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
        AuthMiddleware,
        token=settings.api_token,
        named_tokens=settings.named_tokens,
        open_paths={*_HEALTH_PATHS, *signed},
        page_paths=PAGE_FILES,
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


def listening_socket(host: str, port: int, settings: Settings) -> socket.socket:
    """Bound here, because uvicorn answers a port in use by ending the process."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        # Judged by its address, since a name such as localhost can be made to mean anything.
        found = socket.getaddrinfo(host or None, 0, family, flags=socket.AI_PASSIVE)
        address = found[0][4][0]
        if not (settings.api_token or settings.named_tokens or ip_address(address).is_loopback):
            raise SettingsError(
                f"Other machines could reach {address}, so it needs THREADQUERY_API_TOKEN. "
                "Set that to a long random text, or listen on --host 127.0.0.1."
            )
        return socket.create_server((address, port), family=family)
    except (OSError, OverflowError, UnicodeError) as error:
        raise SettingsError(
            f"Cannot listen on {host}:{port}: {error}. Choose another --host or --port."
        ) from None


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would take the signals for itself, and stop nothing but HTTP."""
        yield


@asynccontextmanager
async def serving(api: FastAPI, listener: socket.socket) -> AsyncIterator[None]:
    """Closes the listener at its end, and gives callers a while yet to get their answers."""
    config = uvicorn.Config(
        api,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        log_config=None,
        log_level=logging.WARNING,
        timeout_graceful_shutdown=DRAIN_SECONDS + _LAST_WORDS_SECONDS,
    )
    server = _Server(config)
    with listener:
        running = asyncio.create_task(server.serve([listener]))
        logger.info("Listening for HTTP on %s:%d", *listener.getsockname()[:2])
        try:
            yield
        finally:
            server.should_exit = True
            try:
                await asyncio.wait([running], timeout=DRAIN_SECONDS)
            finally:
                if api.state.adapter:
                    api.state.adapter.give_up()
                await running
