"""`threadquery serve` and `threadquery worker`: what runs, and the order in which it stops."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from filelock import FileLock
from starlette.routing import Route

from bot.adapters.adapter import Adapter, chat_packages
from bot.adapters.connections import Connections
from bot.adapters.http.adapter import HttpAdapter
from bot.adapters.http.api import build_api, listening_socket, serving
from bot.adapters.http.models import NAMED_CALLERS
from bot.adapters.http.routes import mcp_caller
from bot.adapters.mcp.server import http_endpoint
from bot.app.settings import Settings
from bot.app.wiring import App, open_app
from bot.queue.submit import DRAIN_SECONDS, RequestQueue
from bot.scheduler import Scheduler
from core.commands.catalog import COMMANDS
from core.context.services import Services
from core.types.errors import SettingsError, ThreadqueryError
from memory.store import Store, StoreUnavailable, key

logger = logging.getLogger(__name__)

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_LAST_SECOND = 85

_NEO4J = "neo4j"
# The lease is held while a `serve` runs. The field stays, for a worker that starts without one.
_LEASE = key("documents", "lease")
_FIELD = (key("documents", "place"), "serve")

# A shell command's would let garbage pile up, and the default collects dozens of times a question.
_COLLECTION_THRESHOLDS = (10_000, 2, 2)
# A thread waits this long behind a busy event loop, several times for each use of the file store.
_THREAD_SWITCH_SECONDS = 0.001


async def until_signalled(process: Coroutine[None, None, None]) -> None:
    """The first signal lets answers finish. A second ends the process, and leaves them queued."""
    loop = asyncio.get_running_loop()
    running = asyncio.create_task(process)

    def stop() -> None:
        # Cancelling, unlike a flag, also ends a start that is stuck on the network.
        running.cancel()
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        # Whatever is stuck by then, the alarm ends the process.
        signal.alarm(_LAST_SECOND)

    for number in _STOP_SIGNALS:
        loop.add_signal_handler(number, stop)
    try:
        await running
    except asyncio.CancelledError:
        if (this := asyncio.current_task()) and this.cancelling():
            raise
    finally:
        for number in _STOP_SIGNALS:
            loop.remove_signal_handler(number)
    logger.info("Stopped")


async def first_of(waits: list[Coroutine[None, None, None]]) -> None:
    tasks = [asyncio.create_task(each) for each in waits]
    try:
        await next(asyncio.as_completed(tasks))
    finally:
        for task in tasks:
            task.cancel()


class Drain:
    """A limited time for answering what this process has taken. The rest stays in the queue."""

    def __init__(self, queue: RequestQueue) -> None:
        self._queue = queue
        self._deadline = 0.0

    def begin(self) -> None:
        logger.info("Stopping, once the answers under way are delivered")
        self._deadline = asyncio.get_running_loop().time() + DRAIN_SECONDS

    async def finish(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(self._deadline):
                # Nothing leaves the queue while its store is down.
                if not await self._queue.store_problem():
                    await self._queue.drain()


class SharedDocuments:
    """Makes sure that all processes on one Redis keep their documents in the same place.

    Any of them may get any question, and one with a knowledge graph of its own would find no
    documents. So `serve` records where its documents are, and the others compare theirs.
    """

    def __init__(self, store: Store, settings: Settings, *, is_worker: bool) -> None:
        self._store, self._settings, self._is_worker = store, settings, is_worker
        # Two machines may know one Neo4j by different addresses, so those are not compared.
        is_in_home = settings.redis_url is not None and settings.knowledge_url is None
        self._place = _home_id(settings.home) if is_in_home else _NEO4J

    async def check(self) -> None:
        """Raises `SettingsError` if they differ. While Redis is down, it cannot tell."""
        if self._settings.redis_url is None:
            return
        with suppress(StoreUnavailable):
            if self._is_worker:
                if await self._store.field(*_FIELD) not in (None, self._place):
                    raise self._refusal("If you have just changed that, restart `serve` first.")
            elif await self._store.claim(_LEASE, self._place, self._lease_seconds):
                await self._store.put_field(*_FIELD, self._place)
            else:
                raise self._refusal(
                    "If you have just changed that, stop the other `serve`, and start this one "
                    f"{self._lease_seconds:g} seconds later."
                )

    async def keep_checking(self) -> None:
        """For a worker that started before `serve` did, or while Redis was down."""
        while True:
            await asyncio.sleep(self._lease_seconds / 4)
            await self.check()

    async def release(self) -> None:
        if self._settings.redis_url is not None and not self._is_worker:
            with suppress(StoreUnavailable):
                await self._store.release(_LEASE, self._place)

    @property
    def _lease_seconds(self) -> float:
        return self._settings.limits.takeover_seconds

    def _refusal(self, after_a_change: str) -> SettingsError:
        here = "at KNOWLEDGE_URL" if self._place == _NEO4J else f"in {self._settings.home}"
        return SettingsError(
            f"This process keeps its documents {here}, but a `threadquery serve` on the same Redis "
            "keeps them elsewhere, so each would miss the other's. Set KNOWLEDGE_URL to the same "
            "Neo4j for every process, or run them all on one machine with the same "
            f"THREADQUERY_HOME. {after_a_change}"
        )


def _home_id(home: Path) -> str:
    """A random name, because folders on two machines can have the same path."""
    path = home / "id"
    with FileLock(home / "id.lock"):
        if not path.exists():
            path.write_text(uuid4().hex, encoding="ascii")
        return path.read_text(encoding="ascii")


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
            drain = Drain(app.queue)
            receiving.push_async_callback(drain.finish)
            scheduler = Scheduler(app, platforms.logged_in)
            receiving.push_async_callback(scheduler.drain)
            routers = [router for each in platforms.adapters for router in each.routers()]
            api = build_api(app, settings, process.http, routers, platforms)
            mcp = await receiving.enter_async_context(http_endpoint(app, mcp_caller))
            api.routes.append(Route("/mcp", mcp))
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
        stack.push_async_callback(process.app.queue.stop)
        stack.callback(logger.info, "Stopping, once the answers under way are delivered")
        logger.info("Working for %s", _names(process.platforms))
        await process.wait_until_broken()


@dataclass(frozen=True)
class _Process:
    app: App
    platforms: Connections
    http: HttpAdapter
    documents: SharedDocuments

    async def wait_until_broken(self) -> None:
        """Raises what ends the process. No outage does."""
        waits = [self.app.queue.wait_until_broken(), self.documents.keep_checking()]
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
        adapters, http = _adapters(settings, app.queue, listens=listens), HttpAdapter(app, settings)
        for adapter in adapters:
            stack.push_async_callback(adapter.close)
        stack.push_async_callback(app.queue.stop)
        platforms = Connections(adapters, app.queue, listens=listens)
        stack.push_async_callback(platforms.stop_trying)
        await platforms.log_in()
        for platform in (http.platform, NAMED_CALLERS):
            app.queue.register(platform, http.sender)
        stack.callback(asyncio.create_task(_warm_up(app.services)).cancel)
        # A full collection would otherwise walk every loaded module, and stall the loop as long.
        gc.freeze()
        gc.set_threshold(*_COLLECTION_THRESHOLDS)
        stack.callback(gc.unfreeze)
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
        yield _Process(app, platforms, http, documents)


async def _refuse_cluster(settings: Settings) -> None:
    if settings.redis_url is not None:
        from memory.redis_store import NO_CLUSTER, redis_facts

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


def _adapters(settings: Settings, queue: RequestQueue, *, listens: bool) -> list[Adapter]:
    in_use = (package for package in chat_packages().values() if package.is_set_up(settings))
    return [package.open_adapter(settings, queue, listens=listens) for package in in_use]


def _names(platforms: Connections) -> str:
    return ", ".join([*(name.title() for name in platforms.working), "HTTP"])
