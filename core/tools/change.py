"""The tool that explains a change. The command `why`, its button and alerts share its steps."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from core.context.run import RunContext
from core.grounding.metrics import TIME
from core.reports.change.measure import Measure
from core.reports.change.periods import compared_periods, direction_in
from core.reports.series import TimeSeries, series_of
from core.sources.result import Result
from core.sources.sql.engines import ENGINES
from core.tools.execution import Candidate, begin, draft_for, row_limit_notices, vet
from core.tools.metrics import metric_draft
from core.tools.rows import run_draft, run_query
from core.tools.tool import Explanation, ToolContext, ToolResult, first_rows, rows_text
from core.types.errors import BadInput
from core.types.reply import Part, Query
from core.types.text import counted

if TYPE_CHECKING:
    from core.reports.change.analysis import Analysis

_FOR_GRAPHS = (
    "I cannot split a Cypher series by myself. Give why a query that returns some dimensions and "
    "the columns before and after."
)
# Of a query's own time: after this long, no further dimension is tried.
_QUERY_TIMES = 8


async def explain_change(
    tool: ToolContext,
    query: str = "",
    metric: str = "",
    after: str = "",
    before: str = "",
    by: str = "month",
    source: str = "",
) -> ToolResult:
    """Find what accounts for a change; the asker gets the analysis. query gives a row for each
    period, with its date and one sum, count or ratio, over a dozen periods or more. Or name a
    governed metric, and a period for by. after and before are periods' first days."""
    if metric:
        access = tool.access(source)
        draft = await metric_draft(access, [metric], [f"{TIME}__{by}"], "")
        ran = await run_draft(tool, access, draft, show=True)
    else:
        ran = await run_query(tool, query, show=True, source=source)
    if (candidate := ran.candidate) is None:
        return ran
    # As with a table, a finding goes back once.
    tries = sum(each.query.text == candidate.draft.query.text for each in tool.run.trace.attempts)
    if (
        tries == 1
        and not tool.is_alone
        and any(finding.check.sent_back for finding in candidate.findings)
    ):
        advice = "Not analysed yet. Correct it or, if it is right, call this again unchanged."
        return ToolResult(f"{advice}\n{ran.text}", may_repeat=True)
    periods = None
    if after:
        series = series_of(candidate.result, tool.question)
        later = series.period_at(after)
        periods = series.period_at(before) if before else later - 1, later
    explanation = await explain(tool.run, candidate, tool.question, periods)
    seen = explanation.summary if tool.run.services.model_options.share_rows else "It is analysed."
    return ToolResult(
        seen
        + "\nThe asker gets this. You may show more that sheds light on it." * (not tool.is_alone),
        explanation=explanation,
    )


async def explain(
    ctx: RunContext, candidate: Candidate, question: str, periods: tuple[int, int] | None = None
) -> Explanation:
    """For a query that has run: a series, or slices with the columns `before` and `after`."""
    # Here, since it loads numpy and scipy.
    from core.reports.change.analysis import Analysis, Split, cube_of
    from core.reports.change.causes import find_causes
    from core.reports.change.report import ChangeReport

    result, queries = candidate.result, [candidate.attempt.query]
    asked = "" if question == candidate.draft.written else question
    await ctx.progress("Looking for what accounts for it")
    if {"before", "after"} & {column.casefold() for column in result.columns}:
        if result.cut_off:
            raise BadInput("That query has too many rows to read whole. Give it fewer dimensions.")
        cube = await asyncio.to_thread(cube_of, result)
        causes = await asyncio.to_thread(find_causes, cube)
        split = Split(cube, queries[0].text, result)
        analysis = Analysis(
            "the ratio" if cube.is_ratio else "the total", "before", "after", split, causes
        )
    else:
        series = series_of(result, asked)
        periods = periods or compared_periods(series, asked, ctx.wall_clock)
        analysis = await _analysed(ctx, candidate, series, periods)
        queries.append(await _recorded(ctx, candidate, analysis))
    report = ChangeReport(analysis, direction_in(asked))
    candidate.attempt.used, ctx.trace.extras["causes"] = True, report.causes
    for finding in candidate.findings:
        ctx.trace.warn(finding.kind, finding.message)
    limits = await row_limit_notices(ctx, candidate.access, ctx.trace.attempts[-1])
    parts: tuple[Part, ...] = (*report.parts, *limits, *queries)
    table = Result(report.table.columns, report.table.rows)
    told = [report.conclusion, *analysis.caveats, rows_text(table, first_rows(table, 10, 3_000))]
    return Explanation(parts, "\n".join(told), candidate)


async def _analysed(
    ctx: RunContext, candidate: Candidate, series: TimeSeries, periods: tuple[int, int]
) -> "Analysis":
    from core.reports.change.analysis import Analyst, CappedReader

    access, seconds = candidate.access, ctx.services.limits.query_seconds * _QUERY_TIMES
    # A cause is named in the reply, so the search sees no more than the reply's readers may.
    read = CappedReader(access.source, ctx.readers_of(access), ctx.query_timezone, seconds)
    measure = await _measure(ctx, candidate, series)
    analysis = await Analyst(measure, series, read, ctx.wall_clock).explain(*periods)
    ctx.trace.did("analyst", f"split the change: {counted(read.count, 'query')}")
    return analysis


async def _measure(ctx: RunContext, candidate: Candidate, series: TimeSeries) -> Measure:
    from core.reports.change.governed_measure import GovernedMeasure
    from core.reports.change.sql_measure import SqlMeasure

    access, columns = candidate.access, candidate.result.columns
    if access.language == "cypher":
        raise BadInput(_FOR_GRAPHS)
    grounder, readers = access.configured.grounder, ctx.readers_of(access)
    governed = [m for m in await grounder.metrics(readers) if m.name == series.name]
    if candidate.draft.metrics and governed:

        async def compile_query(metrics: Sequence[str], groups: Sequence[str]) -> str:
            return (await metric_draft(access, metrics, groups, candidate.draft.where)).query.text

        engine = ENGINES[access.source.dialect]
        return GovernedMeasure(governed[0], columns[series.time_column], engine, compile_query)
    query = access.standing_alone(candidate.attempt.record(0))
    schema = await grounder.schema(readers)
    # Joined to such a table, the rows that a rule hides would pass for rows with no value.
    own = candidate.attempt.vetted.tables if candidate.attempt.vetted else frozenset()
    closed = {name for name in schema.by_name.keys() - own if readers.limits_rows_of(name)}
    links = (link for link in schema.links if closed.isdisjoint((link.start, link.end)))
    schema = replace(schema, links=tuple(links))
    return SqlMeasure(query, schema, columns, series.time_column, series.value_column)


async def _recorded(ctx: RunContext, candidate: Candidate, analysis: "Analysis") -> Query:
    """Of all the analysis's queries, the one that its table comes from."""
    access, result = candidate.access, analysis.split.result
    query = draft_for(access, analysis.split.query, "person").query
    attempt = begin(ctx, access, replace(query, row_count=result.row_count, seconds=result.seconds))
    await vet(ctx, access, attempt)
    attempt.result, attempt.used = result, True
    return attempt.query
