"""Joins the lines of a typeset page back into paragraphs and whole words."""

import re
import unicodedata
from collections.abc import Iterator

from core.text import one_line, storable

_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_HYPHENS = {0x2010: "-", 0x2011: "-"}
_SOFT_HYPHEN = re.compile("\xad[ \t]*\r?\n[ \t]*(?=\\w)")
_DOT_LEADER = re.compile(r"\.(?: ?\.){4,}")
_WORD = re.compile(r"\w+(?:-\w+)*")
_BROKEN = re.compile(r"\b(\w+)-\n(\w+)")
_SENTENCE_END = re.compile(r"[.!?:。！？][\"'”’)\]]?$")
_ITEM = re.compile(r"[•◦▪●■\uf0b7]|([-–*]|\(?\d{1,2}[.)]|\([a-z]\)) ")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_NARROWEST_COLUMN = 25


def unwrap(pages: list[str]) -> Iterator[list[str]]:
    """Each page's paragraphs. The whole document is the dictionary for its broken words."""
    pages = [_tidy(page) for page in pages]
    words = {word for page in pages for word in _WORD.findall(_BROKEN.sub(" ", page).lower())}
    for page in pages:
        yield [
            _BROKEN.sub(lambda broken: _mend(broken[1], broken[2], words), paragraph)
            for paragraph in _paragraphs(page.split("\n"))
        ]


def _tidy(page: str) -> str:
    text = storable(_SOFT_HYPHEN.sub("", page).translate(_LIGATURES | _HYPHENS))
    return "\n".join(map(one_line, _DOT_LEADER.sub(" … ", text).split("\n")))


def _paragraphs(lines: list[str]) -> Iterator[str]:
    widths = sorted(len(line) for line in lines if line)
    full = max(widths[len(widths) * 3 // 4] if widths else 0, _NARROWEST_COLUMN)
    pieces: list[str] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if not line:
            continue
        pieces.append(line)
        if not following or (len(line) < 0.85 * full and _SENTENCE_END.search(line)):
            yield "".join(pieces)
            pieces = []
        else:
            pieces.append(_joint(line, following, full))


def _joint(line: str, following: str, full: int) -> str:
    if _ITEM.match(following) or (line.endswith("-") and line[-2:-1].isalnum()):
        return "\n"
    if _UNSPACED.match(line[-1]) and _UNSPACED.match(following):
        return ""
    # A heading or a row of a table stops well short of the margin.
    return " " if len(line) >= 0.7 * full or following[0].islower() else "\n"


def _mend(left: str, right: str, words: set[str]) -> str:
    """`inter-national` loses its hyphen, and `third-party` keeps it."""
    joined, hyphenated = left + right, f"{left}-{right}"
    if hyphenated.lower() in words or not joined.isalpha():
        return hyphenated
    if joined.lower() in words:
        return joined
    capitalised = right[0].isupper() and not joined.isupper()
    both_words = all(len(half) > 2 and half.lower() in words for half in (left, right))
    return hyphenated if capitalised or both_words else joined
