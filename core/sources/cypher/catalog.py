"""What a graph says of itself: its names, a schema from a sample, and its account's rights."""

import math
import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from neo4j.spatial import Point
from neo4j.time import Date, DateTime, Duration, Time
from neo4j.vector import Vector
from rapidfuzz import process, utils

from core.sources.cypher.footprint import Kind
from core.sources.cypher.runner import CypherRunner, Transaction
from core.sources.cypher.syntax import every, quote
from core.sources.source import READER, Account
from core.types.cells import is_vector
from core.types.errors import QueryError, Refused, SettingsError
from core.types.schema import Column, Link, Schema, TableSchema
from core.types.secret_names import is_secret_column, looks_secret, may_be_secret_column

# The embedded graph's db.propertyKeys() lists only the properties that have an index.
_SCANS_FOR_KEYS = (
    "MATCH (n) UNWIND keys(n) AS key RETURN DISTINCT key",
    "MATCH ()-[n]->() UNWIND keys(n) AS key RETURN DISTINCT key",
)

_SAMPLE = 1_000
_LINK_SAMPLE = 10_000
_TYPE_NAMES: dict[type, str] = {
    bool: "BOOLEAN",
    int: "INTEGER",
    float: "FLOAT",
    str: "STRING",
    bytes: "BYTES",
    Date: "DATE",
    Duration: "DURATION",
    Point: "POINT",
    dict: "MAP",
}

Keys = dict[str, list[tuple[str, ...]]]

Fetch = Callable[[str], Awaitable[list[list[Any]]]]

# A DENY is not set against these: it may cover only a part of what is granted.
_WRITES = re.compile(
    r"GRANT (?:IMMUTABLE )?((?:(?:ALL|WRITE|CREATE|MERGE|DELETE|SET|REMOVE|DROP|ALTER|ASSIGN"
    r"|IMPERSONATE)\b|(?:\w+ )+?MANAGEMENT\b).*) TO \$role"
)


@dataclass(frozen=True)
class GraphCatalog:
    """Every label, relationship type and property key of a graph."""

    labels: frozenset[str]
    relationships: frozenset[str]
    keys: frozenset[str]

    def names(self, kind: Kind) -> frozenset[str]:
        return self.labels if kind == "label" else self.relationships

    @cached_property
    def secret_keys(self) -> list[str]:
        """Those that are a secret under some label or type, such as `value` beside `ApiToken`."""
        names = self.labels | self.relationships
        return sorted(
            key
            for key in filter(may_be_secret_column, self.keys)
            if looks_secret(key) or any(is_secret_column(name, key) for name in names)
        )

    def check_hidden(self, hidden: tuple[str, ...], source: str) -> None:
        """A misspelt name would hide nothing, and nobody would notice."""
        names = self.labels | self.relationships
        folded_names = {name.casefold() for name in names}
        folded_keys = {key.casefold() for key in self.keys}
        for entry in hidden:
            folded = entry.casefold()
            keys = [folded[len(n) + 1 :] for n in folded_names if folded.startswith(f"{n}.")]
            if "*" in entry or folded in folded_names or folded_keys.intersection(keys):
                continue
            if keys:
                missing, nearest = "property", _nearest(keys[0], self.keys)
            else:
                missing = "label or relationship type"
                nearest = _nearest(entry.partition(".")[0], names)
            raise SettingsError(
                f"The source {source} hides {entry}, but its graph has no such {missing}{nearest}. "
                "Correct or remove that entry of `hidden`; until then the source answers nothing."
            )


class CatalogReader:
    """Reads anew each time, so that a label which appeared a moment ago is hidden too."""

    def __init__(self, scan_seconds: float) -> None:
        self._scan_seconds = scan_seconds
        self._scanned: frozenset[str] = frozenset()
        self._scan_expires = -math.inf

    async def read(self, transaction: Transaction, *, rescan: bool) -> GraphCatalog:
        """The embedded graph's keys cost a scan, which is kept for a while unless `rescan`."""
        if transaction.engine == "neo4j":
            keys = await _column(transaction, "CALL db.propertyKeys()")
        else:
            if rescan or time.monotonic() > self._scan_expires:
                self._scanned = await _column(transaction, *_SCANS_FOR_KEYS)
                self._scan_expires = time.monotonic() + self._scan_seconds
            keys = self._scanned
        return GraphCatalog(
            labels=await _column(transaction, "CALL db.labels()"),
            relationships=await _column(transaction, "CALL db.relationshipTypes()"),
            keys=keys,
        )


