import pytest


def counting(pattern, condition=""):
    return f"MATCH {pattern}{' WHERE ' * bool(condition)}{condition} RETURN count(*)"


@pytest.mark.parametrize(
    ("kind", "query"),
    [
        ("unknown-value", counting("(p:Product {productName: 'cote de blaye'})")),
        ("unknown-value", counting("(p:Product)", "'sir rodneys scones' = p.productName")),
        ("unknown-value", counting("(c:Customer)", "c.country IN ['uk', 'Spain']")),
        ("unknown-value", counting("(c:Customer)", "c.country <> 'uk'")),
        ("unknown-value", counting("(c:Customer) WITH c.country AS land", "land = 'uk'")),
        ("unknown-value", counting("(c:Customer)", "toLower(c.country) = 'UK'")),
        ("unknown-value", counting("(p:Product)", "p.productName CONTAINS 'TOFU'")),
        ("unknown-value", counting("(:Category {categoryName: 'Beverage'})")),
        ("unknown-value", counting("(:Customer {companyName: 'ALFKI'})-->(:Order)")),
        ("unknown-value", counting("(c:Customer)", "c.city = 'Spain'")),
        ("unknown-value", counting("(:Customer {region: 'NULL'})")),
        ("unknown-value", counting("(c:Category)", "EXISTS { (c)<--({productName: 'chai'}) }")),
        ("unknown-value", counting("(p:Product)", "p.unitPrice > '100'")),
        ("unknown-value", counting("(:Product {discontinued: 1})")),
        ("unknown-value", counting("(:Order {orderID: 10248})")),
        ("unknown-value", counting("(o:Order)", "o.orderID < 10250")),
        ("unknown-value", counting("(o:Order)", "'1997-01-01' <= o.orderDate < '1998-01-01'")),
        ("unknown-value", counting("(o:Order)", "o.orderDate STARTS WITH '1997'")),
        ("unknown-value", counting("(:Order {orderDate: 1997})")),
        ("unknown-value", counting("(o:Order)", "o.orderDate < datetime('1997-01-01')")),
        ("unknown-value", counting("(o:Order)", "o.orderDate.year = '1997'")),
        ("null-logic", counting("(c:Customer) OPTIONAL MATCH (c)-->(o:Order)", "o IS NULL")),
        ("null-logic", counting("(o:Order)", "o.shippedDate = null")),
        ("null-logic", counting("(o:Order)", "(NULL <> o.shippedDate) AND true")),
        ("null-logic", counting("(o:Order {shippedDate: null})", "true OR false")),
    ],
)
def test_reports_a_condition_that_cannot_match(northwind, kind, query):
    assert {(finding.kind, finding.fix) for finding in northwind.findings(query)} == {(kind, None)}


@pytest.mark.parametrize(
    ("query", "said"),
    [
        (counting("(:Customer {country: 'Japan'})"), "No Customer has country 'Japan'."),
        (counting("(:Customer {country: 'Australia'})"), "Supplier.country"),
        (counting("(:Customer {country: 'uk'})"), "'UK'"),
        (counting("(:Customer {city: 'Spain'})"), "Customer.country"),
        (counting("(:Product {productName: 'Seafood'})"), "Seafood"),
        (counting("(p:Product)", "p.unitPrice = 'cheap'"), "is a number and 'cheap' is text"),
        (counting("(o:Order)", "o.orderDate > '7/4/1996'"), "is a date"),
        (counting("(c:Customer)-->(o:Order)", "o IS NULL"), "NOT EXISTS"),
        (counting("(c:Customer)", "NOT c.region IN ['WA', null]"), "IS NULL"),
    ],
)
def test_gives_the_evidence(northwind, query, said):
    assert said in northwind.reported(query).message


def test_a_sign_is_more_than_spelling(library):
    assert library.reported(counting("(:Book {grade: 'A-'})")).kind == "unknown-value"


@pytest.mark.parametrize(
    ("kind", "pattern", "condition"),
    [
        ("day-cut-off", "()-[b:BORROWED]->()", "b.at <= datetime('2024-07-31')"),
        ("day-cut-off", "()-[b:BORROWED {at: datetime('2024-07-31')}]->()", ""),
        ("day-cut-off", "(m:Member)", "m.joined <= '2024-01-31'"),
        ("day-cut-off", "(m:Member)", "'2024-01-01' <= m.joined <= '2024-01-31'"),
        ("unknown-value", "()-[b:BORROWED]->()", "b.at <= '2024-07-31'"),
        ("unknown-value", "()-[b:BORROWED]->()", "b.at = date('2024-07-31')"),
        ("unknown-value", "(m:Member)", "m.joined <= date('2024-01-31')"),
    ],
)
def test_finds_a_day_that_is_cut_off(library, kind, pattern, condition):
    assert library.reported(counting(pattern, condition)).kind == kind


@pytest.mark.parametrize(
    "condition",
    [
        "b.at <= datetime('2024-07-30')",
        "b.at < datetime('2024-07-31')",
        "b.at <= datetime('2024-07-31') AND m.city = 'York'",
    ],
)
def test_a_day_on_which_this_answer_loses_nothing_is_not_cut_off(library, condition):
    assert library.findings(counting("(m:Member)-[b:BORROWED]->()", condition)) == []


def test_a_day_that_the_question_leaves_out_is_not_put_in(library):
    query = "MATCH (m:Member) WHERE m.joined <= '2024-01-31' RETURN count(m)"
    assert library.findings(query, "How many joined before 31 January 2024?") == []
