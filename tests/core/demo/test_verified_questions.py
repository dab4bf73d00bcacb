"""Each verified query runs through a real source and agrees with plain Python on the same shop."""

import re
from collections import Counter, defaultdict
from datetime import date, timedelta
from decimal import Decimal
from functools import partial

import pytest
from ruamel.yaml import YAML

from core.demo.builtin import SHOP_CONTEXT, SHOP_GRAPH_CONTEXT, demo_database, demo_graph
from core.demo.generator import generate_shop
from core.sources.cypher.source import CypherSource
from core.sources.sql.source import SqlSource
from core.types.options import Limits
from core.types.visibility import Visibility


def entries(path):
    return {
        e["questions"][0]: e for e in YAML(typ="safe").load(path.read_text("utf-8"))["verified"]
    }


SQL, CYPHER = entries(SHOP_CONTEXT), entries(SHOP_GRAPH_CONTEXT)


class Expected:
    def __init__(self, today):
        self.today = today
        self.shop = shop = generate_shop(today)
        self.customers = {row["customerID"]: row for row in shop.customers}
        orders = {row["orderID"]: row for row in shop.orders}
        products = {row["productID"]: row for row in shop.products}
        categories = {row["categoryID"]: row["categoryName"] for row in shop.categories}
        suppliers = {row["supplierID"]: row["companyName"] for row in shop.suppliers}
        self.sales = []
        for line in shop.order_lines:
            order, product = orders[line["orderID"]], products[line["productID"]]
            customer = self.customers[order["customerID"]]
            price, discount = Decimal(str(line["unitPrice"])), Decimal(str(line["discount"]))
            sale = {
                "order": int(order["orderID"]),
                "day": str(order["orderDate"]),
                "month": str(order["orderDate"])[:7],
                "year": order["orderDate"].year,
                "shipped": order["shippedDate"] and str(order["shippedDate"]),
                "required": str(order["requiredDate"]),
                "customer": customer["companyName"],
                "country": customer["country"],
                "product": product["productName"],
                "category": categories[product["categoryID"]],
                "supplier": suppliers[product["supplierID"]],
                "revenue": price * line["quantity"] * (1 - discount),
            }
            self.sales.append(sale)

    def where(self, **values):
        return [sale for sale in self.sales if values.items() <= sale.items()]

    def revenue(self, *by, **values):
        """Rows of the grouping values and the revenue, largest first."""
        totals = defaultdict(Decimal)
        for sale in self.where(**values):
            totals[tuple(sale[name] for name in by)] += sale["revenue"]
        rows = [(*key, float(total)) for key, total in totals.items()]
        return sorted(rows, key=lambda row: (-row[-1], row[0]))

    def orders_and_revenue(self, **values):
        sales = self.where(**values)
        return len({sale["order"] for sale in sales}), float(sum(s["revenue"] for s in sales))

    def sharing(self, shared, kind, name):
        """How many values of `shared` each other one of a kind has in common with the named."""
        own = {sale[shared] for sale in self.where(**{kind: name})}
        pairs = {(s[kind], s[shared]) for s in self.sales if s[shared] in own and s[kind] != name}
        return sorted(Counter(other for other, _ in pairs).items(), key=lambda r: (-r[1], r[0]))


def last_month(today):
    return str(today.replace(day=1) - timedelta(1))[:7]


