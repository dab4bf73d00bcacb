"""Builds the application from its settings, and closes it in reverse order."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path

from bot.app.config_file import SourceSettings
from bot.app.environment import without_secrets
from bot.app.settings import Settings
from bot.platforms import PLATFORMS
from bot.queue.submit import RequestQueue
from core.assistant import Assistant
from core.context.services import Services
from core.context.sources import ConfiguredSource
from core.demo import builtin
from core.documents.library import DocumentLibrary, Knowledge
from core.documents.store.graph import KnowledgeGraph, check_apart
from core.grounding.context_file import VECTOR_PROCEDURE, SourceContext, read_context
from core.grounding.dbt import MANIFEST
from core.grounding.grounder import Grounder
from core.models.chat import ChatModel
from core.models.embeddings import Embedder, LocalEmbedder
from core.sources.bolt.address import BoltAddress
from core.sources.bolt.embedded import EmbeddedGraph
from core.sources.cypher.source import CypherSource
from core.sources.source import Source, SourcePolicy
from core.sources.sql.source import SqlSource
from core.types.access import Rule
from core.types.errors import SettingsError
from memory.file_store import FileStore
from memory.store import Store


def embedded_graph(settings: Settings) -> EmbeddedGraph:
    return EmbeddedGraph(settings.home / "graph", settings.limits.query_seconds)


def build_sources(
    settings: Settings, embedded: EmbeddedGraph, store: Store, embedder: Embedder | None
) -> dict[str, ConfiguredSource]:
    ground = partial(Grounder, store=store, embedder=embedder)
    sources = {
        name: _configured(name, own, settings, ground) for name, own in settings.sources.items()
    }
    if "northwind" not in sources and builtin.northwind_loaded(embedded):
        northwind = CypherSource(
            "northwind", lambda: embedded.reader(builtin.NORTHWIND_DATABASE), settings.limits
        )
        sources["northwind"] = ConfiguredSource(
            source=northwind,
            grounder=ground(northwind),
            context=read_context(builtin.NORTHWIND_CONTEXT),
            embedded=True,
        )
    if not settings.sources:
        demos = _demo_sources(settings, embedded, ground, standby=bool(sources))
        sources |= {demo.source.name: demo for demo in demos}
    _check_rules_name_sources(settings, set(sources))
    named = {schedule.source for schedule in settings.schedules if schedule.source}
    named |= {path.partition(".")[0] for path in settings.health.fresh_hours}
    if unknown := named - sources.keys():
        raise SettingsError(
            f"threadquery.toml names the source {min(unknown)}, which does not exist."
        )
    for name, configured in sources.items():
        configured.named_by_rules = settings.access.ruled_names(name)
        if configured.source.dialect == "cypher" and any(
            r.rows_in(name) for r in settings.access.rules
        ):
            raise SettingsError(
                f"A row rule in threadquery.toml names {name}, which is a graph. Row rules are for "
                "SQL sources. Hide labels or properties instead."
            )
    return sources


def _configured(
    name: str, own: SourceSettings, settings: Settings, ground: partial[Grounder]
) -> ConfiguredSource:
    context = read_context(own.context) if own.context else SourceContext()
    has_vectors = any(search.vector_index for search in context.search.values())
    if has_vectors and not own.is_graph:
        raise SettingsError(f"{own.context} names a vector_index, but {name} is not a graph.")
    dbt = own.dbt and _target_folder(own.dbt)
    policy = SourcePolicy(
        schemas=own.schemas,
        hidden=own.hidden,
        revealed=own.revealed,
        functions=own.functions,
        procedures=(*own.procedures, *[VECTOR_PROCEDURE] * has_vectors),
    )

    async def address() -> BoltAddress:
        return BoltAddress.from_url(own.url)

    source: Source
    if own.is_graph:
        source = CypherSource(name, address, settings.limits, policy)
    else:
        source = SqlSource(name, own.url, settings.limits, policy)
    return ConfiguredSource(
        source=source,
        grounder=ground(
            source, context=context, dbt=dbt, policy=policy, origin=without_secrets(own.url)
        ),
        visibility=policy.visibility,
        context_path=own.context,
        context=context,
    )


def _target_folder(named: Path) -> Path:
    """People name the folder, the manifest in it, or the project around it."""
    for folder in (named, named / "target", named.parent if named.name == MANIFEST else named):
        if (folder / MANIFEST).is_file():
            return folder
    raise SettingsError(f"{named} holds no {MANIFEST}. Run dbt parse, and name its target folder.")


def _demo_sources(
    settings: Settings, embedded: EmbeddedGraph, ground: partial[Grounder], *, standby: bool
) -> Iterator[ConfiguredSource]:
    # The machine's date, because that is the one that the demo's queries read.
    today = date.today()
    database = builtin.demo_database(settings.home / "demo", today)
    shop = SqlSource("demo", f"sqlite:///{database}", settings.limits)
    context = read_context(builtin.SHOP_CONTEXT)
    yield ConfiguredSource(
        source=shop, grounder=ground(shop, context=context), context=context, standby=standby
    )
    graph = CypherSource("demo_graph", lambda: builtin.demo_graph(embedded, today), settings.limits)
    context = read_context(builtin.SHOP_GRAPH_CONTEXT)
    yield ConfiguredSource(
        source=graph,
        grounder=ground(graph, context=context),
        context=context,
        embedded=True,
        # It holds the same shop, so no question's words could tell the two apart.
        standby=True,
    )


def _check_rules_name_sources(settings: Settings, sources: set[str]) -> None:
    """A misspelt name would leave the source that was meant open to everyone."""
    for rule in [*settings.access.rules, Rule(sources=settings.access.open)]:
        named = rule.granted_sources | {
            path.partition(".")[0] for path in (*rule.hidden, *rule.rows)
        }
        if unknown := named - sources:
            raise SettingsError(
                f"An access rule in threadquery.toml names the source {min(unknown)}, which does "
                f"not exist. The sources are: {', '.join(sources)}."
            )


def graph_addresses(settings: Settings) -> dict[str, BoltAddress]:
    sources = settings.sources.items()
    return {name: BoltAddress.from_url(source.url) for name, source in sources if source.is_graph}


@dataclass(frozen=True)
class App:
    """The running application: its services, the assistant and the queue."""

    services: Services
    assistant: Assistant
    queue: RequestQueue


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
            platforms=PLATFORMS,
            limits=settings.limits,
            timezone=settings.timezone,
            health_options=settings.health,
            standing_schedules=settings.schedules,
            clock=clock,
            redact=settings.redact,
        )
        stack.push_async_callback(services.files.close)
        assistant = Assistant(services)
        queue = RequestQueue(assistant, services)
        stack.push_async_callback(queue.stop)
        yield App(services, assistant, queue)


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
        return Knowledge(DocumentLibrary(documents, embedder), DocumentLibrary(records, embedder))
    address = BoltAddress.from_url(settings.knowledge_url)
    graphs = graph_addresses(settings)
    await check_apart(address, graphs)
    # Again before each ingest, since a server may have been down at the start.
    graph = KnowledgeGraph.in_neo4j(address, partial(check_apart, address, graphs))
    library = DocumentLibrary(graph, embedder)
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
    from core.models.openai_client import OpenAIChat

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
            from core.models.openai_client import RemoteEmbedder

            seconds = settings.limits.model_seconds
            return RemoteEmbedder(remote.endpoint, remote.model, remote.dimensions, seconds)
