"""The page that every picture is drawn on: a title, a legend, the drawing and a note."""

import io
import math
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from matplotlib import font_manager, ft2font, get_data_path
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.textpath import text_to_path

from core.types.text import printable, shorten

_OWN_FONT = str(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
_NO_FONT = (
    "? stands for a character that no installed font has. An admin can add one, such as Noto."
)
_LONGEST_TEXT = 400
_SCALES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))

# Sizes are in points. The page is narrow, so that its text is large on a phone.
WIDTH = 384
MARGIN = 12
INNER = WIDTH - 2 * MARGIN
SMALL, _TITLE = 12, 15
INK, FAINT, RULE = "#1d2329", "#56616b", "#dde2e7"
# Okabe and Ito's palette for colour-blind readers, without its yellow, which fades on white.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#333333")
_LEADING = 1.25
_POINTS_PER_INCH = 72
_DOTS_PER_INCH = 192
LEGEND_KEY = 44


class TextLayout:
    """Picks fonts that have a picture's characters, and fits its text into lines."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._missing = {letter for text in texts for letter in _plain(text)}
        self._missing -= {letter for letter in self._missing if ord(letter) in _letters(_OWN_FONT)}
        self.families = ["DejaVu Sans"]
        for path in _installed_fonts() if self._missing else ():
            if found := {letter for letter in self._missing if ord(letter) in _letters(path)}:
                self._missing -= found
                self.families.append(_family(path))
            if not self._missing:
                break

    @property
    def note(self) -> str:
        return _NO_FONT if self._missing else ""

    def fit(self, text: str, points: float, size: float, lines: int = 1, bold: bool = False) -> str:
        """Wrapped to a width. What is too long loses its middle, since names differ at the end."""
        text = "".join("?" if letter in self._missing else letter for letter in _plain(text))
        # No letter is narrower than a quarter of its size.
        letters = max(1, min(len(text), int(4 * points / size)))
        while True:
            wrapped = _wrapped(text, letters, lines)
            width = self.width(wrapped, size, bold)
            if width <= points or letters == 1:
                return wrapped
            letters = max(1, min(letters - 1, round(letters * points / width) + 1))

    def width(self, text: str, size: float, bold: bool = False) -> float:
        weight = "bold" if bold else "normal"
        font = font_manager.FontProperties(family=self.families, size=size, weight=weight)
        measure = text_to_path.get_text_width_height_descent
        return max(measure(line, font, ismath=False)[0] for line in text.split("\n"))


def compact(number: float, digits: int = 12) -> str:
    """`1.5M` for 1,500,000."""
    number = float(f"{number:.{digits}g}") + 0.0
    for scale, suffix in _SCALES:
        if scale <= abs(number) < scale * 1000:
            return f"{number / scale:.{digits}g}{suffix}"
    return f"{number:.{digits}g}"


def _wrapped(text: str, letters: int, lines: int) -> str:
    wrapped = textwrap.wrap(text, letters)
    if len(wrapped) <= lines:
        return "\n".join(wrapped)
    tail = letters // 3
    last = " ".join(wrapped[lines - 1 :])[: letters - tail - 1].rstrip()
    return "\n".join([*wrapped[: lines - 1], f"{last}…{text[len(text) - tail :].lstrip()}"])


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", shorten(printable(text), _LONGEST_TEXT))


@cache
def _installed_fonts() -> list[str]:
    """Regular faces first. matplotlib's own list is a cache that misses fonts added since."""
    return sorted(font_manager.findSystemFonts(), key=lambda p: ("Regular" not in p, len(p), p))


@cache
def _letters(path: str) -> frozenset[int]:
    # A font of coloured bitmaps, as emoji come in, cannot be drawn.
    with suppress(OSError, RuntimeError):
        font = ft2font.FT2Font(path)
        if font.scalable and "Last" not in font.family_name:
            return frozenset(font.get_charmap())
    return frozenset()


@cache
def _family(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return ft2font.FT2Font(path).family_name


class Canvas:
    """Filled from the top down. It grows with what is put on it."""

    def __init__(self, title: str, note: str, layout: TextLayout) -> None:
        self.layout = layout
        self._figure = FigureCanvasAgg(Figure(dpi=_DOTS_PER_INCH)).figure
        self._title = layout.fit(title, INNER, _TITLE, lines=3, bold=True)
        self._note = layout.fit(f"{note} {layout.note}", INNER, SMALL, lines=8)
        self._height = self._legend_height = 0.0
        self._top = MARGIN + height_of(self._title, _TITLE) + 6

    def legend(self, keys: Sequence[Artist], names: Sequence[str], heading: str = "") -> None:
        fitted = [self.layout.fit(name, INNER - LEGEND_KEY, SMALL) for name in names]
        widest = max(self.layout.width(name, SMALL) for name in fitted) + LEGEND_KEY
        columns = max(1, min(len(names), int(INNER // widest)))
        legend = self._figure.legend(
            keys,
            fitted,
            loc="upper left",
            ncols=columns,
            title=self.layout.fit(heading, INNER, SMALL),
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
