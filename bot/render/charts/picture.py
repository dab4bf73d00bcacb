"""One picture from start to finish, whatever matplotlib's settings on this machine are."""

from matplotlib import style

from bot.render.charts.axes import draw_bars, draw_lines
from bot.render.charts.canvas import FAINT, INK, RULE, SMALL, Canvas, TextLayout
from bot.render.charts.networks import draw_network
from bot.render.charts.pie import draw_pie
from bot.render.charts.waterfall import draw_waterfall
from core.types.reply import Chart, Network

_STYLE = {
    "text.parse_math": False,
    "text.color": INK,
    "font.size": SMALL,
    "axes.axisbelow": True,
    "axes.edgecolor": RULE,
    "axes.labelcolor": FAINT,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "grid.color": RULE,
    "xtick.color": RULE,
    "ytick.color": RULE,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
}


def render(picture: Chart | Network) -> bytes:
    layout = TextLayout([picture.title, picture.note, *_labels(picture)])
    with style.context(["default", {**_STYLE, "font.family": layout.families}]):
        canvas = Canvas(picture.title, picture.note, layout)
        if isinstance(picture, Network):
            draw_network(canvas, picture)
        elif picture.kind == "line":
            draw_lines(canvas, picture)
        elif picture.kind == "pie":
            draw_pie(canvas, picture)
        elif picture.kind == "waterfall":
            draw_waterfall(canvas, picture)
        else:
            draw_bars(canvas, picture)
        return canvas.png()


def _labels(picture: Chart | Network) -> list[str]:
    if isinstance(picture, Network):
        return [*picture.nodes, *(edge.label for edge in picture.edges)]
    axes = [picture.category_label, picture.value_label, picture.series_label]
    return [*axes, *picture.categories, *(series.name for series in picture.series)]
