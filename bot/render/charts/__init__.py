"""A chart or a network as a picture that reads on a phone."""

import threading

from core.types.reply import Chart, Network

# matplotlib's settings and font objects are shared by the whole process.
_DRAWING = threading.Lock()


def to_png(picture: Chart | Network) -> bytes:
    """Takes a good part of a second, so call it in a thread."""
    with _DRAWING:
        from bot.render.charts.picture import render

        return render(picture)
