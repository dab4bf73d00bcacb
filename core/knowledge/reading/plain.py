"""Text with no markup, whose paragraphs lie between blank lines."""

from collections.abc import Iterator

from core.knowledge.passages import Passage
from core.knowledge.reading.chunking import SHORT, Block, chunk
from core.text import storable


def split_text(text: str, place: str = "", heading: str = "") -> list[Passage]:
    """With no `place`, each passage is cited by its lines."""
    place, heading = storable(place), storable(heading)
    return chunk(
        Block("\n".join(lines), place, heading, first, first + len(lines) - 1)
        for first, lines in _paragraphs(storable(text))
    )


def _paragraphs(text: str) -> Iterator[tuple[int, list[str]]]:
    lines: list[str] = []
    for number, line in enumerate([*map(str.rstrip, text.split("\n")), ""], 1):
        # Nobody wraps text this wide, so such a line ends its paragraph.
        if lines and (not line or len(lines[-1]) >= SHORT):
            yield number - len(lines), lines
            lines = []
        if line:
            lines.append(line)
