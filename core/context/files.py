"""The source `files`: a channel's uploaded tables, and joins with the rows of other sources.

A query there may hold `from_source('name', $$query$$)` in place of a table. That query runs on its
own source, through its guard and under the same audience's rules. Its whole result and the uploads
are then put in a DuckDB file that lasts until the run ends.
"""

import asyncio
import hashlib
import re
import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo

from core.context.sources import ConfiguredSource, SourceAccess
from core.context.trace import current_run
from core.grounding.grounder import Grounder
from core.sources.quoting import literal, quoted
from core.sources.result import Result
from core.sources.source import Vetted
from core.sources.sql.snapshot import CatalogSnapshot
from core.sources.sql.source import SqlSource
from core.tables.library import TableLibrary
from core.tables.tasks import distinct_names
from core.types.cells import Cell
from core.types.errors import AccessDenied, QueryError, Refused
from core.types.options import Limits
from core.types.text import counted, shorten
from core.types.visibility import Visibility
from memory.records import UploadedTable

_TEXT = r"'(?:[^']|'')*'"
_CALL = re.compile(rf"\bfrom_source\s*\(\s*'([^']*)'\s*,\s*(\$\$.*?\$\$|{_TEXT})\s*\)", re.I | re.S)
_MOST_CALLS = 4
_IDLE_SECONDS = 900

Call = tuple[str, str]
"""A source's name, and a query for it."""


def calls_in(query: str) -> list[Call]:
    return list(dict.fromkeys(map(_call, _CALL.findall(query))))


def call_for(source: str, query: str) -> str:
    text = literal(query, "duckdb") if "$$" in f"{query}$" else f"$$\n{query}\n$$"
    return f"from_source('{source}', {text})"


def _call(found: Sequence[str]) -> Call:
    name, text = found
    query = text[2:-2] if text.startswith("$") else text[1:-1].replace("''", "'")
    return name.casefold(), query.strip()


@dataclass(frozen=True)
class FilesView(Visibility):
    """All of the uploads, and what the same audience may see of each other source."""

    others: tuple[tuple[str, Visibility], ...] = ()

    @cached_property
    def fingerprint(self) -> str:
        views = [(name, view.fingerprint) for name, view in self.others]
        return hashlib.sha256(repr(views).encode()).hexdigest()[:16]


class TablesSource(SqlSource):
    """Some uploads and some results in a DuckDB file of their own, which is made on first use."""

    def __init__(
        self, owner: "ChannelFiles", tables: Sequence[UploadedTable], results: Mapping[str, Result]
    ) -> None:
        self._owner, self._tables, self._results = owner, tables, results
        self._folder = Path(tempfile.mkdtemp(prefix="threadquery-"))
        self._path = self._folder / "tables.duckdb"
        super().__init__(owner.name, f"duckdb:///{self._path}", owner.limits)
        self.grounder = Grounder(self)

    async def close(self) -> None:
        await self.grounder.close()
        await super().close()
        shutil.rmtree(self._folder, ignore_errors=True)

    async def _read_catalog(self) -> CatalogSnapshot:
        if not self._path.exists():
            self._folder.mkdir(mode=0o700, exist_ok=True)
            await self._owner.library.build(self._folder, self._tables, self._results)
        return await super()._read_catalog()


@dataclass(frozen=True)
class Join:
    """The results that a query's `from_source` calls stand for, as tables beside the uploads."""

    source: TablesSource
    results: Mapping[Call, Result]

    def rewritten(self, query: str) -> str:
        return _CALL.sub(lambda found: self._table(_call(found.groups())), query)

    def _table(self, call: Call) -> str:
        name, result = f"result_{list(self.results).index(call) + 1}", self.results[call]
        rows = [*result.rows, *(result.overflow or ())]
        # A column with no value has no known type, and only a bare NULL compares with any other.
        items = [
            f"NULL AS {column}" if all(row[n] is None for row in rows) else column
            for n, column in enumerate(quoted(c, "duckdb") for c in distinct_names(result.columns))
        ]
        has_nulls = any(item.startswith("NULL") for item in items)
        return f"(SELECT {', '.join(items)} FROM {name})" if has_nulls else name


