"""A pie, with each slice's value and share in the legend."""

from bot.render.charts.axes import heights, value_labels
from bot.render.charts.canvas import COLOURS, INNER, LEGEND_KEY, SMALL, Canvas
from core.types.reply import Chart

_HEIGHT = 220
_SLACK = 4


def draw_pie(canvas: Canvas, chart: Chart) -> None:
    [values], [labels] = heights(chart), value_labels(chart)
    axes = canvas.axes(_HEIGHT)
    edges = {"edgecolor": "white", "linewidth": 1.5}
    axes.pie(values, colors=COLOURS, startangle=90, counterclock=False, wedgeprops=edges)
    axes.set_axis_off()
    layout, names = canvas.layout, []
    for name, value, label in zip(chart.categories, values, labels, strict=True):
        amount = f": {label} ({value / sum(values):.1%})"
        # The name gives way, so that no digit does.
        room = INNER - LEGEND_KEY - layout.width(amount, SMALL) - _SLACK
        names.append(layout.fit(name, room, SMALL) + amount)
    canvas.legend(axes.patches, names, f"{chart.value_label} by {chart.category_label}")
