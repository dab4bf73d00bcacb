"""A graph as a source: the guard, then the access rules, then the runner."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial
from zoneinfo import ZoneInfo

from neo4j.graph import Entity, Node, Path, Relationship
from neo4j.spatial import Point, WGS84Point
from neo4j.time import Date, DateTime, Duration, Time
from neo4j.vector import Vector

from core.sources.bolt.address import BoltAddress
from core.sources.cypher.access import NO_LABEL, AccessCheck, has_rules
from core.sources.cypher.catalog import CatalogReader, GraphCatalog, read_account, sample_schema
from core.sources.cypher.footprint import Footprint
from core.sources.cypher.guard import CypherGuard
from core.sources.cypher.runner import CypherRunner, Transaction
from core.sources.masking import MASK, is_secret_entry, masked_text
from core.sources.result import Result
from core.sources.source import NO_POLICY, Account, SecretColumns, SourcePolicy, Vetted
from core.types.cells import Cell, is_vector
from core.types.errors import Unsupported
from core.types.options import Limits
from core.types.schema import Dialect, Schema, names_in
from core.types.secret_names import may_be_secret_column, may_hold_json
from core.types.visibility import RowRule, Visibility, unmatched


def readable_row(
    row: Iterable[object], footprint: Footprint, visibility: Visibility
) -> list[object]:
    def is_revealed(number: int) -> bool:
        return all(
            read and read[0].names and all(visibility.reveals(n, read[1]) for n in read[0].names)
            for read in footprint.columns.get(number, [None])
        )

    return [
        (revealed if visibility.revealed and is_revealed(number) else readable)(value, visibility)
        for number, value in enumerate(row)
    ]


def readable(value: object, visibility: Visibility) -> object:  # noqa: C901
    """A value of plain Python types, with its secrets masked, for `to_cell` to finish."""
    match value:
        case None | int() | float():
            return value
        case str():
            return masked_text(value)
        case Node():
            return _properties(value, value.labels or [NO_LABEL], visibility)
        case Relationship():
            return {":type": value.type} | _properties(value, [value.type], visibility)
        case Path():
            return _steps(value, visibility)
        case Date() | DateTime() | Time():
            return value.to_native()
        case Duration():
            return value.iso_format()
        case Point():
            axes = ("longitude", "latitude", "height") if isinstance(value, WGS84Point) else "xyz"
            return dict(zip(axes, value, strict=False))
        case Vector():
            return f"[{len(value):,} numbers]"
        case dict():
            kept = (key for key in value if not _is_embedding(value[key]))
            return {key: _entry(value, key, visibility) for key in kept}
        case list():
            return [readable(item, visibility) for item in value]
        case _:
            return value


def revealed(value: object, visibility: Visibility) -> object:
    """A property that the source's `revealed` lists, in which nothing is masked."""
    if isinstance(value, list):
        return [revealed(item, visibility) for item in value]
    return value if isinstance(value, str) else readable(value, visibility)


def _entry(entries: Mapping[str, object], key: str, visibility: Visibility) -> object:
    return MASK if is_secret_entry(entries, key) else readable(entries[key], visibility)


def to_parameter(cell: Cell) -> object:
    """Cypher has no decimals, and no integers beyond 64 bits."""
    match cell:
        case Decimal():
            return float(cell)
        case int() if not -(2**63) <= cell < 2**63:
            return float(Decimal(cell))
        case list():
            return [to_parameter(item) for item in cell]
        case dict():
            return {key: to_parameter(item) for key, item in cell.items()}
        case _:
            return cell


def _properties(
    entity: Entity, names: Collection[str], visibility: Visibility
) -> dict[str, object]:
    # Sorted, because the engines keep them in different orders.
    properties = dict(entity)
    return {
        key: revealed(entity[key], visibility)
        if all(visibility.reveals(name, key) for name in names)
        else _entry(properties, key, visibility)
        for key in sorted(entity.keys())
        if not _is_embedding(entity[key])
        and all(visibility.sees_column(name, key) for name in names)
    }


def _is_embedding(value: object) -> bool:
    return isinstance(value, Vector) or is_vector(value)


def _steps(path: Path, visibility: Visibility) -> list[object]:
    """Its nodes, with an arrow such as `-[:KNOWS]->` between each two."""
    steps = [readable(path.start_node, visibility)]
    for relationship, node in zip(path.relationships, path.nodes[1:], strict=True):
        line = f"-[:{relationship.type}]-"
        steps += [f"{line}>" if relationship.end_node == node else f"<{line}"]
        steps += [readable(node, visibility)]
    return steps


@dataclass(frozen=True)
class _Sample:
    schema: Schema
    expires: float
    narrowed: dict[Visibility, Schema] = field(default_factory=dict)


