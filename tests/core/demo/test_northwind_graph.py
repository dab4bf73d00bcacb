"""The published files, loaded into each engine."""

import json
from datetime import date

from core.demo.northwind import read_northwind
from tests.support.graphs import run_cypher
from tests.support.servers import shared_path

COUNTS = {
    "Category": 8,
    "Supplier": 29,
    "Product": 77,
    "Customer": 91,
    "Order": 830,
    "PURCHASED": 830,
    "ORDERS": 2155,
    "PART_OF": 77,
    "SUPPLIES": 77,
}


def test_the_published_files_are_read_whole_and_mended():
    graph = read_northwind(shared_path("data/northwind"))

    assert graph.counts() == COUNTS
    assert graph.rejoined == 185
    assert sum(order["shipCountry"] == "Brazil" for order in graph.orders) == 83
    assert graph.suppliers[6]["companyName"] == "Pavlova, Ltd."


async def test_every_node_and_relationship_is_stored(northwind_address):
    for name, count in COUNTS.items():
        pattern = f"()-[x:{name}]->()" if name.isupper() else f"(x:{name})"
        assert await run_cypher(northwind_address, f"MATCH {pattern} RETURN count(x)") == [[count]]


async def test_every_reference_query_gives_its_rows(northwind_address):
    for line in shared_path("questions/northwind.jsonl").read_text("utf-8").splitlines():
        case = json.loads(line)
        rows = await run_cypher(northwind_address, case["query"])
        assert sorted(rows) == sorted(case["rows"]), case["id"]


async def test_values_keep_their_types_and_null_is_absent(northwind_address):
    [[order, line, product]] = await run_cypher(
        northwind_address,
        "MATCH (o:Order {orderID: '10248'})-[l:ORDERS]->(p:Product {productID: '42'}) "
        "RETURN o, l, p",
    )

    assert order["orderDate"].to_native() == date(1996, 7, 4)
    assert (order["freight"], order["employeeID"]) == (32.38, "5")
    assert "shipRegion" not in order
    assert [repr(line[name]) for name in ("unitPrice", "quantity", "discount")] == [
        "9.8",
        "10",
        "0.0",
    ]
    assert product["discontinued"] is True
