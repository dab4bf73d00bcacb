"""Readers of one cell. Each raises ValueError with the words that follow the value in a message."""

import re
from contextlib import suppress
from datetime import date, datetime

_WHOLE = re.compile(r"([0-9]{1,15})(?:[.,]0{1,2})?")
# A comma before exactly three digits may as well be a thousands separator.
_DECIMAL = re.compile(r"[0-9]{1,15}(?:\.[0-9]+|,(?![0-9]{3}$)[0-9]+)?|\.[0-9]+")
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def whole_number(text: str) -> int:
    if match := _WHOLE.fullmatch(text):
        return int(match[1])
    raise ValueError("is not a whole number of 0 or more. Write digits only, such as 1200")


def identifier(text: str) -> str:
    """A program that took the column for numbers writes 10248 as 10248.0."""
    return match[1] if (match := _WHOLE.fullmatch(text)) else text


def amount(text: str) -> float:
    if _DECIMAL.fullmatch(text):
        return float(text.replace(",", "."))
    raise ValueError(
        "is not a plain number of 0 or more. "
        "Write it like 1234.50, with no thousands separator, currency or percent sign"
    )


def fraction(text: str) -> float:
    if (value := amount(text)) <= 1:
        return value
    raise ValueError("is more than 1. Write 15% as 0.15")


def flag(text: str) -> bool:
    if (value := _FLAGS.get(identifier(text).lower())) is not None:
        return value
    raise ValueError("is neither true nor false. Write 1 or 0")


def day(text: str) -> date:
    # Only with the year first: 7/4/1996 is two different days.
    with suppress(ValueError):
        return datetime.fromisoformat(text.replace("/", "-")).date()
    raise ValueError(
        "is not a date written as year-month-day, such as 1996-07-04. "
        "If a spreadsheet saved the file, format the column as yyyy-mm-dd or use the original"
    )
