"""Columns that tell the time, however a database spells it."""

import calendar
import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise

from core.cells import Cell
from core.column_roles import is_about_time, is_label, is_year, whole_numbers, words_of

_MONTH = re.compile(r"([12]\d{3})[-/]?(0[1-9]|1[0-2])")
_QUARTER = re.compile(r"([12]\d{3})[- ]?Q([1-4])", re.I)
_YEAR = re.compile(r"(19|20)\d\d")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MONTH_NUMBERS = {
    name.casefold(): number
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
    if name
}
# The parts of a date that a number can be, and the highest that each can reach.
_PARTS = {"quarter": 4, "month": 12, "week": 53, "day": 31, "hour": 24, "dow": 7, "weekday": 7}
_EPOCH = datetime.min


@dataclass(frozen=True)
class Timeline:
    ticks: Sequence[int | None]
    """For each row, a count of years, months, days or seconds."""
    name_of: Callable[[int], str]
    part: str = ""
    """`year`, `month` and so on, if the column holds only that part of a date."""

    def names(self) -> list[str | None]:
        return [None if tick is None else self.name_of(tick) for tick in self.ticks]

    def axis(self) -> list[int]:
        """In order. Where the times keep a rhythm, the ones that are missing have a place too."""
        ticks = sorted({tick for tick in self.ticks if tick is not None})
        step = math.gcd(*(later - earlier for earlier, later in pairwise(ticks)))
        if step and (ticks[-1] - ticks[0]) // step < 2 * len(ticks):
            return list(range(ticks[0], ticks[-1] + 1, step))
        return ticks


def timeline(column: str, cells: Sequence[Cell]) -> Timeline | None:
    if is_year(column, cells):
        return Timeline(_integers(cells), str, "year")
    if part := _date_part(column, cells):
        ticks = _integers(cells)
        names = {t: cell for t, cell in zip(ticks, cells, strict=True) if isinstance(cell, str)}
        return Timeline(ticks, lambda tick: names.get(tick, str(tick)), part)
    if is_label(column, cells) and {"month", "yyyymm", "ym", "period"} & {*words_of(column)}:
        cells = [None if number is None else str(number) for number in _integers(cells)]
    known = [cell for cell in cells if cell is not None]
    texts = [cell for cell in known if isinstance(cell, str)]
    # A postal code or an account number may look like a year or a month.
    if len(texts) == len(known) > 0 and not is_label(column, [1]):
        if all(map(_YEAR.fullmatch, texts)):
            return Timeline(_integers(cells), str, "year")
        if all(map(_MONTH.fullmatch, texts)):
            return Timeline([_period(_MONTH, cell, 12) for cell in cells], _month_name)
        if all(map(_QUARTER.fullmatch, texts)):
            return Timeline([_period(_QUARTER, cell, 4) for cell in cells], _quarter_name)
    moments = [_moment(cell) for cell in cells]
    return _of_moments(moments) if sum(map(bool, moments)) == len(known) > 0 else None


def _date_part(column: str, cells: Sequence[Cell]) -> str | None:
    """`month` for a column of months without their year, and so on."""
    part = next((word for word in words_of(column) if word in _PARTS), None)
    if part is None or not is_about_time(column, part):
        return None
    numbers = [n for n, cell in zip(_integers(cells), cells, strict=True) if cell is not None]
    fits = numbers and all(n is not None and 0 <= n <= _PARTS[part] for n in numbers)
    return part if fits else None


def within_years(years: Timeline, within: Timeline) -> Timeline | None:
    """One timeline from a column of years and one of months or quarters."""
    if years.part != "year" or within.part not in ("month", "quarter") or 0 in within.ticks:
        return None
    ticks = [
        None if year is None or number is None else year * _PARTS[within.part] + number - 1
        for year, number in zip(years.ticks, within.ticks, strict=True)
    ]
    return Timeline(ticks, _month_name if within.part == "month" else _quarter_name)


def _of_moments(moments: Sequence[datetime | None]) -> Timeline:
    known = [moment for moment in moments if moment]
    if all(moment.time() == time() for moment in known):
        if all(moment.day == 1 for moment in known):
            return Timeline(
                [m.year * 12 + m.month - 1 if m else None for m in moments], _month_name
            )
        days = [moment.toordinal() if moment else None for moment in moments]
        return Timeline(days, lambda day: date.fromordinal(day).isoformat())
    zone = next((moment.tzinfo for moment in known if moment.tzinfo), UTC)
    # All on the clock of the first, so that a change of offset neither merges nor swaps two.
    offset = zone.utcoffset(known[0]) or timedelta()

    def seconds(moment: datetime) -> int:
        shift = timedelta() if (own := moment.utcoffset()) is None else offset - own
        return (moment.replace(tzinfo=None) - _EPOCH + shift) // timedelta(seconds=1)

    ticks = [seconds(moment) if moment else None for moment in moments]
    detail = "seconds" if any(tick % 60 for tick in ticks if tick) else "minutes"
    last = (datetime.max - _EPOCH) // timedelta(seconds=1)
    return Timeline(
        ticks, lambda t: (_EPOCH + timedelta(seconds=min(max(t, 0), last))).isoformat(" ", detail)
    )


def _moment(cell: Cell) -> datetime | None:
    if isinstance(cell, date):
        return cell if isinstance(cell, datetime) else datetime.combine(cell, time())
    if isinstance(cell, str) and _DAY.match(cell):
        with suppress(ValueError):
            return datetime.fromisoformat(cell)
    return None


def _integers(cells: Sequence[Cell]) -> list[int | None]:
    return [_integer(cell) for cell in cells]


def _integer(cell: Cell) -> int | None:
    if isinstance(cell, str):
        digits = re.fullmatch("[Qq]?([0-9]{1,4})", cell)
        return int(digits[1]) if digits else _MONTH_NUMBERS.get(cell.strip().casefold())
    return next(iter(whole_numbers([cell]) or ()), None)


def _period(spelling: re.Pattern[str], cell: Cell, in_a_year: int) -> int | None:
    found = spelling.fullmatch(str(cell))
    return int(found[1]) * in_a_year + int(found[2]) - 1 if found else None


def _month_name(tick: int) -> str:
    return f"{tick // 12}-{tick % 12 + 1:02}"


def _quarter_name(tick: int) -> str:
    return f"{tick // 4} Q{tick % 4 + 1}"
