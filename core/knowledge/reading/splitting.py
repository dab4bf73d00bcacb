"""Cuts a long paragraph into even parts that overlap by about a sentence."""

import math
import re
from collections.abc import Iterator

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
