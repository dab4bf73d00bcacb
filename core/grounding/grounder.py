"""Grounds questions in one source. It connects to nothing until it is first used."""

import asyncio
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from cachetools import LRUCache

from core.grounding.annotation import HiddenNameFilter, annotate, stale_names, with_all_links
from core.grounding.audience_index import AudienceIndex, Grounding, QuestionMatches
from core.grounding.context_file import Definition, SourceContext
from core.grounding.layers import ContextLayers, MatchedProject, MergedContext
from core.grounding.metrics import Metric
from core.grounding.profiles import profiled_columns, sample_query
from core.grounding.table_embeddings import TableEmbeddings, TableTexts
from core.grounding.value_index import ValueIndex
from core.grounding.values import Values, VisibleValues
from core.models.embeddings import Embedder
from core.sources.cypher.access import has_rules
from core.sources.source import NO_POLICY, Source, SourcePolicy
from core.types.errors import QueryError, Refused
from core.types.schema import Schema
from core.types.visibility import Visibility
from memory.records import TaughtNote
from memory.store import Store

_NO_CONTEXT = SourceContext()
_AUDIENCES_KEPT = 32
_QUESTION_CHARACTERS = 1_000


@dataclass(frozen=True)
class _Audience:
    visible: Schema
    whole: Schema
    closed: frozenset[str]
    merged: MergedContext
    name_filter: HiddenNameFilter
    metrics: tuple[Metric, ...]
    view: AudienceIndex
    texts: TableTexts


