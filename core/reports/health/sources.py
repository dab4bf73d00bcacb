"""One source's health, as far as the channel may see it."""

import re
import time
from contextlib import suppress
from datetime import date, datetime
from zoneinfo import ZoneInfo

from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.quality.source import assess_source
from core.reports.health.changes import expected_fresh, note_changes, with_sizes, with_staleness
from core.reports.health.findings import HealthFindings, with_score
from core.reports.regression import broken_verified
from core.sources.quoting import quoted, table_name
from core.sources.source import Source
from core.sources.sql.engines import ENGINES
from core.sources.sql.quoting import bounded_count
from core.types.cells import Cell
from core.types.errors import QueryError, QueryTimeout, Refused, ThreadqueryError
from core.types.options import HealthOptions
from core.types.schema import Column, Schema, TableSchema
from core.types.text import counted, duration, shorten
from core.types.visibility import Visibility
from core.types.words import words
from memory.records import SourceState, TableState

_FEW_ROWS = 1_000
_LAST_ROWS = 1_000
_TIME_TYPE = re.compile("date|timestamp", re.IGNORECASE)
_OF_ACTIVITY = ("updated", "update", "modified", "changed", "created", "create", "inserted")
# Dates that lie ahead, or that describe the thing and not the row.
_NOT_ACTIVITY = frozenset(
    """birth born dob deadline deleted due end ends expected expiration expires expiry founded
    hire hired planned release released required scheduled until""".split()  # noqa: SIM905
)

_BROKEN_NAMED = 5


class TableStats:
    """Reads each table's size and newest date, by queries that stay cheap on a large table."""

    def __init__(
        self,
        source: Source,
        schema: Schema,
        visibility: Visibility,
        options: HealthOptions,
        timezone: ZoneInfo,
    ) -> None:
        self._source, self._schema, self._visibility = source, schema, visibility
        self._options, self._timezone = options, timezone
        self._is_graph = schema.dialect == "cypher"

    async def take(self, deadline: float, first: list[str]) -> dict[str, TableState]:
        """A table that there was no time or right to count has no `rows`."""
        states = {}
        for table in sorted(self._schema.tables, key=lambda table: table.name not in first):
            state = TableState(columns={column.name: column.type for column in table.columns})
            if table.kind != "view" and time.monotonic() < deadline:
                with suppress(QueryError, QueryTimeout, Refused):
                    state = await self._measured(table, state)
            states[table.name] = state
        return {table.name: states[table.name] for table in self._schema.tables}

    async def _measured(self, table: TableSchema, state: TableState) -> TableState:
        most, estimate = self._options.counted_rows, None
        bound: int | None = None
        # A graph keeps its counts.
        if not (self._is_graph or ENGINES[self._schema.dialect].counts_cheaply):
            most = min(most, (ENGINES[self._schema.dialect].large_rows or most + 1) - 1)
            with suppress(QueryError, QueryTimeout):
                estimate = await self._source.estimated_rows(self._visibility, table.name)
            # Even a table that is known to be large may just have been emptied.
            bound = _FEW_ROWS if (estimate or 0) > most else most
        rows = await self._value(self._counting(table, bound))
        assert isinstance(rows, int), "a count is a whole number"
        is_exact = bound is None or rows <= bound
        size = rows if is_exact else max(estimate or 0, most)
        is_small, newest = is_exact and rows <= most, None
        column = _activity_column(table, is_small=is_small)
        if column and (query := self._newest(table, column, is_small=is_small)):
            newest = self._as_time(await self._value(query))
        return state.model_copy(
            update={"rows": size, "is_estimate": not is_exact, "newest": newest}
        )

    def _counting(self, table: TableSchema, bound: int | None) -> str:
        name = table_name(table, self._schema.dialect)
        if bound is not None:
            return bounded_count(table, bound + 1, self._schema.dialect)
        if not self._is_graph:
            return f"SELECT COUNT(*) FROM {name}"
        pattern = f"(n:{name})" if table.kind == "label" else f"()-[n:{name}]->()"
        return f"MATCH {pattern} RETURN count(n)"

    def _newest(self, table: TableSchema, column: Column, *, is_small: bool) -> str | None:
        dialect = self._schema.dialect
        name, field = table_name(table, dialect), quoted(column.name, dialect)
        if self._is_graph:
            is_read = is_small and table.kind == "label"
            return f"MATCH (n:{name}) RETURN max(n.{field})" if is_read else None
        if is_small:
            return f"SELECT MAX({field}) FROM {name}"
        # Only a counter as the key says which rows came last.
        keys = [
            c for c in table.columns if (c.name,) == table.primary_key and "int" in c.type.lower()
        ]
        if not keys:
            return None
        last = f"ORDER BY {quoted(keys[0].name, dialect)} DESC LIMIT {_LAST_ROWS}"
        return f"SELECT MAX({field}) FROM (SELECT {field} FROM {name} {last}) AS latest"

    async def _value(self, query: str) -> Cell:
        rows = (await self._source.query(query, self._visibility, probe=True)).rows
        return rows[0][0] if rows else None

    def _as_time(self, cell: Cell) -> datetime | None:
        """A day counts until its end, and a time with no zone is the channel's."""
        if isinstance(cell, str):
            try:
                cell = date.fromisoformat(cell) if len(cell) == 10 else datetime.fromisoformat(cell)
            except ValueError:
                return None
        if isinstance(cell, datetime):
            return cell if cell.tzinfo else cell.replace(tzinfo=self._timezone)
        if isinstance(cell, date):
            return datetime.combine(cell, datetime.max.time(), self._timezone)
        return None


