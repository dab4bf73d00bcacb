"""Text for a picture: fonts that have its characters, lines that fit, and short numbers."""

import textwrap
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from matplotlib import font_manager, ft2font, get_data_path
from matplotlib.textpath import text_to_path

from core.text import printable, shorten

_OWN_FONT = str(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
_NO_FONT = (
    "? stands for a character that no installed font has. An admin can add one, such as Noto."
)
_LONGEST_TEXT = 400
_SCALES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))


class Lettering:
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
