"""A shop in Northwind's shape: rows by kind, and the nodes and relationships that they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

Value = str | int | float | bool | date | None
Row = Mapping[str, Value]

KEYS = {
    "Category": "categoryID",
    "Supplier": "supplierID",
    "Product": "productID",
    "Customer": "customerID",
    "Order": "orderID",
}


@dataclass(frozen=True)
class Relationships:
    """All of one type. Each row holds the keys of both ends."""

    start: str
    type: str
    end: str
    rows: Sequence[Row]
    has_properties: bool = False


@dataclass(frozen=True, kw_only=True)
class ShopGraph:
    """The rows of a shop, by kind."""

    categories: Sequence[Row]
    suppliers: Sequence[Row]
    products: Sequence[Row]
    customers: Sequence[Row]
    orders: Sequence[Row]
    order_lines: Sequence[Row]
    rejoined: int = 0
    """How many rows of the files were rejoined at an unquoted comma."""

    def nodes(self) -> dict[str, Sequence[Row]]:
        return {
            "Category": self.categories,
            "Supplier": self.suppliers,
            "Product": self.products,
            "Customer": self.customers,
            "Order": self.orders,
        }

    def relationships(self) -> tuple[Relationships, ...]:
        return (
            _by_reference("Customer", "PURCHASED", "Order", self.orders),
            Relationships("Order", "ORDERS", "Product", self.order_lines, has_properties=True),
            _by_reference("Product", "PART_OF", "Category", self.products),
            _by_reference("Supplier", "SUPPLIES", "Product", self.products),
        )

    def counts(self) -> dict[str, int]:
        """By label, then by relationship type."""
        nodes = {label: len(rows) for label, rows in self.nodes().items()}
        return nodes | {links.type: len(links.rows) for links in self.relationships()}


def _by_reference(start: str, kind: str, end: str, rows: Sequence[Row]) -> Relationships:
    pairs = [{key: row[key] for key in (KEYS[start], KEYS[end])} for row in rows]
    return Relationships(start, kind, end, pairs)
