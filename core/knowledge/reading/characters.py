"""Bytes into text that any store can keep."""

from core.knowledge.reading.refusals import Unreadable
from core.text import storable

_NEXT_STEP = 'Save it as UTF-8 text (in a spreadsheet, "CSV UTF-8"), or give it its right suffix.'


def decode(data: bytes) -> str:
    if b"\0" in data or data.startswith((b"%PDF-", b"{\\rtf")):
        raise Unreadable(f" is not UTF-8 text: it is binary, UTF-16, PDF or RTF. {_NEXT_STEP}")
    try:
        return storable(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        byte = error.object[error.start]
        raise Unreadable(
            f" is not UTF-8 text: line {line} has the byte 0x{byte:02x}. {_NEXT_STEP}"
        ) from error
