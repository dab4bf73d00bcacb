"""Search over a source's records. An index picks the keys; the rows come from the source."""

from dataclasses import dataclass, replace

from core.call import Call
from core.catalog import Clearance
from core.errors import ThreadqueryError
from core.knowledge.search.declaration import RecordSearch
from core.knowledge.search.record_index import record_key
from core.knowledge.search.record_selection import NEAREST_NODES, by_own_index, by_source_index
from core.knowledge.search.retrieval import Strategy
from core.reply import Choices, Query
from core.trace import Attempt


@dataclass(frozen=True)
class Records:
    clearance: Clearance
    name: str
    attempt: Attempt
    """A query that returns just these, which the analyst can build on."""
    is_private: bool


def declared(call: Call) -> list[tuple[Clearance, str, RecordSearch]]:
    named = call.request.source
    return [
        (clearance, name, search)
        for clearance in (call.candidates() if named else call.clearances.values())
        if named or not clearance.configured.standby
        for name, search in clearance.configured.context.search.items()
    ]


def offer_of_search(call: Call, question: str) -> tuple[Choices, ...]:
    """For a question that found no rows, and may have been a loose description."""
    names = dict.fromkeys(name for clearance, name, _ in declared(call) if clearance.room)
    prompt = f"I can also search the {' and '.join(names)} by description:"
    return (Choices(prompt, (f"{call.command('search')} {question}",)),) if names else ()


async def search_records(call: Call, text: str, strategy: Strategy) -> list[Records]:
    found = []
    for clearance, name, search in declared(call) if strategy != "graph" else ():
        try:
            if records := await _search(call, clearance, name, search, text, strategy):
                found.append(records)
        except ThreadqueryError as error:
            if clearance.room:
                # An error can name any column of the query.
                is_public = clearance.room == clearance.configured.visibility
                cause = call.services.redact(str(error)) if is_public else "It failed."
                call.trace.warn("source-down", f"I left out a search of {clearance.name}. {cause}")
    return found


async def _search(
    call: Call, clearance: Clearance, name: str, search: RecordSearch, text: str, how: Strategy
) -> Records | None:
    await clearance.check_hidden_names()
    indexed = search.query.rstrip(";") or NEAREST_NODES
    whole = await clearance.source.vet(indexed, clearance.configured.visibility)
    # A match on a hidden column would give its text away, although it is never shown.
    if await clearance.verdict(indexed, clearance.asker) != whole:
        return None
    is_private = not clearance.room or await clearance.verdict(indexed, clearance.room) != whole
    if search.query:
        selection = await by_own_index(call, clearance, name, indexed, text, how)
    else:
        selection = await by_source_index(call, clearance, search.vector_index, text)
    if selection is None:
        return None
    result = await clearance.source.query(selection.query, clearance.asker)
    rank = {key: place for place, key in enumerate(selection.keys)}
    rows = sorted(result.rows, key=lambda row: rank.get(record_key(row[0]), len(rank)))
    query = Query(selection.query, clearance.language, clearance.name, len(rows), result.seconds)
    result = replace(result, rows=tuple(rows))
    attempt = Attempt(query, clearance.asker.fingerprint, whole.withheld, result, used=True)
    return Records(clearance, name, attempt, is_private) if rows else None
