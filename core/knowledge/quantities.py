"""Whether a model has copied a passage's figures along with their units."""

import re

from core.analysis.words import STOP_WORDS, stem

_QUANTITY = re.compile(r"([$€£¥]?)(\d(?:[\d,]*\d)?(?:\.\d+)?)[ -]?(%|[^\W\d]+)?")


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
