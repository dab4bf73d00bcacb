"""Running the verified questions again, to find those that a change of schema broke."""

from dataclasses import dataclass

from core.checks.check import inspection_of
from core.checks.registry import check_before
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.context.verified import example_values, verified_questions
from core.grounding.context_file import VerifiedQuestion
from core.sources.quoting import with_literals
from core.types.errors import SourceUnavailable, ThreadqueryError


@dataclass(frozen=True)
class Rerun:
    """The outcome of trying one verified question again."""

    source: str
    question: str
    problem: str | None


async def rerun_verified(ctx: RunContext) -> list[Rerun]:
    return [
        Rerun(access.name, entry.questions[0], await _problem(ctx, access, entry))
        for access in ctx.candidates()
        for entry in await verified_questions(ctx, access)
    ]


async def broken_verified(ctx: RunContext, access: SourceAccess) -> list[Rerun]:
    """Runs none of them, and skips those that fail only because this audience may not run them."""
    whole = SourceAccess(access.configured, access.configured.visibility, None)
    return [
        Rerun(access.name, entry.questions[0], problem)
        for entry in await verified_questions(ctx, access)
        if (problem := await _problem(ctx, whole, entry, runs=False))
        and not await access.denies(entry.query)
    ]


async def _problem(
    ctx: RunContext, access: SourceAccess, entry: VerifiedQuestion, *, runs: bool = True
) -> str | None:
    source = access.source
    try:
        known = {f"{t.name}.{c.name}" for t in (await access.schema()).tables for c in t.columns}
        for name, kind in entry.slots.items():
            if "." in kind and kind not in known:
                return f"Its slot {name} reads {kind}, which does not exist."
        parameters = await example_values(access, entry)
        # A graph answers a query on a renamed label or property with no rows, and no error.
        grounder, seconds = access.configured.grounder, ctx.services.limits.probe_seconds
        inspection = await inspection_of(source, grounder, access.asker, seconds)
        filled = with_literals(entry.query, parameters, source.dialect)
        if findings := await check_before(filled, inspection):
            return findings[0].message
        await (source.query if runs else source.vet)(entry.query, access.asker, parameters or None)
    except SourceUnavailable:
        raise
    except ThreadqueryError as error:
        return str(error)
    return None
