"""The page that every picture is drawn on: a title, a legend, the drawing and a note."""

import io
import math
from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from bot.render.charts.lettering import Lettering

# Sizes are in points. The page is narrow, so that its text is large on a phone.
WIDTH = 432
MARGIN = 12
INNER = WIDTH - 2 * MARGIN
SMALL, _TITLE = 11.5, 15
INK, FAINT, RULE = "#1d2329", "#56616b", "#dde2e7"
# Okabe and Ito's palette for colour-blind readers, without its yellow, which fades on white.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#333333")
_LEADING = 1.25
_POINTS_PER_INCH = 72
_DOTS_PER_INCH = 180
_LEGEND_KEY = 44


class Sheet:
    """Filled from the top down. It grows with what is put on it."""

    def __init__(self, title: str, note: str, lettering: Lettering) -> None:
        self.lettering = lettering
        self._figure = FigureCanvasAgg(Figure(dpi=_DOTS_PER_INCH)).figure
        self._title = lettering.fit(title, INNER, _TITLE, lines=3, bold=True)
        self._note = lettering.fit(f"{note} {lettering.note}", INNER, SMALL, lines=8)
        self._height = self._legend_height = 0.0
        self._top = MARGIN + height_of(self._title, _TITLE) + 6

    def legend(self, keys: Sequence[Artist], names: Sequence[str], heading: str = "") -> None:
        fitted = [self.lettering.fit(name, INNER - _LEGEND_KEY, SMALL) for name in names]
        widest = max(self.lettering.width(name, SMALL) for name in fitted) + _LEGEND_KEY
        columns = max(1, min(len(names), int(INNER // widest)))
        legend = self._figure.legend(
            keys,
            fitted,
            loc="upper left",
            ncols=columns,
            title=self.lettering.fit(heading, INNER, SMALL),
            alignment="left",
            frameon=False,
            fontsize=SMALL,
            title_fontsize=SMALL,
            borderaxespad=0,
            borderpad=0,
            columnspacing=1.2,
            handletextpad=0.5,
        )
        legend.get_title().set_color(FAINT)
        rows = math.ceil(len(names) / columns) + bool(heading)
        self._legend_height = rows * SMALL * 1.55 + 6

    def axes(self, height: float) -> Axes:
        """`height` includes the axes' own labels."""
        self._height = height
        return self._figure.add_subplot()

    def png(self) -> bytes:
        figure = self._figure
        bottom = MARGIN + (height_of(self._note, SMALL) + 6 if self._note else 0)
        total = self._top + self._legend_height + self._height + bottom
        figure.set_size_inches(WIDTH / _POINTS_PER_INCH, total / _POINTS_PER_INCH)
        left = MARGIN / WIDTH
        figure.text(left, 1 - MARGIN / total, self._title, va="top", size=_TITLE, weight="bold")
        figure.text(left, MARGIN / total, self._note, va="bottom", size=SMALL, color=FAINT)
        for legend in figure.legends:
            legend.set_bbox_to_anchor((left, 1 - self._top / total))
        room = (left, bottom / total, INNER / WIDTH, self._height / total)
        if figure.axes[0].axison:
            ConstrainedLayoutEngine(rect=room, w_pad=0, h_pad=0.03).execute(figure)
        else:
            figure.axes[0].set_position(room)
        png = io.BytesIO()
        figure.savefig(png, format="png")
        return png.getvalue()


def height_of(text: str, size: float) -> float:
    return len(text.splitlines()) * size * _LEADING
