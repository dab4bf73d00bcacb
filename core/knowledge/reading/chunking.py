"""Paragraphs into passages: long ones are split, and short neighbours packed together."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from core.knowledge.passages import Passage
from core.knowledge.reading.splitting import spans

SHORT = 300
_PACKED = 800


@dataclass(frozen=True)
class Block:
    """A paragraph, list item or table row. With no `place`, it is cited by its numbers."""

    text: str
    place: str = ""
    heading: str = ""
    first: int = 0
    last: int = 0
    item: bool = False
    """A list item or a table row, which is packed with its neighbours even if it is not short."""


def chunk(blocks: Iterable[Block], unit: str = "line") -> list[Passage]:
    """`unit` is what the blocks' numbers count."""
    return [passage for group in _groups(blocks) for passage in _passages(group, unit)]


def numbered(unit: str, first: int, last: int) -> str:
    return f"{unit} {first}" if first == last else f"{unit}s {first} to {last}"


def _groups(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    group: list[Block] = []
    size = 0
    for block in blocks:
        if group and (size + len(block.text) > _PACKED or not _belong_together(group[-1], block)):
            yield group
            group, size = [], 0
        group.append(block)
        size += len(block.text) + 2
    if group:
        yield group


def _belong_together(before: Block, after: Block) -> bool:
    return (before.place, before.heading) == (after.place, after.heading) and all(
        block.item or len(block.text) < SHORT for block in (before, after)
    )


def _passages(group: list[Block], unit: str) -> Iterator[Passage]:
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
