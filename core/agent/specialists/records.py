"""Search over a source's records. An index picks the keys; the rows come from the source."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.context.trace import Attempt
from core.documents.library import NewDocument
from core.documents.passages import Passage, digest
from core.documents.search import Strategy, retrieve
from core.documents.store.documents import Document
from core.grounding.context_file import VECTOR_PROCEDURE, RecordSearch
from core.sources.quoting import literal, quoted
from core.types.cells import Cell, to_json
from core.types.errors import QueryError, SettingsError, ThreadqueryError
from core.types.reply import Choices, Query
from core.types.text import printable, shorten
from core.types.visibility import Visibility
from core.types.words import words
from memory.store import StoreUnavailable, key

_RECORD_CHARACTERS = 2_000

_SHOWN = 5
_SHOWN_PROPERTIES = 8
# A record is a few words, and seldom much like a whole question.
_LEAST_LIKENESS = 0.27
NEAREST_NODES = (
    f"CALL {VECTOR_PROCEDURE}($index, {_SHOWN}, $vector) YIELD node, score "
    "RETURN labels(node) AS labels, properties(node) AS properties, score ORDER BY score DESC"
)


async def record_index(ctx: RunContext, access: SourceAccess, name: str, query: str) -> Document:
    knowledge, store = ctx.services.knowledge, ctx.services.store
    visibility = _with_askers_rows(access)
    # Each set of visible rows has its own index, so that a hidden row cannot sway a search.
    limits = (await access.source.vet(query, visibility)).limits
    space = digest("records", access.name, name, *(limit.digest for limit in limits))
    # A change to the query, or to what the source hides, makes the index stale at once.
    version = digest(query, access.configured.visibility.fingerprint)
    async with knowledge.indexing_records:
        held = next(iter(await knowledge.records.documents(space)), None)
        is_usable = held and await _has_current_vectors(ctx, held)
        with suppress(StoreUnavailable):
            if held and is_usable and await store.get(key("records", space)) == version:
                return held
        columns, passages = await _read(access, name, query)
        content = digest(*columns, *(f"{passage.place} {passage.text}" for passage in passages))
        if not (held and is_usable and held.digest == content):
            await knowledge.records.prepare()
            draft = NewDocument(
                space=space,
                name=name,
                digest=content,
                by="",
                passages=passages,
                kind="records",
                columns=columns,
            )
            held = (
                await knowledge.records.add(draft, lambda _: ctx.progress("Indexing records"))
            ).document
            ctx.trace.did("searcher", "index a source's records")
        with suppress(StoreUnavailable):
            seconds = ctx.services.knowledge_options.records_seconds
            await store.put(key("records", space), version, seconds)
        return held


def _with_askers_rows(access: SourceAccess) -> Visibility:
    return replace(access.configured.visibility, rows=access.asker.rows)


def record_key(cell: Cell) -> str:
    return json.dumps(to_json(cell))


async def _has_current_vectors(ctx: RunContext, document: Document) -> bool:
    embedder = ctx.services.knowledge.records.embedder
    return document.model == embedder.model_name or not await embedder.can_write()


async def _read(
    access: SourceAccess, name: str, query: str
) -> tuple[tuple[str, ...], list[Passage]]:
    result = await access.source.query(query, _with_askers_rows(access))
    if result.truncated:
        raise SettingsError(
            f"The query of search.{name} returns more than I can index ({len(result.rows):,} "
            "rows). An admin can narrow it, or raise limits.rows and limits.result_bytes."
        )
    passages = {}
    for row in result.rows:
        words = " · ".join(cell for cell in row if isinstance(cell, str) and cell.strip())
        if row[0] is not None and words:
            text = shorten(printable(words), _RECORD_CHARACTERS)
            passages[f"{record_key(row[0])} {text}"] = Passage(text, place=record_key(row[0]))
    return result.columns, [passages[each] for each in sorted(passages)]


@dataclass(frozen=True)
class Selection:
    """The records that match a description, and a query that selects them."""

    keys: Sequence[str]
    """Of the query's first column, best first."""
    query: str


async def by_own_index(
    ctx: RunContext, access: SourceAccess, name: str, query: str, text: str, strategy: Strategy
) -> Selection | None:
    index = await record_index(ctx, access, name, query)
    found = await retrieve(ctx.services.knowledge.records, [index], text, strategy)
    for warning in found.warnings:
        ctx.trace.warn("search", warning)
    near = (hit for hit in found.hits if hit.fit or (hit.likeness or 0) >= _LEAST_LIKENESS)
    keys = list(dict.fromkeys(hit.passage.place for hit in near))[:_SHOWN]
    if not keys:
        return None
    dialect = access.source.dialect
    columns = [quoted(column, dialect) for column in index.columns]
    wanted = literal([json.loads(key) for key in keys], dialect)
    # A line break ends any comment that the declared query closes with.
    if dialect == "cypher":
        ending = f"WITH * WHERE {columns[0]} IN {wanted}\nRETURN {', '.join(columns)}"
        return Selection(keys, f"CALL {{\n{query}\n}}\n{ending}")
    return Selection(
        keys, f"SELECT * FROM (\n{query}\n) AS found\nWHERE {columns[0]} IN ({wanted})"
    )


