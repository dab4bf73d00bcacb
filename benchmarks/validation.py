"""How the validator's time and memory grow with a graph and with a SQLite file.

Run as `python -m benchmarks.validation`. Memory is the peak resident size so far, read from /proc
for the embedded graph's server, whose peak includes loading the data.
"""

import asyncio
import random
import resource
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from core.quality.source import assess_source
from core.sources.bolt.driver import open_driver
from core.sources.bolt.embedded import EmbeddedGraph
from core.sources.cypher.source import CypherSource
from core.sources.source import Source
from core.sources.sql.source import SqlSource
from core.types.options import KnowledgeOptions, Limits
from core.types.visibility import Visibility

_SIZES = (10_000, 100_000)
_SECONDS = 30
_MEGABYTES = 1_000
_BATCH = 1_000
_SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]

Rows = list[list[object]]


def _generate(edges: int) -> tuple[Rows, Rows]:
    """Companies and their payments. Some lack a city, pay themselves or are paid twice."""
    chance, size = random.Random(edges), edges * 3 // 10

    def name() -> str:
        return " ".join("".join(chance.choices(_SYLLABLES, k=3)).title() for _ in range(2))

    companies: Rows = [[at, name(), name() if at % 100 else None, at * 1.5] for at in range(size)]
    payments: Rows = [[chance.randrange(size), chance.randrange(size), at] for at in range(edges)]
    payments[:20] = [[at, at, at] for at in range(10)] + payments[-10:]
    return companies, payments


def _write_sqlite(path: Path, companies: Rows, payments: Rows) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            "CREATE TABLE company (id INTEGER PRIMARY KEY, name TEXT, city TEXT, budget REAL);"
            "CREATE TABLE payment (payer REFERENCES company, payee REFERENCES company, amount INT)"
        )
        database.executemany("INSERT INTO company VALUES (?, ?, ?, ?)", companies)
        database.executemany("INSERT INTO payment VALUES (?, ?, ?)", payments)


async def _write_graph(graph: EmbeddedGraph, name: str, companies: Rows, payments: Rows) -> None:
    nodes = "CREATE (:Company {id: r[0], name: r[1], city: r[2], budget: r[3]})"
    edges = (
        "MATCH (a:Company {id: r[0]}) MATCH (b:Company {id: r[1]}) "
        "CREATE (a)-[:PAYS {amount: r[2]}]->(b)"
    )
    address = await graph.writer(name)
    async with open_driver(address) as driver, driver.session(database=name) as session:
        for statement, rows in ((nodes, companies), (edges, payments)):
            for start in range(0, len(rows), _BATCH):
                batch = rows[start : start + _BATCH]
                await (await session.run(f"UNWIND $rows AS r {statement}", rows=batch)).consume()
            index = "CREATE INDEX IF NOT EXISTS FOR (n:Company) ON (n.id)"
            await (await session.run(index)).consume()


def children_megabytes() -> float:
    lists = Path("/proc/self/task").glob("*/children")
    statuses = [Path(f"/proc/{pid}/status") for each in lists for pid in each.read_text().split()]
    lines = [line for status in statuses for line in status.read_text().splitlines()]
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


async def _measure(label: str, source: Source) -> bool:
    started = time.perf_counter()
    schema = await source.schema(Visibility())
    found = await assess_source(source, schema, Visibility(), KnowledgeOptions())
    seconds = time.perf_counter() - started
    await source.close()
    own, server = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, children_megabytes()
    print(f"{label}: {found.examined}: {seconds:.1f} s, {own:.0f} MB + {server:.0f} MB server")
    print("  " + ", ".join(f"{defect.count:,} {defect.kind}" for defect in found.defects))
    for sentence in found.skipped:
        print(f"  {sentence}")
    return seconds < _SECONDS and own + server < _MEGABYTES and not found.skipped


async def main(folder: Path) -> bool:
    limits, met = Limits(), []
    for size in _SIZES:
        path = folder / f"{size}.sqlite"
        _write_sqlite(path, *_generate(size))
        met.append(await _measure("SQLite", SqlSource("benchmark", f"sqlite:///{path}", limits)))
    graph = EmbeddedGraph(folder / "graph", limits.query_seconds)
    try:
        for size in _SIZES:
            await _write_graph(graph, f"edges{size}", *_generate(size))
            source = CypherSource("benchmark", partial(graph.reader, f"edges{size}"), limits)
            met.append(await _measure("embedded graph", source))
    finally:
        await graph.close()
    print(f"target, under {_SECONDS} s and {_MEGABYTES:,} MB: {'met' if all(met) else 'missed'}")
    return all(met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if asyncio.run(main(Path(scratch))) else 1)
