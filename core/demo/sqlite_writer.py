"""Writes the demo shop as a SQLite file."""

import re
import sqlite3
import zlib
from collections.abc import Sequence
from contextlib import closing
from datetime import date
from pathlib import Path

from core.demo.shop_graph import Row, ShopGraph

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
