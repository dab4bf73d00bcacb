"""`threadquery serve` and `threadquery worker`: what runs, and the order in which it stops."""

import asyncio
import gc
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from fastapi import APIRouter

from bot.adapter import Adapter
from bot.adapters.http.adapter import HttpAdapter
from bot.adapters.http.api import build_api
from bot.adapters.http.server import listening_socket, serving
from bot.app import App, open_app
from bot.jobs import Jobs
from bot.platforms import Platforms
from bot.scheduler import Scheduler
from bot.settings import Settings
from bot.shared_documents import SharedDocuments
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
    await until_signalled(_work(settings, host, port))


async def _serve(settings: Settings, host: str, port: int) -> None:
    with listening_socket(host, port, settings) as listener:
        # Left in reverse: stop receiving, answer what was taken, stop working.
        async with _working(settings, listens=True) as process, AsyncExitStack() as receiving:
            app, platforms = process.app, process.platforms
            drain = Drain(app.jobs)
            receiving.push_async_callback(drain.finish)
            scheduler = Scheduler(app, platforms.logged_in)
            receiving.push_async_callback(scheduler.drain)
            routers = _routers(settings, platforms.adapters)
            api = build_api(app, settings, process.http, routers, platforms)
            await receiving.enter_async_context(serving(api, listener))
            receiving.push_async_callback(platforms.stop_receiving)
            await platforms.start_receiving()
            receiving.callback(asyncio.create_task(scheduler.run()).cancel)
            receiving.callback(drain.begin)
            logger.info("Answering on %s", _names(platforms))
            await process.wait_until_broken()


async def _work(settings: Settings, host: str, port: int | None) -> None:
    async with AsyncExitStack() as stack:
        listener = None if port is None else listening_socket(host, port, settings)
        if listener:
            stack.enter_context(listener)
        process = await stack.enter_async_context(_working(settings, listens=False))
        if listener:
            api = build_api(process.app, settings, None, platforms=process.platforms)
            await stack.enter_async_context(serving(api, listener))
        stack.push_async_callback(process.app.jobs.stop)
        stack.callback(logger.info, "Stopping, once the answers under way are delivered")
        logger.info("Working for %s", _names(process.platforms))
        await process.wait_until_broken()


@dataclass(frozen=True)
class _Process:
    app: App
    platforms: Platforms
    http: HttpAdapter
    documents: SharedDocuments

    async def wait_until_broken(self) -> None:
        """Raises what ends the process. No outage does."""
        waits = [self.app.jobs.wait_until_broken(), self.documents.keep_checking()]
        await first_of([*waits, self.platforms.wait_until_all_lost()])


@asynccontextmanager
async def _working(settings: Settings, *, listens: bool) -> AsyncIterator[_Process]:
    """The application at work on the queue of each platform that it can post to."""
    # Loading a handler stalls the event loop for longer than a platform waits to be acknowledged.
    for command in COMMANDS:
        _ = command.handler
    await _refuse_cluster(settings)
    async with open_app(settings) as app, AsyncExitStack() as stack:
        documents = SharedDocuments(app.services.store, settings, is_worker=not listens)
        await documents.check()
        stack.push_async_callback(documents.release)
        adapters, http = _adapters(settings, app.jobs, listens=listens), HttpAdapter(app, settings)
        for adapter in adapters:
            stack.push_async_callback(adapter.close)
        stack.push_async_callback(app.jobs.stop)
        platforms = Platforms(adapters, app.jobs, listens=listens)
        stack.push_async_callback(platforms.stop_trying)
        await platforms.log_in()
        app.jobs.register(http.platform, http.outlet)
        stack.callback(asyncio.create_task(_warm_up(app.services)).cancel)
        # A full collection would otherwise walk every loaded module, and stall the loop as long.
        gc.freeze()
        gc.set_threshold(*_COLLECTION_THRESHOLDS)
        stack.callback(gc.unfreeze)
        yield _Process(app, platforms, http, documents)


async def _refuse_cluster(settings: Settings) -> None:
    if settings.redis_url is not None:
        from memory.redis_checkup import NO_CLUSTER, redis_facts

        if (await redis_facts(settings.redis_url)).is_cluster:
            raise SettingsError(NO_CLUSTER)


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

    slack = [each for each in adapters if isinstance(each, SlackAdapter)]
    return [slack_router(each.app, each.is_connected) for each in slack]


def _names(platforms: Platforms) -> str:
    return ", ".join([*(name.title() for name in platforms.working), "HTTP"])
