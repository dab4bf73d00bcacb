"""The index of a source's declared records, which is brought up to date when it is searched."""

import json
from contextlib import suppress

from core.call import Call
from core.catalog import Clearance
from core.cells import Cell, to_json
from core.errors import SettingsError
from core.knowledge.library import Draft
from core.knowledge.passages import Passage
from core.knowledge.spelling import digest
from core.knowledge.store.documents import Document
from core.text import printable, shorten
from memory.store import StoreUnavailable, key

_RECORD_CHARACTERS = 2_000


async def record_index(call: Call, clearance: Clearance, name: str, query: str) -> Document:
    knowledge, store = call.services.knowledge, call.services.store
    space = digest("records", clearance.name, name)
    # A change to the query, or to what the source hides, makes the index stale at once.
    version = digest(query, clearance.configured.visibility.fingerprint)
    async with knowledge.indexing_records:
        held = next(iter(await knowledge.records.documents(space)), None)
        is_usable = held and await _has_current_vectors(call, held)
        with suppress(StoreUnavailable):
            if held and is_usable and await store.get(key("records", space)) == version:
                return held
        columns, passages = await _read(clearance, name, query)
        content = digest(*columns, *(f"{passage.place} {passage.text}" for passage in passages))
        if not (held and is_usable and held.digest == content):
            await knowledge.records.prepare()
            draft = Draft(
                space=space,
                name=name,
                digest=content,
                by="",
                passages=passages,
                kind="records",
                columns=columns,
            )
            held = (
                await knowledge.records.add(draft, lambda _: call.progress("Indexing records"))
            ).document
            call.trace.did("searcher", "index a source's records")
        with suppress(StoreUnavailable):
            seconds = call.services.knowledge_options.records_seconds
            await store.put(key("records", space), version, seconds)
        return held


def record_key(cell: Cell) -> str:
    return json.dumps(to_json(cell))


async def _has_current_vectors(call: Call, document: Document) -> bool:
    vectoriser = call.services.knowledge.records.vectoriser
    return document.model == vectoriser.model_name or not await vectoriser.can_write()


async def _read(
    clearance: Clearance, name: str, query: str
) -> tuple[tuple[str, ...], list[Passage]]:
    result = await clearance.source.query(query, clearance.configured.visibility)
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
