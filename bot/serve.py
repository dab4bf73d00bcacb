"""`threadquery serve` and `threadquery worker`: what runs, and the order in which it stops."""

import asyncio
import gc
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from fastapi import APIRouter

from bot.adapter import Adapter
from bot.adapters.http.adapter import HttpAdapter
from bot.adapters.http.api import build_api
from bot.adapters.http.server import listening_socket, serving
from bot.app import App, open_app
from bot.jobs import Jobs
from bot.scheduler import Scheduler
from bot.settings import Settings
from bot.stopping import Drain, first_of, until_signalled
from core.commands.catalog import COMMANDS
from core.errors import SettingsError, ThreadqueryError
from core.services import Services

logger = logging.getLogger(__name__)

# A shell command's would let garbage pile up, and the default collects dozens of times a question.
_COLLECTION_THRESHOLDS = (10_000, 2, 2)


async def serve(settings: Settings, host: str, port: int) -> None:
    await until_signalled(_serve(settings, host, port))


async def work(settings: Settings, host: str, port: int | None) -> None:
    if settings.redis_url is None:
        raise SettingsError(
            "A worker takes its questions from Redis. Set REDIS_URL here and for `threadquery "
            "serve`, or run `threadquery serve` alone."
        )
    if settings.knowledge_url is None:
        logger.warning(
            "KNOWLEDGE_URL is not set, so documents are kept in THREADQUERY_HOME. Unless every "
            "process has that same folder, each will find only the documents that it ingested."
        )
    await until_signalled(_work(settings, host, port))


async def _serve(settings: Settings, host: str, port: int) -> None:
    with listening_socket(host, port, settings) as listener:
        # Left in reverse: stop receiving, answer what was taken, stop working.
        async with _working(settings, listens=True) as parts, AsyncExitStack() as receiving:
            app, adapters, http = parts
            drain = Drain(app.jobs)
            receiving.push_async_callback(drain.finish)
            scheduler = Scheduler(app, {adapter.platform: adapter for adapter in adapters})
            receiving.push_async_callback(scheduler.drain)
            api = build_api(app, settings, http, _routers(settings, adapters))
            await receiving.enter_async_context(serving(api, listener))
            for adapter in adapters:
                await adapter.start()
                receiving.push_async_callback(adapter.stop_receiving)
                app.jobs.metrics.connected.labels(adapter.platform).set_function(
                    adapter.is_connected
                )
            receiving.callback(asyncio.create_task(scheduler.run()).cancel)
            receiving.callback(drain.begin)
            logger.info("Answering on %s", _names(adapters))
            ends = [app.jobs.wait_until_broken(), *([_until_lost(adapters)] if adapters else [])]
            await first_of(ends)


async def _work(settings: Settings, host: str, port: int | None) -> None:
    async with AsyncExitStack() as stack:
        listener = None if port is None else listening_socket(host, port, settings)
        app, adapters, _ = await stack.enter_async_context(_working(settings, listens=False))
        if listener:
            stack.enter_context(listener)
            await stack.enter_async_context(serving(build_api(app, settings, None), listener))
        stack.push_async_callback(app.jobs.stop)
        stack.callback(logger.info, "Stopping, once the answers under way are delivered")
        logger.info("Working for %s", _names(adapters))
        await app.jobs.wait_until_broken()


@asynccontextmanager
async def _working(
    settings: Settings, *, listens: bool
) -> AsyncIterator[tuple[App, list[Adapter], HttpAdapter]]:
    """The application at work on the queue of each platform that it can post to."""
    # Loading a handler stalls the event loop for longer than a platform waits to be acknowledged.
    for command in COMMANDS:
        _ = command.handler
    async with open_app(settings) as app, AsyncExitStack() as stack:
        adapters, http = _adapters(settings, app.jobs, listens=listens), HttpAdapter(app, settings)
        for adapter in adapters:
            stack.push_async_callback(adapter.close)
            await adapter.log_in()
        stack.push_async_callback(app.jobs.stop)
        for adapter in adapters:
            app.jobs.register(adapter.platform, adapter.outlet)
        app.jobs.register(http.platform, http.outlet)
        stack.callback(asyncio.create_task(_warm_up(app.services)).cancel)
        # A full collection would otherwise walk every loaded module, and stall the loop as long.
        gc.freeze()
        gc.set_threshold(*_COLLECTION_THRESHOLDS)
        stack.callback(gc.unfreeze)
        yield app, adapters, http


async def _until_lost(adapters: list[Adapter]) -> None:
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


def _adapters(settings: Settings, jobs: Jobs, *, listens: bool) -> list[Adapter]:
    """Each platform's library is slow to import, so only those in use are."""
    adapters: list[Adapter] = []
    if settings.slack is not None:
        from bot.adapters.slack.adapter import SlackAdapter

        adapters.append(SlackAdapter(settings.slack, jobs))
    if settings.discord_token is not None:
        from bot.adapters.discord.adapter import DiscordAdapter

        token = settings.discord_token.get_secret_value()
        adapters.append(DiscordAdapter(token, jobs, listens=listens))
    return adapters


def _routers(settings: Settings, adapters: list[Adapter]) -> list[APIRouter]:
    if settings.slack is None or settings.slack.app_token is not None:
        return []
    from bot.adapters.slack.adapter import SlackAdapter
    from bot.adapters.slack.endpoint import slack_router

    return [slack_router(each.app) for each in adapters if isinstance(each, SlackAdapter)]


def _names(adapters: list[Adapter]) -> str:
    return ", ".join([*(each.platform.title() for each in adapters), "HTTP"])