class Grounder:
    """Finds the tables, joins, values and definitions of one source that a question needs."""

    def __init__(
        self,
        source: Source,
        *,
        context: SourceContext = _NO_CONTEXT,
        dbt: Path | None = None,
        store: Store | None = None,
        embedder: Embedder | None = None,
        policy: SourcePolicy = NO_POLICY,
        origin: str = "",
        patience: float = 3,
    ) -> None:
        """`policy` is the source's own, and tells which names the context file must not let out.

        `origin` tells two databases apart that had the same source name at different times.
        `patience` is how many seconds questions wait for an index that has just been started.
        """
        self._source = source
        self.layers = ContextLayers(source.name, context, dbt, store)
        self._policy = policy
        self._index = ValueIndex(source, store, origin, patience)
        self._meaning = (
            TableEmbeddings(embedder, store, source.name, patience) if embedder else None
        )
        self._audiences: LRUCache[Visibility, _Audience] = LRUCache(_AUDIENCES_KEPT)
        self._linked: tuple[tuple[Schema, MatchedProject], Schema] | None = None
        self._arranging = asyncio.Lock()

    async def schema(self, visibility: Visibility) -> Schema:
        """With the context file's descriptions, and with extra and inferred joins as links."""
        return (await self._audience(visibility)).view.schema

    async def description(self, visibility: Visibility) -> str:
        """The context file's, unless it names something hidden."""
        return (await self._audience(visibility)).view.description

    async def dbt(self) -> MatchedProject:
        return (await self.layers.merged(await self._source.schema(Visibility()))).dbt

    async def metrics(self, visibility: Visibility) -> tuple[Metric, ...]:
        return (await self._audience(visibility)).metrics

    async def definitions(self, visibility: Visibility) -> Mapping[str, Definition]:
        return (await self._audience(visibility)).view.annotated.definitions

    async def taught_notes(self, visibility: Visibility) -> list[TaughtNote]:
        """Those that hold for this audience."""
        audience = await self._audience(visibility)
        given = audience.view.annotated
        return [
            note
            for note in audience.merged.taught
            if (note.term in given.definitions if note.term else note.text in given.rules)
        ]

    async def may_show(self, text: str, visibility: Visibility) -> bool:
        """Whether a text names nothing that is hidden from this audience."""
        return (await self._audience(visibility)).name_filter.allows(text)

    async def values(self, visibility: Visibility) -> Values:
        audience = await self._audience(visibility)
        self._index.refresh(audience.whole)
        await self._index.work.wait_briefly()
        return audience.view.values

    async def ground(
        self, question: str, visibility: Visibility, earlier: Iterable[str] = ()
    ) -> Grounding:
        """`earlier` are the tables of the last query, which a follow-up may build on."""
        await self.layers.read_taught()
        audience = await self._started(visibility)
        await self._index.work.wait_briefly()
        evidence = await self._evidence(audience, question[:_QUESTION_CHARACTERS], earlier)
        grounding = await asyncio.to_thread(audience.view.ground, evidence)
        return replace(grounding, notices=self._notices(audience))

    async def prepare(self) -> None:
        """Wait until the value index and the embeddings are ready, or have failed."""
        # The second round covers what changed while earlier work was still running.
        for _ in range(2):
            await self._started(Visibility())
            await self._index.work.finish()
            if self._meaning:
                await self._meaning.work.finish()

    async def stale_names(self, visibility: Visibility) -> list[str]:
        """The names in the context file that no longer exist."""
        whole = await self._source.schema(Visibility())
        return stale_names(self.layers.file, whole, visibility & self._policy.visibility)

    async def withheld_notes(self, visibility: Visibility) -> tuple[str, ...]:
        """The context file's entries that this audience does not get. For an operator."""
        return (await self._audience(visibility)).view.annotated.withheld

    async def close(self) -> None:
        await self._index.close()
        if self._meaning:
            await self._meaning.close()

    async def _evidence(
        self, audience: _Audience, question: str, earlier: Iterable[str]
    ) -> QuestionMatches:
        by_words = partial(asyncio.to_thread, audience.view.evidence, question, earlier)
        if self._meaning is None:
            return await by_words()
        await self._meaning.work.wait_briefly()
        # The embedding model works in another process meanwhile.
        whole, evidence = await asyncio.gather(
            self._meaning.of_question(question, audience.texts), by_words()
        )
        if whole is not None:
            await self._meaning.add_to(evidence, whole, audience.texts)
        return evidence

    def _notices(self, audience: _Audience) -> tuple[str, ...]:
        notices = self._meaning.notices(audience.texts) if self._meaning else []
        if self.layers.problem and not self.layers.has_project:
            notices.append(
                f"I cannot read the dbt manifest of {self._source.name}, so I answer without its "
                "descriptions and metrics. An admin can run threadquery doctor."
            )
        if self._index.is_building:
            notices.append(
                f"I am still reading the values in {self._source.name}, "
                "so I may miss how a name is spelled."
            )
        return tuple(notices)

    async def _started(self, visibility: Visibility) -> _Audience:
        audience = await self._audience(visibility)
        self._index.refresh(audience.whole)
        if self._meaning:
            self._meaning.refresh(audience.texts)
        return audience

    async def _audience(self, visibility: Visibility) -> _Audience:
        whole = await self._source.schema(Visibility())
        visible = await self._source.schema(visibility)
        merged = await self.layers.merged(whole)
        async with self._arranging:
            known = self._audiences.get(visibility)
            known = known if known and known.merged is merged else None
            if known and known.visible is visible and known.whole is whole:
                return known
            closed = await self._closed_tables(visible, visibility)
            # A source reads its schema anew every few minutes, and mostly finds it the same.
            if known and (known.visible, known.whole, known.closed) == (visible, whole, closed):
                known = replace(known, visible=visible, whole=whole)
            else:
                known = await asyncio.to_thread(self._arrange, visible, whole, closed, merged)
            self._audiences[visibility] = known
            return known

    def _arrange(
        self, visible: Schema, whole: Schema, closed: frozenset[str], merged: MergedContext
    ) -> _Audience:
        context = merged.context
        if self._linked is None or self._linked[0] != (whole, merged.dbt):
            self._linked = (whole, merged.dbt), with_all_links(whole, context)
        name_filter = HiddenNameFilter(visible, whole, self._policy.hidden, context.definitions)
        seen = filter(None, (metric.seen_in(visible) for metric in merged.dbt.metrics))
        metrics = tuple(m for m in seen if name_filter.allows(f"{m.description} {m.formula}"))
        annotated = annotate(visible, self._linked[1], context, name_filter)
        governed = dict(metric.as_definition() for metric in metrics)
        annotated = replace(annotated, definitions={**annotated.definitions, **governed})
        view = AudienceIndex(annotated, VisibleValues(self._index.tables, visible, closed))
        texts = TableTexts(annotated.schema)
        return _Audience(visible, whole, closed, merged, name_filter, metrics, view, texts)

    async def _closed_tables(self, visible: Schema, visibility: Visibility) -> frozenset[str]:
        """The visible tables of which the value index may hold rows that are not visible."""
        if visible.dialect != "cypher" or not has_rules(visibility):
            return frozenset(filter(visibility.limits_rows_of, visible.by_name))
        # A node may also carry a hidden label, which only the source's own check can tell.
        closed = set()
        for table in visible.tables:
            try:
                if columns := profiled_columns(table):
                    await self._source.vet(sample_query(table, columns, "cypher"), visibility)
            except (Refused, QueryError):
                closed.add(table.name)
        return frozenset(closed)
