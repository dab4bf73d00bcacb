"""Keeping "last month" relative, although a model writes it as fixed dates.

A date moves only if it is the start or the end of a period that the question names.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import count, islice, product

from core.errors import BadInput
from core.schedules.periods import AROUND_TODAY, Reading, day_of, periods_in
from memory.records import DateRule

Rules = dict[int, DateRule]
"""By the place of a date among those of the query."""

_DATE = re.compile(r"(?<=['\"])\d{4}-\d\d(?:-\d\d)?(?=['\" T%-])|(?<![\w.-])20\d\d(?![\w.])(?!-\d)")
_OF_A_YEAR = re.compile(r"(?:year|%Y|yyyy)[^=<>]{0,40}(?:[=<>]+|in ?\()\s*'?\Z|like\s*'\Z", re.I)
_CLOSES = re.compile(r"(?:<=?|\band)\s*(?:\w+\s*\(?)?['\"]?\Z", re.IGNORECASE)
_BARE_PART = re.compile(
    r"(?:\b(?:month|week|quarter)\b|'%[mW]')[^=<>\n]{0,40}=\s*'?\d\d?\b", re.IGNORECASE
)
_NOT_FOLLOWED = re.compile(
    r"\b(?:(?:last|past|next|this) (?:\w+ )?(?:minute|hour)s?|(?:minute|hour)s? ago|same"
    r"|(?:last|this|next|since) (?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|(?:last|this) weekend|(?:last|past) (?:few|couple|several)|recent(?:ly)?)\b",
    re.IGNORECASE,
)
_MOST_READINGS = 100


def dates_in(query: str) -> list[re.Match[str]]:
    """A number such as 2000 counts only where it is compared with a year."""
    return [
        found
        for found in _DATE.finditer(query)
        if len(found[0]) > 4 or _OF_A_YEAR.search(query, max(0, found.start() - 60), found.start())
    ]


def date_rules(questions: Sequence[str], query: str, asked_on: date) -> Rules:
    """`questions` are the one that was answered, and those before it, newest first."""
    dates = dates_in(query)
    for place, question in enumerate(questions):
        periods, is_vague = periods_in(question), _NOT_FOLLOWED.search(question)
        if periods and _BARE_PART.search(query):
            raise _unmovable("a bare number for a part of the date")
        if dates and (periods or is_vague):
            rules = None if is_vague else _explained(periods, question, dates, asked_on)
            if rules is not None:
                return rules
            if place == 0:
                raise _unmovable(", ".join(dict.fromkeys(found[0] for found in dates)))
        elif re.search(r"\b\d{4}\b", question):
            return {}
    # "Late orders" has today's date, with no word for it.
    if any(found[0] == str(asked_on) for found in dates):
        if (rules := _explained([], " ".join(questions), dates, asked_on)) is None:
            raise _unmovable(f"today's date, {asked_on}, beside others")
        return rules
    return {}


def on_day(query: str, rules: Mapping[int, DateRule], today: date) -> str:
    for place, found in reversed(list(zip(count(), dates_in(query)))):
        if place in rules:
            moved = str(day_of(rules[place], today))[: len(found[0])]
            query = query[: found.start()] + moved + query[found.end() :]
    return query


def _explained(
    periods: list[list[Reading]], question: str, dates: list[re.Match[str]], today: date
) -> Rules | None:
    """By the likeliest readings under which every date is either explained or named."""
    for readings in islice(product(*(periods or [[AROUND_TODAY]])), _MOST_READINGS):
        rules = {}
        for place, found in enumerate(dates):
            fitting = {rule for reading in readings if (rule := _fitting(reading, found, today))}
            if len(fitting) == 1:
                rules[place] = fitting.pop()
            elif fitting or found[0][:4] not in question:
                break
        else:
            if rules:
                return rules
    return {} if all(found[0][:4] in question for found in dates) else None


def _fitting(reading: Reading, found: re.Match[str], today: date) -> DateRule | None:
    closes = _CLOSES.search(found.string, max(0, found.start() - 30), found.start())
    text = found[0]
    for rule in reading.ends if closes else reading.starts:
        # A year alone cannot stand for a month, nor a month for a day.
        coarse_enough = {4: ("year",), 7: ("year", "quarter", "month", "rolling month")}
        is_fit = rule.unit in coarse_enough.get(len(text), (rule.unit,))
        if is_fit and str(day_of(rule, today)).startswith(text):
            return rule
    return None


def _unmovable(what: str) -> BadInput:
    return BadInput(
        f"The query has {what}, and I cannot tell how that should move with the calendar. "
        "Give a query that starts from the current date."
    )
