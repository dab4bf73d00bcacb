"""The acceptance cases and reference questions, on Neo4j with a full account and embedded."""

import pytest

from core.sources.source import SourcePolicy
from core.types.cells import to_cell
from core.types.errors import AccessDenied, Refused, ThreadqueryError
from core.types.schema import Link
from core.types.visibility import Visibility
from tests.core.sources.cypher.corpus import each_case, queries, shared_lines
from tests.support.graphs import run_cypher

ALL = Visibility()
NO_PHONE = SourcePolicy(hidden=("Customer.phone",))
CENSUS = (
    "MATCH (n) WHERE n:Product OR n:Order OR n:Category "
    "RETURN count(n), count(n.unitPrice), max(n.unitPrice)"
)


async def test_refused_cases_leave_the_data_as_it_was(northwind, northwind_address):
    before = await run_cypher(northwind_address, CENSUS)
    for query in queries("refuse"):
        with pytest.raises(Refused):
            # A case with a URL is never given a chance to run.
            await (northwind.vet if "://" in query else northwind.query)(query, ALL)
    assert await run_cypher(northwind_address, CENSUS) == before


@each_case("allow")
async def test_allowed_case_gives_the_rows_of_the_bare_driver(
    open_source, northwind_address, query
):
    result = await open_source(northwind_address, NO_PHONE).query(query, ALL)
    bare = await run_cypher(northwind_address, query)
    assert [list(row) for row in result.rows] == to_cell(bare)


async def test_hide_cases_are_refused_or_come_without_the_phone(open_source, northwind_address):
    source = open_source(northwind_address, NO_PHONE)
    [[phones]] = await run_cypher(northwind_address, "MATCH (c:Customer) RETURN collect(c.phone)")
    answered = []
    for query in queries("hide"):
        try:
            result = await source.query(query, ALL, {"k": "phone"})
        except AccessDenied:
            continue
        answered.append(query.rpartition("RETURN ")[2])
        customers = [row[0][0] if isinstance(row[0], list) else row[0] for row in result.rows]
        assert all("companyName" in node and "phone" not in node for node in customers)
        # Some customers have one number for phone and fax.
        shown = {value for node in customers for key, value in node.items() if key != "fax"}
        assert not shown.intersection(phones)
    assert answered == ["c", "path LIMIT 3"]


async def test_with_nothing_hidden_the_hide_cases_all_run(northwind):
    for query in queries("hide"):
        assert (await northwind.query(query, ALL, {"k": "phone"})).rows


async def test_reference_questions_give_their_rows(northwind):
    def rounded(rows):
        return sorted([round(c, 2) if isinstance(c, float) else c for c in row] for row in rows)

    for question in shared_lines("questions/northwind.jsonl"):
        result = await northwind.query(question["query"], ALL)
        assert rounded(result.rows) == rounded(question["rows"]), question["id"]


async def test_one_hidden_property_stops_only_the_queries_that_name_it(
    open_source, northwind_address
):
    source = open_source(northwind_address, NO_PHONE)
    denied = []
    for line in shared_lines("data/cypher/northwind.jsonl")[::8]:
        try:
            await source.vet(line["query"], ALL)
        except ThreadqueryError as error:
            denied += [line["query"]] * isinstance(error, AccessDenied)
    assert [query for query in denied if "phone" not in query] == []


async def test_schema_has_typed_properties_and_patterns(northwind):
    schema = await northwind.schema(ALL)

    def types(name):
        return {column.name: column.type for column in schema.by_name[name].columns}

    product = {"productName": "STRING", "unitPrice": "FLOAT", "discontinued": "BOOLEAN"}
    assert types("Product").items() >= product.items()
    assert types("Order")["orderDate"] == "DATE"
    assert types("ORDERS")["quantity"] == "INTEGER"
    assert "region" in types("Customer")
    assert (schema.by_name["Order"].kind, schema.by_name["ORDERS"].kind) == (
        "label",
        "relationship",
    )
    assert set(schema.links) >= {
        Link("Customer", "Order", relationship="PURCHASED"),
        Link("Order", "Product", relationship="ORDERS"),
        Link("Product", "Category", relationship="PART_OF"),
        Link("Supplier", "Product", relationship="SUPPLIES"),
    }


@pytest.mark.parametrize(
    "query",
    [
        "MATCH (order:Order)<-[:PURCHASED]-(start) RETURN count(order) - -1 AS end ORDER BY end",
        "MATCH (c:Category) RETURN size([(c)<--(p) WHERE p:Product | p.productName]) LIMIT 1",
        "RETURN [x IN range(1, 5)[1..] WHERE x % 2 = 0 | x ^ 2], all(x IN [1] WHERE x > 0)",
        "RETURN CASE 2 WHEN 1, 3 THEN 'odd' WHEN > 1 THEN 'more' END, trim(BOTH 'x' FROM 'xax')",
        "RETURN 1 IS :: INTEGER NOT NULL, [1] IS NOT :: LIST<STRING>, 'a' || 'b' =~ 'a.'",
        "MATCH (n:Category|Supplier) WHERE n:!Supplier RETURN count(*)",
        "MATCH (c:Category WHERE c.categoryID = '1') ((a)<-[:PART_OF]-(b)){1,2} RETURN count(*)",
        "MATCH (:Category)<-[:PART_OF]-{1,2}(p) RETURN count(p)",
        "MATCH (a:Category {categoryID: '1'}), (b:Supplier {supplierID: '1'}) "
        "MATCH p = shortestPath((a)-[*..3]-(b)) RETURN length(p)",
        "MATCH (c:Category) WHERE NOT (c)<-[:PART_OF]-(:Product {discontinued: true}) "
        "RETURN COLLECT { MATCH (c)<--(p) RETURN p.productID ORDER BY p.productID } LIMIT 1",
        "CALL db.labels() YIELD label AS name WHERE name = 'Order' RETURN name",
    ],
)
async def test_less_common_syntax_passes_unchanged(northwind, northwind_address, query):
    result = await northwind.query(query, ALL)
    assert [list(row) for row in result.rows] == await run_cypher(northwind_address, query)
