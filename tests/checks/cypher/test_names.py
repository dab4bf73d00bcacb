from dataclasses import replace

import pytest

from core.sources.visibility import Visibility

LINES = "MATCH (o:Order)-[r:ORDERS]->(p:Product)"


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        ("MATCH (c:categories) RETURN count(c)", "MATCH (c:Category) RETURN count(c)"),
        (
            "MATCH (p:Product)-[:partOf]->(c) // why\nRETURN c.category_name, p.price",
            "MATCH (p:Product)-[:PART_OF]->(c) // why\nRETURN c.categoryName, p.unitPrice",
        ),
        (
            "MATCH (p:Product {name: 'Chai'}) RETURN p.id, p{.productName}",
            "MATCH (p:Product {productName: 'Chai'}) RETURN p.productID, p{.productName}",
        ),
        (
            "MATCH (s:Supplier {name: 'Exotic Liquids'}) RETURN s.name",
            "MATCH (s:Supplier {companyName: 'Exotic Liquids'}) RETURN s.companyName",
        ),
        (
            "MATCH (p:Product)-[:SUPPLIES]->(:Supplier) RETURN p.productName",
            "MATCH (p:Product)<-[:SUPPLIES]-(:Supplier) RETURN p.productName",
        ),
        (
            "MATCH (c:Category)-[:CONTAINS]->(p:Product) RETURN count(p)",
            "MATCH (c:Category)<-[:PART_OF]-(p:Product) RETURN count(p)",
        ),
        (
            "MATCH (c:Customer) WHERE NOT (c)-[:ORDERS]->(:Order) RETURN c.city",
            "MATCH (c:Customer) WHERE NOT (c)-[:PURCHASED]->(:Order) RETURN c.city",
        ),
        (
            "MATCH (c:Customer)-[r:BOUGHT]->(p:Product) RETURN sum(r.quantity)",
            "MATCH (c:Customer)-[:PURCHASED]->(:Order)-[r:ORDERS]->(p:Product) "
            "RETURN sum(r.quantity)",
        ),
        (
            "MATCH (s:Supplier)-[:SUPPLIES]->(c:Category) RETURN count(DISTINCT c)",
            "MATCH (s:Supplier)-[:SUPPLIES]->(:Product)-[:PART_OF]->(c:Category) "
            "RETURN count(DISTINCT c)",
        ),
        (
            "MATCH (o:Order)-[:ORDERS]->(p:Product) RETURN sum(o.quantity)",
            f"{LINES} RETURN sum(r.quantity)",
        ),
        (
            "MATCH (o:Order)-->(p:Product) RETURN sum(ORDERS.quantity)",
            "MATCH (o:Order)-[r]->(p:Product) RETURN sum(r.quantity)",
        ),
        (f"{LINES} RETURN max(r.freight)", f"{LINES} RETURN max(o.freight)"),
        (
            "MATCH (p:Product {category: 'Seafood'}) RETURN count(p)",
            "MATCH (p:Product ), (p)-[:PART_OF]->(itsCategory:Category {categoryName: 'Seafood'}) "
            "RETURN count(p)",
        ),
        (
            "MATCH (p:Product) RETURN p.categoryName, count(p)",
            "MATCH (p:Product), (p)-[:PART_OF]->(itsCategory:Category) "
            "RETURN itsCategory.categoryName, count(p)",
        ),
        (
            "MATCH (c:Customer) RETURN c.city AS city, count(c) GROUP BY c.city ORDER BY city",
            "MATCH (c:Customer) RETURN c.city AS city, count(c)  ORDER BY city",
        ),
        (
            "MATCH (o:Order) WHERE YEAR(o.orderDate) != 1997 AND o.freight BETWEEN 1 AND 2 "
            "RETURN o",
            "MATCH (o:Order) WHERE o.orderDate.year <> 1997 AND o.freight >= 1 AND o.freight <= 2 "
            "RETURN o",
        ),
        (
            "MATCH (c:Customer) RETURN c.city ORDER BY count(*) DESC LIMIT 1",
            "MATCH (c:Customer) RETURN c.city, count(*) AS countValue "
            "ORDER BY countValue DESC LIMIT 1",
        ),
        (
            "MATCH (c:Customer) RETURN c.city, count(c) AS n GROUP BY c.city "
            "HAVING count(c) > 4 ORDER BY n",
            "MATCH (c:Customer) WITH c.city AS city_1, count(c) AS n  "
            "WHERE n > 4 RETURN city_1, n ORDER BY n",
        ),
        (
            "MATCH (c:Category) WHERE exists(c.description) RETURN size((c)<--())",
            "MATCH (c:Category) WHERE (c.description IS NOT NULL) RETURN COUNT { (c)<--() }",
        ),
        ("MATCH (Product) RETURN count(Product)", "MATCH (Product:Product) RETURN count(Product)"),
        (
            "MATCH (p:Product) RETURN productName ORDER BY unitPrice DESC",
            "MATCH (p:Product) RETURN p.productName AS productName ORDER BY p.unitPrice DESC",
        ),
        (
            "MATCH (c:Customer {name: 'ALFKI'}) RETURN c.city",
            "MATCH (c:Customer {customerID: 'ALFKI'}) RETURN c.city",
        ),
        (
            "MATCH (c:Customer) GROUP BY c.city RETURN c.city, count(c)",
            "MATCH (c:Customer)  RETURN c.city, count(c)",
        ),
    ],
)
def test_mends_a_name_or_pattern_with_one_reading(northwind, written, mended):
    assert northwind.mended(written) == mended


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
        ("MATCH (c:Customer) RETURN count(c) GROUP BY c.city", "no GROUP BY"),
        ("MATCH (c:Customer)-->(o) WITH count(o) AS n RETURN c.city, n", "WITH passes on"),
    ],
)
def test_does_not_guess(northwind, query, said):
    assert said in northwind.unmended(query).message


@pytest.mark.parametrize(
    "query",
    [
        "MATCH (m:Member)-[:LIKES]->(b:Book) RETURN b",
        "MATCH (m:Member)-[:MANAGES]->(o:Member) RETURN o",
        "MATCH (m:Member)-[:PREFERS]->(g:Genre) RETURN g",
    ],
)
def test_does_not_choose_between_several_ways(library, query):
    assert {finding.mend for finding in library.findings(query)} == {None}


def test_a_real_type_chooses_among_the_ways(library):
    assert library.mended("MATCH (m:Member)-[:REVIEWED]->(g:Genre) RETURN g") == (
        "MATCH (m:Member)-[:REVIEWED]->(:Book)-[:IN_GENRE]->(g:Genre) RETURN g"
    )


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
    assert finding.mend is None
    assert "unitPrice" not in finding.message


def test_a_relation_that_the_question_asks_for_is_not_swapped_for_another(library):
    query = "MATCH (m:Member)-[:{}]->(b:Branch) RETURN m.name"
    assert "JOINED" in library.unmended(query.format("BANNED_FROM"), "Who is banned?").message
    assert library.mended(query.format("BELONGS_TO"), "Who belongs where?") == query.format(
        "JOINED"
    )
