"""Explains a change in a series: checks that it is real, and then looks for its causes."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from statistics import median
from zoneinfo import ZoneInfo

from core.reports.change.causes import (
    Amounts,
    Cause,
    Cube,
    dimension_scores,
    find_causes,
    lone_cell,
)
from core.reports.change.measure import AMOUNTS, Dimension, Measure, Periods, split_query
from core.reports.series import TimeSeries, moment_of
from core.reports.unusual import judge
from core.sources.result import Result
from core.sources.source import Source
from core.types.cells import Cell, is_number, to_text
from core.types.errors import BadInput, QueryError, QueryTimeout, Refused
from core.types.text import capitalized, counted
from core.types.visibility import Visibility

MOST_QUERIES = 60
_AT_ONCE = 2
_CELLS_PER_QUERY = 2_000
_DIMENSIONS_PER_QUERY = 6
_CELLS_IN_CUBE = 30_000
_LARGEST = 200
# For a history that is too short to judge by: median deviations, of which three are two sigmas.
_FEWEST_CHANGES, _DEVIATIONS = 3, 3
_FEWEST_DAYS = 10
_SLACK = timedelta(days=2)
_DOES_NOT_ADD_UP = (
    "I cannot split that measure: worked out again from its rows, it does not come to the same "
    "number. Ask for a plain sum, count or ratio by period."
)


@dataclass(frozen=True)
class Split:
    """A cube with the query that it came from."""

    cube: Cube
    query: str
    result: Result


@dataclass
class Analysis:
    """What accounts for one change."""

    measure: str
    before: str
    after: str
    split: Split
    causes: list[Cause]
    caveats: list[str] = field(default_factory=list)
    """Why the change may not be what it seems."""
    looked_at: Sequence[str] = ()
    unread: Sequence[str] = ()
    """The dimensions whose query failed or was not reached, or whose parts did not add up."""


class CappedReader:
    """Runs the analysis's queries as one audience, a few at a time, and no more than the cap."""

    def __init__(
        self, source: Source, visibility: Visibility, timezone: ZoneInfo | None, seconds: float
    ) -> None:
        self._source, self._visibility, self._timezone = source, visibility, timezone
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._deadline = asyncio.get_running_loop().time() + seconds
        self.count = 0
        self.error: Exception | None = None

    async def __call__(self, query: str) -> Result | None:
        async with self._slots:
            # The last few are kept for the queries that the answer shows.
            if self.count >= MOST_QUERIES - 3 or asyncio.get_running_loop().time() > self._deadline:
                return None
            return await self.needed(query)

    async def needed(self, query: str) -> Result | None:
        self.count += 1
        try:
            return await self._source.query(
                query, self._visibility, overflow=True, timezone=self._timezone
            )
        except (QueryError, QueryTimeout, Refused) as error:
            self.error = error
            return None


def cube_of(result: Result) -> Cube:
    """From the rows of a query with the columns `before` and `after`."""
    names = [column.casefold() for column in result.columns]
    places = [names.index(name) for name in AMOUNTS if name in names]
    if [names[place] for place in places] not in (list(AMOUNTS[:2]), list(AMOUNTS)):
        raise BadInput(
            "The query needs the columns before and after and, for a ratio, also before_total and "
            "after_total. Every other column is a dimension."
        )
    others = [place for place in range(len(names)) if place not in places]
    rows = [*result.rows, *(result.overflow or ())]
    return Cube(
        tuple(result.columns[place] for place in others),
        [tuple(row[place] for place in others) for row in rows],
        [Amounts(*(_amount(row[place], names[place]) for place in places)) for row in rows],
        is_ratio=len(places) == len(AMOUNTS),
    )


def _amount(cell: Cell, column: str) -> Decimal:
    if cell is not None and not (is_number(cell) and Decimal(to_text(cell)).is_finite()):
        raise BadInput(f"The column {column} must hold numbers.")
    return Decimal(to_text(cell or 0))


