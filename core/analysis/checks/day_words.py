"""Whether a question itself leaves a day out, as in "before 31 March"."""

import re
from datetime import date

from core.analysis.words import words

_BEFORE = r"before|prior to|earlier than"
_AFTER = r"after|later than"


def asks_before(question: str, day: date) -> bool:
    return _excludes(question, _BEFORE, day)


def asks_after(question: str, day: date) -> bool:
    return _excludes(question, _AFTER, day)


def _excludes(question: str, preposition: str, day: date) -> bool:
    pattern = rf"(?<!or )(?<!no )(?<!not )\b(?:{preposition})(?: \w+){{0,2}} 0?{day.day}\b"
    return bool(re.search(pattern, " ".join(words(question))))
