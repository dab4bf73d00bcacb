"""A waterfall: a start, each step from it as a floating bar, and the end."""

from itertools import accumulate, pairwise

from bot.render.charts.axes import NEGATIVE, heights, value_axis, value_labels
from bot.render.charts.canvas import COLOURS, FAINT, INNER, SMALL, Canvas, height_of
from core.types.reply import Chart

_NAME_WIDTH = 135
_AXIS_ROOM = 44
_BAR = 0.62
_GAP = 4


def draw_waterfall(canvas: Canvas, chart: Chart) -> None:
    layout, [values], [labels] = canvas.layout, heights(chart), value_labels(chart)
    names = [layout.fit(name, _NAME_WIDTH, SMALL, lines=3) for name in chart.categories]
    row = max(34, *(height_of(name, SMALL) + 6 for name in names))
    axes = canvas.axes(row * len(names) + _AXIS_ROOM)
    levels = list(accumulate(values[:-1]))
    low, high = min(levels), max(levels)
    # Beside bars that start at zero, a small change could not be seen.
    is_cut = low > 2 * (high - low) > 0
    base = low - (high - low) * 0.6 if is_cut else 0
    low, high = min(low, base), max(high, base)

    spans = [(base, values[0]), *pairwise(levels), (base, values[-1])]
    for place, (start, end) in enumerate(spans):
        is_step = 0 < place < len(spans) - 1
        colour = (NEGATIVE if end < start else COLOURS[2]) if is_step else COLOURS[0]
        axes.barh(
            place, end - start, _BAR, left=start, color=colour, edgecolor=colour, linewidth=0.6
        )
        label = "+" * (is_step and end > start) + labels[place]
        at = (max(start, end), place)
        axes.annotate(label, at, (_GAP, 0), textcoords="offset points", va="center_baseline")
        if place < len(levels):
            axes.plot(
                [end, end], [place + _BAR / 2, place + 1 - _BAR / 2], color=FAINT, linewidth=0.8
            )

    length = INNER - 30 - max(layout.width(name, SMALL) for name in names)
    needed = max(layout.width(f"+{text}", SMALL) for text in labels) + 2 * _GAP
    axes.set_xlim(low, high + ((high - low) or 1) * needed / (length - needed))
    axes.set_ylim(len(names) - 0.45, -0.55)
    axes.set_yticks(range(len(names)), names)
    axes.tick_params(axis="y", length=0)
    value_axis(canvas, axes.xaxis, chart, length, ticks=3)
    axes.xaxis.grid(visible=False)
    if is_cut:
        axes.set_xlabel("The axis does not start at 0")
