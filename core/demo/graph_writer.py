"""Writes a shop into Neo4j or the embedded graph."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager

from neo4j import AsyncManagedTransaction, AsyncSession
from neo4j.exceptions import Neo4jError

from core.demo.shop_graph import KEYS, Row, ShopGraph
from core.sources.bolt.address import BoltAddress
from core.sources.bolt.driver import DRIVER_ERRORS, open_driver, unavailable
from core.types.errors import SourceUnavailable

# Small, because the embedded graph holds a write to the same deadline as a question.
_BATCH_ROWS = 200


async def write_graph(graph: ShopGraph, address: BoltAddress) -> None:
    """Merge by id and delete nothing, so that a second run adds only what the first missed."""
    async with _session(address) as session:
        for label, key in KEYS.items():
            # An index and not a constraint, which would bind data that is not ours.
            index = f"CREATE INDEX IF NOT EXISTS FOR (n:{label}) ON (n.{key})"
            await (await session.run(index)).consume()
        for statement, rows in _merges(graph):
            for start in range(0, len(rows), _BATCH_ROWS):
                await session.execute_write(_merge, statement, rows[start : start + _BATCH_ROWS])


async def clear_graph(address: BoltAddress) -> None:
    """Delete every node. Only for a database that holds nothing but a shop."""
    async with _session(address) as session:
        while await session.execute_write(_delete_some):
            pass


def _merges(graph: ShopGraph) -> Iterator[tuple[str, Sequence[Row]]]:
    for label, rows in graph.nodes().items():
        yield f"MERGE {_node('n', label)} SET n += row", rows
    for links in graph.relationships():
        ends = f"MATCH {_node('a', links.start)} MATCH {_node('b', links.end)}"
        properties = " SET r += row" if links.has_properties else ""
        yield f"{ends} MERGE (a)-[r:{links.type}]->(b){properties}", links.rows


def _node(variable: str, label: str) -> str:
    return f"({variable}:{label} {{{KEYS[label]}: row.{KEYS[label]}}})"


async def _merge(transaction: AsyncManagedTransaction, statement: str, rows: Sequence[Row]) -> None:
    await (await transaction.run(f"UNWIND $rows AS row {statement}", rows=rows)).consume()


async def _delete_some(transaction: AsyncManagedTransaction) -> bool:
    statement = f"MATCH (n) WITH n LIMIT {_BATCH_ROWS // 4} DETACH DELETE n RETURN count(*)"
    return bool((await (await transaction.run(statement)).single(strict=True))[0])


@asynccontextmanager
async def _session(address: BoltAddress) -> AsyncIterator[AsyncSession]:
    try:
        async with (
            open_driver(address) as driver,
            driver.session(database=address.database) as session,
        ):
            yield session
    except DRIVER_ERRORS as error:
        raise unavailable(error, "The graph to load into") or _refusal(error, address) from error


def _refusal(error: Exception, address: BoltAddress) -> SourceUnavailable:
    cause = error.message if isinstance(error, Neo4jError) else type(error).__name__
    advice = (
        "On a slow machine, raise query_seconds under [limits] in threadquery.toml"
        if address.engine == "arcadedb"
        else "Check that the account may write and create indexes"
    )
    return SourceUnavailable(
        f"The graph did not accept the data ({cause}). {advice}, then try again."
    )