class Analyst:
    """For one measure, and two periods of its series."""

    def __init__(
        self, measure: Measure, series: TimeSeries, read: CappedReader, now: datetime
    ) -> None:
        self._measure, self._series, self._read, self._now = measure, series, read, now

    async def explain(self, before: int, after: int) -> Analysis:
        series = self._series
        names = series.name_of(before), series.name_of(after)
        for period, name in ((after, names[1]), (before, names[0])):
            if period not in series.values:
                first, last = (series.name_of(end(series.values)) for end in (min, max))
                raise BadInput(
                    f"There is no value for {name}. The series runs from {first} to {last}."
                )
        periods, days = await self._checked(before, after)
        periods, caveats = self._like_for_like(periods, before, after, days)
        total = await self._split([], periods, is_needed=True)
        if total is None:
            raise self._read.error or BadInput(_DOES_NOT_ADD_UP)
        caveats = caveats or self._about_holes(before, after, days)
        if not caveats:
            caveats += self._about_length(before, after, total.cube, days)
            caveats += self._about_variation(after) if after == before + 1 else []
        dimensions = await self._measure.dimensions(self._read)
        split, causes, unread = await self._search(dimensions, periods, total)
        looked_at = [each.name for each in dimensions if each.name not in unread]
        return Analysis(series.name, *names, split, causes, caveats, looked_at, unread)

    async def _checked(self, before: int, after: int) -> tuple[Periods, list[date]]:
        """The periods, once they give the series' own values again; and the days that have rows."""
        series, day = self._series, self._measure.day
        plain = Periods(series.cells[before], series.cells[after])
        spans = [
            ((series.start_of(p) - _SLACK).date(), (series.start_of(p + 1) + _SLACK).date())
            for p in (before, after)
        ]
        spans = [(spans[0][0], spans[1][1])] if after == before + 1 else spans
        for periods in (*[replace(plain, days=spans)] * bool(day), plain):
            total = await self._split([], periods, is_needed=True)
            if total and all(
                map(
                    _agrees,
                    total.cube.whole.levels(is_ratio=total.cube.is_ratio),
                    (series.values[before], series.values[after]),
                )
            ):
                is_long = (
                    periods.days and series.step.between(series.start, series.start + _SLACK) < 1
                )
                daily = await self._split([day], periods) if day and is_long else None
                moments = (moment_of(key[0]) for key in (daily.cube.keys if daily else ()))
                return periods, sorted(moment.date() for moment in moments if moment)
        raise BadInput(_DOES_NOT_ADD_UP) if total or not self._read.error else self._read.error

    def _like_for_like(
        self, periods: Periods, before: int, after: int, days: list[date]
    ) -> tuple[Periods, list[str]]:
        """A part of a period is compared with the same part of the other."""
        series, name = self._series, self._series.name_of(after)
        start, end = (series.start_of(p).date() for p in (after, after + 1))
        first, last = (series.start_of(p).date() for p in (before, before + 1))
        earlier, later = (
            [day for day in days if first <= day < last],
            [day for day in days if day >= start],
        )
        has_days = len(earlier) > 1 and bool(later)
        covered = (
            min((later[-1] - start).days + 1, (self._now.date() - start).days) if has_days else 0
        )
        gaps = [(b - a).days for a, b in pairwise([*earlier, last])]
        if series.start_of(after + 1) > self._now:
            said = f"{capitalized(name)} is not over yet"
        elif has_days and (end - later[-1]).days > max(gaps) + 1:
            said = f"The data of {name} stops on {later[-1]}"
        else:
            return periods, []
        if covered < 1:
            return periods, [f"{said}, so it may not be comparable."]
        spans = [(day - _SLACK, day + timedelta(days=covered)) for day in (first, start)]
        # The days of slack before the later period belong to the earlier one.
        spans[1] = (start, spans[1][1])
        return replace(periods, days=spans), [
            f"{said}, so I compare the first {counted(covered, 'day')} of each."
        ]

    def _about_holes(self, before: int, after: int, days: list[date]) -> list[str]:
        """Runs of days with no rows, far longer than the others."""
        gaps, day = [], timedelta(days=1)
        for period in (before, after):
            start, end = (self._series.start_of(p).date() for p in (period, period + 1))
            own = [start - day, *(each for each in days if start <= each < end), end]
            gaps += [
                (later - earlier, earlier + day, later - day) for earlier, later in pairwise(own)
            ]
        if len(gaps) < _FEWEST_DAYS:
            return []
        usual = sorted(gaps)[-3][0]
        return [
            f"There are no rows from {first} to {last}, so the two periods may not be comparable."
            for length, first, last in gaps
            if length > max(2 * usual, usual + 3 * day)
        ]

    def _about_length(self, before: int, after: int, total: Cube, days: list[date]) -> list[str]:
        """Only where the length makes up much of the change."""
        series, whole = self._series, total.whole
        lengths = [(series.start_of(p + 1) - series.start_of(p)).days for p in (before, after)]
        is_daily = len(days) >= sum(lengths) * 0.95
        if total.is_ratio or not is_daily or not whole.before or lengths[0] == lengths[1]:
            return []
        change = whole.after / whole.before - 1
        by_day = whole.after * lengths[0] / (whole.before * lengths[1]) - 1
        if abs(by_day - change) < abs(change) / 4:
            return []
        return [
            f"{series.name_of(after)} has {lengths[1]} days and {series.name_of(before)} has "
            f"{lengths[0]}. For each day, the change is {by_day:+.1%}."
        ]

    def _about_variation(self, after: int) -> list[str]:
        series = self._series
        last = judge(series.until(after), series.step.seasons, "high")[-1]
        earlier = [
            series.values[p] - series.values[p - 1]
            for p in range(after)
            if {p, p - 1} <= series.values.keys()
        ]
        change = series.values[after] - series.values[after - 1]
        if last.is_judged:
            is_usual = last.low <= last.value <= last.high
        elif is_usual := len(earlier) > _FEWEST_CHANGES:
            middle = median(earlier)
            is_usual = abs(change - middle) <= _DEVIATIONS * median(
                abs(e - middle) for e in earlier
            )
        return [
            f"A change like this is within the usual variation from one {series.step.noun} to "
            f"the next."
        ] * is_usual

    async def _split(
        self,
        dimensions: Sequence[Dimension],
        periods: Periods,
        *,
        largest: int = 0,
        is_needed: bool = False,
    ) -> Split | None:
        try:
            query = await split_query(self._measure, dimensions, periods, largest)
        except (QueryError, Refused) as error:
            self._read.error = error
            return None
        result = await (self._read.needed(query) if is_needed else self._read(query))
        if result is None or result.cut_off:
            return None
        return Split(await asyncio.to_thread(cube_of, result), query, result)

    async def _search(
        self, dimensions: Sequence[Dimension], periods: Periods, total: Split
    ) -> tuple[Split, list[Cause], list[str]]:
        """First each dimension by itself, and then the most telling ones together."""
        whole = total.cube.whole
        packs = list(_packed(dimensions))
        splits = await asyncio.gather(
            *(self._split(p, periods, largest=0 if p[0].values else _LARGEST) for p in packs)
        )
        scores: dict[Dimension, tuple[float, int]] = {}
        detailed, unread = [], []
        for pack, split in zip(packs, splits, strict=True):
            if split is None:
                unread += [each.name for each in pack]
            elif not pack[0].values and len(split.cube.keys) == _LARGEST:
                detailed.append(
                    replace(
                        split, cube=replace(split.cube, unlisted=whole.without(split.cube.amounts))
                    )
                )
            # A count of distinct things is more than the whole where one is in several slices.
            elif not _adds_up(split.cube.whole, whole):
                unread += [each.name for each in pack]
            elif not pack[0].values:
                detailed.append(split)
            else:
                found = await asyncio.to_thread(dimension_scores, split.cube)
                for place, each in enumerate(pack):
                    scores[each] = (
                        found[each.name],
                        len({to_text(key[place]) for key in split.cube.keys}),
                    )
        best = _most_telling(scores)
        together = await self._split(best, periods, is_needed=True) if best else None
        chosen = together if together and _adds_up(together.cube.whole, whole) else total
        causes = await asyncio.to_thread(find_causes, chosen.cube)
        for split in detailed:
            if sharper := await asyncio.to_thread(_sharper, split.cube, causes):
                chosen, causes = split, sharper
        return chosen, causes, unread


