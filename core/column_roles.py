"""What a column's numbers are, going by its name and its values: amounts, or only labels."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Literal

from core.cells import Cell, is_number

Number = int | float | Decimal
Unit = Literal["share", "count", "money", "other"]


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_WORD = re.compile(r"[A-Z]{2,}s\b|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|%|#")
# Quoted text, and the `o.` of `o.orderID`.
_NO_NAME = re.compile(r"'[^']*'|\b[A-Za-z_]\w*\.(?=\w)")
_COUNTS = _set("count cnt n num qty quantity units many")
_SHARES = _set("% pct percent percentage share ratio rate")
_AVERAGES = _set("avg average mean median per")
_MONEY = _set(
    "amount balance budget cost costs eur fee freight gbp income paid payment price profit "
    "revenue salary sales spend spent tax usd"
)
_TALLIES = _COUNTS | _SHARES | _AVERAGES | _set("sum total")
_AMOUNTS = _TALLIES | _MONEY
_ADDING_UP = re.compile(r"\b(count|sum|total|avg|size)\s*\(|^\W*(number|no|nr)[\W_]*of", re.I)
# What the name of a label ends in. `reportsTo` and `shipVia` hold ids.
_LABEL_ENDINGS = _set(
    "# code ean ext extension fax iban id ids isbn key no nr num number phone pin pk port "
    "postcode rank ref serial sku ssn tel telephone to upc version via zip"
)
# PostgreSQL folds `customerID` to `customerid`.
_RUN_TOGETHER = re.compile(r".(id|code|number|phone)$")
_NO_ID = re.compile(r"(paid|valid|void|liquid|hybrid|android|covid|^bid|^grid|^mid)$")
_YEAR = re.compile(r"year$|^(yr|fy|born)$")
_LOWEST_PHONE = 10_000_000
_SPANS = _set("this last previous prior next current")
_CALENDAR = _set("date day month period week yearmonth ym yyyymm yyyymmdd")


def words_of(column: str) -> list[str]:
    """`o.orderID` and `order_id` both end in `order`, `id`."""
    return [word.lower() for word in _WORD.findall(_NO_NAME.sub(" ", column))]


def finite(cell: Cell) -> Number | None:
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None
    if isinstance(cell, Decimal):
        return cell if cell.is_finite() else None
    return cell if isinstance(cell, int) and not isinstance(cell, bool) else None


def whole_numbers(cells: Sequence[Cell]) -> list[int] | None:
    """Without the nulls. None if any cell is something else."""
    whole = []
    for number in (finite(cell) for cell in cells if cell is not None):
        if number is None or number != int(number):
            return None
        whole.append(int(number))
    return whole


def is_amount(column: str) -> bool:
    """Whether its name says that something was counted, added up or paid."""
    return bool(_ADDING_UP.search(column) or _AMOUNTS.intersection(words_of(column)))


def is_tally(column: str) -> bool:
    """Whether it sums up many records, as a count does and a price does not."""
    tallies = _TALLIES | {"profit", "revenue", "sales"}
    return bool(_ADDING_UP.search(column) or tallies.intersection(words_of(column)))


def is_about_time(column: str, part: str) -> bool:
    """`payment_year` and `YEAR(payment_date)` are, `year_revenue` and `sales_last_year` are not."""
    words = words_of(column)
    if _ADDING_UP.search(column) or (_TALLIES | _SPANS).intersection(words):
        return False
    return not is_amount(column) or words[-1] == part or "(" in column


def is_average(column: str) -> bool:
    return bool((_AVERAGES | _SHARES).intersection(words_of(column)))


def unit_of(column: str) -> Unit:
    words = words_of(column)
    if _SHARES.intersection(words):
        return "share"
    if _COUNTS.intersection(words):
        return "count"
    return "money" if _MONEY.intersection(words) else "other"


def is_year(column: str, cells: Sequence[Cell]) -> bool:
    years = whole_numbers(cells)
    if not years:
        return False
    if word := next(filter(_YEAR.search, words_of(column)), None):
        return is_about_time(column, word) and min(years) >= 1000 and max(years) <= 2999
    # Under any other name, such as `y`, it takes several values to tell. A plural is a count.
    may_be = not is_amount(column) and not column.lower().endswith("s")
    return may_be and len(set(years)) > 1 and min(years) >= 1900 and max(years) <= 2100


def is_label(column: str, cells: Sequence[Cell]) -> bool:
    """Whether its numbers name things, as ids, years and postal codes do."""
    numbers = [cell for cell in cells if is_number(cell)]
    whole, words = whole_numbers(numbers), words_of(column)
    if not whole or not words or _ADDING_UP.search(column):
        return False
    if words[-1] in ("cell", "mobile"):
        return min(whole) >= _LOWEST_PHONE
    if words[-1] in _LABEL_ENDINGS or (
        _RUN_TOGETHER.search(words[-1]) and not _NO_ID.search(words[-1])
    ):
        # `payment_id` is an id, but `total_number` and `sales_per_zip` are amounts.
        alone = words in (["num"], ["number"])
        return not alone and "per" not in words and words[0] not in ("total", "count", "num")
    if words[0] == "id":
        return not is_amount(column)
    if words[-1] in _CALENDAR and all(
        re.fullmatch(r"(19|20)\d\d(\d\d){1,2}", f"{Decimal(n)}") for n in whole
    ):
        return is_about_time(column, words[-1])
    return is_year(column, numbers)
