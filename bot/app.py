"""Builds everything, and closes it in reverse."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from bot.jobs import Jobs
from bot.settings import Settings
from bot.source_setup import build_sources, embedded_graph, graph_addresses
from core.assistant import Assistant
from core.errors import SettingsError
from core.graphs.address import BoltAddress
from core.graphs.embedded import EmbeddedGraph
from core.knowledge.base import Knowledge
from core.knowledge.library import Library
from core.knowledge.store.graph import KnowledgeGraph
from core.knowledge.store.separation import check_apart
from core.models.chat import ChatModel
from core.models.embeddings import Embedder
from core.models.embeddings_local import LocalEmbedder
from core.services import Services
from memory.file_store import FileStore
from memory.store import Store


@dataclass(frozen=True)
class App:
    services: Services
    assistant: Assistant
    jobs: Jobs


@asynccontextmanager
async def open_app(
    settings: Settings, clock: Callable[[], datetime] = lambda: datetime.now(UTC)
) -> AsyncIterator[App]:
    make_home(settings)
    async with AsyncExitStack() as stack:
        store = open_store(settings)
        stack.push_async_callback(store.close)
        embedded = embedded_graph(settings)
        stack.push_async_callback(embedded.close)
        embedder = _embedder(settings)
        if embedder:
            stack.push_async_callback(embedder.close)
        sources = build_sources(settings, embedded, store, embedder)
        for configured in sources.values():
            stack.push_async_callback(configured.source.close)
            stack.push_async_callback(configured.grounder.close)
        knowledge = await _knowledge(settings, embedded, embedder)
        stack.push_async_callback(knowledge.documents.close)
        stack.push_async_callback(knowledge.records.close)
        services = Services(
            knowledge=knowledge,
            knowledge_options=settings.knowledge,
            sources=sources,
            store=store,
            model=_model(settings, stack),
            model_options=settings.model,
            access=settings.access,
            limits=settings.limits,
            timezone=settings.timezone,
            health_options=settings.health,
            standing_schedules=settings.schedules,
            clock=clock,
            redact=settings.redact,
        )
        assistant = Assistant(services)
        jobs = Jobs(assistant, services, settings.redis_url or settings.home)
        stack.push_async_callback(jobs.stop)
        yield App(services, assistant, jobs)


def make_home(settings: Settings) -> None:
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SettingsError(
            f"THREADQUERY_HOME ({settings.home}) cannot be used as a folder: {error.strerror}."
        ) from error


async def _knowledge(
    settings: Settings, embedded: EmbeddedGraph, embedder: Embedder | None
) -> Knowledge:
    if settings.knowledge_url is None:
        documents, records = (
            KnowledgeGraph.embedded(embedded, n) for n in ("knowledge", "records")
        )
        return Knowledge(Library(documents, embedder), Library(records, embedder))
    address = BoltAddress.from_url(settings.knowledge_url)
    graphs = graph_addresses(settings)
    await check_apart(address, graphs)
    # Again before each ingest, since a server may have been down at the start.
    graph = KnowledgeGraph.in_neo4j(address, partial(check_apart, address, graphs))
    library = Library(graph, embedder)
    return Knowledge(library, library)


# Each of these imports takes a noticeable time, so it happens only where it is needed.
def open_store(settings: Settings) -> Store:
    if settings.redis_url is None:
        return FileStore(settings.home / "memory.sqlite")
    from memory.redis_store import RedisStore

    return RedisStore(settings.redis_url)


def _model(settings: Settings, stack: AsyncExitStack) -> ChatModel | None:
    if settings.endpoint is None:
        return None
    from core.models.openai_chat import OpenAIChat

    model = OpenAIChat(settings.endpoint, settings.model, settings.limits.model_seconds)
    stack.push_async_callback(model.close)
    return model


def _embedder(settings: Settings) -> Embedder | None:
    match settings.embeddings:
        case "none":
            return None
        case "local":
            return LocalEmbedder(settings.home / "models")
        case remote:
            from core.models.embeddings_remote import RemoteEmbedder

            seconds = settings.limits.model_seconds
            return RemoteEmbedder(remote.endpoint, remote.model, remote.dimensions, seconds)
