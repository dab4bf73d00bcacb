"""A result as a series in time: evenly spaced periods, up to the last one that is over."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from statistics import fmean, median_low

from core.sources.result import Result
from core.types.cells import Cell, is_number, to_text
from core.types.errors import BadInput
from core.types.formatting import finite, is_year
from core.types.reply import Row
from core.types.text import shorten
from core.types.words import stems, terms

MOST_PERIODS = 100_000
_DAY = timedelta(days=1)
_MONTH = re.compile(r"([12]\d{3})[-/]?(0[1-9]|1[0-2])")
_QUARTER = re.compile(r"([12]\d{3})[- ]?Q([1-4])", re.IGNORECASE)
_WEEK = re.compile(r"[12]\d{3}[- ]?W?\d\d?")
_NOUNS = {timedelta(hours=1): "hour", _DAY: "day", 7 * _DAY: "week"}
NOT_A_SERIES = "That needs a series: one row for each period, with its date and a number."


@dataclass(frozen=True)
class Step:
    """The length of a period: so many months, or else a span of time."""

    months: int = 0
    span: timedelta = timedelta()

    @property
    def noun(self) -> str:
        if self.months:
            return {1: "month", 3: "quarter", 12: "year"}.get(self.months, "period")
        return _NOUNS.get(self.span, "period")

    @property
    def seasons(self) -> list[int]:
        """The rhythms that such a series may have. A year's is left to months and quarters."""
        if self.months:
            return [12 // self.months] * (self.months in (1, 3))
        cycles = (cycle / self.span for cycle in (_DAY, 7 * _DAY))
        return [int(count) for count in cycles if count > 1 and count.is_integer()]

    def after(self, start: datetime, count: int = 1) -> datetime:
        if not self.months:
            return start + count * self.span
        year, month = divmod(start.year * 12 + start.month - 1 + count * self.months, 12)
        return start.replace(year=year, month=month + 1, day=1)

    def between(self, start: datetime, end: datetime) -> float:
        if not self.months:
            return (end - start) / self.span
        return ((end.year - start.year) * 12 + end.month - start.month) / self.months

    def name(self, start: datetime) -> str:
        match self.noun:
            case "year":
                return f"{start:%Y}"
            case "quarter" if start.month % 3 == 1:
                return f"Q{start.month // 3 + 1} {start:%Y}"
            case "month":
                return f"{start:%B %Y}"
            case "week":
                return f"the week of {start:%Y-%m-%d}"
            case "day":
                return f"{start:%a %Y-%m-%d}"
        return self.label(start)

    def label(self, start: datetime) -> str:
        """Short, for an axis."""
        if self.months:
            return f"{start:%Y-%m}"
        return f"{start:%Y-%m-%d}" if self.span >= _DAY else f"{start:%Y-%m-%d %H:%M}"


@dataclass(frozen=True)
class TimeSeries:
    """Periods are counted from `start`, on the clock that the rows use."""

    time_column: int
    value_column: int
    name: str
    start: datetime
    step: Step
    cells: dict[int, Cell]
    """Each period that has a row, as the row has it."""
    values: dict[int, float]

    def start_of(self, period: int) -> datetime:
        return self.step.after(self.start, period)

    def name_of(self, period: int) -> str:
        return self.step.name(self.start_of(period))

    def period_of(self, moment: datetime) -> int:
        return math.floor(self.step.between(self.start, moment))

    def period_at(self, text: str) -> int:
        if (moment := moment_of(text.strip())) is None:
            raise BadInput(f"{shorten(text, 40)} is no date. Write it like 2026-01-31.")
        return self.period_of(moment)

    def until(self, last: int) -> list[float]:
        """With NaN for each period that has no value."""
        return [self.values.get(period, math.nan) for period in range(last + 1)]


def moment_of(cell: Cell) -> datetime | None:
    """When the period starts that a cell names, without any zone."""
    if isinstance(cell, date):
        return (
            cell.replace(tzinfo=None)
            if isinstance(cell, datetime)
            else datetime.combine(cell, time())
        )
    text = to_text(cell).removesuffix(".0")
    if re.fullmatch(r"(19|20)\d\d", text):
        return datetime(int(text), 1, 1)
    if found := _MONTH.fullmatch(text):
        return datetime(int(found[1]), int(found[2]), 1)
    if found := _QUARTER.fullmatch(text):
        return datetime(int(found[1]), 3 * int(found[2]) - 2, 1)
    try:
        return datetime.fromisoformat(text).replace(tzinfo=None) if "-" in text else None
    except ValueError:
        return None


def series_of(result: Result, prefer: str = "") -> TimeSeries:
    if result.cut_off:
        raise BadInput("That series is too long to read whole. Ask for less of it.")
    return read_series(result.columns, [*result.rows, *(result.overflow or ())], prefer)


def read_series(columns: Sequence[str], rows: Sequence[Row], prefer: str = "") -> TimeSeries:
    """Of several numbers, the first is taken, unless the words of `prefer` name another."""
    by_column = [[row[place] for row in rows] for place in range(len(columns))]
    for name, own in zip(columns, by_column, strict=True):
        if "week" in name.casefold() and own and _WEEK.fullmatch(to_text(own[0])):
            raise BadInput(
                f"Weeks are numbered in several ways. Have {name} give each one's first day."
            )
    timed = next((n for n, cells in enumerate(by_column) if _is_time(columns[n], cells)), None)
    numeric = [
        n
        for n, cells in enumerate(by_column)
        if n != timed
        and any(map(is_number, cells))
        and all(c is None or is_number(c) for c in cells)
    ]
    if timed is None or not numeric:
        raise BadInput(NOT_A_SERIES)
    asked = set(stems(prefer))
    measured = max(numeric, key=lambda n: bool(asked & set(terms(columns[n]))))
    dated = [(moment, row) for row in rows if (moment := moment_of(row[timed]))]
    moments = sorted({moment for moment, _ in dated})
    if len(moments) < 2 or len(dated) > 1.1 * len(moments):
        raise BadInput(NOT_A_SERIES)
    step = _step(moments)
    start = step.after(moments[0], 0)
    if step.between(start, moments[-1]) > MOST_PERIODS:
        raise BadInput(f"That series spans more than {MOST_PERIODS:,} periods. Ask for less of it.")
    cells, values = {}, defaultdict(list)
    for moment, row in dated:
        period = round(step.between(start, moment))
        cells[period] = row[timed]
        if (value := finite(row[measured])) is not None:
            values[period].append(float(value))
    means = {period: fmean(some) for period, some in values.items()}
    return TimeSeries(timed, measured, columns[measured], start, step, cells, means)


def _is_time(name: str, cells: Sequence[Cell]) -> bool:
    known = [cell for cell in cells if cell is not None]
    if not known or not all(map(moment_of, known)):
        return False
    return not any(map(is_number, known)) or is_year(name, known) or "month" in name.casefold()


def _step(moments: Sequence[datetime]) -> Step:
    gaps = [later - earlier for earlier, later in pairwise(moments)]
    if min(gaps) >= 28 * _DAY and (
        all(moment.day == 1 for moment in moments) or all((m + _DAY).day == 1 for m in moments)
    ):
        return Step(months=math.gcd(12, *(round(gap / _DAY / 30.44) for gap in gaps)))
    if all(moment.time() == moments[0].time() for moment in moments):
        return Step(span=_DAY * math.gcd(*(gap.days for gap in gaps)))
    # Readings that are not on the dot, and midnights that a change of the clocks has moved.
    usual = median_low(gaps)
    unit = _DAY if usual > _DAY * 0.9 else timedelta(minutes=1)
    return Step(span=max(1, round(usual / unit)) * unit)
