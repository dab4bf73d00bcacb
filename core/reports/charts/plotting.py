"""Rows laid out along the chosen axes, cut to what a phone can show."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from core.column_roles import Number
from core.reply import Chart, Series
from core.reports.charts.shape import Dimension, Measure
from core.text import counted, shorten

MOST_CATEGORIES = 25
MOST_BARS = 48
MOST_POINTS = 2_000
MOST_SERIES = 7
_FEWEST_POINTS = 3


@dataclass(frozen=True)
class Plan:
    axis: Dimension
    legend: Dimension | None
    measures: Sequence[Measure]
    left_out: Sequence[str]
    """The measures that do not fit the axis."""


def plotted(
    plan: Plan, title: str, *, asked: bool, kind: Literal["line", "bar"] | None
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


def _series(plan: Plan) -> list[tuple[str, dict[str, Number | None]]]:
    labels = plan.axis.labels
    if plan.legend is None:
        return [(m.name, dict(zip(labels, m.values, strict=True))) for m in plan.measures]
    series: dict[str, dict[str, Number | None]] = {}
    for name, label, value in zip(plan.legend.labels, labels, plan.measures[0].values, strict=True):
        series.setdefault(name, {})[label] = value
    return sorted(series.items()) if plan.legend.time else list(series.items())


def _is_ranking(plan: Plan) -> bool:
    """Such as the five best days: a line through them would pass for the days between."""
    time = plan.axis.time
    if time is None or plan.legend or not any(measure.is_sorted for measure in plan.measures):
        return False
    ticks = [tick for tick in time.ticks if tick is not None]
    ordered = sorted(ticks)
    steps = {later - earlier for earlier, later in pairwise(ordered)}
    return len(steps) > 1 and ordered not in (ticks, ticks[::-1])
