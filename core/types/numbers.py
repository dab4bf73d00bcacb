"""The numbers in a model's text, and whether rows or a passage support them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from core.types.cells import Cell, is_number, to_text
from core.types.words import STOP_WORDS, stem

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), start=2)
}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}

_QUANTITY = re.compile(r"([$€£¥]?)(\d(?:[\d,]*\d)?(?:\.\d+)?)[ -]?(%|[^\W\d]+)?")


_SCALES |= {"trillion": 10**12, "mn": 10**6, "bn": 10**9, "tsd": 10**3}
_SCALES |= dict.fromkeys(("mio", "millionen", "millions", "millones", "milhões", "milioni"), 10**6)
_SCALES |= dict.fromkeys(("mrd", "milliarde", "milliarden", "milliard", "milliards"), 10**9)
_HEDGE = re.compile(
    r"(?:\b(?:(?P<above>over|above|more than|über)|(?P<below>under|below|less than|nearly|almost"
    r"|knapp)|about|around|roughly|approximately|some|etwa|rund|ca\.|environ|unos|cerca de) "
    r"|[~≈] ?)[$€£¥]?\Z",
    re.IGNORECASE,
)
_DECIMAL_COMMA = re.compile(
    r"(?<![\d.,])(?:[1-9]\d{0,2}(?:[. \xa0\u202f'’]\d{3})+(?:,\d+)?|\d+,\d+)(?![.,]?\d)"
)

_SUFFIXES = {"k": 10**3, "m": 10**6, "b": 10**9}

_WORDS = "|".join(sorted(NUMBER_WORDS, key=len, reverse=True))

_NUMBER = re.compile(
    r"(?P<minus>(?<![\w-])[-−][$€£¥]?)?(?P<digits>\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?)"
    rf"(?:(?P<suffix>k|m|b)\b|[\s-]*(?P<scale>{'|'.join(_SCALES)})\b)?"
    rf"|\b(?P<words>(?:{_WORDS})(?:[- ](?:{_WORDS}))?|a(?= (?:{'|'.join(_SCALES)})))"
    rf"(?:\s(?P<word_scale>{'|'.join(_SCALES)}))?\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class StatedNumber:
    """A number in a sentence, and how far its rounding lets it be from the true one."""

    value: Decimal
    slack: Decimal = Decimal()
    """How far the true number may lie from it, given the digits that were written."""
    span: tuple[int, int] = (0, 0)
    side: int = 0
    """1 after "over", and -1 after "under": the true number lies on that side."""

    def is_among(self, numbers: Iterable[Decimal]) -> bool:
        middle = self.value + self.side * self.slack
        return any(abs(middle - number) <= self.slack for number in numbers)


def stated_numbers(text: str) -> Iterator[StatedNumber]:
    for found in _NUMBER.finditer(text):
        if spelled := found["words"]:
            value = sum(NUMBER_WORDS.get(word, 1) for word in re.split("[- ]", spelled.lower()))
            yield StatedNumber(
                Decimal(value * _SCALES.get((found["word_scale"] or "").lower(), 1)),
                span=found.span(),
            )
            continue
        digits = found["digits"].replace(",", "")
        scale = (_SCALES | _SUFFIXES).get((found["scale"] or found["suffix"] or "").lower(), 1)
        sign = -1 if found["minus"] else 1
        places = len(digits.partition(".")[2])
        size = Decimal(digits) * scale
        hedge = _HEDGE.search(text, max(0, found.start() - 20), found.start())
        if hedge and not places:
            places = len(digits.rstrip("0")) - len(digits)
        # Rounding may not go far: 540,000 is not "1 million".
        slack = min(Decimal(scale).scaleb(-places) / 2, size / 20)
        side = bool(hedge["above"]) - bool(hedge["below"]) if hedge else 0
        yield StatedNumber(sign * size, slack, found.span(), side)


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
    return all(stated.is_among(known) for stated in stated_numbers(sentence))


def with_decimal_points(text: str) -> str:
    """Reads `1.234,5` and `1 234,5`, as much of the world writes them, as `1234.5`."""
    return _DECIMAL_COMMA.sub(lambda n: re.sub(r"[^\d,]", "", n[0]).replace(",", "."), text)


def has_same_units(claim: str, text: str) -> bool:
    """Each figure stands in the text with the same sign before it and the same word after it."""
    held = _quantities(text)
    return all(
        any(figure == other and sign in ("", own) and unit in ("", its) for own, other, its in held)
        for sign, figure, unit in _quantities(claim)
    )


def _quantities(text: str) -> list[tuple[str, str, str]]:
    return [
        (sign, figure.replace(",", ""), "" if unit.lower() in STOP_WORDS else stem(unit.lower()))
        for sign, figure, unit in _QUANTITY.findall(text)
    ]
