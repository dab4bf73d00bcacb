"""Choosing among sources by their names and schemas, and passing over those that are down."""

import asyncio
import time
from collections.abc import Sequence

from core.context.files import calls_in
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.grounding.audience_index import Grounding
from core.models.extraction import language_of_query
from core.sources.sql.engines import ENGINES
from core.types.errors import (
    AccessDenied,
    Refused,
    SettingsError,
    SourceUnavailable,
    ThreadqueryError,
)
from core.types.schema import Schema
from core.types.words import terms

_REST_SECONDS = 30
# What the last turn's source starts with: a follow-up has few words to go by.
_HEAD_START = 1.0
_KINDS = {name: " ".join(e.schemes) for name, e in ENGINES.items()} | {"cypher": "graph neo4j"}


def without_standby(
    usable_sources: Sequence[SourceAccess], last: str | None = None
) -> list[SourceAccess]:
    active = [c for c in usable_sources if not c.configured.standby or c.name == last]
    return active or list(usable_sources)


async def reachable(
    ctx: RunContext, usable_sources: Sequence[SourceAccess], last: str | None = None
) -> dict[SourceAccess, Schema]:
    """The schemas of the sources that answer. The others become warnings, unless none does."""
    usable_sources = without_standby(usable_sources, last)
    if all(is_resting(access) for access in usable_sources):
        for access in usable_sources:
            access.configured.down_until = 0
    schemas = await asyncio.gather(*map(_schema_unless_down, usable_sources))
    up = {
        c: schema for c, schema in zip(usable_sources, schemas, strict=True) if schema is not None
    }
    down = [access for access in usable_sources if access not in up]
    if not up:
        ctx.audience.read(
            "why a source is down", channel_may_see=all(access.channel for access in down)
        )
        raise SourceUnavailable(" ".join(c.configured.down_because for c in down))
    for access in down:
        if access.channel is not None:
            cause = ctx.services.redact(access.configured.down_because)
            ctx.trace.warn("source-down", f"I left out {access.name}. {cause}")
    return up


def best_sources(
    groundings: dict[SourceAccess, Grounding], question: str, last: str | None
) -> list[SourceAccess]:
    """One source if the question's words settle it, else all that are still in the running."""
    asked = set(terms(question))
    called = {c: asked & set(terms(f"{c.name} {_KINDS[c.source.dialect]}")) for c in groundings}
    scores = {
        access: grounding.score + len(called[access]) + _HEAD_START * (access.name == last)
        for access, grounding in groundings.items()
    }
    best = max(scores, key=scores.__getitem__)
    # A source also stays in if the question names something that only it has.
    unexplained = asked - called[best] - _names(groundings[best], columns=True)
    return [
        access
        for access, score in scores.items()
        if score > scores[best] - _HEAD_START
        or unexplained & (called[access] | _names(groundings[access], columns=False))
    ]


def _names(grounding: Grounding, *, columns: bool) -> set[str]:
    tables = [grounding.schema.by_name[name] for name in grounding.tables]
    names = [table.bare_name for table in tables]
    names += [column.name for table in tables if columns for column in table.columns]
    return set(terms(" ".join(names)))


async def source_for_query(
    ctx: RunContext, usable_sources: Sequence[SourceAccess], query: str, last: str | None
) -> SourceAccess:
    """The source whose language and tables fit, preferring the one last used."""
    if calls_in(query):
        return ctx.uploads_access
    language = language_of_query(query)
    speaking = [access for access in usable_sources if access.language == language]
    ranked = sorted(
        speaking or usable_sources,
        key=lambda c: (c.name != last, c.configured.standby, is_resting(c)),
    )
    if len(ranked) == 1:
        return ranked[0]
    # Failing a fit, the source whose own error says the most.
    closest = None
    for access in ranked:
        try:
            await access.source.vet(query, access.asker)
        except ThreadqueryError as error:
            if isinstance(error, AccessDenied | SourceUnavailable) or type(error) is Refused:
                closest = closest or access
        else:
            return access
    return closest or ranked[0]


def is_resting(access: SourceAccess) -> bool:
    return time.monotonic() < access.configured.down_until


async def _schema_unless_down(access: SourceAccess) -> Schema | None:
    if is_resting(access):
        return None
    try:
        return await access.schema()
    except (SourceUnavailable, SettingsError) as error:
        access.configured.down_until = time.monotonic() + _REST_SECONDS
        access.configured.down_because = str(error)
        return None
