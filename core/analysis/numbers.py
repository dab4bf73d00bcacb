"""The numbers in a text, and whether a result bears them out."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from core.cells import Cell, is_number, to_text

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), start=2)
}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALES |= {"trillion": 10**12, "mn": 10**6, "bn": 10**9}
_SUFFIXES = {"k": 10**3, "m": 10**6, "b": 10**9}
_WORDS = "|".join(sorted(NUMBER_WORDS, key=len, reverse=True))
_NUMBER = re.compile(
    r"(?P<minus>(?<![\w-])[-−][$€£]?)?(?P<digits>\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?)"
    rf"(?:(?P<suffix>k|m|b)\b|[\s-]*(?P<scale>{'|'.join(_SCALES)})\b)?"
    rf"|\b(?P<words>(?:{_WORDS})(?:[- ](?:{_WORDS}))?|a(?= (?:{'|'.join(_SCALES)})))"
    rf"(?:\s(?P<word_scale>{'|'.join(_SCALES)}))?\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Stated:
    value: Decimal
    slack: Decimal = Decimal()
    """How far the true number may lie from it, given the digits that were written."""


def stated_numbers(text: str) -> Iterator[Stated]:
    for found in _NUMBER.finditer(text):
        if spelled := found["words"]:
            value = sum(NUMBER_WORDS.get(word, 1) for word in re.split("[- ]", spelled.lower()))
            yield Stated(Decimal(value * _SCALES.get((found["word_scale"] or "").lower(), 1)))
            continue
        digits = found["digits"].replace(",", "")
        scale = (_SCALES | _SUFFIXES).get((found["scale"] or found["suffix"] or "").lower(), 1)
        sign = -1 if found["minus"] else 1
        places = len(digits.partition(".")[2])
        size = Decimal(digits) * scale
        # Rounding may not go far: 540,000 is not "1 million".
        yield Stated(sign * size, min(Decimal(scale).scaleb(-places) / 2, size / 20))


def numbers_in(cells: Iterable[Cell]) -> set[Decimal]:
    """Numeric cells, and the numbers inside text and dates."""
    numbers: set[Decimal] = set()
    for cell in cells:
        if not is_number(cell):
            numbers.update(stated.value for stated in stated_numbers(to_text(cell)))
        elif (number := Decimal(to_text(cell))).is_finite():
            numbers.add(number)
    return numbers


def borne_out(sentence: str, known: set[Decimal]) -> bool:
    return all(
        any(abs(stated.value - number) <= stated.slack for number in known)
        for stated in stated_numbers(sentence)
    )
