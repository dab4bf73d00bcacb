"""How many reference queries the SQL guard passes, how fast, and how fast a large schema is read.

Run as `python -m benchmarks.sql_guard`. It needs ../shared/data, and measures the servers that
THREADQUERY_TEST_MARIADB_URL and THREADQUERY_TEST_POSTGRES_URL name, where they are set.
"""

import asyncio
import os
import statistics
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from core.sources.sql.source import SqlSource
from core.types.errors import ThreadqueryError
from core.types.options import Limits
from core.types.visibility import Visibility
from tests.support.sql_databases import new_database
from tests.support.sql_references import postgres_references, sakila_references, sqlite_references

ALL = Visibility()
TABLES = 1000


async def measure_guard(engine: str, references: Mapping[str, list[str]]) -> None:
    milliseconds, passed = [], 0
    for url, queries in references.items():
        source = SqlSource(engine, url, Limits())
        await source.schema(ALL)
        # A repeat would come from the cache.
        for query in dict.fromkeys(queries):
            started = time.perf_counter()
            try:
                await source.vet(query, ALL)
                passed += 1
            except ThreadqueryError as error:
                print(f"  {error}\n    {query}")
            milliseconds.append(1000 * (time.perf_counter() - started))
        await source.close()
    print(
        f"{engine}: {passed} of {len(milliseconds)} pass ({passed / len(milliseconds):.2%}); "
        f"median {statistics.median(milliseconds):.1f} ms, "
        f"95th percentile {statistics.quantiles(milliseconds, n=20)[-1]:.1f} ms"
    )


async def measure_schema(engine: str) -> None:
    columns = ", ".join(f"c{n} INT" for n in range(8))
    with tempfile.TemporaryDirectory() as folder, new_database(engine, Path(folder)) as database:
        for n in range(TABLES):
            database.run(
                f"CREATE TABLE t{n} (id INT PRIMARY KEY, up INT, {columns}, "
                f"FOREIGN KEY (up) REFERENCES t{n // 2} (id))"
            )
        source = SqlSource(engine, database.url, Limits())
        started = time.perf_counter()
        schema = await source.schema(ALL)
        seconds = time.perf_counter() - started
        milliseconds = []
        for _ in range(100):
            started = time.perf_counter()
            await source.query("SELECT COUNT(*) FROM t1", ALL)
            milliseconds.append(1000 * (time.perf_counter() - started))
        await source.close()
    print(
        f"{engine}: {len(schema.tables):,} tables read in {seconds:.2f} s; a trivial query on "
        f"them takes {statistics.median(milliseconds):.1f} ms"
    )


async def main() -> None:
    await measure_guard("sqlite", sqlite_references())
    await measure_schema("sqlite")
    if url := os.environ.get("THREADQUERY_TEST_MARIADB_URL"):
        await measure_guard("mariadb", {url: sakila_references()})
        await measure_schema("mariadb")
    if "THREADQUERY_TEST_POSTGRES_URL" in os.environ:
        with postgres_references() as references:
            await measure_guard("postgres", references)
        await measure_schema("postgres")


if __name__ == "__main__":
    asyncio.run(main())
