"""Choosing among sources by their names and schemas, and passing over those that are down."""

import asyncio
import time
from collections.abc import Sequence

from core.analysis.extraction import language_of_query
from core.analysis.grounding.grounding import Grounding
from core.analysis.words import terms
from core.call import Call
from core.catalog import Clearance
from core.errors import AccessDenied, Refused, SettingsError, SourceUnavailable, ThreadqueryError
from core.sources.schema import Schema

_REST_SECONDS = 30
# What the last turn's source starts with: a follow-up has few words to go by.
_HEAD_START = 1.0
_KINDS = {
    "mysql": "mysql mariadb",
    "postgres": "postgres postgresql",
    "sqlite": "sqlite",
    "cypher": "graph neo4j",
}


def without_standby(clearances: Sequence[Clearance], last: str | None = None) -> list[Clearance]:
    active = [c for c in clearances if not c.configured.standby or c.name == last]
    return active or list(clearances)


async def reachable(
    call: Call, clearances: Sequence[Clearance], last: str | None = None
) -> dict[Clearance, Schema]:
    """The schemas of the sources that answer. The others become warnings, unless none does."""
    clearances = without_standby(clearances, last)
    if all(_resting(clearance) for clearance in clearances):
        for clearance in clearances:
            clearance.configured.down_until = 0
    schemas = await asyncio.gather(*map(_schema_unless_down, clearances))
    up = {c: schema for c, schema in zip(clearances, schemas, strict=True) if schema is not None}
    down = [clearance for clearance in clearances if clearance not in up]
    if not up:
        call.trace.private |= any(clearance.room is None for clearance in down)
        raise SourceUnavailable(" ".join(c.configured.down_because for c in down))
    for clearance in down:
        if clearance.room is not None:
            cause = call.services.redact(clearance.configured.down_because)
            call.trace.warn("source-down", f"I left out {clearance.name}. {cause}")
    return up


def best_sources(
    groundings: dict[Clearance, Grounding], question: str, last: str | None
) -> list[Clearance]:
    """One source if the question's words settle it, else all that are still in the running."""
    asked = set(terms(question))
    called = {c: asked & set(terms(f"{c.name} {_KINDS[c.source.dialect]}")) for c in groundings}
    scores = {
        clearance: grounding.score + len(called[clearance]) + _HEAD_START * (clearance.name == last)
        for clearance, grounding in groundings.items()
    }
    best = max(scores, key=scores.__getitem__)
    # A source also stays in if the question names something that only it has.
    unexplained = asked - called[best] - _names(groundings[best], columns=True)
    return [
        clearance
        for clearance, score in scores.items()
        if score > scores[best] - _HEAD_START
        or unexplained & (called[clearance] | _names(groundings[clearance], columns=False))
    ]


def _names(grounding: Grounding, *, columns: bool) -> set[str]:
    tables = [grounding.schema.by_name[name] for name in grounding.tables]
    names = [table.bare_name for table in tables]
    names += [column.name for table in tables if columns for column in table.columns]
    return set(terms(" ".join(names)))


async def source_for_query(
    clearances: Sequence[Clearance], query: str, last: str | None
) -> Clearance:
    """The source whose language and tables fit, preferring the one last used."""
    language = language_of_query(query)
    speaking = [clearance for clearance in clearances if clearance.language == language]
    ranked = sorted(
        speaking or clearances, key=lambda c: (c.name != last, c.configured.standby, _resting(c))
    )
    if len(ranked) == 1:
        return ranked[0]
    # Failing a fit, the source whose own error says the most.
    closest = None
    for clearance in ranked:
        try:
            await clearance.source.vet(query, clearance.asker)
        except ThreadqueryError as error:
            if isinstance(error, AccessDenied | SourceUnavailable) or type(error) is Refused:
                closest = closest or clearance
        else:
            return clearance
    return closest or ranked[0]


def _resting(clearance: Clearance) -> bool:
    return time.monotonic() < clearance.configured.down_until


async def _schema_unless_down(clearance: Clearance) -> Schema | None:
    if _resting(clearance):
        return None
    try:
        return await clearance.schema()
    except (SourceUnavailable, SettingsError) as error:
        clearance.configured.down_until = time.monotonic() + _REST_SECONDS
        clearance.configured.down_because = str(error)
        return None
