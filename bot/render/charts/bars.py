"""Bars: lying down for a ranking, so that names can be read, and upright along time."""

import math

from matplotlib.patches import Patch

from bot.render.charts.scales import (
    PLOT_WIDTH,
    category_axis,
    extent,
    heights,
    value_axis,
    value_labels,
)
from bot.render.charts.sheet import COLOURS, FAINT, INNER, SMALL, Sheet, height_of
from core.reply import Chart

_MOST_UPRIGHT = 24
_NAME_WIDTH = 150
_UPRIGHT_HEIGHT = 250
_AXIS_ROOM = 44
_FILL = 0.78
_GAP = 4
_NEGATIVE = "#d55e00"


def draw_bars(sheet: Sheet, chart: Chart) -> None:
    if chart.positions and len(chart.categories) * len(chart.series) <= _MOST_UPRIGHT:
        _upright(sheet, chart)
    else:
        _lying(sheet, chart)
    if len(chart.series) > 1:
        keys = [Patch(color=COLOURS[index % len(COLOURS)]) for index in range(len(chart.series))]
        sheet.legend(keys, [series.name for series in chart.series], chart.series_label)


def _lying(sheet: Sheet, chart: Chart) -> None:
    lettering, count = sheet.lettering, len(chart.categories)
    names = [lettering.fit(name, _NAME_WIDTH, SMALL, lines=2) for name in chart.categories]
    row = max(22, 14 * len(chart.series) / _FILL, *(height_of(name, SMALL) + 3 for name in names))
    height = max(row * count, 90)
    axes = sheet.axes(height + _AXIS_ROOM)
    labels = value_labels(chart)
    for index, values in enumerate(heights(chart)):
        places = _places(chart, index)
        axes.barh(places, values, _FILL / len(chart.series), color=_colours(chart, index, values))
        for place, value, label in zip(places, values, labels[index], strict=True):
            # A negative bar's label stands across the zero line, where there is always room.
            end = (value if value > 0 else 0, place)
            axes.annotate(label, end, (_GAP, 0), textcoords="offset points", va="center_baseline")

    length = INNER - 30 - max(lettering.width(name, SMALL) for name in names)
    needed = max(lettering.width(text, SMALL) for texts in labels for text in texts) + 2 * _GAP
    low, high = _with_zero(chart)
    axes.set_xlim(low, high + (high - low) * needed / (length - needed))
    axes.set_ylim(count - 0.45, -0.55)
    axes.set_yticks(range(count), names)
    axes.tick_params(axis="y", length=0)
    axes.set_ylabel(lettering.fit(chart.category_label, height, SMALL))
    axes.axvline(0, color=FAINT, linewidth=0.8)
    value_axis(sheet, axes.xaxis, chart, length, ticks=4 if length < 250 else 5)
    # The labels give the values, and lines would run through them.
    axes.xaxis.grid(visible=False)


def _upright(sheet: Sheet, chart: Chart) -> None:
    count = len(chart.categories)
    axes = sheet.axes(_UPRIGHT_HEIGHT + _AXIS_ROOM)
    room = PLOT_WIDTH / count * (_FILL / len(chart.series) if len(chart.series) > 1 else 0.95)
    labels = value_labels(chart)
    widest = max(sheet.lettering.width(text, SMALL) for texts in labels for text in texts)
    turned = widest > room
    for index, values in enumerate(heights(chart)):
        places = _places(chart, index)
        axes.bar(places, values, _FILL / len(chart.series), color=_colours(chart, index, values))
        for place, value, label in zip(places, values, labels[index], strict=True):
            end = (place, value if value > 0 else 0)
            axes.annotate(
                label,
                end,
                (0, _GAP),
                textcoords="offset points",
                ha="center",
                va="bottom",
                rotation=90 * (turned and not math.isnan(value)),
            )
    needed = (widest if turned else SMALL) + 3 * _GAP
    low, high = _with_zero(chart)
    axes.set_ylim(low, high + (high - low) * needed / (_UPRIGHT_HEIGHT - needed))
    axes.set_xlim(-0.6, count - 0.4)
    axes.axhline(0, color=FAINT, linewidth=0.8)
    value_axis(sheet, axes.yaxis, chart, _UPRIGHT_HEIGHT, ticks=5)
    axes.yaxis.grid(visible=False)
    category_axis(sheet, axes, chart, range(count))


def _with_zero(chart: Chart) -> tuple[float, float]:
    low, high = extent(chart)
    return (min(low * 1.03, 0), max(high, 0)) if low or high else (0, 1)


def _places(chart: Chart, index: int) -> list[float]:
    shift = _FILL * ((index + 0.5) / len(chart.series) - 0.5)
    return [place + shift for place in range(len(chart.categories))]


def _colours(chart: Chart, index: int, values: list[float]) -> list[str]:
    alone, own = len(chart.series) == 1, COLOURS[index % len(COLOURS)]
    return [_NEGATIVE if alone and value < 0 else own for value in values]
