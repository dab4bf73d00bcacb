"""The analyst's checks: a finding is mended, else sent back, else left to become a warning."""

from dataclasses import replace

from core.agent.state import State, Update
from core.analysis.checks import by_language
from core.analysis.checks.inspection import Finding, Inspection
from core.analysis.prompting import VERIFIED_EXAMPLES
from core.analysis.schema_text import DEFINITIONS
from core.call import Call

_MOST_MENDS = 6
# No rewrite settles a tie, and a model that found no table to read would only guess one.
_ONLY_WARNED = ("hidden-tie", "no-data")
# For a model that may not see rows: these findings quote them as evidence.
_WITHOUT_EVIDENCE = {
    "merged-names": "it groups by a name that different records share. Group by the key too.",
    "fan-out": "a join repeats rows, which inflates a total.",
    "unknown-value": "it filters on a value that the column does not hold.",
    "wrong-join": "it joins on columns that are not related.",
    "null-logic": "it compares with NULL, which is never true.",
    "day-cut-off": "its date range leaves out most of the last day.",
    "missing-join": "two of its tables are not joined.",
}


async def check_names(state: State, call: Call) -> Update:
    draft = state.drafted
    if draft.author == "verified":
        return {}
    findings = await by_language.check_names(draft.query.text, await _inspection(call, state))
    _record(call, "check its names", findings)
    return {"findings": tuple(findings), **_respond(call, state, findings)}


async def check_meaning(state: State, call: Call) -> Update:
    candidate = state.candidate
    assert candidate is not None, "only a query that ran has a meaning to check"
    if candidate.draft.author == "verified":
        return {}
    inspection = await _inspection(call, state)
    found = await by_language.check_meaning(
        candidate.draft.query.text, candidate.result, inspection
    )
    _record(call, "check its meaning", found)
    if inspection.unfinished:
        call.trace.warn("unchecked", "Some checks on this answer ran out of time and were skipped.")
    candidate = replace(candidate, findings=(*candidate.findings, *found))
    return {"candidate": candidate, **_respond(call, state, found)}


def _respond(call: Call, state: State, findings: list[Finding]) -> Update:
    draft = state.drafted
    mend = next((finding.mend for finding in findings if finding.mend), None)
    if mend and draft.author == "model" and len(draft.changes) < _MOST_MENDS:
        call.trace.did("analyst", f"mend the query: {mend.change}")
        query = replace(draft.query, text=mend.query)
        mended = replace(draft, query=query, changes=(*draft.changes, mend.change))
        return {"verdict": "mended", "draft": mended}
    # A model that has ignored a finding once will do so again.
    new = [f for f in findings if f.kind not in _ONLY_WARNED and f not in state.sent_back]
    if not (new and state.may_send_back):
        return {}
    share_rows = call.services.model_options.share_rows
    told = (f.message if share_rows else _WITHOUT_EVIDENCE.get(f.kind, f.message) for f in new)
    return {"verdict": "sent back", "hint": " ".join(told), "sent_back": (*state.sent_back, *new)}


async def _inspection(call: Call, state: State) -> Inspection:
    """A finding may quote what it saw, so it sees no more than the reply's readers may."""
    clearance = state.step.clearance
    visibility = clearance.asker if call.trace.private else clearance.room or clearance.asker
    question = state.step.task if state.drafted.author == "model" else ""
    limits = call.services.limits
    inspection = await by_language.inspection_of(clearance, visibility, limits, question)
    inspection.timezone = call.query_timezone
    # The first message holds only examples, and those of a repair repeat the model's own query.
    told = state.messages[1 : -2 if state.repairs else None]
    years = (str(call.today.year + step) for step in (-1, 0, 1))
    inspection.told = " ".join([*years, *(text for _, text in told)])
    taught = any(heading in inspection.told for heading in (DEFINITIONS, VERIFIED_EXAMPLES))
    inspection.stands_alone = len(told) == 1 and not (taught or state.background)
    return inspection


def _record(call: Call, action: str, findings: list[Finding]) -> None:
    if findings:
        attempt = call.trace.attempts[-1]
        attempt.error = attempt.error or " ".join(finding.message for finding in findings)
        call.trace.failed("analyst", f"{action}: {', '.join(f.kind for f in findings)}")
    else:
        call.trace.did("analyst", action)
