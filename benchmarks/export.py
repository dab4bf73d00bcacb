"""Time and memory from a query to its finished CSV, as the number of rows grows.

Run as `python -m benchmarks.export`. Besides SQLite and the embedded graph it uses the servers in
THREADQUERY_TEST_*_URL, and writes to none: the queries make their own rows. Each export has a
new process, whose peak resident size is read from /proc, as is that of SQLite's worker.
"""

import asyncio
import os
import sqlite3
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

from bot.render.csv_export import csv_file
from core.sources.bolt.address import BoltAddress
from core.sources.bolt.embedded import EmbeddedGraph
from core.sources.cypher.source import CypherSource
from core.sources.source import Source
from core.sources.sql.source import SqlSource
from core.types.options import Limits
from core.types.reply import Table
from core.types.visibility import Visibility

_SIZES = (12_000, 50_000, 100_000)
_GROWTH_MEGABYTES = 5
_SQL = """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
SELECT i AS id, i % 599 AS customer, i * 0.25 AS amount, '2024-01-05 10:00:00' AS paid,
REPLACE('Zoë paid for order #, which went out in two boxes', '#', CAST(i AS CHAR(9))) AS note
FROM n"""
_CYPHER = """UNWIND range(1, {rows}) AS i
RETURN i AS id, i % 599 AS customer, i * 0.25 AS amount, '2024-01-05 10:00:00' AS paid,
replace('Zoë paid for order #, which went out in two boxes', '#', toString(i)) AS note"""

Address = str | BoltAddress


@dataclass(frozen=True)
class Export:
    rows: int
    size: int
    seconds: float
    idle: float
    peak: float
    worker: float


def _peak_megabytes(pid: str) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def _worker_megabytes() -> float:
    lists = Path("/proc/self/task").glob("*/children")
    return sum(_peak_megabytes(pid) for each in lists for pid in each.read_text().split())


def _open(address: Address) -> tuple[Source, str]:
    if isinstance(address, str):
        return SqlSource("benchmark", address, Limits()), _SQL

    async def locate() -> BoltAddress:
        return address

    return CypherSource("benchmark", locate, Limits()), _CYPHER


async def _export(address: Address, rows: int) -> Export:
    source, query = _open(address)
    try:
        await source.query(query.format(rows=1), Visibility())
        idle, started = _peak_megabytes("self"), time.perf_counter()
        result = await source.query(query.format(rows=rows), Visibility(), overflow=True)
        csv = await asyncio.to_thread(csv_file, Table(result.columns, result.rows, result.overflow))
        csv.file.close()
        seconds, peak = time.perf_counter() - started, _peak_megabytes("self")
        return Export(csv.rows, csv.size, seconds, idle, peak, _worker_megabytes())
    finally:
        await source.close()


def _run_export(address: Address, rows: int) -> Export:
    return asyncio.run(_export(address, rows))


async def _measure(label: str, address: Address) -> bool:
    growth, whole = [], True
    for rows in _SIZES:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            export = await asyncio.wrap_future(process.submit(_run_export, address, rows))
        growth.append(export.peak - export.idle + export.worker)
        whole &= export.rows == rows
        print(
            f"{label}: {export.rows:,} of {rows:,} rows, {export.size / 1e6:.1f} MB of CSV: "
            f"{export.seconds:.1f} s, peak {export.peak:.1f} MB (idle {export.idle:.1f})"
            + (f" + {export.worker:.1f} MB worker" if export.worker else "")
        )
    return whole and max(growth) - growth[0] < _GROWTH_MEGABYTES


async def main(folder: Path) -> bool:
    sqlite3.connect(folder / "empty.sqlite").close()
    met = [await _measure("SQLite", f"sqlite:///{folder / 'empty.sqlite'}")]
    for label in ("MariaDB", "Postgres", "Neo4j"):
        if url := os.environ.get(f"THREADQUERY_TEST_{label.upper()}_URL"):
            met.append(
                await _measure(label, BoltAddress.from_url(url) if label == "Neo4j" else url)
            )
    graph = EmbeddedGraph(folder / "graph", Limits().query_seconds)
    try:
        await graph.writer("empty")
        met.append(await _measure("embedded graph", await graph.reader("empty")))
    finally:
        await graph.close()
    verdict = "met" if all(met) else "missed"
    print(f"target, every row and under {_GROWTH_MEGABYTES} MB of growth: {verdict}")
    return all(met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if asyncio.run(main(Path(scratch))) else 1)
