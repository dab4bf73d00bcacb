"""A graph's schema from a bounded sample of each label and relationship type. It needs no APOC."""

from collections import defaultdict
from functools import partial
from typing import Any

from neo4j.spatial import Point
from neo4j.time import Date, DateTime, Duration, Time
from neo4j.vector import Vector

from core.cells import is_vector
from core.errors import QueryError, Refused
from core.sources.cypher.catalog import Catalog
from core.sources.cypher.places import Kind
from core.sources.cypher.quoting import every, quote
from core.sources.cypher.runner import Runner, Transaction
from core.sources.schema import Column, Link, Schema, Table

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


async def sample_schema(runner: Runner, catalog: Catalog) -> Schema:
    """Each name has a transaction of its own, so that many of them do not add up to a timeout."""
    keys = await _unique_keys(runner)
    tables: list[Table] = []
    links: list[Link] = []
    kinds: tuple[Kind, ...] = ("label", "relationship")
    for kind in kinds:
        for name in sorted(catalog.names(kind)):
            columns = await runner.run(partial(_columns, kind, name))
            unique = tuple(sorted(keys.get(name, ())))
            tables.append(Table(name, columns, kind, unique_keys=unique))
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


async def _unique_keys(runner: Runner) -> Keys:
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
