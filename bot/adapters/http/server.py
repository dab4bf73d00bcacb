"""uvicorn as one part of a process that has others."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from ipaddress import ip_address

import uvicorn
from fastapi import FastAPI

from bot.settings import Settings
from bot.stopping import DRAIN_SECONDS
from core.errors import SettingsError

logger = logging.getLogger(__name__)

_LAST_WORDS_SECONDS = 2


def listening_socket(host: str, port: int, settings: Settings) -> socket.socket:
    """Bound here, because uvicorn answers a port in use by ending the process."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        # Judged by its address, since a name such as localhost can be made to mean anything.
        found = socket.getaddrinfo(host or None, 0, family, flags=socket.AI_PASSIVE)
        address = found[0][4][0]
        if not (settings.api_token or ip_address(address).is_loopback):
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
