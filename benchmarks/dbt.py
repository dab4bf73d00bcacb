"""How long a dbt project of 2,000 models takes to load, until its first question is grounded."""

import asyncio
import json
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from core.grounding.grounder import Grounder
from core.sources.sql.source import SqlSource
from core.types.options import Limits
from core.types.visibility import Visibility
from tests.support.servers import SHARED

MODELS = 2_000


def write_project(folder: Path) -> None:
    """The shared project's `orders`, with its ten tests, over and over."""
    manifest = json.loads((SHARED / "data/jaffle_shop/target/manifest.json").read_bytes())
    original = "model.jaffle_shop.orders"
    own = {k: n for k, n in manifest["nodes"].items() if original in (k, n.get("attached_node"))}
    template, columns = json.dumps(own), ", ".join(own[original]["columns"])
    with closing(sqlite3.connect(folder / "shop.sqlite")) as database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE customers (customer_id)")
        for number in range(MODELS):
            manifest["nodes"] |= json.loads(template.replace("orders", f"orders{number}"))
            database.execute(f"CREATE TABLE orders{number} ({columns})")
    (folder / "manifest.json").write_text(json.dumps(manifest))


async def measure(folder: Path, dbt: Path | None) -> None:
    source = SqlSource("shop", f"sqlite:///{folder}/shop.sqlite", Limits())
    grounder = Grounder(source, dbt=dbt)
    await source.schema(Visibility())
    started = time.perf_counter()
    matched = await grounder.dbt()
    loaded = time.perf_counter()
    await grounder.ground("returned orders by customer", Visibility())
    print(
        f"{len(matched.tables):,} relations matched in {loaded - started:.1f} s; "
        f"the first question grounded after {time.perf_counter() - started:.1f} s"
    )
    await grounder.close()
    await source.close()


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        write_project(folder := Path(name))
        print(f"manifest.json has {(folder / 'manifest.json').stat().st_size / 1e6:.0f} MB")
        for dbt in (folder, None):
            asyncio.run(measure(folder, dbt))


if __name__ == "__main__":
    main()