ANSWERS = {
    "top {n} products by revenue": lambda e, n: e.revenue("product")[:n],
    "orders from {customer}": lambda e, customer: sorted(
        e.revenue("order", "day", "shipped", customer=customer), reverse=True
    ),
    "revenue by month": lambda e: sorted(e.revenue("month")),
    "how many customers do we have": lambda e: [(len(e.customers),)],
    "which products are low on stock": lambda e: [
        (p["productName"], p["unitsInStock"], p["reorderLevel"], p["unitsOnOrder"])
        for p in sorted(e.shop.products, key=lambda p: (p["unitsInStock"], p["productName"]))
        if p["unitsInStock"] <= p["reorderLevel"] and not p["discontinued"]
    ],
    "top {n} customers by revenue": lambda e, n: e.revenue("customer", "country")[:n],
    "customers in {country}": lambda e, country: sorted(
        (c["companyName"], c["city"], c["contactName"])
        for c in e.shop.customers
        if c["country"] == country
    ),
    "revenue by country": lambda e: e.revenue("country"),
    "revenue by category": lambda e: e.revenue("category"),
    "revenue last month": lambda e: [e.orders_and_revenue(month=last_month(e.today))],
    "revenue in {year}": lambda e, year: [e.orders_and_revenue(year=year)],
    "orders in the last {n} days": lambda e, n: [
        row
        for row in sorted(e.revenue("order", "day", "customer"), reverse=True)
        if row[1] > str(e.today - timedelta(n))
    ],
    "which orders have not shipped": lambda e: sorted(
        {(s["order"], s["customer"], s["day"], s["required"]) for s in e.where(shipped=None)}
    ),
    "how many orders do we have": lambda e: [(len(e.shop.orders),)],
    "which customers have never ordered": lambda e: sorted(
        (c["companyName"], c["country"])
        for c in e.shop.customers
        if not e.where(customer=c["companyName"])
    ),
    "products in {category}": lambda e, category: sorted(
        (
            *(p["productName"], p["unitPrice"], p["unitsInStock"]),
            "discontinued" if p["discontinued"] else "on sale",
        )
        for p in e.shop.products
        for c in e.shop.categories
        if (c["categoryID"], c["categoryName"]) == (p["categoryID"], category)
    ),
    "what is bought together with {product}": lambda e, product: e.sharing(
        "order", "product", product
    ),
    "who supplies {product}": lambda e, product: [
        (s["companyName"], s["city"], s["country"])
        for s in e.shop.suppliers
        if s["companyName"] == e.where(product=product)[0]["supplier"]
    ],
    "which customers depend on {supplier}": lambda e, supplier: [
        (customer, *e.orders_and_revenue(customer=customer, supplier=supplier))
        for customer, _ in e.revenue("customer", supplier=supplier)
    ],
    "which customers buy the same products as {customer}": lambda e, customer: e.sharing(
        "product", "customer", customer
    ),
}


@pytest.fixture(scope="module")
def expected():
    return Expected(date.today())


@pytest.fixture
async def sql(expected, tmp_path_factory):
    path = demo_database(tmp_path_factory.getbasetemp() / "verified", expected.today)
    source = SqlSource("demo", f"sqlite:///{path}", Limits())
    yield source
    await source.close()


@pytest.fixture
async def cypher(expected, embedded_graph):
    locate = partial(demo_graph, embedded_graph, expected.today)
    await locate()
    source = CypherSource("demo_graph", locate, Limits())
    yield source
    await source.close()


async def check(source, entry, expected):
    example = entry.get("example", {})
    result = await source.query(entry["query"], Visibility(), example)

    assert result.rows
    assert list(result.rows) == ANSWERS[entry["questions"][0]](expected, **example)


@pytest.mark.parametrize("question", SQL)
async def test_a_sql_question_gives_the_right_rows(sql, expected, question):
    await check(sql, SQL[question], expected)


@pytest.mark.parametrize("question", CYPHER)
async def test_a_graph_question_gives_the_right_rows(cypher, expected, question):
    await check(cypher, CYPHER[question], expected)


async def test_sqlite_and_the_graph_agree(sql, cypher):
    from_tables = await sql.query(SQL["revenue by category"]["query"], Visibility())
    from_graph = await cypher.query(
        "MATCH (:Order)-[l:ORDERS]->(:Product)-[:PART_OF]->(c:Category) "
        "RETURN c.categoryName, round(sum(l.unitPrice * l.quantity * (1 - l.discount)), 2) AS r "
        "ORDER BY r DESC",
        Visibility(),
    )

    assert from_graph.rows == from_tables.rows


def test_every_wording_has_all_its_slots_and_belongs_to_one_entry():
    shapes = []
    for entry in (*SQL.values(), *CYPHER.values()):
        slots = set(entry.get("slots", {}))
        assert set(entry.get("example", {})) == slots
        for wording in entry["questions"]:
            assert set(re.findall(r"\{(\w+)\}", wording)) == slots
            shapes.append(re.sub(r"\{\w+\}", "{}", wording))

    assert len(shapes) == len(set(shapes))
