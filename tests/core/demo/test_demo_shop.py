import asyncio
import sqlite3
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, timedelta

import pytest

from core.demo.builtin import demo_database, demo_graph
from core.demo.generator import generate_shop
from core.sources.bolt.embedded import EmbeddedGraph
from core.types.errors import SourceUnavailable
from tests.support.graphs import run_cypher

DAY = date(2026, 6, 15)


def rows(path, statement):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(statement).fetchall()


def test_history_stays_the_same_as_days_pass():
    earlier, later = generate_shop(DAY), generate_shop(DAY + timedelta(60))

    assert later.order_lines[: len(earlier.order_lines)] == earlier.order_lines
    for then, now in zip(earlier.orders, later.orders, strict=False):
        assert now["shippedDate"] is not None
        assert then == {**now, "shippedDate": then["shippedDate"] and now["shippedDate"]}


def test_the_shop_has_something_to_find():
    shop = generate_shop(DAY)

    assert max(order["orderDate"] for order in shop.orders) == DAY
    assert all((order["shippedDate"] or DAY) <= DAY for order in shop.orders)
    assert 0 < sum(order["shippedDate"] is None for order in shop.orders) < 25
    assert len(shop.customers) - len({order["customerID"] for order in shop.orders}) == 3
    assert sum(product["discontinued"] for product in shop.products) == 3
    months = Counter(order["orderDate"].strftime("%Y-%m") for order in shop.orders)
    assert months["2025-12"] > 1.5 * months["2025-02"]


def test_the_database_holds_the_shop_with_sound_keys(tmp_path):
    path = demo_database(tmp_path / "new folder #1", DAY)

    shop = generate_shop(DAY)
    assert rows(path, "SELECT COUNT(*) FROM order_lines") == [(len(shop.order_lines),)]
    assert rows(path, "SELECT COUNT(*) FROM order_totals") == [(len(shop.orders),)]
    assert len(rows(path, "PRAGMA foreign_key_list(order_lines)")) == 2
    assert rows(path, "PRAGMA foreign_key_check") == []


def test_the_database_is_written_only_if_absent_stale_or_broken(tmp_path):
    path = demo_database(tmp_path, DAY)
    written = path.stat().st_mtime_ns
    assert demo_database(tmp_path, DAY).stat().st_mtime_ns == written

    demo_database(tmp_path, DAY + timedelta(1))
    assert rows(path, "SELECT MAX(order_date) FROM orders") == [("2026-06-16",)]

    path.write_text("not a database")
    demo_database(tmp_path, DAY)
    assert rows(path, "SELECT MAX(order_date) FROM orders") == [("2026-06-15",)]


def test_callers_at_the_same_time_all_get_a_whole_database(tmp_path):
    def count_orders(_):
        return rows(demo_database(tmp_path, DAY), "SELECT COUNT(*) FROM orders")[0][0]

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(count_orders, range(4))) == {len(generate_shop(DAY).orders)}


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(SourceUnavailable, match="THREADQUERY_HOME"):
        demo_database(tmp_path / "file" / "home", DAY)


async def test_the_graph_follows_the_day_in_both_directions(embedded_graph):
    other = EmbeddedGraph(embedded_graph.folder, 3)
    try:
        for day in (date(2025, 2, 1), date(2025, 2, 20), date(2025, 1, 10)):
            address, _ = await asyncio.gather(
                demo_graph(embedded_graph, day), demo_graph(other, day)
            )

            shop = generate_shop(day)
            stored = await run_cypher(
                address,
                "MATCH (:Customer)-[:PURCHASED]->(o:Order)-[l:ORDERS]->() "
                "RETURN o.orderID, o.shippedDate, count(l) ORDER BY o.orderID",
            )
            lines = Counter(line["orderID"] for line in shop.order_lines)
            assert stored == [
                [order["orderID"], order["shippedDate"], lines[order["orderID"]]]
                for order in shop.orders
            ]
    finally:
        await other.close()


def test_importing_the_demo_loads_no_driver():
    code = "import sys, core.demo.builtin; print({'neo4j', 'jpype'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
