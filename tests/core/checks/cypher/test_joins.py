import pytest


@pytest.mark.parametrize(
    "query",
    [
        "MATCH (p:Product), (c:Category {categoryName: 'Seafood'}) RETURN count(p)",
        "MATCH (c:Category) WHERE c.categoryName = 'Produce' MATCH (p:Product) RETURN count(*)",
    ],
)
def test_says_how_unconnected_nodes_are_connected(northwind, query):
    finding = northwind.reported(query)
    assert finding.kind == "missing-join"
    assert "(:Product)-[:PART_OF]->(:Category)" in finding.message


@pytest.mark.parametrize(
    "query",
    [
        "MATCH (c:Category), (p:Product) RETURN count(c), count(p)",
        "MATCH (c:Customer {country: 'UK'}), (s:Supplier {country: 'UK'}) RETURN c.city, s.city",
    ],
)
def test_two_answers_side_by_side_are_not_joined(northwind, query):
    assert northwind.reported(query).kind == "missing-join"


def test_pairs_are_reported_unless_the_question_asks_for_them(library):
    query = "MATCH (m:Member), (b:Book {title: 'Emma'}) RETURN m.name"
    assert library.reported(query).kind == "missing-join"
    assert library.findings(query, "All pairs of a member and Emma") == []


@pytest.mark.parametrize("condition", ["o.orderID = p.productID", "o.shipName = p.productName"])
def test_finds_a_join_on_unrelated_properties(northwind, condition):
    finding = northwind.reported(f"MATCH (o:Order), (p:Product) WHERE {condition} RETURN count(*)")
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
