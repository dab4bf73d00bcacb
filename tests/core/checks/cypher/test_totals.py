import pytest

LOANS = "MATCH (m:Member)-[:BORROWED]->(b:Book)"
BOUGHT = "MATCH (c:Customer)-[:PURCHASED]->(o:Order)-[r:ORDERS]->(p:Product)"


@pytest.mark.parametrize(
    "query",
    [
        f"{LOANS} RETURN m.name, count(b) AS n ORDER BY n DESC LIMIT 1",
        f"{LOANS} WITH m.name AS name, count(*) AS n RETURN name, n ORDER BY n DESC LIMIT 1",
        f"{LOANS} WITH m.name AS name, b RETURN name, count(b) AS n ORDER BY n DESC LIMIT 1",
        f"CALL {{ {LOANS} RETURN m.name AS who, count(b) AS n }} "
        "RETURN who, n ORDER BY n DESC LIMIT 1",
    ],
)
def test_finds_namesakes_that_are_added_up(library, query):
    finding = library.reported(query)
    assert finding.kind == "merged-names"
    assert "Ann Lee" in finding.message
    assert library.findings(query, "Which name is the most common name?") == []


@pytest.mark.parametrize(
    "query",
    [
        f"{LOANS} RETURN m.city, count(*)",
        f"{LOANS} RETURN m.name, m.id, count(b)",
        f"{LOANS} WITH m, count(b) AS n RETURN m.name, n",
        f"{LOANS} WHERE m.city = 'York' RETURN m.name, count(b)",
        "MATCH (m:Member) RETURN m.name, count(*)",
    ],
)
def test_grouping_that_merges_nobody_by_accident_is_sound(library, query):
    assert library.findings(query) == []


@pytest.mark.parametrize("count", ["count(c)", "count(c.customerID)"])
def test_says_how_far_a_count_is_inflated(northwind, count):
    query = f"{BOUGHT} WHERE p.productName = 'Côte de Blaye' RETURN {count}"
    question = "How many customers ordered cote de blaye?"
    assert "24 instead of 19" in northwind.reported(query, question).message


@pytest.mark.parametrize(
    "query",
    [
        f"{BOUGHT} RETURN count(o)",
        f"{BOUGHT} RETURN c.country, sum(o.freight)",
        f"{BOUGHT} WITH c, o.freight AS freight RETURN c.companyName, avg(freight)",
        "MATCH (c:Customer)-->(o:Order) WITH c, sum(o.freight) AS paid "
        "MATCH (c)-->(:Order) RETURN sum(paid)",
        "MATCH (c:Customer) CALL { WITH c MATCH (c)-->(o:Order)-->(:Product) "
        "RETURN sum(o.freight) AS paid } RETURN c.city, paid",
    ],
)
def test_warns_of_a_node_taken_once_for_each_path(northwind, query):
    assert northwind.reported(query).kind == "fan-out"


@pytest.mark.parametrize(
    ("query", "question"),
    [
        (f"{BOUGHT} RETURN p.productName, count(o)", ""),
        (f"{BOUGHT} RETURN p.productName, count(p)", ""),
        (f"{BOUGHT} RETURN c.companyName, count(p)", "Who bought the most products?"),
        (f"{BOUGHT} RETURN c.country, count(*)", ""),
        (f"{BOUGHT} RETURN c.country, sum(r.quantity * p.unitPrice)", ""),
        (f"{BOUGHT} WITH DISTINCT o RETURN sum(o.freight)", ""),
        (f"{BOUGHT} WHERE p.productName = 'Chai' RETURN sum(o.freight)", ""),
        ("MATCH (c:Customer)-->(:Order) RETURN c.country, count(c)", "How many orders by country?"),
        ("MATCH (c:Customer) RETURN c.contactTitle, count(c)", ""),
        ("MATCH (c:Customer)-->(o:Order) RETURN c.contactTitle, count(o)", ""),
    ],
)
def test_counting_paths_is_often_meant(northwind, query, question):
    assert northwind.findings(query, question) == []


@pytest.mark.parametrize(
    "query",
    [
        "MATCH (p:Product) RETURN p.productName ORDER BY p.unitsInStock LIMIT 1",
        "MATCH (p:Product) WITH p ORDER BY p.unitsInStock LIMIT 1 RETURN p.productName",
        "MATCH (p:Product) WITH p ORDER BY p.unitsInStock RETURN p.productName LIMIT 1",
        "MATCH (p:Product) RETURN p.productName AS n, p.unitsInStock AS s "
        "ORDER BY s SKIP 1 LIMIT 1",
        "MATCH (p:Product)-->(c:Category) RETURN c.categoryName, count(p) "
        "ORDER BY count(p) DESC LIMIT 2",
    ],
)
def test_finds_a_tie_at_the_limit(northwind, query):
    assert northwind.reported(query).kind == "hidden-tie"


@pytest.mark.parametrize(
    "ending",
    [
        "p.productName ORDER BY p.unitsInStock LIMIT 5",
        "p.productName ORDER BY p.unitsInStock, p.productName LIMIT 1",
        "p.unitsInStock ORDER BY p.unitsInStock LIMIT 1",
        "p.productName LIMIT 1",
    ],
)
def test_a_cut_that_hides_nothing_is_sound(northwind, ending):
    assert northwind.findings(f"MATCH (p:Product) RETURN {ending}") == []


def test_a_question_does_not_make_a_count_of_rows_suspect(library):
    assert library.findings(f"{LOANS} RETURN count(*)", "How many books were lent?") == []


def test_a_missing_value_is_not_the_greatest(northwind):
    query = "MATCH (o:Order) RETURN o.shippedDate AS day ORDER BY day DESC LIMIT 1"
    assert "Missing values sort first" in northwind.reported(query).message


def test_no_match_counts_as_none(northwind):
    query = (
        "MATCH (c:Customer) OPTIONAL MATCH (c)-->(o:Order) "
        "RETURN c.customerID, count(*) AS n ORDER BY n LIMIT 2"
    )
    assert "Use count(o)" in northwind.findings(query)[0].message
