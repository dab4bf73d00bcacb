from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import Path

import matplotlib
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

from bot.render.charts import to_png
from core.types.reply import Chart, Edge, Network, Series

# matplotlib warns of a character that it draws as a box, and of a layout that it gives up on.
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

LONG = "W" * 70 + " and more" * 12
TWO = (Series("_own", (1e18, None, -3)), Series(r"$\bad{$", (0, 1e-9, 5)))


@pytest.fixture
def written(monkeypatch):
    """Every text that is drawn, with whether it lies inside its picture, and its box."""
    texts, draw, save = {}, Text.draw, Figure.savefig

    def noting(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            texts[id(text)] = (text.get_text(), text.get_window_extent(renderer))

    def saving(figure, *arguments, **options):
        save(figure, *arguments, **options)
        for text, box in texts.values():
            assert all(figure.bbox.contains(*corner) for corner in box.corners()), text

    monkeypatch.setattr(Text, "draw", noting)
    monkeypatch.setattr(Figure, "savefig", saving)
    return texts.values()


@pytest.mark.parametrize(
    ("kind", "positions"), [("grouped", ()), ("grouped", (1, 2, 3)), ("line", (1, 2, 3))]
)
def test_awkward_text_is_drawn_as_it_is_and_inside_the_picture(written, kind, positions):
    names = ("$1 or $2", LONG, "\x1b")
    to_png(Chart(LONG, kind, LONG, LONG, names, TWO, "A note.", positions))
    assert {"_own", r"$\bad{$", "$1 or $2", "A note."} <= {text for text, _ in written}


def test_a_pie_shortens_a_name_and_never_its_value(written):
    to_png(Chart(LONG, "pie", LONG, LONG, (LONG, "_b"), (Series("n", (3_000_000, 1_000_000)),)))
    texts = [text for text, _ in written]
    assert "_b: 1,000,000 (25.0%)" in texts
    assert any(text.endswith(": 3,000,000 (75.0%)") for text in texts)


def test_no_node_hides_another(written):
    names = tuple(f"Product number {n}" for n in range(30))
    to_png(Network("Star", names, tuple(Edge(0, n, "HAS") for n in range(29))))
    boxes = [box for text, box in written if text.startswith("Product")]
    assert len(boxes) == 30
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


def test_a_missing_character_comes_from_another_font_or_is_owned_up_to(written, monkeypatch):
    other = Path(matplotlib.get_data_path(), "fonts", "ttf", "STIXGeneral.ttf")
    monkeypatch.setattr("bot.render.charts.canvas._installed_fonts", lambda: [str(other)])
    to_png(Chart("", "bar", "", "", ("Ⓐ", "東京"), (Series("n", (0, 0)),)))
    texts = [text for text, _ in written]
    assert {"Ⓐ", "??"} <= set(texts)
    assert any(text.startswith("? stands for") for text in texts)


def test_threads_draw_the_same_picture():
    network = Network("Pair", ("a", "b"), (Edge(0, 1, "knows"), Edge(1, 0, "pays")))
    with ThreadPoolExecutor() as pool:
        (png,) = set(pool.map(to_png, [network] * 2))
    assert png.startswith(b"\x89PNG")
