"""The closed set of values that a result can hold, and their forms as text and as JSON."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from pydantic import JsonValue

Cell: TypeAlias = (
    "bool | int | float | Decimal | str | date | time | list[Cell] | dict[str, Cell] | None"
)

NULL_MARK = "NULL"
# Smaller than any embedding in common use, and longer than a list that people read.
VECTOR_LENGTH = 128
_SHORT_BINARY_BYTES = 32


def to_cell(value: object) -> Cell:
    """Turn whatever a driver returned into a value that can be shown and stored."""
    match value:
        case None | bool() | int() | float() | Decimal() | str() | date() | time():
            return value
        case timedelta():
            return _clock_text(value)
        case bytes() | bytearray() | memoryview():
            return _binary_text(bytes(value))
        case Mapping():
            return {str(key): to_cell(item) for key, item in value.items()}
        case set() | frozenset():
            return [to_cell(item) for item in sorted(value, key=str)]
        case list() | tuple():
            if is_vector(value):
                return f"[{len(value):,} numbers]"
            return [to_cell(item) for item in value]
        case _:
            return str(value)


def is_vector(value: object) -> bool:
    return (
        isinstance(value, list | tuple)
        and len(value) >= VECTOR_LENGTH
        and all(isinstance(item, int | float) for item in value)
        and any(isinstance(item, float) for item in value)
    )


def is_number(cell: Cell) -> bool:
    return isinstance(cell, int | float | Decimal) and not isinstance(cell, bool)


def to_text(cell: Cell) -> str:
    match cell:
        case None:
            return NULL_MARK
        case bool():
            return "true" if cell else "false"
        case float():
            # A double holds 15 digits; the rest is noise, as in 0.30000000000000004.
            return f"{cell:.15g}"
        case Decimal():
            return f"{cell:f}"
        case datetime():
            return cell.isoformat(sep=" ")
        case list() | dict():
            return _json_text(cell)
        case _:
            return str(cell)


def to_json(cell: Cell) -> "JsonValue":
    """Decimals become strings, so that no digit is lost, and dates ISO text."""
    match cell:
        case Decimal():
            return to_text(cell)
        case float() if not math.isfinite(cell):
            return to_text(cell)
        case date() | time():
            return cell.isoformat()
        case list():
            return [to_json(item) for item in cell]
        case dict():
            return {key: to_json(item) for key, item in cell.items()}
        case _:
            return cell


def _json_text(cell: Cell) -> str:
    """The json module cannot write a decimal as a number."""
    match cell:
        case list():
            return f"[{', '.join(map(_json_text, cell))}]"
        case dict():
            return f"{{{', '.join(f'{_json_text(k)}: {_json_text(v)}' for k, v in cell.items())}}}"
        case Decimal() if cell.is_finite():
            return to_text(cell)
        case _:
            return json.dumps(to_json(cell), ensure_ascii=False)


def _binary_text(value: bytes) -> str:
    """Many schemas keep plain text in a binary column."""
    with suppress(UnicodeDecodeError):
        text = value.decode()
        if "".join(text.split()).isprintable() and not text.isspace():
            return text
    return f"0x{value.hex()}" if len(value) <= _SHORT_BINARY_BYTES else f"[{len(value):,} bytes]"


def _clock_text(span: timedelta) -> str:
    """Hours, minutes and seconds: MySQL's TIME arrives as a timedelta, and may be negative."""
    hours, rest = divmod(abs(span), timedelta(hours=1))
    sign = "-" if span < timedelta() else ""
    return f"{sign}{hours:02}{str(rest).removeprefix('0')}"
