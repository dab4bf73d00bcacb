"""Bytes to text."""

import math
import re
from functools import partial

from charset_normalizer import CharsetMatch, from_bytes
from charset_normalizer.utils import iana_name

from core.types.errors import BadInput

# Among all code pages, a short Western file is as often taken for Baltic or Turkish.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp932"]
# Another alphabet that is read as Windows-1252 scores about 1 or more.
_MOST_CHAOS = 0.5
_JAPANESE_WORD = re.compile(r"\b[\u3040-\u30ff\u4e00-\u9fff\uff66-\uff9f]{2,}\b")


def decoded(data: bytes, declared: str = "") -> str:
    """`declared` is an encoding that the file names for itself, as a web page may.

    Raises BadInput, whose message goes on from the file's name: ` is not text…`.
    """
    own = iana_name(declared, strict=False)
    matches = from_bytes(
        data, cp_isolation=[*_ENCODINGS, own], threshold=math.inf, preemptive_behaviour=False
    )
    rank = partial(_rank, own)
    best = min(matches, key=rank, default=None)
    if best is None or (rank(best) > 1 and best.chaos > _MOST_CHAOS) or "\0" in str(best):
        raise BadInput(
            " is not text in UTF-8, UTF-16, Windows-1252 or Shift-JIS. Save it as UTF-8 "
            '(in a spreadsheet, "CSV UTF-8"), or give it its right suffix.'
        )
    return str(best)


def _rank(declared: str, match: CharsetMatch) -> int:
    """The library's own order takes a short UTF-8 `€4`, or `São Paulo`, for Shift-JIS."""
    if match.bom or match.encoding in ("ascii", "utf_8"):
        return 0
    # Browsers read Latin-1 as Windows-1252.
    if declared != "latin_1" and declared in match.could_be_from_charset:
        return 1
    if match.encoding == "cp932":
        return 2 if _JAPANESE_WORD.search(str(match)) else 4
    return 3 if "cp1252" in match.could_be_from_charset else 5
