"""Words of questions and of names, reduced so that they can be compared."""

import re
from functools import lru_cache

import snowballstemmer

from core.text import fold

_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_WORD = re.compile(r"[^\W\d_]+|\d+")
STOP_WORDS = frozenset(
    """a about all also an and any are as at be been but by can could did do does each every find
    for from get give had has have how i if in into is it its just list many me more most much my
    no not of on only or our per please s show so some tell than that the their them then there
    these they this those to us was we were what when where which who whose why will with would
    you your""".split()  # noqa: SIM905
)


def words(text: str) -> list[str]:
    """`unitPrice` and `unit_price` are both two words."""
    return _WORD.findall(fold(_CASE_CHANGE.sub(" ", text)))


def terms(text: str) -> dict[str, str]:
    """The words that carry meaning, by their stems."""
    return {stem(word): word for word in words(text) if word not in STOP_WORDS}


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    # A stemmer keeps state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))
