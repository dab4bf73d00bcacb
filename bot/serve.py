"""Run every chat platform whose tokens are set, until a signal asks to stop."""

import asyncio
import logging
import signal
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

import uvicorn
from fastapi import APIRouter, FastAPI
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from bot.adapter import Adapter
from bot.app import open_app
from bot.jobs import Jobs
from bot.scheduler import Scheduler
from bot.settings import Settings
from core.commands.catalog import COMMANDS
from core.errors import SettingsError, ThreadqueryError
from core.services import Services

logger = logging.getLogger(__name__)

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_BODY_BYTES = 1_000_000
_OPEN_REQUEST_SECONDS = 5


async def serve(settings: Settings, host: str, port: int) -> None:
    """The first signal lets the answers under way finish. A second one stops waiting for them."""
    if settings.slack is None and settings.discord_token is None:
        raise SettingsError(
            "There is nothing to serve. For Slack set SLACK_BOT_TOKEN, with SLACK_APP_TOKEN or "
            "SLACK_SIGNING_SECRET; for Discord set DISCORD_TOKEN."
        )
    loop = asyncio.get_running_loop()
    # Cancelling, unlike a flag, also ends a start that is stuck on the network.
    running = asyncio.create_task(_run(settings, host, port))
    for number in _STOP_SIGNALS:
        loop.add_signal_handler(number, running.cancel)
    try:
        await running
    except asyncio.CancelledError:
        if (this := asyncio.current_task()) and this.cancelling():
            raise
    finally:
        for number in _STOP_SIGNALS:
            loop.remove_signal_handler(number)
    logger.info("Stopped")


async def _run(settings: Settings, host: str, port: int) -> None:
    # Loading a handler stalls the event loop for longer than a platform waits to be acknowledged.
    for command in COMMANDS:
        _ = command.handler
    # Left in reverse: stop receiving, finish the answers, close the adapters, close the app.
    async with (
        open_app(settings) as app,
        AsyncExitStack() as sending,
        AsyncExitStack() as receiving,
    ):
        receiving.push_async_callback(app.jobs.drain)
        adapters, routers = _adapters(settings, app.jobs)
        for adapter in adapters:
            app.jobs.register(adapter.platform, adapter.outlet)
            sending.push_async_callback(adapter.close)
            await adapter.start()
            receiving.push_async_callback(adapter.stop_receiving)
        if routers:
            await receiving.enter_async_context(_http_server(routers, host, port))
        scheduler = Scheduler(app, {adapter.platform: adapter for adapter in adapters})
        receiving.push_async_callback(scheduler.drain)
        receiving.callback(asyncio.create_task(scheduler.run()).cancel)
        receiving.callback(asyncio.create_task(_warm_up(app.services)).cancel)
        receiving.callback(logger.info, "Stopping, once the answers under way are delivered")
        logger.info("Answering on %s", " and ".join(each.platform.title() for each in adapters))
        await asyncio.gather(*(adapter.wait_until_lost() for adapter in adapters))
        raise ThreadqueryError("No platform is connected any more. The log above says why.")


async def _warm_up(services: Services) -> None:
    """Read schemas and values before the first question, and log a source that is down."""
    for configured in services.sources.values():
        try:
            if not configured.embedded:
                await configured.grounder.prepare()
        except ThreadqueryError as error:
            logger.warning("%s", error)


def _adapters(settings: Settings, jobs: Jobs) -> tuple[list[Adapter], list[APIRouter]]:
    """Each platform's library is slow to import, so only those in use are."""
    adapters: list[Adapter] = []
    routers: list[APIRouter] = []
    if settings.slack is not None:
        from bot.adapters.slack.adapter import SlackAdapter
        from bot.adapters.slack.endpoint import slack_router

        slack = SlackAdapter(settings.slack, jobs)
        adapters.append(slack)
        if settings.slack.app_token is None:
            routers.append(slack_router(slack.app))
    if settings.discord_token is not None:
        from bot.adapters.discord.adapter import DiscordAdapter

        adapters.append(DiscordAdapter(settings.discord_token.get_secret_value(), jobs))
    return adapters, routers


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would take the signals for itself, and stop nothing but HTTP."""
        yield


@asynccontextmanager
async def _http_server(routers: list[APIRouter], host: str, port: int) -> AsyncIterator[None]:
    api = FastAPI(openapi_url=None)
    api.add_middleware(RequestBodyLimitMiddleware, max_body_size=_BODY_BYTES)
    for router in routers:
        api.include_router(router)
    config = uvicorn.Config(
        api,
        lifespan="off",
        log_config=None,
        log_level=logging.WARNING,
        timeout_graceful_shutdown=_OPEN_REQUEST_SECONDS,
    )
    server = _Server(config)
    with _listening_socket(host, port) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        logger.info("Listening for HTTP on %s:%d", *listener.getsockname()[:2])
        try:
            yield
        finally:
            server.should_exit = True
            await serving


def _listening_socket(host: str, port: int) -> socket.socket:
    """Bound here, because uvicorn answers a port in use by ending the process."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise SettingsError(
            f"Cannot listen on {host}:{port}: {error}. Choose another --host or --port."
        ) from None
