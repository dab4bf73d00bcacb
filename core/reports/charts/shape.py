"""A result's columns, sorted into those that say what a row is about and those that measure it."""

import calendar
import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise

from core.types.cells import Cell, is_number, to_text
from core.types.formatting import (
    NO_VALUE,
    Number,
    column_for_people,
    finite,
    is_about_time,
    is_label,
    is_year,
    whole_numbers,
    words_of,
)
from core.types.reply import Table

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

_FIRST_NAME = re.compile(r"(first|given|fore)name$")
_LAST_NAME = re.compile(r"(last|family|sur)name$")
_PROPERTY = re.compile(r"\w+\.(?=\w+$)")
# Beyond this a float cannot hold an axis around the value.
_LARGEST = 10**300


@dataclass(frozen=True)
class Timeline:
    """A column's values as positions in time."""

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


@dataclass(frozen=True)
class Dimension:
    """A column that says what a row is about."""

    name: str
    labels: Sequence[str]
    time: Timeline | None = None
    is_person: bool = False

    @property
    def distinct(self) -> list[str]:
        return list(dict.fromkeys(self.labels))

    @property
    def is_unique(self) -> bool:
        return len(self.distinct) == len(self.labels)


@dataclass(frozen=True)
class Measure:
    """A column of numbers that can be drawn."""

    name: str
    values: Sequence[Number | None]

    @property
    def size(self) -> float:
        return max(abs(float(value)) for value in self.values if value is not None)

    @property
    def is_sorted(self) -> bool:
        known = [float(value) for value in self.values if value is not None]
        return known[0] != known[-1] and sorted(known) in (known, known[::-1])


@dataclass
class ResultShape:
    """A result's columns, sorted into dimensions, ids and measures."""

    dimensions: list[Dimension] = field(default_factory=list)
    ids: list[Dimension] = field(default_factory=list)
    measures: list[Measure] = field(default_factory=list)


def shape_of(table: Table) -> ResultShape:
    shape = ResultShape()
    columns = {name: [row[i] for row in table.rows] for i, name in enumerate(table.columns)}
    names = merge_names(columns)
    while columns:
        column = next(iter(columns))
        cells = columns.pop(column)
        name = _PROPERTY.sub("", column) if _PROPERTY.match(column) else column
        if column in names:
            shape.dimensions.append(Dimension("name", labels_of(column, cells), is_person=True))
        elif time := timeline(column, cells):
            shape.dimensions.append(_timed(name, time, columns))
        elif is_label(column, cells) or _is_text_id(column, cells):
            shape.ids.append(Dimension(name, labels_of(column, cells)))
        elif all(cell is None or is_number(cell) for cell in cells):
            values = [finite(cell) for cell in cells]
            known = [value for value in values if value is not None]
            if known and all(-_LARGEST < value < _LARGEST for value in known):
                shape.measures.append(Measure(name, values))
        else:
            shape.dimensions.append(Dimension(name, labels_of(column, cells)))
    return shape


def labels_of(column: str, cells: Sequence[Cell]) -> list[str]:
    shown = column_for_people(column, cells)
    return [
        node_name(cell) if isinstance(cell, dict) else text
        for cell, text in zip(cells, shown, strict=True)
    ]


def node_name(properties: dict[str, Cell]) -> str:
    """What people would call a graph's node."""
    known = {"".join(words_of(key)): to_text(v) for key, v in properties.items() if v is not None}
    first, last = (next(filter(part.search, known), None) for part in (_FIRST_NAME, _LAST_NAME))
    if first and last:
        return f"{known[first]} {known[last]}"
    own = [key for key in known if not key.startswith(("ship", "contact", "bill"))]
    for wanted in ("^name$", "^title$", "name$", "title$|label$", "^id$", "id$", ""):
        if keys := [key for key in own if re.search(wanted, key)]:
            return known[keys[0]]
    return next(iter(known.values()), NO_VALUE)


def merge_names(columns: dict[str, list[Cell]]) -> list[str]:
    """Takes each last name's column out, and puts the whole name under the first name's."""
    firsts, lasts = (
        [column for column in columns if part.search("".join(words_of(column)))]
        for part in (_FIRST_NAME, _LAST_NAME)
    )
    for first, last in zip(firsts, lasts, strict=False):
        pairs = zip(columns[first], columns.pop(last), strict=True)
        columns[first] = [" ".join(to_text(p) for p in pair if p) or None for pair in pairs]
    return firsts[: len(lasts)]


def _timed(name: str, time: Timeline, later: dict[str, list[Cell]]) -> Dimension:
    """Takes the column that completes this one, a month after a year or the reverse, out."""
    for column, cells in later.items():
        other = timeline(column, cells)
        if other and (whole := within_years(time, other) or within_years(other, time)):
            del later[column]
            name, time = other.part if time.part == "year" else time.part, whole
            break
    return Dimension(name, [label or NO_VALUE for label in time.names()], time)


def _is_text_id(column: str, cells: Sequence[Cell]) -> bool:
    return words_of(column)[-1:] == ["id"] and any(isinstance(cell, str) for cell in cells)