async def _column(transaction: Transaction, *statements: str) -> frozenset[str]:
    return frozenset([row[0] for one in statements for row in await transaction.rows(one)])


def _nearest(name: str, real: frozenset[str]) -> str:
    found = process.extractOne(name, sorted(real), processor=utils.default_process)
    return f" (the nearest is {found[0]})" if found else ""


async def sample_schema(runner: CypherRunner, catalog: GraphCatalog) -> Schema:
    """Each name has a transaction of its own, so that many of them do not add up to a timeout."""
    keys = await _unique_keys(runner)
    tables: list[TableSchema] = []
    links: list[Link] = []
    kinds: tuple[Kind, ...] = ("label", "relationship")
    for kind in kinds:
        for name in sorted(catalog.names(kind)):
            columns = await runner.run(partial(_columns, kind, name))
            unique = tuple(sorted(keys.get(name, ())))
            tables.append(TableSchema(name, columns, kind, unique_keys=unique))
    for name in sorted(catalog.relationships):
        links += await runner.run(partial(_links, name))
    return Schema("cypher", tuple(tables), tuple(links))


async def _columns(kind: Kind, name: str, transaction: Transaction) -> tuple[Column, ...]:
    sample = f"MATCH {every(kind, name)} WITH n LIMIT {_SAMPLE}"
    # The server picks two values of each key, so that long texts and vectors stay there.
    rows = await transaction.rows(
        f"{sample} UNWIND keys(n) AS key WITH key, collect(n[key]) AS seen "
        "RETURN key, head(seen), last(seen)"
    )
    return tuple(
        Column(key, _common_type(values))
        for key, *values in sorted(rows, key=lambda row: row[0])
        if not any(map(_is_vector, values))
    )


async def _links(name: str, transaction: Transaction) -> list[Link]:
    rows = await transaction.rows(
        f"MATCH (a)-[:{quote(name)}]->(b) WITH a, b LIMIT {_LINK_SAMPLE} "
        "RETURN DISTINCT labels(a), labels(b)"
    )
    pairs = {(start, end) for starts, ends in rows for start in starts for end in ends}
    return [Link(start, end, relationship=name) for start, end in sorted(pairs)]


async def _unique_keys(runner: CypherRunner) -> Keys:
    statement = "SHOW CONSTRAINTS YIELD type, labelsOrTypes, properties"
    try:
        rows = await runner.run(lambda transaction: transaction.rows(statement))
    except (Refused, QueryError):
        # An account may read the data and not the constraints.
        return {}
    keys: Keys = defaultdict(list)
    for constraint, names, properties in rows:
        if "UNIQUE" in constraint or "KEY" in constraint:
            keys[names[0]].append(tuple(properties))
    return keys


def _is_vector(value: object) -> bool:
    return isinstance(value, Vector) or is_vector(value)


def _common_type(values: list[Any]) -> str:
    types = {_type(value) for value in values}
    return "FLOAT" if types == {"INTEGER", "FLOAT"} else " | ".join(sorted(types))


def _type(value: object) -> str:
    if isinstance(value, list):
        return f"LIST<{_type(value[0])}>" if value else "LIST"
    if isinstance(value, DateTime | Time):
        return f"{'ZONED' if value.tzinfo else 'LOCAL'} {type(value).__name__.upper()}"
    return next((name for kind, name in _TYPE_NAMES.items() if isinstance(value, kind)), "ANY")


async def read_account(fetch: Fetch) -> Account:
    editions = await fetch("CALL dbms.components() YIELD edition RETURN edition")
    if ["community"] in editions:
        return Account(powers=("Neo4j Community has no roles, so every account there can",))
    [[name]] = await fetch("CALL db.info() YIELD name RETURN name")
    grants = (_WRITES.match(line) for (line,) in await fetch("SHOW USER PRIVILEGES AS COMMANDS"))
    return Account(
        powers=tuple(f"it has {grant[1]}" for grant in grants if grant),
        reader=(
            f"CREATE ROLE {READER};",
            f"GRANT ACCESS ON DATABASE {quote(name)} TO {READER};",
            f"GRANT MATCH {{*}} ON GRAPH {quote(name)} TO {READER};",
            f"GRANT SHOW CONSTRAINT ON DATABASE {quote(name)} TO {READER};",
            f"DENY LOAD ON ALL DATA TO {READER};",
            f"CREATE USER {READER} SET PASSWORD '<password>' CHANGE NOT REQUIRED;",
            f"GRANT ROLE {READER} TO {READER};",
        ),
    )
