"""Guarding, checking and running one query. The graph's nodes and the tools share these steps."""

from dataclasses import dataclass, replace
from typing import Literal

from core.checks.check import Finding, inspection_of
from core.checks.registry import check_after, check_before
from core.context.files import FilesSource, calls_in
from core.context.run import RunContext
from core.context.sources import ConfiguredSource, SourceAccess
from core.context.trace import Attempt
from core.grounding.metrics import Metric, has_compiler
from core.sources.result import Result
from core.types.errors import ThreadqueryError
from core.types.reply import Notice, Query
from core.types.visibility import Visibility

# A metric's joins are the data team's own, but its filter is the model's.
_CHECKED_IN_METRICS = ("no-data", "unknown-value", "integer-division")


@dataclass(frozen=True)
class Draft:
    """A query that is about to be checked and run."""

    query: Query
    author: Literal["model", "person", "verified"]
    written: str
    """As its author wrote it, before any fix and with no earlier step's values."""
    changes: tuple[str, ...] = ()
    metrics: tuple[Metric, ...] = ()
    """The governed metrics from whose definitions it was compiled."""
    where: str = ""
    """The filter that they were asked for with."""


@dataclass(frozen=True)
class Candidate:
    """A query that ran, with what the checks still hold against it."""

    access: SourceAccess
    draft: Draft
    attempt: Attempt
    result: Result
    findings: tuple[Finding, ...]
    is_checked: bool = True
    """False if some checks ran out of time."""


def draft_for(access: SourceAccess, text: str, author: Literal["model", "person"]) -> Draft:
    return Draft(Query(text, access.language, access.name), author, written=text)


def begin(ctx: RunContext, access: SourceAccess, query: Query) -> Attempt:
    attempt = Attempt(query, scope=access.asker.fingerprint)
    ctx.trace.attempts.append(attempt)
    return attempt


async def vet(ctx: RunContext, access: SourceAccess, attempt: Attempt) -> None:
    """`Source.query` vets again. This tells early what is wrong, and who may see the rows."""
    text, parameters = attempt.query.text, dict(attempt.query.parameters) or None
    try:
        is_same = await access.suits_channel(text, parameters)
        ctx.audience.use_query(text, channel_gets_same=is_same)
        await access.check_hidden_names()
        attempt.vetted = await access.source.vet(text, access.asker, parameters)
    except ThreadqueryError as error:
        attempt.error = ctx.services.redact(str(error))
        raise


async def execute(
    ctx: RunContext, access: SourceAccess, attempt: Attempt, *, overflow: bool
) -> Result:
    """Run a query that `vet` has passed."""
    query = attempt.query
    try:
        result = await access.source.query(
            query.text,
            access.asker,
            dict(query.parameters) or None,
            overflow=overflow,
            timezone=ctx.query_timezone,
        )
    except ThreadqueryError as error:
        attempt.error = ctx.services.redact(str(error))
        raise
    attempt.result = result
    attempt.query = replace(query, row_count=result.row_count, seconds=result.seconds)
    return result


def rejection_for_model(ctx: RunContext, attempt: Attempt) -> str:
    """A server's error can quote a row, as in "invalid input for integer: 'Smith'"."""
    may_tell = ctx.services.model_options.share_rows
    return attempt.error if may_tell and attempt.error else "The database rejected it."


async def find_faults(
    ctx: RunContext, access: SourceAccess, draft: Draft, question: str, result: Result | None
) -> tuple[list[Finding], bool]:
    """The findings before a query runs, or else on its `result`; and whether all checks ended."""
    # A finding may quote what it saw, so it sees no more than the reply's readers may.
    visibility = ctx.readers_of(access)
    if isinstance(access.source, FilesSource) and calls_in(draft.query.text):
        return await _faults_of_join(ctx, access.source, visibility, draft, question, result)
    grounder, seconds = access.configured.grounder, ctx.services.limits.probe_seconds
    inspection = await inspection_of(access.source, grounder, visibility, seconds)
    inspection.by_model = draft.author == "model"
    inspection.timezone = ctx.query_timezone
    inspection.metrics = await grounder.metrics(visibility) if has_compiler() else ()
    inspection.only = _CHECKED_IN_METRICS if draft.metrics else None
    text, asked = draft.query.text, question if inspection.by_model else ""
    if result is None:
        findings = await check_before(text, inspection, asked)
    else:
        findings = await check_after(text, result, inspection, asked)
    return findings, not inspection.unfinished


async def _faults_of_join(
    ctx: RunContext,
    files: FilesSource,
    view: Visibility,
    draft: Draft,
    question: str,
    result: Result | None,
) -> tuple[list[Finding], bool]:
    """Each part is checked on its own source, and the whole once the parts' rows are tables."""
    text = draft.query.text
    parts = files.parts(text, view)
    if result is None:
        checks: list[tuple[SourceAccess, str, Result | None]] = [
            (access, query, None) for (_, query), access in parts.items()
        ]
    else:
        join = await files.join(text, view, ctx.query_timezone)
        checks = [(access, call[1], join.results[call]) for call, access in parts.items()]
        whole = SourceAccess(
            ConfiguredSource(source=join.source, grounder=join.source.grounder), Visibility(), None
        )
        checks += [(whole, join.rewritten(text), each) for each in (None, result)]
    findings, are_checked = [], True
    for access, query, rows in checks:
        part = replace(draft, query=replace(draft.query, text=query))
        found, is_checked = await find_faults(ctx, access, part, question, rows)
        # A fix would put the part in the place of the whole.
        findings += [replace(finding, fix=None) for finding in found]
        are_checked &= is_checked
    return findings, are_checked


async def row_limit_notices(
    ctx: RunContext, access: SourceAccess, attempt: Attempt
) -> list[Notice]:
    """What a reply says of the row rules that its query ran under."""
    if not (attempt.vetted and attempt.vetted.limits):
        return []
    # A rule's condition may name a column that only the asker sees.
    readers = ctx.readers_of(access)
    query = attempt.query
    vetted = await access.source.vet(query.text, readers, dict(query.parameters) or None)
    said = (
        f"{limit.table} where {limit.condition}" if limit.condition else f"part of {limit.table}"
        for limit in vetted.limits
    )
    return [Notice(f"Access rules limit this answer to {', and to '.join(said)}.")]
