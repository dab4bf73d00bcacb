"""The analyst's stages that check a query, and what becomes of a finding.

A model's query is fixed if the finding has a fix. Otherwise the finding goes back to the model.
If the model keeps its query, or a person wrote it, the finding becomes a warning on the reply.
"""

from dataclasses import replace

from core.agent.state import State, Update
from core.checks.check import Finding
from core.context.run import RunContext
from core.tools.execution import find_faults

_MOST_FIXES = 6


async def check_names(state: State, ctx: RunContext) -> Update:
    draft = state.drafted
    if draft.author == "verified":
        return {}
    findings, _ = await find_faults(ctx, state.step.access, draft, state.step.task, None)
    _record(ctx, "check its names", findings)
    return {"findings": tuple(findings), **_respond(ctx, state, findings)}


async def check_meaning(state: State, ctx: RunContext) -> Update:
    candidate = state.candidate
    assert candidate is not None, "only a query that ran has a meaning to check"
    if candidate.draft.author == "verified":
        return {}
    found, is_checked = await find_faults(
        ctx, candidate.access, candidate.draft, state.step.task, candidate.result
    )
    _record(ctx, "check its meaning", found)
    candidate = replace(candidate, findings=(*candidate.findings, *found), is_checked=is_checked)
    return {"candidate": candidate, **_respond(ctx, state, found)}


def _respond(ctx: RunContext, state: State, findings: list[Finding]) -> Update:
    draft = state.drafted
    fix = next((finding.fix for finding in findings if finding.fix), None)
    if fix and draft.author == "model" and len(draft.changes) < _MOST_FIXES:
        ctx.trace.did("analyst", f"fix the query: {fix.change}")
        query = replace(draft.query, text=fix.query)
        fixed = replace(draft, query=query, changes=(*draft.changes, fix.change))
        return {"verdict": "fixed", "draft": fixed}
    # A finding goes back only once: a model that kept its query has given its answer.
    seen = [*state.sent_back, *(finding for each in state.tried for finding in each.findings)]
    new = [f for f in findings if f.check.sent_back and f not in seen]
    if not (new and state.may_send_back):
        return {}
    share_rows = ctx.services.model_options.share_rows
    told = (finding.for_model(share_rows=share_rows) for finding in new)
    return {"verdict": "sent back", "hint": " ".join(told), "sent_back": (*state.sent_back, *new)}


def _record(ctx: RunContext, action: str, findings: list[Finding]) -> None:
    if findings:
        attempt = ctx.trace.attempts[-1]
        attempt.error = attempt.error or " ".join(finding.message for finding in findings)
        ctx.trace.failed("analyst", f"{action}: {', '.join(f.kind for f in findings)}")
    else:
        ctx.trace.did("analyst", action)
