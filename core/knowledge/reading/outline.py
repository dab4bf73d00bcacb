"""Collects a document's paragraphs, each under the headings that are open when it comes."""

from core.knowledge.passages import Passage
from core.knowledge.reading.chunking import Block, chunk
from core.knowledge.reading.refusals import check_length
from core.text import one_line, storable

# Anything longer is a paragraph in a heading's style.
_LONGEST_TITLE = 200


class Outline:
    """`title` is the whole document's: it is searched with each passage, and is not cited."""

    def __init__(self, limit: int, unit: str, title: str = "") -> None:
        self._limit = limit
        self._unit = unit
        self._title = one_line(storable(title))[:_LONGEST_TITLE]
        self._characters = 0
        self._blocks: list[Block] = []
        self._open: list[tuple[int, str]] = []
        self._bare = False

    def heading(self, level: int, text: str, lines: tuple[int, int] | None = None) -> None:
        title = one_line(storable(text))
        if not title or len(title) > _LONGEST_TITLE:
            self.add(title, lines)
            return
        if self._open and level <= self._open[-1][0]:
            self._keep_bare_heading()
        self._open = [*(above for above in self._open if above[0] < level), (level, title)]
        self._bare = True

    def add(self, text: str, lines: tuple[int, int] | None = None, *, item: bool = False) -> None:
        if not (text := storable(text).strip()):
            return
        self._characters += len(text)
        check_length(self._characters, self._limit)
        titles = [title for _, title in self._open]
        searched = [self._title, *titles] if self._title and self._title not in titles else titles
        first, last = lines or (len(self._blocks) + 1,) * 2
        self._blocks.append(
            Block(text, " > ".join(titles), " > ".join(searched), first, last, item)
        )
        self._bare = False

    def passages(self) -> tuple[Passage, ...]:
        self._keep_bare_heading()
        return tuple(chunk(self._blocks, self._unit))

    def _keep_bare_heading(self) -> None:
        """A heading with nothing under it would be in no passage."""
        if self._bare:
            self.add(self._open[-1][1])
