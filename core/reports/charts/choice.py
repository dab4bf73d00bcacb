"""Which columns make a chart's axes, and whether a chart would help at all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from core.reports.charts.shape import Dimension, Measure, ResultShape, labels_of, shape_of
from core.types.formatting import Number, is_amount, is_average, is_tally, unit_of
from core.types.reply import Chart, Series, Table
from core.types.text import counted, shorten

MOST_CATEGORIES = 25
MOST_BARS = 48
MOST_POINTS = 2_000
MOST_SERIES = 7
_FEWEST_POINTS = 3

# More than these make a listing of records.
_MOST_DIMENSIONS = 2
_MOST_MEASURES = 4
_SAME_SCALE = 10
# How much of a grid must be filled, and how many labels must differ for the rest to be namesakes.
_FILLED = 0.4
_MOSTLY = 0.75


@dataclass(frozen=True)
class ChartPlan:
    """The columns that a chart will draw."""

    axis: Dimension
    legend: Dimension | None
    measures: Sequence[Measure]
    left_out: Sequence[str]
    """The measures that do not fit the axis."""


def plotted(
    plan: ChartPlan, title: str, *, asked: bool, kind: Literal["line", "bar"] | None
) -> Chart | None:
    axis, notes = plan.axis, []
    time = axis.time if kind == "line" or not _is_ranking(plan) else None
    ticks = time.axis() if time else []
    categories = [time.name_of(tick) for tick in ticks] if time else axis.distinct
    if time and (timeless := time.ticks.count(None)):
        notes.append(f"Leaves out {counted(timeless, 'row')} with no {shorten(axis.name, 40)}.")
    is_line = kind == "line" or (kind is None and len(ticks) >= _FEWEST_POINTS)

    series = _series(plan)
    if len(series) > MOST_SERIES:
        notes.append(f"Shows the first {MOST_SERIES} of {len(series):,} series.")
    most = MOST_POINTS if is_line else MOST_BARS // min(len(series), MOST_SERIES)
    most = most if time else min(most, MOST_CATEGORIES)
    if len(categories) > most:
        marks = "points" if is_line else "bars" if len(series) == 1 else "groups"
        notes.append(f"Shows the first {most:,} of {len(categories):,} {marks}.")
    if not asked and (len(series) > MOST_SERIES or len(categories) > most):
        return None
    if plan.left_out:
        notes.append(f"Not drawn: {shorten(', '.join(plan.left_out), 120)}.")

    categories = categories[:most]
    drawn = [
        Series(name, tuple(map(cells.get, categories))) for name, cells in series[:MOST_SERIES]
    ]
    known = [value for one in drawn for value in one.values if value is not None]
    # Bars of one length show nothing.
    if len(categories) == 1 or len(known if asked or is_line else set(known)) <= 1:
        return None
    return Chart(
        title=title,
        kind="line" if is_line else "grouped" if len(drawn) > 1 else "bar",
        category_label=axis.name,
        value_label=", ".join(measure.name for measure in plan.measures[:MOST_SERIES]),
        categories=tuple(categories),
        series=tuple(drawn),
        note=" ".join(notes),
        positions=tuple(ticks[:most]),
        series_label=plan.legend.name if plan.legend else "",
    )


def _series(plan: ChartPlan) -> list[tuple[str, dict[str, Number | None]]]:
    labels = plan.axis.labels
    if plan.legend is None:
        return [(m.name, dict(zip(labels, m.values, strict=True))) for m in plan.measures]
    series: dict[str, dict[str, Number | None]] = {}
    for name, label, value in zip(plan.legend.labels, labels, plan.measures[0].values, strict=True):
        series.setdefault(name, {})[label] = value
    return sorted(series.items()) if plan.legend.time else list(series.items())


def _is_ranking(plan: ChartPlan) -> bool:
    """Such as the five best days: a line through them would pass for the days between."""
    time = plan.axis.time
    if time is None or plan.legend or not any(measure.is_sorted for measure in plan.measures):
        return False
    ticks = [tick for tick in time.ticks if tick is not None]
    ordered = sorted(ticks)
    steps = {later - earlier for earlier, later in pairwise(ordered)}
    return len(steps) > 1 and ordered not in (ticks, ticks[::-1])


def chart_for(
    table: Table, title: str, *, asked: bool = False, kind: Literal["line", "bar"] | None = None
) -> Chart | None:
    """With `asked`, a chart that leaves something out, and says so, is better than none."""
    asked = asked or kind is not None
    if not asked and table.row_count > MOST_POINTS * MOST_SERIES:
        return None
    table = table.in_memory()
    shape = shape_of(table)
    if not shape.measures:
        return None
    if len(table.rows) == 1:
        plan = _of_one_row(shape) if asked else None
    else:
        plan = _of_rows(shape, asked)
    return plotted(plan, title, asked=asked, kind=kind) if plan else None


def _of_one_row(shape: ResultShape) -> ChartPlan | None:
    alike, left_out = _on_one_axis(shape.measures)
    if len(alike) == 1:
        return None
    names = Dimension("measure", _told_apart([measure.name for measure in alike], None))
    return ChartPlan(names, None, [Measure("value", [m.values[0] for m in alike])], left_out)


def _of_rows(shape: ResultShape, asked: bool) -> ChartPlan | None:
    varying = [dimension for dimension in shape.dimensions if len(dimension.distinct) > 1]
    ids = [dimension for dimension in shape.ids if len(dimension.distinct) > 1]
    key = next((dimension for dimension in ids if dimension.is_unique), None)
    measures = shape.measures
    if not asked and (len(varying) > _MOST_DIMENSIONS or len(measures) > _MOST_MEASURES):
        return None
    if not varying and not ids and len(measures) > 1:
        # Such as a count for each number of stars.
        first, *measures = measures
        if not asked and (is_amount(first.name) or unit_of(measures[0].name) != "count"):
            return None
        varying = [Dimension(first.name, labels_of(first.name, first.values))]

    if grid := _grid(varying if len(varying) > 1 else [*varying, *ids]):
        lead = _leading(measures)
        return ChartPlan(*grid, [lead], [m.name for m in measures if m is not lead])
    axis = _axis(varying or ids, key, asked)
    if axis is None or not axis.is_unique:
        return None
    if not asked and _is_listing(axis, [*varying, *ids], key, measures):
        return None
    return ChartPlan(axis, None, *_on_one_axis(measures))


def _is_listing(
    axis: Dimension, about: Sequence[Dimension], key: Dimension | None, measures: Sequence[Measure]
) -> bool:
    """Records that happen to hold a number, such as orders with their dates and freight."""
    if axis.time or (len(about) == 1 and not key):
        return key is not None
    if any(measure.is_sorted for measure in measures):
        return len(about) > _MOST_DIMENSIONS + 1
    return len(about) > _MOST_DIMENSIONS or not any(is_tally(m.name) for m in measures)


def _grid(dimensions: Sequence[Dimension]) -> tuple[Dimension, Dimension] | None:
    """The axis and the legend, if each row is one cell of a grid of two dimensions."""
    if len(dimensions) < _MOST_DIMENSIONS:
        return None
    one, other, *rest = dimensions
    rows = len(one.labels)
    if (
        one.is_unique
        or other.is_unique
        or len({*zip(one.labels, other.labels, strict=True)}) < rows
    ):
        return None
    if rows < _FILLED * len(one.distinct) * len(other.distinct):
        return None
    # A third that varies by itself, as the best seller of each cell does, would be lost.
    if not all(_follows(third, one) or _follows(third, other) for third in rest):
        return None
    axis, legend = sorted((one, other), key=lambda d: (not d.time, -len(d.distinct)))
    return axis, legend


def _follows(dimension: Dimension, leader: Dimension) -> bool:
    return len({*zip(dimension.labels, leader.labels, strict=True)}) == len(leader.distinct)


def _axis(dimensions: Sequence[Dimension], key: Dimension | None, asked: bool) -> Dimension | None:
    """A label for each row that no other row has."""
    if not dimensions:
        return None
    unique = [dimension for dimension in dimensions if dimension.is_unique]
    if unique and (len(unique) == 1 or unique[0].time or unique[1].time):
        return unique[0]
    named = dimensions[0]
    if len(dimensions) == 1 and not named.time and (key or named.is_person):
        namesakes = len(named.distinct) >= int(_MOSTLY * len(named.labels))
        if namesakes or (asked and key):
            return Dimension(named.name, _told_apart(named.labels, key))
    both = (unique or dimensions)[:_MOST_DIMENSIONS]
    labels = [" · ".join(parts) for parts in zip(*(d.labels for d in both), strict=True)]
    joined = Dimension(" and ".join(dimension.name for dimension in both), labels)
    return joined if joined.is_unique else key if asked else None


def _told_apart(labels: Sequence[str], key: Dimension | None) -> list[str]:
    totals, seen = Counter(labels), Counter[str]()
    apart = []
    for index, label in enumerate(labels):
        seen[label] += 1
        mark = f"{key.name} {key.labels[index]}" if key else f"{seen[label]} of {totals[label]}"
        apart.append(label if totals[label] == 1 else f"{label} ({mark})")
    return apart


def _leading(measures: Sequence[Measure]) -> Measure:
    """The one that the rows are ranked by, or else the first."""
    return max(measures, key=lambda measure: (measure.is_sorted, is_amount(measure.name)))


def _on_one_axis(measures: Sequence[Measure]) -> tuple[list[Measure], list[str]]:
    """Those that can share an axis with the leading one, and the names of the others."""
    lead = _leading(measures)

    def fits(measure: Measure) -> bool:
        small, large = sorted((measure.size, lead.size))
        kinds = {(unit_of(m.name), is_average(m.name)) for m in (measure, lead)}
        return len(kinds) == 1 and large <= small * _SAME_SCALE

    return [m for m in measures if fits(m)], [m.name for m in measures if not fits(m)]
