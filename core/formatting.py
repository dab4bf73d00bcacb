"""Cells as people read them. `core.cells.to_text` is the exact form, for files and models."""

from collections.abc import Sequence
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Decimal, localcontext

from core.cells import Cell, to_text
from core.column_roles import Number, finite, is_average, is_label, unit_of, words_of

NO_VALUE = "∅"
_USUAL_PLACES = 2
# Money columns are declared with up to four places, and a database's own averages have more.
_EXACT_PLACES = 4
_MOST_PLACES = 6
_STORED_PLACES = 10
_COORDINATES = frozenset({"lat", "latitude", "lng", "lon", "longitude"})
# From here on, a float's last digits are noise.
_HUGE_FLOAT = 1e15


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
