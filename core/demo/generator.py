"""Makes the demo shop, a food wholesaler, as a SQLite file. Every name and number is invented."""

import csv
import hashlib
import re
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from random import Random

from core.demo.shop_graph import Row, ShopGraph, Value

OPENING_DAY = date(2025, 1, 1)
_CATALOGUE = Path(__file__).with_name("catalogue")
_FIRST_ORDER = 10_001
_PRICE_RISE_DAY = date(2026, 3, 1)
# The chance of each further order on a weekday, January to December.
_BUSYNESS = (0.08, 0.1, 0.2, 0.2, 0.25, 0.3, 0.2, 0.12, 0.25, 0.35, 0.55, 0.7)
_PRODUCT_NUMBERS: dict[str, Callable[[str], Value]] = {
    "unitPrice": float,
    "unitsInStock": int,
    "unitsOnOrder": int,
    "reorderLevel": int,
}
# Catalogue columns that steer the generator and are no part of the shop.
_STEERING = ("popularity", "peakMonth", "soldUntil", "appetite")

_Entry = dict[str, str]

_SCHEMA = """
CREATE TABLE categories (
    category_id INTEGER PRIMARY KEY,
    category_name TEXT NOT NULL UNIQUE,
    description TEXT NOT NULL
);
CREATE TABLE suppliers (
    supplier_id INTEGER PRIMARY KEY,
    company_name TEXT NOT NULL UNIQUE,
    city TEXT NOT NULL,
    country TEXT NOT NULL
);
CREATE TABLE products (
    product_id INTEGER PRIMARY KEY,
    product_name TEXT NOT NULL UNIQUE,
    description TEXT NOT NULL,
    supplier_id INTEGER NOT NULL REFERENCES suppliers (supplier_id),
    category_id INTEGER NOT NULL REFERENCES categories (category_id),
    quantity_per_unit TEXT NOT NULL,
    unit_price REAL NOT NULL,
    units_in_stock INTEGER NOT NULL,
    units_on_order INTEGER NOT NULL,
    reorder_level INTEGER NOT NULL,
    discontinued BOOLEAN NOT NULL
);
CREATE TABLE customers (
    customer_id TEXT NOT NULL PRIMARY KEY,
    company_name TEXT NOT NULL UNIQUE,
    contact_name TEXT NOT NULL,
    city TEXT NOT NULL,
    country TEXT NOT NULL
);
CREATE TABLE orders (
    order_id INTEGER PRIMARY KEY,
    customer_id TEXT NOT NULL REFERENCES customers (customer_id),
    order_date DATE NOT NULL,
    required_date DATE NOT NULL,
    shipped_date DATE,
    freight REAL NOT NULL,
    ship_city TEXT NOT NULL,
    ship_country TEXT NOT NULL
);
CREATE INDEX orders_by_customer ON orders (customer_id);
CREATE TABLE order_lines (
    order_id INTEGER NOT NULL REFERENCES orders (order_id),
    product_id INTEGER NOT NULL REFERENCES products (product_id),
    unit_price REAL NOT NULL,
    quantity INTEGER NOT NULL,
    discount REAL NOT NULL,
    PRIMARY KEY (order_id, product_id)
);
CREATE VIEW order_totals AS
SELECT o.order_id, o.customer_id, o.order_date,
       ROUND(SUM(l.unit_price * l.quantity * (1 - l.discount)), 2) AS revenue
FROM orders AS o
JOIN order_lines AS l ON l.order_id = o.order_id
GROUP BY o.order_id, o.customer_id, o.order_date;
"""


