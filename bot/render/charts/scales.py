"""The axes and value labels that lines and bars share."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bot.render.captions import chart_values
from bot.render.charts.lettering import compact
from bot.render.charts.sheet import INNER, SMALL, Sheet
from core.reply import Chart

# Roughly what is left of the page beside an upright value axis.
PLOT_WIDTH = INNER - 60
_LONGEST_VALUE = 14
_TICK_WIDTH = 100
_TICK_GAP = 18


def heights(chart: Chart) -> list[list[float]]:
    """matplotlib leaves a gap for what is not a number."""
    return [[math.nan if v is None else float(v) for v in s.values] for s in chart.series]


def extent(chart: Chart) -> tuple[float, float]:
    known = [value for values in heights(chart) for value in values if not math.isnan(value)]
    return min(known, default=0), max(known, default=0)


def value_labels(chart: Chart, longest: int = _LONGEST_VALUE) -> list[list[str]]:
    """As a table shows them, or all in short if any is too long."""
    labels = chart_values(chart)
    if all(len(label) <= longest for texts in labels for label in texts):
        return labels
    return [
        [text if math.isnan(v) else compact(v, 3) for text, v in zip(texts, values, strict=True)]
        for texts, values in zip(labels, heights(chart), strict=True)
    ]


def value_axis(sheet: Sheet, axis: Axis, chart: Chart, length: float, ticks: int) -> None:
    whole = all(v.is_integer() or math.isnan(v) for values in heights(chart) for v in values)
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=whole))
    axis.set_major_formatter(FuncFormatter(lambda value, _: compact(value)))
    axis.set_label_text(sheet.lettering.fit(chart.value_label, length, SMALL, lines=2))
    axis.grid(visible=True)


def category_axis(sheet: Sheet, axes: Axes, chart: Chart, places: Sequence[float]) -> None:
    """Along the bottom, naming as many categories as have room."""
    fit, width = sheet.lettering.fit, sheet.lettering.width
    axes.set_xlabel(fit(chart.category_label, PLOT_WIDTH, SMALL))
    low, high = axes.get_xlim()
    length = INNER - 30 - max(width(compact(tick), SMALL) for tick in axes.get_yticks())
    if not chart.positions and len(places) * _TICK_WIDTH > 2 * PLOT_WIDTH:
        # Names cannot be told from their neighbours as times can, so each one is shown.
        names = [fit(name, _TICK_WIDTH, SMALL) for name in chart.categories]
        axes.set_xticks(places, names, rotation=90)
        return
    room = _TICK_WIDTH if chart.positions else PLOT_WIDTH / len(places) - _TICK_GAP / 2
    ticks: dict[float, str] = {}
    free_from = -math.inf
    for place, category in zip(places, chart.categories, strict=True):
        if place >= free_from or not chart.positions:
            ticks[place] = name = fit(category, room * 0.8 if ":" in category else room, SMALL, 2)
            needed = max(width(name, SMALL), width("00", SMALL)) + _TICK_GAP
            free_from = place + needed / length * (high - low)
    axes.set_xticks(list(ticks), list(ticks.values()))
