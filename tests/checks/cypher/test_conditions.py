import pytest


def counting(pattern, condition=""):
    return f"MATCH {pattern}{' WHERE ' * bool(condition)}{condition} RETURN count(*)"


@pytest.mark.parametrize(
    ("kind", "query", "count"),
    [
        ("unknown-value", counting("(p:Product {productName: 'cote de blaye'})"), 1),
        ("unknown-value", counting("(p:Product)", "'sir rodneys scones' = p.productName"), 1),
        ("unknown-value", counting("(c:Customer)", "c.country IN ['uk', 'Spain']"), 12),
        ("unknown-value", counting("(c:Customer)", "c.country <> 'uk'"), 84),
        ("unknown-value", counting("(c:Customer) WITH c.country AS land", "land = 'uk'"), 7),
        ("unknown-value", counting("(c:Customer)", "toLower(c.country) = 'UK'"), 7),
        ("unknown-value", counting("(p:Product)", "p.productName CONTAINS 'TOFU'"), 2),
        ("unknown-value", counting("(:Category {categoryName: 'Beverage'})"), 1),
        ("unknown-value", counting("(:Customer {companyName: 'ALFKI'})-->(:Order)"), 6),
        ("unknown-value", counting("(c:Customer)", "c.city = 'Spain'"), 5),
        ("unknown-value", counting("(:Customer {region: 'NULL'})"), 60),
        ("unknown-value", counting("(c:Category)", "EXISTS { (c)<--({productName: 'chai'}) }"), 1),
        ("unknown-value", counting("(p:Product)", "p.unitPrice > '100'"), 2),
        ("unknown-value", counting("(:Product {discontinued: 1})"), 8),
        ("unknown-value", counting("(:Order {orderID: 10248})"), 1),
        ("unknown-value", counting("(o:Order)", "o.orderID < 10250"), 2),
        ("unknown-value", counting("(o:Order)", "'1997-01-01' <= o.orderDate < '1998-01-01'"), 408),
        ("unknown-value", counting("(o:Order)", "o.orderDate STARTS WITH '1997'"), 408),
        ("unknown-value", counting("(:Order {orderDate: 1997})"), 408),
        ("unknown-value", counting("(o:Order)", "o.orderDate < datetime('1997-01-01')"), 152),
        ("unknown-value", counting("(o:Order)", "o.orderDate.year = '1997'"), 408),
        ("null-logic", counting("(c:Customer) OPTIONAL MATCH (c)-->(o:Order)", "o IS NULL"), 2),
        ("null-logic", counting("(o:Order)", "o.shippedDate = null"), 21),
        ("null-logic", counting("(o:Order)", "(NULL <> o.shippedDate) AND true"), 809),
        ("null-logic", counting("(o:Order {shippedDate: null})", "true OR false"), 21),
    ],
)
def test_mends_a_condition_that_cannot_match(northwind, kind, query, count):
    assert northwind.findings(query)[0].kind == kind
    assert northwind.rows(northwind.mended(query)) == [(count,)]


@pytest.mark.parametrize(
    ("query", "said"),
    [
        (counting("(:Customer {country: 'Japan'})"), "No Customer has country 'Japan'."),
        (counting("(:Customer {country: 'Australia'})"), "'Austria'"),
        (counting("(:Product {productName: 'Seafood'})"), "Seafood"),
        (counting("(p:Product)", "p.unitPrice = 'cheap'"), "is a number and 'cheap' is text"),
        (counting("(o:Order)", "o.orderDate > '7/4/1996'"), "is a date"),
        (counting("(c:Customer)-->(o:Order)", "o IS NULL"), "NOT EXISTS"),
        (counting("(c:Customer)", "NOT c.region IN ['WA', null]"), "IS NULL"),
    ],
)
def test_does_not_guess_a_value(northwind, query, said):
    assert said in northwind.unmended(query).message


def test_a_value_that_was_copied_wrongly_is_taken_from_the_question(northwind):
    query = counting("(:Customer {country: 'Germny'})")
    assert northwind.rows(northwind.mended(query, "customers in germany")) == [(11,)]
    assert "'Germany'" in northwind.unmended(query).message


def test_a_sign_is_more_than_spelling(library):
    assert library.unmended(counting("(:Book {grade: 'A-'})")).kind == "unknown-value"


@pytest.mark.parametrize(
    ("kind", "pattern", "condition", "count"),
    [
        ("day-cut-off", "()-[b:BORROWED]->()", "b.at <= datetime('2024-07-31')", 6),
        ("day-cut-off", "()-[b:BORROWED {at: datetime('2024-07-31')}]->()", "", 1),
        ("day-cut-off", "(m:Member)", "m.joined <= '2024-01-31'", 2),
        ("day-cut-off", "(m:Member)", "'2024-01-01' <= m.joined <= '2024-01-31'", 2),
        ("unknown-value", "()-[b:BORROWED]->()", "b.at <= '2024-07-31'", 6),
        ("unknown-value", "()-[b:BORROWED]->()", "b.at = date('2024-07-31')", 1),
        ("unknown-value", "(m:Member)", "m.joined <= date('2024-01-31')", 2),
    ],
)
def test_takes_in_the_whole_day(library, kind, pattern, condition, count):
    query = counting(pattern, condition)
    assert [finding.kind for finding in library.findings(query)] == [kind]
    assert library.rows(library.mended(query)) == [(count,)]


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