@cache
def edition() -> str:
    """Changes when a new release would generate or store another shop."""
    files = sorted([*_CATALOGUE.glob("*.csv"), *_CATALOGUE.parent.glob("*.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16]


def generate_shop(today: date) -> ShopGraph:
    products, customers = _catalogue("products"), _catalogue("customers")
    orders: list[Row] = []
    lines: list[Row] = []
    for ordinal in range(OPENING_DAY.toordinal(), today.toordinal() + 1):
        day, random = date.fromordinal(ordinal), Random(ordinal)
        for customer in _buyers(random, day, customers):
            order_id = str(_FIRST_ORDER + len(orders))
            orders.append(_order(random, order_id, customer, day, today))
            lines.extend(_lines(random, order_id, products, day))
    return ShopGraph(
        categories=_catalogue("categories"),
        suppliers=_catalogue("suppliers"),
        products=[_product(entry, today) for entry in products],
        customers=[_without_steering(entry) for entry in customers],
        orders=orders,
        order_lines=lines,
    )


def _catalogue(name: str) -> list[_Entry]:
    with (_CATALOGUE / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _without_steering(entry: _Entry) -> Row:
    return {name: text for name, text in entry.items() if name not in _STEERING}


def _product(entry: _Entry, today: date) -> Row:
    numbers = {name: read(entry[name]) for name, read in _PRODUCT_NUMBERS.items()}
    return {**_without_steering(entry), **numbers, "discontinued": not _is_on_sale(entry, today)}


def _is_on_sale(product: _Entry, day: date) -> bool:
    return not product["soldUntil"] or day <= date.fromisoformat(product["soldUntil"])


def _buyers(random: Random, day: date, customers: list[_Entry]) -> list[_Entry]:
    busyness = _BUSYNESS[day.month - 1] if day.isoweekday() <= 5 else 0
    count = 1 + sum(random.random() < busyness for _ in range(2))
    return random.choices(customers, [int(entry["appetite"]) for entry in customers], k=count)


def _order(random: Random, order_id: str, customer: _Entry, day: date, today: date) -> Row:
    delayed = random.random() < 0.06
    shipped = day + timedelta(random.randint(15, 45) if delayed else random.randint(1, 6))
    return {
        "orderID": order_id,
        "customerID": customer["customerID"],
        "orderDate": day,
        "requiredDate": day + timedelta(14),
        "shippedDate": shipped if shipped <= today else None,
        "freight": round(random.triangular(8, 140, 25), 2),
        "shipCity": customer["city"],
        "shipCountry": customer["country"],
    }


def _lines(random: Random, order_id: str, products: list[_Entry], day: date) -> Iterator[Row]:
    picks = random.choices(products, [_demand(p, day) for p in products], k=random.randint(1, 4))
    for product in {pick["productID"]: pick for pick in picks}.values():
        quantity = random.choice((1, 2, 2, 3, 4, 5, 6, 8, 10, 12, 20))
        price = float(product["unitPrice"])
        # Prices in tens of cents and discounts in tenths make every total a whole number of cents.
        yield {
            "orderID": order_id,
            "productID": product["productID"],
            "unitPrice": price if day >= _PRICE_RISE_DAY else round(price * 0.95, 1),
            "quantity": quantity,
            "discount": random.choice((0.0, 0.1, 0.1, 0.2)) if quantity >= 10 else 0.0,
        }


def _demand(product: _Entry, day: date) -> float:
    if not _is_on_sale(product, day):
        return 0
    if not product["peakMonth"]:
        return int(product["popularity"])
    months_apart = abs(day.month - int(product["peakMonth"]))
    season = {0: 3, 1: 2, 2: 1}.get(min(months_apart, 12 - months_apart), 0.4)
    return int(product["popularity"]) * season


def write_sqlite(shop: ShopGraph, path: Path, stamp: str) -> None:
    """Replaces the file in one step. Two calls on one path must not overlap."""
    draft = path.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    with closing(sqlite3.connect(draft)) as connection:
        # A draft that fails is thrown away, so it needs no journal.
        connection.executescript(
            f"PRAGMA journal_mode = OFF; PRAGMA foreign_keys = ON; BEGIN; {_SCHEMA}"
        )
        _insert(connection, "categories", shop.categories)
        _insert(connection, "suppliers", shop.suppliers)
        _insert(connection, "products", shop.products)
        _insert(connection, "customers", shop.customers)
        _insert(connection, "orders", shop.orders)
        _insert(connection, "order_lines", shop.order_lines)
        connection.execute(f"PRAGMA user_version = {_version(stamp)}")
        connection.commit()
    draft.replace(path)


def has_stamp(path: Path, stamp: str) -> bool:
    """False also for a file that is absent or is no database."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            return bool(database.execute("PRAGMA user_version").fetchone()[0] == _version(stamp))
    except sqlite3.DatabaseError:
        return False


def _version(stamp: str) -> int:
    """Kept in the file's header, a signed 32-bit number, so that no table of ours shows."""
    return zlib.crc32(stamp.encode()) >> 1


def _insert(connection: sqlite3.Connection, table: str, rows: Sequence[Row]) -> None:
    if not rows:
        return
    columns = [re.sub(r"[A-Z]+", r"_\g<0>", name).lower() for name in rows[0]]
    connection.executemany(
        f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})",
        ([v.isoformat() if isinstance(v, date) else v for v in row.values()] for row in rows),
    )
