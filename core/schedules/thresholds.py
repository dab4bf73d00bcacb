"""A watch's condition: how it is written, and whether a result meets it."""

import operator
import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation

from core.models.extraction import find_query
from core.sources.result import Result
from core.types.cells import is_number, to_text
from core.types.errors import BadInput
from core.types.text import counted, shorten
from memory.records import Threshold

_WORDS = {
    ">": "above|over|exceeds|more than|greater than",
    ">=": "at least|rises to",
    "<": "below|under|less than|fewer than",
    "<=": "at most|drops to|falls to",
    "=": "exactly|equals",
    "!=": "other than",
}
_COMPARE = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
}
_LEAD = r"(?:,?\s+(?P<lead>(?:alert (?:me )?)?(?:when|if)(?: it| the value| value)?))?"
_CONDITION = re.compile(
    rf"{_LEAD}(?:\s+(?:is|goes|gets|(?:drops|falls|rises)(?! to)))?\s+"
    rf"(?P<how>{'|'.join(_WORDS.values())}|[<>!]=|[<>=])\s*(?P<number>[-−]?[$€£]?\d[\d,. ]*?[km%]?)"
    r"(?: [a-z]+)?\.?\Z",
    re.IGNORECASE,
)
_ROWS = re.compile(rf"{_LEAD}\s+(?:returns|has|finds) (?:any )?rows\Z", re.IGNORECASE)
_NUMBER = re.compile(r"-?(?:\d+|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d+)?")
_SCALES = {"k": 1_000, "m": 1_000_000}
_ENDING_CHARACTERS = 100


def split_any_row(text: str) -> tuple[bool, str]:
    rows = _ROWS.search(text, max(0, len(text) - _ENDING_CHARACTERS))
    return bool(rows), text[: rows.start()] if rows else text


def split_threshold(text: str) -> tuple[Threshold | None, str]:
    start = max(0, len(text) - _ENDING_CHARACTERS)
    if not (found := _CONDITION.search(text, start)):
        return None, text
    rest, how = text[: found.start()], found["how"].casefold()
    # In `SELECT … WHERE n > 5`, the comparison belongs to the query.
    if how in _WORDS and not (found["lead"] or rest.endswith(("`", ";"))) and find_query(rest):
        return None, text
    if re.search(r"(?:\b(?:no|not|never)|n['’]t)\Z", rest, re.IGNORECASE):
        raise BadInput('Say when to alert without a "no" or "not": "at most 5", or "at least 5".')
    sign = next(sign for sign, words in _WORDS.items() if how in (sign, *words.split("|")))
    return threshold(sign, found["number"]), rest


def threshold(comparison: str, number: str) -> Threshold:
    digits = re.sub("[$€£]", "", number.replace("−", "-")).casefold().rstrip(".")
    if digits.endswith("%"):
        raise BadInput("Write the threshold as the query gives it, with no %: as 0.05, or as 5.")
    scale = _SCALES.get(digits[-1:], 1)
    digits = digits[:-1] if scale > 1 else digits
    if not _NUMBER.fullmatch(digits):
        raise BadInput(f"I cannot read {shorten(number, 30)} as a number. Write it like 1500.5.")
    value = Decimal(digits.replace(",", "")) * scale
    return Threshold.model_validate({"comparison": comparison, "value": value})


def in_words(limit: Threshold | None) -> str:
    if limit is None:
        return "it returns rows"
    return f"it is {_WORDS[limit.comparison].partition('|')[0]} {limit.value:,f}"


def is_met(limit: Threshold | None, result: Result) -> bool:
    if limit is None:
        return bool(result.rows)
    return bool(_COMPARE[limit.comparison](value_of(result), limit.value))


def value_of(result: Result) -> Decimal:
    """The result's one number. NULL is an error: it must not look as if all were well."""
    row = result.rows[0] if len(result.rows) == 1 else ()
    numbers = [cell for cell in row if is_number(cell)]
    if len(numbers) == 1:
        with suppress(InvalidOperation):
            if (value := Decimal(to_text(numbers[0]))).is_finite():
                return value
    got = counted(len(numbers), "number") if row else counted(len(result.rows), "row")
    advice = " COALESCE(…, 0) counts NULL as zero." if None in row else ""
    raise BadInput(f"A threshold needs one row with one number, and the query gave {got}.{advice}")