def _packed(dimensions: Sequence[Dimension]) -> Iterator[list[Dimension]]:
    """Several with few values share one read of the rows."""
    groups: dict[object, list[list[Dimension]]] = defaultdict(lambda: [[]])
    for each in (each for each in dimensions if each.values):
        packs = groups[each.group]
        cells = math.prod(other.values for other in packs[-1]) * each.values
        if packs[-1] and (cells > _CELLS_PER_QUERY or len(packs[-1]) == _DIMENSIONS_PER_QUERY):
            packs.append([])
        packs[-1].append(each)
    yield from (pack for packs in groups.values() for pack in packs)
    yield from ([each] for each in dimensions if not each.values)


def _most_telling(scores: dict[Dimension, tuple[float, int]]) -> list[Dimension]:
    chosen: list[Dimension] = []
    cells = 1
    for each in sorted(scores, key=lambda d: -round(scores[d][0], 6)):
        count = scores[each][1]
        if (
            count > 1
            and len(chosen) < _DIMENSIONS_PER_QUERY
            and (cells * count <= _CELLS_IN_CUBE or not chosen)
        ):
            chosen.append(each)
            cells *= count
    return chosen


def _sharper(cube: Cube, causes: list[Cause]) -> list[Cause]:
    """The causes among single customers or records, if they tell more than these do."""
    if lone := lone_cell(cube):
        own, theirs = (
            abs(c.amounts.after - c.amounts.before) for c in (lone, *(causes or [lone])[:1])
        )
        is_as_large = own >= theirs * Decimal("0.8") and not (
            causes and causes[0].score == math.inf and own <= theirs
        )
        return [replace(lone, score=math.inf)] if is_as_large else []
    found = find_causes(cube)
    return found if found and not (causes and causes[0].score >= found[0].score) else []


def _agrees(exact: Decimal | None, shown: float) -> bool:
    """The series may have rounded it, or cut it to a whole number."""
    places = len(to_text(shown).partition(".")[2])
    return exact is not None and abs(float(exact) - shown) <= max(10**-places, abs(shown) * 1e-6)


def _adds_up(parts: Amounts, whole: Amounts) -> bool:
    return all(
        math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-6) for a, b in zip(parts, whole, strict=True)
    )
