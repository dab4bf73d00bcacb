"""Readable values for the column types that a driver hands over undecoded."""

import struct

from core.types.cells import VECTOR_LENGTH


class AmbiguousBits(ValueError):
    """The bytes of a BIT expression stand for either of two numbers."""


def geometry(wkb: bytes) -> str | bytes:
    """Well-known text, such as `POINT (10.75 59.91)`. Curves and broken shapes stay bytes."""
    # Slow to import, and few databases hold a geometry.
    import shapely

    try:
        return str(shapely.from_wkb(wkb).wkt)
    except (shapely.errors.ShapelyError, NotImplementedError):
        return wkb


def mysql_geometry(stored: bytes) -> str | bytes:
    """MySQL puts four bytes, the number of the reference system, before the shape."""
    return geometry(stored[4:])


def mysql_vector(stored: bytes) -> list[float]:
    numbers = struct.unpack(f"<{len(stored) // 4}f", stored)
    if len(numbers) >= VECTOR_LENGTH:
        return list(numbers)
    # Single precision holds seven digits; the rest is noise, as in 0.10000000149.
    return [float(f"{number:.7g}") for number in numbers]


def mysql_bits(sent: bytes, width: int, stored: bool) -> int:
    """A stored BIT column arrives as its bytes, but MAX or COALESCE of one may arrive as digits.

    Both are marked as BIT, so the reading that fits the column's width is taken.
    """
    as_bytes = int.from_bytes(sent)
    if stored or not sent.isdigit() or (sent.startswith(b"0") and len(sent) > 1):
        return as_bytes
    if len(sent) != (width + 7) // 8 or as_bytes.bit_length() > width:
        return int(sent)
    raise AmbiguousBits