def _activity_column(table: TableSchema, *, is_small: bool) -> Column | None:
    def is_time(column: Column) -> bool:
        is_text = not column.type or "text" in column.type.lower()
        named_so = words(column.name)[-1:] in (["at"], ["date"], ["timestamp"])
        return bool(_TIME_TYPE.search(column.type)) or (is_text and named_so)

    def rank(column: Column) -> int:
        # The last rows of a large table tell of its inserts, and not of its updates.
        order = _OF_ACTIVITY if is_small else _OF_ACTIVITY[::-1]
        places = [order.index(word) for word in words(column.name) if word in order]
        return min(places, default=len(_OF_ACTIVITY))

    times = [c for c in table.columns if is_time(c) and _NOT_ACTIVITY.isdisjoint(words(c.name))]
    return min(times, key=rank, default=None)


async def source_health(
    ctx: RunContext, access: SourceAccess, visibility: Visibility, old: SourceState | None
) -> tuple[HealthFindings, SourceState]:
    findings, name = HealthFindings(), access.name
    old = old or SourceState()
    try:
        state = await _examine(ctx, findings, access, visibility, old)
    except ThreadqueryError as error:
        cause = ctx.services.redact(str(error))
        findings = HealthFindings(status=[(name, "down")])
        findings.check(f"up {name}", f"{name} is down. {cause}", "down")
        ctx.trace.failed("monitor", f"check {name}")
        return findings, old.model_copy(update={"is_up": False})
    findings.check(f"up {name}", "")
    ctx.trace.did("monitor", f"check {name}")
    return findings, state


async def _examine(
    ctx: RunContext,
    findings: HealthFindings,
    access: SourceAccess,
    visibility: Visibility,
    old: SourceState,
) -> SourceState:
    source, name, options = access.source, access.name, ctx.services.health_options
    source.forget_schema()
    await access.check_hidden_names()
    schema = await source.schema(visibility)
    ping = await source.query("RETURN 1" if schema.dialect == "cypher" else "SELECT 1", visibility)
    slow = f"{name} is slow: it took {duration(ping.seconds)} to answer the simplest query."
    findings.check(f"slow {name}", slow if ping.seconds > options.slow_seconds else "")

    deadline = time.monotonic() + options.source_seconds
    watched = expected_fresh(name, options)
    first = [table.name for table in schema.tables if table.name.casefold() in watched]
    if visibility == access.configured.visibility and len(first) < len(watched):
        findings.add("problem", f"health.fresh_hours names a table that {name} does not have.")
    tables = await TableStats(source, schema, visibility, options, ctx.timezone).take(
        deadline, first
    )
    tables = with_sizes(old.tables or {}, tables, ctx.trace.at)
    if old.tables is not None:
        note_changes(findings, name, old.tables, tables, options)
    tables = with_staleness(findings, name, old.tables or {}, tables, options, ctx.trace.at)
    stored = [tables[table.name] for table in schema.tables if table.kind != "view"]
    if uncounted := sum(state.rows is None for state in stored):
        findings.add("note", f"I could not count {counted(uncounted, 'table')} of {name}.")
    rows = f"{'about ' * any(s.is_estimate for s in stored)}{sum(s.rows or 0 for s in stored):,}"
    size = (
        f"{rows} nodes and relationships"
        if schema.dialect == "cypher"
        else f"{counted(len(stored), 'table')}, {rows} rows"
    )
    findings.status.append((name, f"up, {duration(ping.seconds)}; {size}"))

    await _note_broken_questions(
        ctx, findings, SourceAccess(access.configured, visibility, visibility)
    )
    quality = await _quality(ctx, findings, access, visibility, old.quality, deadline)
    return SourceState(tables=tables, quality=quality)


async def _note_broken_questions(
    ctx: RunContext, findings: HealthFindings, access: SourceAccess
) -> None:
    broken = [f"“{shorten(each.question, 80)}”" for each in await broken_verified(ctx, access)]
    problem = (
        f"{counted(len(broken), 'verified question')} on {access.name} no longer "
        f"{'works' if len(broken) == 1 else 'work'}: {', '.join(broken[:_BROKEN_NAMED])}. "
        "threadquery eval says why."
    )
    findings.check(f"verified {access.name}", problem if broken else "")


async def _quality(
    ctx: RunContext,
    findings: HealthFindings,
    access: SourceAccess,
    visibility: Visibility,
    earlier: tuple[float, ...],
    deadline: float,
) -> tuple[float, ...]:
    options, name = ctx.services.health_options, access.name
    if not options.quality_rows:
        return earlier
    if (left := deadline - time.monotonic()) > 0:
        limits = {"sample_rows": options.quality_rows, "validate_seconds": left}
        schema = await access.configured.grounder.schema(visibility)
        sampling = ctx.services.knowledge_options.model_copy(update=limits)
        assessment = await assess_source(access.source, schema, visibility, sampling)
        if not assessment.scores and not assessment.skipped:
            return earlier
        # A score of as much as there was time for would make a trend of the server's load.
        if assessment.scores and time.monotonic() < deadline:
            score, validate = assessment.overall_health, ctx.command(f"validate {name}")
            return with_score(findings, name, earlier, score, options, validate)
    findings.add(
        "note", f"There was no time to score the quality of {name} (health.source_seconds)."
    )
    return earlier
