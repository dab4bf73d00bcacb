"""Cells as people read them, going by what a column's name and values say it holds."""

import math
import re
from collections.abc import Sequence
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Literal

from core.types.cells import Cell, is_number, to_text

Number = int | float | Decimal
Unit = Literal["share", "count", "money", "other"]

NO_VALUE = "∅"
_USUAL_PLACES = 2
# Money columns are declared with up to four places, and a database's own averages have more.
_EXACT_PLACES = 4
_MOST_PLACES = 6
_STORED_PLACES = 10
_COORDINATES = frozenset({"lat", "latitude", "lng", "lon", "longitude"})
# From here on, a float's last digits are noise.
_HUGE_FLOAT = 1e15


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

_IDENTIFIER = re.compile(r"(?:[A-Za-z]\w*\.)?[A-Za-z]\w*", re.ASCII)
_PIECE = re.compile(r"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z\d]+")
_CURRENCIES = _set("aud cad chf eur gbp inr jpy usd")
_UNITS = {code: code.upper() for code in _CURRENCIES} | {"pct": "%", "percent": "%"}
_ACRONYMS = _CURRENCIES | _set("api arr cac dau id ip kpi mau roi sku sla url vat wau ytd")
_SPELLED_OUT = {"avg": "average", "cnt": "count", "pct": "%", "qty": "quantity", "vs": "versus"}


def words_of(column: str) -> list[str]:
    """`o.orderID` and `order_id` both end in `order`, `id`."""
    return [word.lower() for word in _WORD.findall(_NO_NAME.sub(" ", column))]


def headers_in_words(columns: Sequence[str]) -> tuple[str, ...]:
    """`plan_name, mrr_usd` become `Plan name, MRR (USD)`. Headers that are words already stay."""
    if not any(_IDENTIFIER.fullmatch(name) and len(_PIECE.findall(name)) > 1 for name in columns):
        return tuple(columns)
    headers = tuple(map(name_in_words, columns))
    return headers if len(set(headers)) == len(columns) else tuple(columns)


def name_in_words(name: str) -> str:
    if not _IDENTIFIER.fullmatch(name):
        return name
    pieces = [piece.lower() for piece in _PIECE.findall(name.rpartition(".")[2])] or [name]
    unit = f" ({_UNITS[pieces.pop()]})" if len(pieces) > 1 and pieces[-1] in _UNITS else ""
    # A short word with no vowel, such as mrr, is an abbreviation.
    text = " ".join(
        piece.upper()
        if piece in _ACRONYMS or re.fullmatch("[b-df-hj-np-tv-xz]{2,4}", piece)
        else piece
        for piece in (_SPELLED_OUT.get(piece, piece) for piece in pieces)
    )
    return text[0].upper() + text[1:] + unit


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


def for_people(columns: Sequence[str], rows: Sequence[Sequence[Cell]]) -> list[tuple[str, ...]]:
    shown = [column_for_people(name, [row[i] for row in rows]) for i, name in enumerate(columns)]
    return [tuple(column[index] for column in shown) for index in range(len(rows))]


def value_for_people(column: str, cell: Cell) -> str:
    return column_for_people(column, [cell])[0]


def column_for_people(column: str, cells: Sequence[Cell]) -> list[str]:
    label = is_label(column, cells)
    places = _places(column, [number for cell in cells if (number := finite(cell)) is not None])
    days = all(cell.time() == time() for cell in cells if isinstance(cell, datetime))

    def shown(cell: Cell) -> str:
        match cell:
            case None:
                return NO_VALUE
            case bool():
                return "yes" if cell else "no"
            case datetime():
                return cell.date().isoformat() if days else cell.isoformat(" ", "seconds")
            case time():
                return cell.isoformat("seconds")
            case int() | float() | Decimal() if finite(cell) is not None:
                return f"{_exact(cell):.0f}" if label else _amount(cell, places)
            case _:
                return to_text(cell)

    with localcontext(rounding=ROUND_HALF_UP):
        return [shown(cell) for cell in cells]


def _amount(number: Number, places: int) -> str:
    if isinstance(number, float) and abs(number) >= _HUGE_FLOAT:
        return f"{number:.6g}"
    text = f"{_exact(number):z,.{places}f}"
    return f"{_exact(number):.2e}" if number and not text.strip("0.") else text


def _places(column: str, numbers: Sequence[Number]) -> int:
    """The one number of decimals that suits the whole column."""
    needed = max(map(_needed_places, numbers), default=0)
    decimals = [number for number in numbers if isinstance(number, Decimal)]
    money = unit_of(column) == "money"
    if needed <= _USUAL_PLACES:
        declared = max((len(f"{number:f}".partition(".")[2]) for number in decimals), default=0)
        return _USUAL_PLACES if money and needed else max(needed, min(declared, _USUAL_PLACES))
    if decimals and (needed <= _EXACT_PLACES or _is_sum_of_money(column, decimals)):
        return needed
    if _COORDINATES.intersection(words_of(column)):
        return min(needed, _MOST_PLACES)
    magnitudes = [_exact(number).adjusted() for number in numbers if number]
    if needed <= _EXACT_PLACES and not money and max(magnitudes) < _USUAL_PLACES:
        return needed
    # Three digits of the largest value, and two of the smallest that can have them.
    smallest = min((size for size in magnitudes if size > -_MOST_PLACES), default=0)
    return min(needed, _MOST_PLACES, max(_USUAL_PLACES, 2 - max(magnitudes), 1 - smallest))


def _is_sum_of_money(column: str, decimals: Sequence[Decimal]) -> bool:
    """A quotient under such a name gives itself away by its length."""
    stored = max(map(_needed_places, decimals)) <= _STORED_PLACES
    return stored and unit_of(column) == "money" and not is_average(column)


def _needed_places(number: Number) -> int:
    return len(f"{_exact(number):f}".partition(".")[2].rstrip("0"))


def _exact(number: Number) -> Decimal:
    return Decimal(to_text(number) if isinstance(number, float) else number)