class FilesSource(TablesSource):
    """One set of uploads, whose queries may join other sources."""

    async def vet(
        self, text: str, visibility: Visibility, parameters: Mapping[str, Cell] | None = None
    ) -> Vetted:
        """A join's own names are known only once its parts have run, so `query` checks those."""
        if not (parts := self.parts(text, visibility)):
            return await super().vet(text, Visibility(), parameters)
        await self.check_is_read(_CALL.sub("result_0", text), parameters)
        each = []
        for (_, query), access in parts.items():
            await access.check_hidden_names()
            each.append((access.name, await access.source.vet(query, access.asker)))
        return Vetted(
            "\n".join([text, *(vetted.statement for _, vetted in each)]),
            frozenset(f"{name}.{column}" for name, vetted in each for column in vetted.withheld),
            tuple(limit for _, vetted in each for limit in vetted.limits),
            frozenset(table.name for table in self._named_in(text)).union(
                f"{name}.{table}" for name, vetted in each for table in vetted.tables
            ),
        )

    async def query(
        self,
        text: str,
        visibility: Visibility,
        parameters: Mapping[str, Cell] | None = None,
        *,
        overflow: bool = False,
        timezone: ZoneInfo | None = None,
        probe: bool = False,
    ) -> Result:
        if not calls_in(text):
            return await super().query(
                text, Visibility(), parameters, overflow=overflow, timezone=timezone
            )
        await self.vet(text, visibility, parameters)
        join = await self.join(text, visibility, timezone)
        result = await join.source.query(
            join.rewritten(text), Visibility(), parameters, overflow=overflow, timezone=timezone
        )
        parts = join.results.values()
        return replace(
            result,
            filtered_tables=tuple(table for part in parts for table in part.filtered_tables),
            in_own_zone=any(part.in_own_zone for part in parts),
        )

    def parts(self, text: str, visibility: Visibility) -> dict[Call, SourceAccess]:
        """The source of each call, as this audience sees it."""
        others = visibility.others if isinstance(visibility, FilesView) else ()
        views = {
            name.casefold(): SourceAccess(self._owner.sources[name], view, None)
            for name, view in others
        }
        if len(calls := calls_in(text)) > _MOST_CALLS:
            raise QueryError(f"A query can hold {_MOST_CALLS} calls of from_source, and no more.")
        for name, _ in calls:
            if name not in views:
                raise AccessDenied(f"There is no source {shorten(name, 40)} to join here.")
        return {call: views[call[0]] for call in calls}

    async def join(self, text: str, visibility: Visibility, timezone: ZoneInfo | None) -> Join:
        """Within a run, the checks and further queries see the rows that the first one saw."""
        parts, tables = self.parts(text, visibility), self._named_in(text)
        key = (*parts.items(), *tables, timezone)
        joins = self._owner.joins.setdefault(current_run.get() or "", {})
        if key not in joins:
            results = {
                call: await _whole(access, call[1], timezone) for call, access in parts.items()
            }
            named = {f"result_{n}": result for n, result in enumerate(results.values(), start=1)}
            if key not in joins:
                joins[key] = Join(TablesSource(self._owner, tables, named), results)
        return joins[key]

    def _named_in(self, text: str) -> list[UploadedTable]:
        words = set(re.findall(r"\w+", _CALL.sub("", text).casefold()))
        return [table for table in self._tables if table.name in words]


async def _whole(access: SourceAccess, query: str, timezone: ZoneInfo | None) -> Result:
    result = await access.source.query(query, access.asker, overflow=True, timezone=timezone)
    if result.cut_off:
        raise Refused(
            f"The result from {access.name} is cut off after {counted(result.row_count, 'row')} "
            f"(limits.{result.cap or 'rows'}), and I do not join a part of it. Add it up or narrow "
            "it there first."
        )
    if result.shortened:
        raise QueryError(
            f"A value from {access.name} is too long (limits.cell_characters), and I do not join a "
            "part of it. Leave that column out of its query."
        )
    return result


@dataclass
class ChannelFiles:
    """Opens the source for each set of uploads, and closes it when it has long been idle."""

    library: TableLibrary
    sources: Mapping[str, ConfiguredSource]
    limits: Limits
    joins: dict[str, dict[object, Join]] = field(default_factory=dict)
    """By the id of their run."""
    _open: dict[tuple[str, ...], tuple[FilesSource, float]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """An operator's own source keeps its name."""
        return "uploaded_files" if "files" in map(str.casefold, self.sources) else "files"

    def access(
        self, tables: Sequence[UploadedTable], others: Sequence[SourceAccess], channel: str
    ) -> SourceAccess:
        key = tuple(f"{table.name} {table.data}" for table in tables)
        source = self._open[key][0] if key in self._open else FilesSource(self, tables, {})
        self._open[key] = source, time.monotonic()
        return SourceAccess(
            ConfiguredSource(source=source, grounder=source.grounder, channel=channel),
            asker=FilesView(others=tuple((each.name, each.asker) for each in others)),
            channel=FilesView(others=tuple((c.name, c.channel) for c in others if c.channel)),
        )

    async def end_run(self, run_id: str) -> None:
        ended = [join.source for join in self.joins.pop(run_id, {}).values()]
        idle = [key for key, (_, at) in self._open.items() if time.monotonic() - at > _IDLE_SECONDS]
        for source in [*ended, *[self._open.pop(key)[0] for key in idle]]:
            await source.close()

    async def forget(self, tables: Sequence[UploadedTable]) -> None:
        """So that removed rows do not stay on this machine's disk."""
        gone = {f"{table.name} {table.data}" for table in tables}
        for key in [key for key in self._open if gone.intersection(key)]:
            await self._open.pop(key)[0].close()

    async def close(self) -> None:
        joined = [join.source for joins in self.joins.values() for join in joins.values()]
        await asyncio.gather(
            *(each.close() for each in [*joined, *(s for s, _ in self._open.values())])
        )
