"""A SQL database as a source: every query goes through the guard, then the pool."""

import asyncio
import math
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from zoneinfo import ZoneInfo

from core.sources.masking import masked_row, masked_text
from core.sources.result import Result
from core.sources.source import NO_POLICY, Account, SecretColumns, SourcePolicy, Vetted
from core.sources.sql.engines import parse_address
from core.sources.sql.guard.guard import ParsedRead
from core.sources.sql.lexer import Statement, bind, scan, without_comments
from core.sources.sql.row_rules import full_name
from core.sources.sql.runners.job import Failures
from core.sources.sql.runners.pool import Pool
from core.sources.sql.snapshot import CatalogSnapshot, key_of, take_snapshot
from core.sources.sql.timezones.localizer import Localizer
from core.sources.sql.visible import RowFilters
from core.types.cells import Cell
from core.types.errors import QueryError, Refused, SettingsError, SourceUnavailable
from core.types.options import Limits
from core.types.schema import Dialect, Schema, names_in
from core.types.text import printable, shorten
from core.types.visibility import RowRule, Visibility, unmatched

_MESSAGE_CHARACTERS = 500
_ATTEMPTS = 3


class SqlSource:
    """The `Source` for a SQL database."""

    def __init__(
        self, name: str, url: str, limits: Limits, policy: SourcePolicy = NO_POLICY
    ) -> None:
        address = parse_address(name, url)
        self._name = name
        self._engine = address.engine
        self._limits = limits
        self._policy = policy
        self._pool = Pool(name, address, limits)
        self._localizer = Localizer(name, self._engine, self._pool.fetch, limits.schema_seconds)
        self._snapshot: CatalogSnapshot | None = None
        self._reading: asyncio.Task[CatalogSnapshot] | None = None
        self._forgotten = False

    @property
    def name(self) -> str:
        return self._name

    @property
    def dialect(self) -> Dialect:
        return self._engine.name

    async def schema(self, visibility: Visibility) -> Schema:
        snapshot = await self._current()
        return (await snapshot.visible(visibility)).schema

    async def vet(
        self, text: str, visibility: Visibility, parameters: Mapping[str, Cell] | None = None
    ) -> Vetted:
        for _ in range(_ATTEMPTS):
            vetted, snapshot = await self._vet(text, visibility, parameters or {})
            if await self._still_holds(vetted, snapshot, (await snapshot.visible(visibility)).rows):
                return vetted
        raise self._keeps_changing()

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
        for _ in range(_ATTEMPTS):
            vetted, snapshot = await self._vet(text, visibility, parameters or {})
            rows = (await snapshot.visible(visibility)).rows
            values = {**(parameters or {}), **rows.values}
            if timezone:
                statement = await self._localizer.statement(
                    vetted.statement, values, snapshot.catalog, timezone
                )
            else:
                statement = bind(vetted.statement, values, self._engine)
            if probe and self._engine.large_rows:
                sent = without_comments(scan(text, self._engine))
                if await snapshot.sizes.would_scan_large_table(sent):
                    raise Failures(self._name).too_large()
                statement = replace(statement, is_probe=True)
            show = partial(masked_row, revealed=vetted.revealed)
            try:
                result = await self._pool.query(statement, overflow, show)
            # A server's error can quote a value, so it is treated as a result is.
            except QueryError as error:
                if await self._still_holds(vetted, snapshot, rows):
                    await self._try_row_rules(vetted, snapshot, rows)
                    await self._hide_error_of_untried_rule(vetted, snapshot, statement)
                    raise type(error)(masked_text(str(error))) from None
            else:
                if await self._still_holds(vetted, snapshot, rows):
                    return replace(result, in_own_zone=bool(timezone and not statement.zone))
        raise self._keeps_changing()

    async def check_is_read(self, text: str, parameters: Mapping[str, Cell] | None) -> None:
        """The part of the guard that needs no schema."""
        with self._naming_the_source():
            await asyncio.to_thread(ParsedRead, text, self._engine, self._limits, parameters or {})

    async def secret_columns(self) -> SecretColumns:
        snapshot = await self._current()
        visible = await snapshot.visible(Visibility())
        keyed = (
            (table, column)
            for table, column in snapshot.secrets.keyed
            if column not in visible.hidden.get(table, ())
        )
        return SecretColumns(
            hidden=tuple(sorted(map(".".join, visible.revealable))),
            keyed=tuple(sorted(map(".".join, keyed))),
        )

    async def unknown_names(self, names: Iterable[str]) -> list[str]:
        return unmatched(names, names_in((await self._current()).catalog.schema))

    async def row_rule_fault(self, rule: RowRule) -> str:
        snapshot = await self._current()
        rows = (await snapshot.visible(Visibility(rows=frozenset({rule})))).rows
        faults = [await self._rule_error(table, snapshot, rows) for table in rows.by_table]
        return next(filter(None, [*rows.faults.values(), *faults]), "")

    async def own_timezone(self) -> str:
        return await self._localizer.own_zone()

    def forget_schema(self) -> None:
        self._snapshot, self._forgotten = None, True

    async def estimated_rows(self, visibility: Visibility, table: str) -> int | None:
        snapshot = await self._current()
        is_known = table in (await snapshot.visible(visibility)).schema.by_name
        if not is_known or visibility.limits_rows_of(table):
            return None
        return await snapshot.sizes.estimate(table)

    async def account(self) -> Account:
        account: Account = await self._engine.module("catalog").read_account(self._pool.fetch)
        return account

    async def close(self) -> None:
        if self._reading:
            self._reading.cancel()
        await self._pool.close()

    async def _vet(
        self, text: str, visibility: Visibility, parameters: Mapping[str, Cell]
    ) -> tuple[Vetted, CatalogSnapshot]:
        read = partial(ParsedRead, text, self._engine, self._limits, parameters)
        if not self._is_fresh:
            # A write is refused as a write even while the database is down.
            await self.check_is_read(text, parameters)
        snapshot = await self._current()
        key = key_of(text, visibility, parameters)
        if vetted := snapshot.passed.get(key):
            return vetted, snapshot
        visible = await snapshot.visible(visibility)
        with self._naming_the_source():
            vetted = await asyncio.to_thread(
                lambda: read().vet(snapshot.catalog, visible, snapshot.functions)
            )
        snapshot.passed.add(key, vetted)
        return vetted, snapshot

    async def _try_row_rules(
        self, vetted: Vetted, snapshot: CatalogSnapshot, rows: RowFilters
    ) -> None:
        """A rule reads every row, so an error that it causes could quote a hidden one."""
        for limit in vetted.limits:
            if await self._rule_error(limit.table, snapshot, rows):
                raise SettingsError(
                    f"The database rejects the row rule of {limit.table}, so that table is closed "
                    "here. An admin can run threadquery doctor."
                ) from None

    async def _hide_error_of_untried_rule(
        self, vetted: Vetted, snapshot: CatalogSnapshot, statement: Statement
    ) -> None:
        """A rule is not tried on a large table's rows, so only an error in planning is shown."""
        if any([await snapshot.sizes.is_large(limit.table) for limit in vetted.limits]):
            planned = f"SELECT 1 FROM ({statement.text}) AS planned LIMIT 0"
            error = Failures(self._name).rejected("it failed on a value, as a cast can")
            try:
                await self._pool.query(replace(statement, text=planned))
            except QueryError as early:
                error = QueryError(masked_text(str(early)))
            raise error from None

    async def _rule_error(self, table: str, snapshot: CatalogSnapshot, rows: RowFilters) -> str:
        name = full_name(snapshot.catalog.schema.by_name[table], snapshot.catalog)
        trial = f"SELECT COUNT(*) FROM {name} WHERE {rows.by_table[table].condition}"
        if await snapshot.sizes.is_large(table):
            trial += " LIMIT 0"
        try:
            await self._pool.query(bind(trial, rows.values, self._engine))
        except QueryError as error:
            return masked_text(str(error))
        return ""

    async def _still_holds(
        self, vetted: Vetted, snapshot: CatalogSnapshot, rows: RowFilters
    ) -> bool:
        """Whether the verdict fits the schema as it is now. If not, the schema is read anew."""
        tables = vetted.tables.union(*(rows.by_table[each.table].tables for each in vetted.limits))
        holds = await snapshot.still_holds(tables, self._pool.fetch)
        if not holds and snapshot is self._snapshot:
            self.forget_schema()
        return holds

    def _keeps_changing(self) -> SourceUnavailable:
        return SourceUnavailable(
            f"The tables of {self._name} keep changing, so I cannot tell what the query would "
            "show. Try again in a moment."
        )

    @property
    def _is_fresh(self) -> bool:
        age = time.monotonic() - self._snapshot.taken if self._snapshot else math.inf
        return age < self._limits.schema_seconds

    async def _current(self) -> CatalogSnapshot:
        if self._snapshot and self._is_fresh:
            return self._snapshot
        # One read serves all who wait, so they also share one failure instead of queueing for it.
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._read_catalog())
            self._reading.add_done_callback(lambda task: task.cancelled() or task.exception())
        return await asyncio.shield(self._reading)

    async def _read_catalog(self) -> CatalogSnapshot:
        while True:
            self._forgotten = False
            snapshot = await take_snapshot(self._name, self._pool, self._engine, self._policy)
            # A reading that began before the schema was forgotten may have missed the change.
            if not self._forgotten:
                self._snapshot = snapshot
                return snapshot

    @contextmanager
    def _naming_the_source(self) -> Iterator[None]:
        try:
            yield
        except (Refused, QueryError) as error:
            reason = printable(shorten(str(error), _MESSAGE_CHARACTERS))
            raise type(error)(f"The query was not run on {self._name}: {reason}") from None