class CypherSource:
    """`locate` is awaited on first use, and again after a connection has failed."""

    def __init__(
        self,
        name: str,
        locate: Callable[[], Awaitable[BoltAddress]],
        limits: Limits,
        policy: SourcePolicy = NO_POLICY,
    ) -> None:
        self._name = name
        self._limits = limits
        self._policy = policy
        self._guard = CypherGuard(name, limits, policy)
        self._runner = CypherRunner(name, locate, limits)
        self._catalogs = CatalogReader(limits.schema_seconds)
        self._sampling = asyncio.Lock()
        self._sample: _Sample | None = None

    @property
    def name(self) -> str:
        return self._name

    @property
    def dialect(self) -> Dialect:
        return "cypher"

    async def schema(self, visibility: Visibility) -> Schema:
        sample = await self._current_sample()
        if visibility not in sample.narrowed:
            sample.narrowed[visibility] = self._under_policy(visibility).narrow(sample.schema)
        return sample.narrowed[visibility]

    async def vet(
        self, text: str, visibility: Visibility, parameters: Mapping[str, Cell] | None = None
    ) -> Vetted:
        statement = self._guard.admit(text)
        footprint = statement.footprint
        audience = self._under_policy(visibility)
        if not (footprint.returned or _is_at_stake(footprint, audience)):
            return Vetted(statement.text, tables=frozenset(footprint.names))
        sample = await self._current_sample() if footprint.returned else None

        async def find_withheld(transaction: Transaction) -> frozenset[str]:
            check = await self._check_access(footprint, audience, transaction)
            return await check.withheld(footprint, sample.schema) if sample else frozenset()

        withheld = await self._runner.run(find_withheld)
        return Vetted(statement.text, withheld, tables=frozenset(footprint.names))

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
        statement = self._guard.admit(text)
        values = {name: to_parameter(cell) for name, cell in (parameters or {}).items()}
        audience = self._under_policy(visibility)

        async def check_and_run(transaction: Transaction) -> Result:
            if _is_at_stake(statement.footprint, audience):
                await self._check_access(statement.footprint, audience, transaction)
            if transaction.engine == "arcadedb" and statement.footprint.dots_after_aggregate:
                raise Unsupported(
                    f"The source {self._name} cannot take a property straight from an aggregate. "
                    "Give the aggregate a name in a WITH, and take the property from that."
                )
            show = partial(readable_row, footprint=statement.footprint, visibility=audience)
            return await transaction.collect(statement.text, values, show, overflow=overflow)

        result = await self._runner.run(check_and_run)
        # The embedded graph names no columns when it has no rows.
        if result.rows and len(statement.columns) != len(result.columns):
            return result
        return replace(result, columns=statement.columns or result.columns)

    async def secret_columns(self) -> SecretColumns:
        policy, tables = self._policy.visibility, (await self._current_sample()).schema.tables
        names = ((table.name, column.name) for table in tables for column in table.columns)
        hidden = (".".join(name) for name in names if policy.hides_as_secret(*name))
        return SecretColumns(hidden=tuple(sorted(hidden)), keyed=())

    async def unknown_names(self, names: Iterable[str]) -> list[str]:
        return unmatched(names, names_in((await self._current_sample()).schema))

    async def row_rule_fault(self, rule: RowRule) -> str:
        return "a graph takes no row rules."

    async def own_timezone(self) -> str:
        return "UTC"

    def forget_schema(self) -> None:
        self._sample = None

    async def estimated_rows(self, visibility: Visibility, table: str) -> int | None:
        """None: a graph keeps exact counts, which a query reads as cheaply."""
        return None

    async def account(self) -> Account:
        return await read_account(lambda text: self._runner.run(lambda t: t.rows(text)))

    async def close(self) -> None:
        await self._runner.close()

    def _under_policy(self, visibility: Visibility) -> Visibility:
        # Only the source's own settings reveal a secret.
        return Visibility(visibility.parties) & self._policy.visibility

    async def _check_access(
        self, footprint: Footprint, audience: Visibility, transaction: Transaction
    ) -> AccessCheck:
        async def finds(statement: str) -> bool:
            return bool(await transaction.rows(statement))

        catalog = await self._catalog(transaction, rescan=bool(footprint.opened))
        check = AccessCheck(self._name, audience, catalog, finds)
        await check.enforce(footprint)
        return check

    async def _catalog(self, transaction: Transaction, rescan: bool = True) -> GraphCatalog:
        catalog = await self._catalogs.read(transaction, rescan=rescan)
        catalog.check_hidden(self._policy.hidden, self._name)
        return catalog

    async def _current_sample(self) -> _Sample:
        async with self._sampling:
            if self._sample is None or time.monotonic() > self._sample.expires:
                schema = await sample_schema(self._runner, await self._runner.run(self._catalog))
                self._sample = _Sample(schema, time.monotonic() + self._limits.schema_seconds)
            return self._sample


def _is_at_stake(footprint: Footprint, audience: Visibility) -> bool:
    """Without rules only secrets are hidden, and most queries cannot come near one."""
    return bool(
        has_rules(audience)
        or footprint.opened
        or footprint.procedures
        or footprint.undefined
        or any(may_be_secret_column(key) or may_hold_json(key) for _, key in footprint.read)
    )
