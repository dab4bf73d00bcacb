"""Builds everything, and closes it in reverse."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from bot.jobs import Jobs
from bot.settings import Settings
from bot.source_setup import build_sources, embedded_graph
from core.assistant import Assistant
from core.errors import SettingsError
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
async def open_app(settings: Settings) -> AsyncIterator[App]:
    make_home(settings)
    async with AsyncExitStack() as stack:
        store = _store(settings)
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
        services = Services(
            sources=sources,
            store=store,
            model=_model(settings, stack),
            model_options=settings.model,
            access=settings.access,
            limits=settings.limits,
            timezone=settings.timezone,
            redact=settings.redact,
        )
        assistant = Assistant(services)
        jobs = Jobs(assistant, store)
        stack.push_async_callback(jobs.drain)
        yield App(services, assistant, jobs)


def make_home(settings: Settings) -> None:
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SettingsError(
            f"THREADQUERY_HOME ({settings.home}) cannot be used as a folder: {error.strerror}."
        ) from error


# Each of these imports takes a noticeable time, so it happens only where it is needed.
def _store(settings: Settings) -> Store:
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
