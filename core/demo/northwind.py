"""Reads and checks the published Northwind CSV files."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from core.demo.csv_table import CsvTable, amount, day, flag, fraction, identifier, whole_number
from core.demo.shop_graph import Row, ShopGraph, Value
from core.types.errors import BadInput

_MISSING = ("", "NULL")
_PROBLEMS_SHOWN = 10


@dataclass(frozen=True)
class _CsvFile:
    name: str
    key: tuple[str, ...]
    texts: tuple[str, ...] = ()
    typed: Mapping[str, Callable[[str], Value]] = field(default_factory=dict)
    optional: tuple[str, ...] = ()
    unquoted: tuple[str, ...] = ()
    references: tuple["_CsvFile", ...] = ()
    """The files whose key is a column of this one."""

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.key, *(other.key[0] for other in self.references))))

    @property
    def required(self) -> tuple[str, ...]:
        return (*self.ids, *self.texts, *self.typed)


_COMPANY = (
    *("companyName", "contactName", "contactTitle", "phone", "fax"),
    *("address", "city", "region", "postalCode", "country"),
)
_CATEGORIES = _CsvFile(
    "categories.csv", ("categoryID",), ("categoryName", "description"), optional=("picture",)
)
_SUPPLIERS = _CsvFile(
    "suppliers.csv", ("supplierID",), (*_COMPANY, "homePage"), unquoted=("companyName", "address")
)
_CUSTOMERS = _CsvFile("customers.csv", ("customerID",), _COMPANY)
_PRODUCTS = _CsvFile(
    "products.csv",
    key=("productID",),
    texts=("productName", "quantityPerUnit"),
    typed={
        "unitPrice": amount,
        "unitsInStock": whole_number,
        "unitsOnOrder": whole_number,
        "reorderLevel": whole_number,
        "discontinued": flag,
    },
    optional=("description",),
    references=(_SUPPLIERS, _CATEGORIES),
)
_ORDERS = _CsvFile(
    "orders.csv",
    key=("orderID",),
    texts=("shipName", "shipAddress", "shipCity", "shipRegion", "shipPostalCode", "shipCountry"),
    typed={
        "employeeID": identifier,
        "shipVia": identifier,
        "orderDate": day,
        "requiredDate": day,
        "shippedDate": day,
        "freight": amount,
    },
    unquoted=("shipAddress",),
    references=(_CUSTOMERS,),
)
_ORDER_LINES = _CsvFile(
    "order-details.csv",
    key=("orderID", "productID"),
    typed={"unitPrice": amount, "quantity": whole_number, "discount": fraction},
    references=(_ORDERS, _PRODUCTS),
)


def read_northwind(folder: Path) -> ShopGraph:
    """The whole graph, or BadInput that names file, line and value of what is wrong."""
    reader = _NorthwindReader(folder)
    return ShopGraph(
        categories=reader.read(_CATEGORIES),
        suppliers=reader.read(_SUPPLIERS),
        products=reader.read(_PRODUCTS),
        customers=reader.read(_CUSTOMERS),
        orders=reader.read(_ORDERS),
        order_lines=reader.read(_ORDER_LINES),
        rejoined=reader.rejoined,
    )


class _NorthwindReader:
    """A file is read after those that it refers to."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lines_by_key: dict[str, dict[tuple[Value, ...], int]] = {}
        self.rejoined = 0

    def read(self, file: _CsvFile) -> list[Row]:
        table = CsvTable(self._folder / file.name, file.required, file.optional)
        if not table.lines:
            raise BadInput(f"{file.name} has a header but no rows. Use the complete file.")
        self._lines_by_key[file.name] = {}
        rows: list[Row] = []
        problems: list[str] = []
        for line in table.lines:
            try:
                cells = table.cells(line, file.unquoted)
                row = {name: _value(file, name, text) for name, text in cells.items()}
                self._claim_key(file, row, line.number)
                self._check_references(file, row)
                rows.append(row)
            except ValueError as problem:
                problems.append(f"{file.name}, line {line.number}: {problem}.")
        if problems:
            more = len(problems) - _PROBLEMS_SHOWN
            rest = [f"{file.name} has {more} more bad rows."] if more > 0 else []
            raise BadInput("\n".join([*problems[:_PROBLEMS_SHOWN], *rest, "Nothing was loaded."]))
        self.rejoined += table.rejoined
        return rows

    def _claim_key(self, file: _CsvFile, row: Row, line: int) -> None:
        key = tuple(row[name] for name in file.key)
        if (first := self._lines_by_key[file.name].setdefault(key, line)) != line:
            shown = " with ".join(f"{name} {row[name]!r}" for name in file.key)
            raise ValueError(f"{shown} is on line {first} too. Remove one of the two")

    def _check_references(self, file: _CsvFile, row: Row) -> None:
        for other in file.references:
            value = row[other.key[0]]
            if (value,) not in self._lines_by_key[other.name]:
                raise ValueError(
                    f"{other.key[0]} {value!r} is not in {other.name}. Correct it, or add it there"
                )


def _value(file: _CsvFile, column: str, text: str) -> Value:
    if text in _MISSING:
        if column in file.ids:
            raise ValueError(f"{column} is missing ({text!r}). Fill it in, or remove the row")
        return None
    try:
        return file.typed.get(column, identifier if column in file.ids else str)(text)
    except ValueError as problem:
        raise ValueError(f"{column} {text[:60]!r} {problem}") from problem
