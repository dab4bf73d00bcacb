"""The tools that read rows."""

from sqlglot import exp

from core.checks.names import in_other_case, suggestion
from core.context.files import calls_in
from core.context.routing import source_for_query
from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.grounding.profiles import SAMPLED_ROWS, structure_of
from core.models.extraction import language_of_query, unfenced
from core.sources.cypher.syntax import every
from core.sources.quoting import literal, quoted, table_name
from core.sources.result import Result
from core.tools.execution import (
    Candidate,
    Draft,
    begin,
    draft_for,
    execute,
    find_faults,
    rejection_for_model,
    vet,
)
from core.tools.schema import look_at, unquoted
from core.tools.tool import ToolContext, ToolResult, first_rows, rows_text
from core.types.errors import BadInput, QueryError, Refused, ThreadqueryError, Unsupported
from core.types.reply import Query
from core.types.schema import Dialect, TableSchema
from core.types.text import shorten

_MOST_VALUES = 30
_MOST_PATHS = 60


async def run_query(
    tool: ToolContext, query: str, show: bool = False, source: str = ""
) -> ToolResult:
    """Run a read-only query and get its first rows. With show, the asker gets the table too."""
    ctx, text = tool.run, unfenced(query.strip())
    if calls_in(text) or (not source and language_of_query(text) != tool.default.language):
        source = (await source_for_query(ctx, ctx.candidates(), text, None)).name
    access = tool.access(source)
    return await run_draft(tool, access, draft_for(access, text, "model"), show)


async def run_draft(
    tool: ToolContext, access: SourceAccess, draft: Draft, show: bool
) -> ToolResult:
    ctx = tool.run
    attempt = begin(ctx, access, draft.query)
    share_rows = ctx.services.model_options.share_rows
    await ctx.progress("Running a query" if show else "Trying a query")

    result, failure = None, ""
    try:
        await vet(ctx, access, attempt)
    except (QueryError, Unsupported):
        failure = attempt.error or ""
    except Refused as error:
        # The model may go on as if it had worked, so the asker must know.
        ctx.trace.warn("refused", f"I refused one of the model's queries. {error}")
        raise
    findings, _ = await find_faults(ctx, access, draft, tool.question, None)
    if not failure:
        try:
            result = await execute(ctx, access, attempt, overflow=show)
        except ThreadqueryError:
            failure = rejection_for_model(ctx, attempt)
    is_checked = True
    if result is not None:
        later, is_checked = await find_faults(ctx, access, draft, tool.question, result)
        findings += later
    told = [f"A check found: {finding.for_model(share_rows=share_rows)}" for finding in findings]
    if result is None:
        return ToolResult("\n".join([f"Error: {failure}", *told]), failed=True)
    rows = first_rows(result, ctx.services.limits.model_rows, tool.characters * 3 // 4)
    seen = rows_text(result, rows) if share_rows else "It ran. You may not see its rows."
    candidate = Candidate(access, draft, attempt, result, tuple(findings), is_checked)
    return ToolResult("\n".join([*told, seen]), candidate, show)


async def sample_values(
    tool: ToolContext, table: str, column: str, like: str = "", source: str = ""
) -> ToolResult:
    """Get a column's commonest values with counts, or its JSON paths. like: text they contain."""
    access = tool.access(source)
    found = await look_at(tool, access, table)
    names = [each.name for each in found.columns]
    name = column if column in names else in_other_case(unquoted(column), names)
    if name is None:
        raise BadInput(f"{found.name} has no {shorten(column, 80)}.{suggestion(column, names)}")
    sample, counts = _value_queries(found, name, like.strip("%").lower(), access.source.dialect)
    cells = [cell for (cell,) in (await _read(tool.run, access, sample)).rows]
    if not cells:
        return ToolResult("No row has such a value.")
    if structure := structure_of(cells, _MOST_PATHS):
        return ToolResult(f"In {len(cells):,} rows: {structure}")
    result = await _read(tool.run, access, counts)
    more = "\nThere are more values." if len(result.rows) > _MOST_VALUES else ""
    listed = Result(result.columns, result.rows[:_MOST_VALUES])
    return ToolResult(rows_text(listed, first_rows(listed, _MOST_VALUES, tool.characters)) + more)


def _value_queries(table: TableSchema, column: str, like: str, dialect: Dialect) -> tuple[str, str]:
    """One for the first values, and one that counts each value."""
    name, most = quoted(column, dialect), _MOST_VALUES + 1
    if dialect == "cypher":
        name = f"n.{name}"
        test = f"toLower(toStringOrNull({name})) CONTAINS {literal(like, dialect)}"
        start = (
            f"MATCH {every(table.kind, table.name)} WHERE {test if like else f'{name} IS NOT NULL'}"
        )
        return (
            f"{start} RETURN {name} LIMIT {SAMPLED_ROWS}",
            f"{start} RETURN {name} AS value, count(*) AS count ORDER BY count DESC LIMIT {most}",
        )
    text_type = exp.cast("x", "text").sql(dialect).removeprefix("CAST(x AS ").rstrip(")")
    test = f"LOWER(CAST({name} AS {text_type})) LIKE {literal(f'%{like}%', dialect)}"
    rows = f"FROM {table_name(table, dialect)} WHERE {test if like else f'{name} IS NOT NULL'}"
    return (
        f"SELECT {name} {rows} LIMIT {SAMPLED_ROWS}",
        f"SELECT {name}, COUNT(*) AS count {rows} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {most}",
    )


async def _read(ctx: RunContext, access: SourceAccess, text: str) -> Result:
    attempt = begin(ctx, access, Query(text, access.language, access.name))
    await vet(ctx, access, attempt)
    return await execute(ctx, access, attempt, overflow=False)
