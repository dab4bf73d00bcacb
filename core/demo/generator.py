"""The demo shop, a wholesaler of fine foods. Every name and number in it is invented.

Each day's orders come from a seed of their own, so tomorrow adds to history and never changes it.
"""

import csv
import hashlib
from collections.abc import Callable, Iterator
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
    held_up = random.random() < 0.06
    shipped = day + timedelta(random.randint(15, 45) if held_up else random.randint(1, 6))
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
