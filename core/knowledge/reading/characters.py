"""Bytes into text that any store can keep."""

import re
import unicodedata

from core.knowledge.reading.refusals import Unreadable

_LINE_END = re.compile(r"\r(?:\r?\n)?")
_SPACING = re.compile("[\x0b\x0c\x85\xa0\u2028\u2029\u202f]")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# Controls, lone surrogates, overrides, and marks that split a word unseen.
_UNSEEN = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2060\u2066-\u2069"
    "\ud800-\udfff\ufeff\ufffe\uffff]"
)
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


def storable(text: str) -> str:
    """With one kind of line end and one spelling of each accent. Lines keep their numbers."""
    text = _SPACING.sub(" ", _LINE_END.sub("\n", text))
    return unicodedata.normalize("NFC", _UNSEEN.sub("", _COLOUR.sub("", text)))


def one_line(text: str) -> str:
    return " ".join(text.split())
