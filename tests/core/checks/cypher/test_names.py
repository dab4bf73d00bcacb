from dataclasses import replace

import pytest

from core.types.visibility import Visibility

LINES = "MATCH (o:Order)-[r:ORDERS]->(p:Product)"


@pytest.mark.parametrize(
    ("written", "fixed"),
    [
        (
            "MATCH (p:product)-[:part_of]->(c) // why\nRETURN c.CATEGORYNAME, p.unitprice",
            "MATCH (p:Product)-[:PART_OF]->(c) // why\nRETURN c.categoryName, p.unitPrice",
        ),
        (
            "MATCH (p:Product {productname: 'Chai'}) WITH p.productId AS id RETURN id",
            "MATCH (p:Product {productName: 'Chai'}) WITH p.productID AS id RETURN id",
        ),
        (
            "MATCH (p:Product)-[:SUPPLIES]->(:Supplier) RETURN p.productName",
            "MATCH (p:Product)<-[:SUPPLIES]-(:Supplier) RETURN p.productName",
        ),
        (
            "MATCH (o:Order) WHERE YEAR(o.orderDate) <> 1997 RETURN o",
            "MATCH (o:Order) WHERE o.orderDate.year <> 1997 RETURN o",
        ),
        (
            "MATCH (c:Category) WHERE exists(c.description) RETURN size((c)<--())",
            "MATCH (c:Category) WHERE (c.description IS NOT NULL) RETURN COUNT { (c)<--() }",
        ),
    ],
)
def test_fixes_letter_case_an_arrow_and_a_function(northwind, written, fixed):
    assert northwind.fixed(written) == fixed


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("MATCH (e:Employee) RETURN e", "no label Employee"),
        ("MATCH (c:Country) RETURN c", "It is a property: Customer.country"),
        ("MATCH (c:Customer) RETURN c.name", "companyName"),
        (f"{LINES} RETURN max(unitPrice)", "r.unitPrice or p.unitPrice"),
        ("MATCH (c:Customer) RETURN c.title", "contactTitle"),
        ("MATCH (c:Customer)-->(o) RETURN c.city, count(o) WHERE sum(o.freight) > 5", "WITH"),
        ("MATCH (p:Product) RETURN sum(p.quantity)", "property of [:ORDERS]"),
        ("MATCH (o:Order) RETURN o.productName", "property of (:Product)"),
        ("MATCH (o:Order)-[:ORDERS]->(p) WITH p RETURN sum(p.quantity)", "[:ORDERS]"),
        ("MATCH (s:Supplier)-[:NEAR]->(c:Customer) RETURN s", "They are connected by"),
        ("MATCH (c:Customer)-[:PURCHASED]->(:Product)<-[:ORDERS]-(o:Order) RETURN o", "has no"),
        ("MATCH (c:Customer)-[r:PURCHASED]->(:Product) RETURN count(r)", "has no"),
        ("MATCH (c:categories) RETURN count(c)", "The nearest: Category"),
        ("MATCH (p:Product)-[:partOf]->(c) RETURN c", "The nearest: PART_OF"),
        ("MATCH (p:Product) RETURN p.price", "unitPrice"),
        ("MATCH (c:Category)-[:CONTAINS]->(p:Product) RETURN p", "(:Product)-[:PART_OF]->"),
        ("MATCH (s:Supplier)-[:SUPPLIES]->(c:Category) RETURN c", "->(:Product)-[:PART_OF]->"),
        ("MATCH (o:Order)-->(p:Product) RETURN sum(ORDERS.quantity)", "is not defined"),
        ("MATCH (c:Customer) RETURN c.city ORDER BY count(*) DESC LIMIT 1", "as a column too"),
        ("MATCH (Product) RETURN count(Product)", "Write :Product"),
        ("MATCH (o:Order) RETURN year(o.shipName)", "has no year()"),
        ("MATCH (c:Customer)-->(o) WITH count(o) AS n RETURN c.city, n", "WITH passes on"),
    ],
)
def test_any_other_fault_is_reported_with_its_evidence(northwind, query, said):
    assert said in northwind.reported(query).message


@pytest.mark.parametrize(
    "query",
    [
        "MATCH (m:Member)-[:LIKES]->(b:Book) RETURN b",
        "MATCH (m:Member)-[:MANAGES]->(o:Member) RETURN o",
        "MATCH (m:Member)-[:PREFERS]->(g:Genre) RETURN g",
    ],
)
def test_does_not_choose_between_several_ways(library, query):
    assert {finding.fix for finding in library.findings(query)} == {None}


def test_what_the_sample_missed_is_not_unknown(northwind):
    schema = northwind.inspection().schema
    tables = tuple(replace(table, columns=()) for table in schema.tables if table.name != "Order")
    query = "MATCH (o:Order)-[:ORDERS]->(p:Product)-[:PART_OF]->(:Category) RETURN p.productName"
    assert northwind.findings(query, schema=replace(schema, tables=tables, links=())) == []


def test_without_time_for_a_probe_nothing_is_called_unknown(northwind):
    assert northwind.findings("MATCH (p:Product) RETURN p.colour", seconds=0) == []


def test_offers_no_hidden_name(northwind):
    hiding = Visibility.hiding("Product.unitPrice")
    [finding] = northwind.findings("MATCH (p:Product) RETURN p.price", visibility=hiding)
    assert finding.fix is None
    assert "unitPrice" not in finding.message
