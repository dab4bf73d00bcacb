"""From settings to sources. Nothing here connects to anything."""

from collections.abc import Iterator
from datetime import date
from functools import partial

from bot.settings import Settings
from bot.settings.config_file import SourceSettings
from bot.settings.urls import without_secrets
from core.access import Rule
from core.analysis.context_file import SourceContext, read_context
from core.analysis.grounding.grounder import Grounder
from core.catalog import ConfiguredSource
from core.demo import builtin
from core.errors import SettingsError
from core.graphs.address import BoltAddress
from core.graphs.embedded import EmbeddedGraph
from core.knowledge.search.declaration import VECTOR_PROCEDURE
from core.models.embeddings import Embedder
from core.sources.cypher.source import CypherSource
from core.sources.source import Source, SourcePolicy
from core.sources.sql.source import SqlSource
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
        configured.hidden_by_rules = tuple(settings.access.hidden_names(name))
    return sources


def _configured(
    name: str, own: SourceSettings, settings: Settings, ground: partial[Grounder]
) -> ConfiguredSource:
    context = read_context(own.context) if own.context else SourceContext()
    has_vectors = any(search.vector_index for search in context.search.values())
    if has_vectors and not own.is_graph:
        raise SettingsError(f"{own.context} names a vector_index, but {name} is not a graph.")
    policy = SourcePolicy(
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
        grounder=ground(source, context=context, policy=policy, origin=without_secrets(own.url)),
        visibility=policy.visibility,
        context_path=own.context,
        context=context,
    )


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
        named = rule.granted_sources | {path.partition(".")[0] for path in rule.hidden}
        if unknown := named - sources:
            raise SettingsError(
                f"An access rule in threadquery.toml names the source {min(unknown)}, which does "
                f"not exist. The sources are: {', '.join(sources)}."
            )


def graph_addresses(settings: Settings) -> dict[str, BoltAddress]:
    sources = settings.sources.items()
    return {name: BoltAddress.from_url(source.url) for name, source in sources if source.is_graph}
