"""Ends a step: keeps the last query that ran, with its warnings, or fails the run."""

import re

from core.agent.state import State, Update
from core.agent.steps import Step, is_passable
from core.context.files import calls_in
from core.context.run import RunContext
from core.sources.result import Result
from core.tools.execution import Candidate
from core.types.errors import ModelError, OverBudget, QueryError, ThreadqueryError, Unsupported
from core.types.options import Limits
from core.types.text import counted


async def settle(state: State, ctx: RunContext) -> Update:
    last = state.candidate
    others = [c for c in state.shown if not (last and c.draft.query == last.draft.query)]
    kept = [*others, *filter(None, [last])]
    fresh: Update = {
        "opening": [],
        "exchange": [],
        "looks": {},
        "shown": [],
        "is_repeating": False,
        "draft": None,
        "problem": None,
        "findings": (),
        "sent_back": (),
        "repairs": 0,
        "candidate": None,
    }
    if not kept:
        if not (state.parts or state.explanation):
            raise _failure(ctx, state)
        # The answer was complete, and the model then offered one more query.
        return {**fresh, "steps": []}

    for candidate in kept:
        # What the checks found is now a warning on the answer, and no longer why it was set aside.
        candidate.attempt.used, candidate.attempt.error = True, None
        _warn(ctx, state, candidate)
    if state.problem and not last:
        cause = ctx.services.redact(str(state.problem))
        ctx.trace.warn("unfinished", f"This may be only a part of the answer. {cause}")
        if not isinstance(state.problem, ModelError | OverBudget):
            ctx.audience.use_unvetted_text()
    # With no rows there is nothing for a later step to go on, unless it joins.
    later = state.steps[1:]
    if not (kept[-1].result.rows or (later and later[-1].access.configured.channel)):
        later = []
    if later and not (is_passable(kept[-1].result) or later[-1].access.configured.channel):
        later.append(Step(ctx.uploads_access, state.question))
    # A join holds the queries of its steps, whose own rows are no part of the answer.
    joined = {query for each in kept for _, query in calls_in(each.draft.query.text)}
    for each in state.done:
        each.attempt.used = each.draft.query.text.strip() not in joined
    done = [*(each for each in state.done if each.attempt.used), *kept]
    return {**fresh, "steps": later, "done": done, "tables": len(kept), "parts": ()}


def _failure(ctx: RunContext, state: State) -> ThreadqueryError:
    problem = state.problem or QueryError("The query names things that do not exist.")
    for finding in state.findings:
        ctx.trace.warn(finding.kind, finding.message)
    if not (state.repairs and isinstance(problem, QueryError | Unsupported)):
        return problem
    tries = f"The model's query still failed after {counted(state.repairs, 'repair')}."
    return type(problem)(f"{tries} {problem}")


def _warn(ctx: RunContext, state: State, candidate: Candidate) -> None:
    trace = ctx.trace
    for finding in candidate.findings:
        trace.warn(finding.kind, finding.message)
    if not candidate.is_checked:
        trace.warn("unchecked", "Some checks on this answer ran out of time and were skipped.")
    standing = {finding.kind for finding in candidate.findings}
    for finding in state.sent_back:
        # Another value, or none, may make it the answer to another question.
        if finding.kind == "unknown-value" and finding.kind not in standing:
            trace.warn(finding.kind, f"{finding.message} The model then changed that filter.")
    will_be_joined = len(state.steps) > 1 and state.steps[-1].access.configured.channel
    if state.done and not (state.parts or will_be_joined or "step" in candidate.draft.written):
        trace.warn("unused-step", "This query does not use the rows of the step before it.")
    warn_of_rows(ctx, candidate)


def warn_of_rows(ctx: RunContext, candidate: Candidate) -> None:
    trace, limits, result = ctx.trace, ctx.services.limits, candidate.result
    read = candidate.attempt.vetted.tables if candidate.attempt.vetted else ()
    uploads = [t for t in ctx.uploads if candidate.access.configured.channel and t.name in read]
    for table in (each for each in uploads if each.doubt):
        trace.warn("doubtful-totals", f"{table.name}: {table.doubt}")
    for column in (each for table in uploads for each in table.columns if each.doubt):
        if re.search(rf"(?<!\w){re.escape(column.name)}(?!\w)", candidate.attempt.query.text, re.I):
            trace.warn("unread-values", column.doubt)
    if result.filtered_tables:
        trace.warn("row-security", _filtered(result, candidate.attempt.query.text))
    if result.in_own_zone:
        trace.warn(
            "timezone",
            f"Days are cut in the database's own time zone here, and not in {ctx.timezone.key}, "
            "because a view that the query reads relies on it.",
        )
    if result.cut_off:
        trace.warn("truncated", _cut_off(result, limits))
    if result.shortened:
        trace.warn("shortened", f"Long values are cut to {limits.cell_characters:,} characters.")


def _filtered(result: Result, query: str) -> str:
    # The name of a table behind a view may be hidden from the asker.
    written = set(re.findall(r"\w+", query.casefold()))
    names = [t for t in result.filtered_tables if t.rpartition(".")[2].casefold() in written]
    if len(names) < len(result.filtered_tables):
        names.append("a table that this query reads indirectly")
    return (
        f"The database's row-level security may hide some or all rows of {' and '.join(names)} "
        "from my account, so this answer may be incomplete. An admin can run threadquery doctor."
    )


def _cut_off(result: Result, limits: Limits) -> str:
    cut = f"The result is cut off after {counted(result.row_count, 'row')}"
    if result.cap == "disk":
        return f"{cut}: I could not write more to disk. An admin can check the temporary folder."
    if result.cap == "query_seconds":
        cut += f", when its {limits.query_seconds:g} s were up"
    return f"{cut} (limits.{result.cap or 'rows'}). Narrow the question to see the rest."
