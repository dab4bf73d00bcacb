"""Running the verified questions again, to find those that a change of schema broke."""

from dataclasses import dataclass

from core.analysis.context_file import VerifiedQuestion
from core.analysis.literals import with_literals
from core.analysis.verified import example_values, verified_questions
from core.call import Call
from core.catalog import Clearance
from core.checks.check import inspection_of
from core.checks.registry import check_before
from core.errors import SourceUnavailable, ThreadqueryError


@dataclass(frozen=True)
class Rerun:
    source: str
    question: str
    problem: str | None


async def rerun_verified(call: Call) -> list[Rerun]:
    return [
        Rerun(clearance.name, entry.questions[0], await _problem(call, clearance, entry))
        for clearance in call.candidates()
        for entry in await verified_questions(call, clearance)
    ]


async def broken_verified(call: Call, clearance: Clearance) -> list[Rerun]:
    """Runs none of them, and passes over those that are only out of this audience's sight."""
    whole = Clearance(clearance.configured, clearance.configured.visibility, None)
    return [
        Rerun(clearance.name, entry.questions[0], problem)
        for entry in await verified_questions(call, clearance)
        if (problem := await _problem(call, whole, entry, runs=False))
        and not await clearance.denies(entry.query)
    ]


async def _problem(
    call: Call, clearance: Clearance, entry: VerifiedQuestion, *, runs: bool = True
) -> str | None:
    source = clearance.source
    try:
        known = {f"{t.name}.{c.name}" for t in (await clearance.schema()).tables for c in t.columns}
        for name, kind in entry.slots.items():
            if "." in kind and kind not in known:
                return f"Its slot {name} reads {kind}, which does not exist."
        parameters = await example_values(clearance, entry)
        # A graph answers a query on a renamed label or property with no rows, and no error.
        grounder, seconds = clearance.configured.grounder, call.services.limits.probe_seconds
        inspection = await inspection_of(source, grounder, clearance.asker, seconds)
        filled = with_literals(entry.query, parameters, source.dialect)
        if findings := await check_before(filled, inspection):
            return findings[0].message
        await (source.query if runs else source.vet)(
            entry.query, clearance.asker, parameters or None
        )
    except SourceUnavailable:
        raise
    except ThreadqueryError as error:
        return str(error)
    return None
