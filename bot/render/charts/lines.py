"""Lines along time. A missing value breaks its line."""

import math

from matplotlib.axes import Axes

from bot.render.charts.scales import category_axis, extent, heights, value_axis, value_labels
from bot.render.charts.sheet import COLOURS, FAINT, Sheet
from core.reply import Chart

_HEIGHT = 290
_MOST_MARKED = 40
# A narrower axis would need ticks with more digits than there is room for.
_FINEST = 1e-5
# Shapes tell the lines apart where colours do not.
_MARKERS = "os^DvPX"


def draw_lines(sheet: Sheet, chart: Chart) -> None:
    axes = sheet.axes(_HEIGHT if chart.positions else _HEIGHT + 70)
    places = [place - chart.positions[0] for place in chart.positions] or [
        float(index) for index in range(len(chart.categories))
    ]
    few = len(places) <= _MOST_MARKED
    for index, values in enumerate(heights(chart)):
        axes.plot(
            places,
            values,
            color=COLOURS[index % len(COLOURS)],
            linewidth=2 if few else 1.2,
            marker=_MARKERS[index % len(_MARKERS)],
            markersize=5 if few else 3,
            markevery=None if few else _alone(values),
        )
    if len(chart.series) > 1:
        sheet.legend(axes.lines, [series.name for series in chart.series], chart.series_label)
    else:
        _label_extremes(axes, chart, places)

    low, high = extent(chart)
    # Values far from zero would flatten into one line if the axis had to reach it.
    low, high = 0 if 0 <= low <= high / 2 else low, 0 if low / 2 <= high <= 0 else high
    spare = max((high - low) * 0.1, abs(high) * _FINEST) or 1
    axes.set_ylim(low - spare if low else -spare / 4, high + spare)
    if low <= 0 <= high:
        axes.axhline(0, color=FAINT, linewidth=0.8, zorder=1)
    edge = places[-1] * 0.04 or 1
    axes.set_xlim(-edge, places[-1] + edge)
    value_axis(sheet, axes.yaxis, chart, _HEIGHT - 70, ticks=6)
    category_axis(sheet, axes, chart, places)


def _alone(values: list[float]) -> list[bool]:
    """Points between two gaps, which no line reaches."""
    gaps = [True, *map(math.isnan, values), True]
    return [before and after for before, after in zip(gaps, gaps[2:], strict=False)]


def _label_extremes(axes: Axes, chart: Chart, places: list[float]) -> None:
    """Above the highest point and below the lowest, no line is in the way."""
    values, labels = heights(chart)[0], value_labels(chart, longest=24)[0]
    low, high = extent(chart)
    # Near a zero line there is no room below.
    for value, shift in [(high, 6)] + [(low, -15)] * (low != high and not 0 <= low < high / 10):
        if value in values:
            index = values.index(value)
            along = places[index] / (places[-1] or 1)
            axes.annotate(
                labels[index],
                (places[index], value),
                (0, shift),
                textcoords="offset points",
                ha="left" if along < 0.1 else "right" if along > 0.9 else "center",
            )
