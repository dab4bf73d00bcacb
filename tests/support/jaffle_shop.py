"""The marts of dbt's sample project, worked out from its seeds, and its manifests."""

import csv
import shutil
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

from tests.support.servers import shared_path

BUILT = Path(__file__).with_name("dbt")
WAREHOUSE_TARGET = BUILT / "warehouse/target"


def _seed(name):
    with shared_path(f"data/jaffle_shop/seeds/{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def jaffle_orders():
    """Each is its id, customer, day, status, amount and the part of it paid by coupon."""
    paid, coupons = Counter(), Counter()
    for payment in _seed("raw_payments"):
        amount = int(payment["amount"]) // 100
        paid[payment["order_id"]] += amount
        coupons[payment["order_id"]] += amount * (payment["payment_method"] == "coupon")
    return [
        (
            int(o["id"]),
            int(o["user_id"]),
            o["order_date"],
            o["status"],
            paid[o["id"]],
            coupons[o["id"]],
        )
        for o in _seed("raw_orders")
    ]


def fill_jaffle_shop(database):
    customers = [(int(c["id"]), c["first_name"]) for c in _seed("raw_customers")]
    days = [f"('{date(2018, 1, 1) + timedelta(days=n)}')" for n in range(365)]
    database.run(
        "CREATE TABLE orders (order_id INTEGER, customer_id INTEGER, order_date DATE, "
        "status VARCHAR(20), amount INTEGER, coupon_amount INTEGER)",
        "CREATE TABLE customers (customer_id INTEGER, first_name VARCHAR(20))",
        "CREATE TABLE time_spine (date_day DATE)",
        "CREATE TABLE raw_orders (id INTEGER)",
        "CREATE VIEW stg_orders AS SELECT id AS order_id FROM raw_orders",
        f"INSERT INTO orders VALUES {', '.join(map(str, jaffle_orders()))}",
        f"INSERT INTO customers VALUES {', '.join(map(str, customers))}",
        f"INSERT INTO time_spine VALUES {', '.join(days)}",
    )
    database.close()


def jaffle_target(folder, *, metrics=True):
    target = folder / "target"
    target.mkdir()
    shutil.copyfile(shared_path("data/jaffle_shop/target/manifest.json"), target / "manifest.json")
    if metrics:
        shutil.copy(BUILT / "jaffle_shop/target/semantic_manifest.json", target)
    return target
