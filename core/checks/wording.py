"""Wording by which a question shows that an odd query is meant. See `Problem.unless`.

These patterns know only English. In another language they silence nothing.
"""

from datetime import date

from core.analysis.words import words

_NAME = r"(?:sur)?(?:name|title)s?"

ABOUT_NAMES = (
    r"\b(?:(?:same|common|popular|frequent|distinct|different|unique|duplicated?|shar\w+)(?: \w+)?"
    rf"|each|per|by|which|many|number of)(?: \w+)? {_NAME}\b|\bnamesakes?\b"
)
"""As in "the most common surname" or "revenue per product name"."""
MENTIONS_NAMES = rf"\b{_NAME}\b"
WITHOUT_REPEATS = r"\b(?:unique|distinct|different)\b"
ABOUT_PAIRS = r"\b(?:combinations?|pairs?|pairings?|cross)\b"
ABOUT_NULLS = r"\b(?:nulls?|missing|empty|blank)\b"
ABOUT_OCCURRENCES = r"\b(?:times|often|frequen\w+|lines|paths|occurrences)\b"
SETTLES_TIES = r"\b(?:ties?|tied|tiebreak\w*|alphabetical\w*|then by|sort\w*|ordered by)\b"
INCLUDES_THE_START = r"\b(?:or after|or later|since|from|starting|onwards?)\b"


def any_of(*patterns: str) -> str:
    return "|".join(filter(None, patterns))


def before_day(day: date) -> str:
    """As in "before 31 March", but not "on or before 31 March"."""
    before = r"(?<!or )(?<!no )(?<!not )\b(?:before|prior to|earlier than)"
    return rf"{before}(?: \w+){{0,2}} 0?{day.day}\b"


def counting(name: str) -> str:
    """As in "how many orders", for the table or label Order."""
    noun = " ".join(words(name)).removesuffix("y")
    how_many = r"how many|number of|count(?: of)?|most|fewest|least|than \w+"
    return rf"\b(?:{how_many}) (?:\w+ )?{noun}(?:y|i?e?s)?\b" if noun else ""