async def by_source_index(
    ctx: RunContext, access: SourceAccess, index: str, text: str
) -> Selection | None:
    embedder = ctx.services.knowledge.records.embedder
    (vector,), floor = await embedder.embed([text]), (await embedder.current()).floor
    try:
        result = await access.source.query(
            NEAREST_NODES, access.asker, {"index": index, "vector": vector.tolist()}
        )
    except QueryError as error:
        raise SettingsError(
            f"Its vector index {index} must exist, and be made with my embedding model "
            f"({embedder.model_name}, {len(vector)} numbers). {error}"
        ) from error
    # The index scores a cosine from 0 to 1.
    least = (1 + floor + _LEAST_LIKENESS * (1 - floor)) / 2
    nodes = [
        (labels, properties)
        for labels, properties, score in result.rows
        if isinstance(labels, list) and isinstance(properties, dict)
        if isinstance(score, float) and score >= least
    ]
    if not nodes:
        return None
    label = next(str(name) for name in nodes[0][0] if all(name in labels for labels, _ in nodes))
    table = (await access.schema()).by_name.get(label)
    unique = [key[0] for key in (table.primary_key, *table.unique_keys) if key] if table else []
    records = [properties for _, properties in nodes]
    key = _identifying(records, unique, label)
    shown = list(dict.fromkeys([key, *sorted(records[0])]))[:_SHOWN_PROPERTIES]
    names = [quoted(name, "cypher") for name in shown]
    values = [record[key] for record in records]
    return Selection(
        list(map(record_key, values)),
        f"MATCH (n:{quoted(label, 'cypher')}) WHERE n.{names[0]} IN {literal(values, 'cypher')}\n"
        f"RETURN {', '.join(f'n.{name} AS {name}' for name in names)}",
    )


def _identifying(records: Sequence[dict[str, Cell]], unique: Sequence[str], label: str) -> str:
    def is_distinct(name: str) -> bool:
        values = [record.get(name) for record in records]
        return all(isinstance(v, str | int) for v in values) and len(set(values)) == len(values)

    def promise(name: str) -> tuple[bool, ...]:
        ending = words(name)[-1:]
        is_own_id = words(name) in (["id"], [*words(label), "id"])
        return name in unique, is_own_id, ending in (["name"], ["title"]), ending == ["id"]

    if not (candidates := sorted(filter(is_distinct, records[0]))):
        raise SettingsError(f"No property tells its {label} nodes apart, so I cannot list them.")
    return max(candidates, key=promise)


@dataclass(frozen=True)
class FoundRecords:
    """The result of searching one declared set of records."""

    access: SourceAccess
    name: str
    attempt: Attempt
    """A query that returns just these, which the analyst can build on."""
    is_private: bool


def declared(ctx: RunContext) -> list[tuple[SourceAccess, str, RecordSearch]]:
    named = ctx.request.source
    return [
        (access, name, search)
        for access in (ctx.candidates() if named else ctx.usable_sources.values())
        if named or not access.configured.standby
        for name, search in access.configured.context.search.items()
    ]


def offer_of_search(ctx: RunContext, question: str) -> tuple[Choices, ...]:
    """For a question that found no rows, and may have been a loose description."""
    names = dict.fromkeys(name for access, name, _ in declared(ctx) if access.channel)
    prompt = f"I can also search the {' and '.join(names)} by description:"
    return (Choices(prompt, (f"{ctx.command('search')} {question}",)),) if names else ()


async def search_records(ctx: RunContext, text: str, strategy: Strategy) -> list[FoundRecords]:
    found = []
    for access, name, search in declared(ctx) if strategy != "graph" else ():
        try:
            if records := await _search(ctx, access, name, search, text, strategy):
                found.append(records)
        except ThreadqueryError as error:
            if access.channel:
                # An error can name any column of the query.
                is_public = access.channel == access.configured.visibility
                cause = ctx.services.redact(str(error)) if is_public else "It failed."
                ctx.trace.warn("source-down", f"I left out a search of {access.name}. {cause}")
    return found


async def _search(
    ctx: RunContext, access: SourceAccess, name: str, search: RecordSearch, text: str, how: Strategy
) -> FoundRecords | None:
    await access.check_hidden_names()
    indexed = search.query.rstrip(";") or NEAREST_NODES
    if access.asker.rows and await access.denies(indexed):
        return None
    whole = await access.source.vet(indexed, _with_askers_rows(access))
    # A match on a hidden column would give its text away, although it is never shown.
    if await access.verdict(indexed, access.asker) != whole:
        return None
    is_private = not access.channel or await access.verdict(indexed, access.channel) != whole
    if search.query:
        selection = await by_own_index(ctx, access, name, indexed, text, how)
    else:
        selection = await by_source_index(ctx, access, search.vector_index, text)
    if selection is None:
        return None
    result = await access.source.query(selection.query, access.asker)
    rank = {key: place for place, key in enumerate(selection.keys)}
    rows = sorted(result.rows, key=lambda row: rank.get(record_key(row[0]), len(rank)))
    query = Query(selection.query, access.language, access.name, len(rows), result.seconds)
    result = replace(result, rows=tuple(rows))
    attempt = Attempt(query, access.asker.fingerprint, whole, result, used=True)
    return FoundRecords(access, name, attempt, is_private) if rows else None
