"""What the readers share: paragraphs and headings turned into passages, and refusals."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from core.documents.passages import Passage
from core.documents.readers.encoding import decoded
from core.types.errors import BadInput
from core.types.text import one_line, storable

LONGEST = 1_200
_AIM = 1_100
_OVERLAP = 150
_REACH = 250
# Where to cut, best first. A full stop after an initial or a title such as Dr. ends nothing.
_BREAKS = (
    re.compile(
        r"[.!?…؟।](?<!\b[A-Z]\.)(?<!\b[DMS][rst]\.)(?<!\bMrs\.)[\"'”’)\]]*\s+(?=[^\sa-z])"
        r"|[。！？][」』”）]*"
    ),
    re.compile(r"\n"),
    re.compile(r"\s+"),
)

SHORT = 300
_PACKED = 800

# Anything longer is a paragraph in a heading's style.
_LONGEST_TITLE = 200

_RANGES_NAMED = 20


def spans(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each part. Together they cover the text."""
    start = 0
    while (left := len(text) - start) > LONGEST:
        parts = math.ceil((left - _OVERLAP) / (_AIM - _OVERLAP))
        even = start + (left + (parts - 1) * _OVERLAP) // parts
        end = _break_near(text, even, even - _REACH, min(even + _REACH, start + LONGEST))
        yield start, end
        start = _break_near(text, end - _OVERLAP, end - 2 * _OVERLAP, end - _OVERLAP // 8)
    yield start, len(text)


def _break_near(text: str, ideal: int, low: int, high: int) -> int:
    for pattern in _BREAKS:
        if found := [match.end() for match in pattern.finditer(text, low, high)]:
            return min(found, key=lambda position: abs(position - ideal))
    return ideal


@dataclass(frozen=True)
class Paragraph:
    """A paragraph, list item or table row. With no `place`, it is cited by its numbers."""

    text: str
    place: str = ""
    heading: str = ""
    first: int = 0
    last: int = 0
    item: bool = False
    """A list item or a table row, which is packed with its neighbours even if it is not short."""


def chunk(blocks: Iterable[Paragraph], unit: str = "line") -> list[Passage]:
    """`unit` is what the blocks' numbers count."""
    return [passage for group in _groups(blocks) for passage in _passages(group, unit)]


def numbered(unit: str, first: int, last: int) -> str:
    return f"{unit} {first}" if first == last else f"{unit}s {first} to {last}"


def _groups(blocks: Iterable[Paragraph]) -> Iterator[list[Paragraph]]:
    group: list[Paragraph] = []
    size = 0
    for block in blocks:
        if group and (size + len(block.text) > _PACKED or not _belong_together(group[-1], block)):
            yield group
            group, size = [], 0
        group.append(block)
        size += len(block.text) + 2
    if group:
        yield group


def _belong_together(before: Paragraph, after: Paragraph) -> bool:
    return (before.place, before.heading) == (after.place, after.heading) and all(
        block.item or len(block.text) < SHORT for block in (before, after)
    )


def _passages(group: list[Paragraph], unit: str) -> Iterator[Passage]:
    head = group[0]
    text = head.text + "".join(("\n" if b.item else "\n\n") + b.text for b in group[1:])
    parts = list(spans(text))
    first, last = head.first, group[-1].last
    counted_to = 0
    for start, end in parts:
        if not (part := text[start:end].strip()):
            continue
        if len(parts) > 1 and head.first < head.last:
            begins = text.index(part[0], start)
            first = min(first + text.count("\n", counted_to, begins), head.last)
            last, counted_to = min(first + part.count("\n"), head.last), begins
        yield Passage(part, head.place or numbered(unit, first, last), head.heading)


class Unreadable(Exception):
    """Its message goes on from the file's name: ` is empty. …` or `, line 3: …`."""


def empty() -> Unreadable:
    return Unreadable(" is empty: it has no text. Check that it was saved, and send it again.")


def encrypted() -> Unreadable:
    return Unreadable(" is encrypted. Save a copy without the password, and send that.")


def corrupt(kind: str) -> Unreadable:
    return Unreadable(
        f" is corrupt, or is not {kind}. Open it in the program that made it and save it again."
    )


def only_pictures() -> Unreadable:
    return Unreadable(
        " has only pictures, as a scanned document does. "
        "Run text recognition (OCR) on it, and send the result."
    )


def pages_are(unit: str, pages: list[int]) -> str:
    """`Page 2 is`, or `Pages 2, 5 to 9 are`."""
    ranges = []
    for _, run in groupby(enumerate(pages), lambda pair: pair[1] - pair[0]):
        first, *rest = (page for _, page in run)
        ranges.append(f"{first} to {rest[-1]}" if rest else str(first))
    more = " and others" if len(ranges) > _RANGES_NAMED else ""
    listed = ", ".join(ranges[:_RANGES_NAMED]) + more
    return f"{unit} {listed} is" if len(pages) == 1 else f"{unit}s {listed} are"


def text_of(data: bytes, declared: str = "") -> str:
    try:
        return storable(decoded(data, declared))
    except BadInput as error:
        raise Unreadable(str(error)) from error


def check_length(characters: int, limit: int) -> None:
    if characters > limit:
        raise Unreadable(
            f" is too large: it has more than {limit:,} characters of text. "
            "Split it, or raise knowledge.file_characters."
        )


def split_text(text: str, place: str = "", heading: str = "") -> list[Passage]:
    """With no `place`, each passage is cited by its lines."""
    place, heading = storable(place), storable(heading)
    return chunk(
        Paragraph("\n".join(lines), place, heading, first, first + len(lines) - 1)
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


class DocumentOutline:
    """`title` is the whole document's: it is searched with each passage, and is not cited."""

    def __init__(self, limit: int, unit: str, title: str = "") -> None:
        self._limit = limit
        self._unit = unit
        self._title = one_line(storable(title))[:_LONGEST_TITLE]
        self._characters = 0
        self._blocks: list[Paragraph] = []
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
            Paragraph(text, " > ".join(titles), " > ".join(searched), first, last, item)
        )
        self._bare = False

    def passages(self) -> tuple[Passage, ...]:
        self._keep_bare_heading()
        return tuple(chunk(self._blocks, self._unit))

    def _keep_bare_heading(self) -> None:
        """A heading with nothing under it would be in no passage."""
        if self._bare:
            self.add(self._open[-1][1])
