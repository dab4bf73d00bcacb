"""Bar and line charts, and the axes and value labels that they share."""

import math
from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bot.render.captions import chart_values
from bot.render.charts.canvas import COLOURS, FAINT, INNER, SMALL, Canvas, compact, height_of
from core.types.reply import Chart

# Roughly what is left of the page beside an upright value axis.
PLOT_WIDTH = INNER - 60
_LONGEST_VALUE = 14
_TICK_WIDTH = 100
_TICK_GAP = 18

_MOST_UPRIGHT = 24
_NAME_WIDTH = 135
_UPRIGHT_HEIGHT = 250
_AXIS_ROOM = 44
_FILL = 0.78
_GAP = 4
NEGATIVE = "#d55e00"

_HEIGHT = 290
_MOST_MARKED = 40
# A narrower axis would need ticks with more digits than there is room for.
_FINEST = 1e-5
# Shapes tell the lines apart where colours do not.
_MARKERS = "os^DvPX"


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


def value_axis(canvas: Canvas, axis: Axis, chart: Chart, length: float, ticks: int) -> None:
    whole = all(v.is_integer() or math.isnan(v) for values in heights(chart) for v in values)
    axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=whole))
    axis.set_major_formatter(FuncFormatter(lambda value, _: compact(value)))
    axis.set_label_text(canvas.layout.fit(chart.value_label, length, SMALL, lines=2))
    axis.grid(visible=True)


def category_axis(canvas: Canvas, axes: Axes, chart: Chart, places: Sequence[float]) -> None:
    """Along the bottom, naming as many categories as have room."""
    fit, width = canvas.layout.fit, canvas.layout.width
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


def draw_bars(canvas: Canvas, chart: Chart) -> None:
    if chart.positions and len(chart.categories) * len(chart.series) <= _MOST_UPRIGHT:
        _upright(canvas, chart)
    else:
        _lying(canvas, chart)
    if len(chart.series) > 1:
        keys = [Patch(color=COLOURS[index % len(COLOURS)]) for index in range(len(chart.series))]
        canvas.legend(keys, [series.name for series in chart.series], chart.series_label)


def _lying(canvas: Canvas, chart: Chart) -> None:
    layout, count = canvas.layout, len(chart.categories)
    names = [layout.fit(name, _NAME_WIDTH, SMALL, lines=2) for name in chart.categories]
    row = max(22, 14 * len(chart.series) / _FILL, *(height_of(name, SMALL) + 3 for name in names))
    height = max(row * count, 90)
    axes = canvas.axes(height + _AXIS_ROOM)
    labels = value_labels(chart)
    for index, values in enumerate(heights(chart)):
        places = _places(chart, index)
        axes.barh(places, values, _FILL / len(chart.series), color=_colours(chart, index, values))
        for place, value, label in zip(places, values, labels[index], strict=True):
            # A negative bar's label stands across the zero line, where there is always room.
            end = (value if value > 0 else 0, place)
            axes.annotate(label, end, (_GAP, 0), textcoords="offset points", va="center_baseline")

    length = INNER - 30 - max(layout.width(name, SMALL) for name in names)
    needed = max(layout.width(text, SMALL) for texts in labels for text in texts) + 2 * _GAP
    low, high = _with_zero(chart)
    axes.set_xlim(low, high + (high - low) * needed / (length - needed))
    axes.set_ylim(count - 0.45, -0.55)
    axes.set_yticks(range(count), names)
    axes.tick_params(axis="y", length=0)
    axes.set_ylabel(layout.fit(chart.category_label, height, SMALL))
    axes.axvline(0, color=FAINT, linewidth=0.8)
    value_axis(canvas, axes.xaxis, chart, length, ticks=4 if length < 250 else 5)
    # The labels give the values, and lines would run through them.
    axes.xaxis.grid(visible=False)


def _upright(canvas: Canvas, chart: Chart) -> None:
    count = len(chart.categories)
    axes = canvas.axes(_UPRIGHT_HEIGHT + _AXIS_ROOM)
    room = PLOT_WIDTH / count * (_FILL / len(chart.series) if len(chart.series) > 1 else 0.95)
    labels = value_labels(chart)
    widest = max(canvas.layout.width(text, SMALL) for texts in labels for text in texts)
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
    value_axis(canvas, axes.yaxis, chart, _UPRIGHT_HEIGHT, ticks=5)
    axes.yaxis.grid(visible=False)
    category_axis(canvas, axes, chart, range(count))


def _with_zero(chart: Chart) -> tuple[float, float]:
    low, high = extent(chart)
    return (min(low * 1.03, 0), max(high, 0)) if low or high else (0, 1)


def _places(chart: Chart, index: int) -> list[float]:
    shift = _FILL * ((index + 0.5) / len(chart.series) - 0.5)
    return [place + shift for place in range(len(chart.categories))]


def _colours(chart: Chart, index: int, values: list[float]) -> list[str]:
    alone, own = len(chart.series) == 1, COLOURS[index % len(COLOURS)]
    return [NEGATIVE if alone and value < 0 else own for value in values]


def draw_lines(canvas: Canvas, chart: Chart) -> None:
    axes = canvas.axes(_HEIGHT if chart.positions else _HEIGHT + 70)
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
        canvas.legend(axes.lines, [series.name for series in chart.series], chart.series_label)
    elif not chart.band:
        _label_extremes(axes, chart, places)

    low, high = extent(chart)
    if chart.band:
        _draw_band(canvas, axes, chart, places)
        # Only the latest range must be seen whole.
        low, high = min(low, chart.band[-1][0]), max(high, chart.band[-1][1])
    # Values far from zero would flatten into one line if the axis had to reach it.
    low, high = 0 if 0 <= low <= high / 2 else low, 0 if low / 2 <= high <= 0 else high
    spare = max((high - low) * 0.1, abs(high) * _FINEST) or 1
    axes.set_ylim(low - spare if low else -spare / 4, high + spare)
    if low <= 0 <= high:
        axes.axhline(0, color=FAINT, linewidth=0.8, zorder=1)
    edge = places[-1] * 0.04 or 1
    axes.set_xlim(-edge, places[-1] + edge)
    value_axis(canvas, axes.yaxis, chart, _HEIGHT - 70, ticks=6)
    category_axis(canvas, axes, chart, places)


def _draw_band(canvas: Canvas, axes: Axes, chart: Chart, places: list[float]) -> None:
    lows, highs = zip(*chart.band, strict=True)
    band = axes.fill_between(places, lows, highs, color=COLOURS[0], alpha=0.16, linewidth=0)
    keys: dict[str, Artist] = {"Usual range": band}
    values = heights(chart)[0]
    for place in chart.marked:
        if math.isnan(values[place]):
            keys["No data"] = axes.axvline(places[place], color=NEGATIVE, linestyle=":")
        else:
            [keys["Unusual"]] = axes.plot(
                places[place], values[place], "o", color=NEGATIVE, markersize=7
            )
    canvas.legend(list(keys.values()), list(keys), "")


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
