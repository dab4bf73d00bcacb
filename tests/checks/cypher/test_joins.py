import pytest


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("MATCH (p:Product), (c:Category {categoryName: 'Seafood'}) RETURN count(p)", 12),
        (
            "MATCH (c:Category) WHERE c.categoryName = 'Produce' MATCH (p:Product) RETURN count(*)",
            5,
        ),
        (
            "MATCH (c:Customer), (:Product {productName: 'Côte de Blaye'}) "
            "RETURN count(DISTINCT c)",
            19,
        ),
    ],
)
def test_connects_nodes_on_the_only_path(northwind, query, count):
    assert [finding.kind for finding in northwind.findings(query)] == ["missing-join"]
    assert northwind.rows(northwind.mended(query)) == [(count,)]


@pytest.mark.parametrize(
    "query",
    [
        "MATCH (c:Category), (p:Product) RETURN count(c), count(p)",
        "MATCH (c:Customer {country: 'UK'}), (s:Supplier {country: 'UK'}) RETURN c.city, s.city",
    ],
)
def test_two_answers_side_by_side_are_not_joined(northwind, query):
    assert northwind.unmended(query).kind == "missing-join"


def test_does_not_choose_between_two_connections(library):
    query = "MATCH (m:Member), (b:Book {title: 'Emma'}) RETURN m.name"
    assert library.unmended(query).kind == "missing-join"


@pytest.mark.parametrize("condition", ["o.orderID = p.productID", "o.shipName = p.productName"])
def test_finds_a_join_on_unrelated_properties(northwind, condition):
    finding = northwind.unmended(f"MATCH (o:Order), (p:Product) WHERE {condition} RETURN count(*)")
    assert finding.kind == "wrong-join"
    assert "(:Order)-[:ORDERS]->(:Product)" in finding.message


@pytest.mark.parametrize(
    "query",
    [
        "MATCH (s:Supplier), (c:Customer) WHERE s.city = c.city RETURN s.city",
        "MATCH (s:Supplier) MATCH (o:Order {shipCity: s.city}) RETURN count(DISTINCT o)",
        "MATCH (c:Category), (p:Product) WHERE (p)-->(c) RETURN count(p)",
        "MATCH (c:Category), (p:Product) RETURN count(DISTINCT c), count(DISTINCT p)",
        "MATCH (c:Category) WITH count(c) AS n MATCH (p:Product) RETURN n, count(p)",
        "MATCH (a:Product {productName: 'Chai'}), (b:Product) RETURN b.unitPrice - a.unitPrice",
        "MATCH (p:Product {productName: 'Chai'}), (o:Order {orderID: '10248'}) RETURN p, o",
        "MATCH (c:Category) WITH collect(c) AS all UNWIND all AS c MATCH (c)<--(p) RETURN p",
    ],
)
def test_nodes_related_in_other_ways_are_sound(northwind, query):
    assert northwind.findings(query) == []
