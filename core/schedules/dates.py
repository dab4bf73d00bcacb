"""Finds the fixed dates in a query that could make a schedule go out of date.

A model that is asked about "last month" often writes that month's dates into the query. Posted
every month, such a query would show the same month for ever. Nothing here changes a query.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from core.types.words import MONTHS
from memory.records import Schedule

_DAY = timedelta(days=1)
_TOKEN = re.compile(
    r"""--\s[^\n]*|/\*.*?\*/|'(?P<single>(?:[^']|'')*)'|"(?P<double>[^"]*)"|`[^`]*`"""
    r"|(?<![\w.])(?P<number>\d{4,13})(?![\w.])",
    re.DOTALL,
)
_ISO_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-/]?)(\d\d)(?:\2(\d\d))?(?!\d)")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
# Queries use these to mean "no date", or to convert a timestamp.
_PLACEHOLDERS = (date(1900, 1, 1), date(1970, 1, 1))
_PART = r"(?:month|week|quarter)"
_COLUMN = r"""[\w."`:]+"""
# Such as MONTH(paid_at) = 11 or quarter IN ('Q4'), which hold no year.
_PART_OF_DATE = re.compile(
    rf"(?:(?:\b{_PART}\s*\(|\bextract\s*\(\s*{_PART}\s+from\s|\b\w+\s*\(\s*'(?:{_PART}|%[mW])'\s*,)"
    rf"\s*{_COLUMN}\s*\)|\b(?:\w+_)?{_PART}(?:_n\w*)?[\"`]?)(?:\s+as\s+\w+\s*\)|::\w+)?"
    r"\s*(?:=|in\s*\()\s*'?[qw]?\d\d?\b'?",
    re.IGNORECASE,
)
_CLOCK = r"(?:\bcurrent_(?:date|timestamp)|\b(?:now|curdate)\(\)|'now')"
_COUNTS_BACK = re.compile(
    rf"{_CLOCK}\s*(?:-|,\s*(?:'-|'start|interval))|trunc\(.{{,12}}{_CLOCK}", re.I
)

_MONTH_NAME = "|".join(f"{name}|{name[:3]}" for name in MONTHS)
_NAMED_PERIOD = re.compile(rf"\b(?:{_MONTH_NAME}|q[1-4])\b|{_YEAR.pattern}")
_UNIT = (
    r"(?:\w+ ){0,2}(?:\d+[hdwm]|minute|hour|morning|afternoon|evening|night|\w*day"
    r"|week(?:end)?|fortnight|month|quarter|year|spring|summer|autumn|fall|winter)s?"
)
_RELATIVE = re.compile(
    r"\b(?:today|tonight|yesterday|tomorrow|ago|[wymq]td|ttm|ltm|to[ -]date|so far|at the moment"
    r"|(?<!^)(?<!^and )now|current(?:ly)?|recent(?:ly)?|latest|overdue|upcoming"
    rf"|(?:this|last|past|coming|trailing|rolling) {_UNIT}"
    rf"(?! (?:of|in) (?:{_NAMED_PERIOD.pattern}))|since (?:\w+day|the start of the \w+))\b"
)
# In "March 2026 and the previous month", this is relative to March and not to today.
_RELATIVE_UNLESS_NAMED = re.compile(rf"\b(?:previous|prior|next) {_UNIT}\b")


@dataclass(frozen=True)
class FixedDate:
    """A date, or a part of one, that is written out in a query."""

    text: str
    year: int | None = None
    day: date | None = None
    """For a month, its first day. None if only a year, or no year, could be read."""


@dataclass(frozen=True)
class DateCheck:
    """The fixed dates of a query that its question does not name."""

    unnamed: tuple[str, ...]
    is_relative: bool
    """The question is plainly about the day it is asked on, so these dates must not stay."""

    @property
    def goes_stale(self) -> bool:
        return bool(self.unnamed) and self.is_relative


def check_dates(
    query: str, questions: Sequence[str], asked_on: date, definitions: str = ""
) -> DateCheck:
    """`questions` are the one that was answered and those before it, newest first.

    A date that the source's `definitions` hold, such as the day of a launch, counts as named.
    """
    questions = [" ".join(question.casefold().split()) for question in questions]
    # A follow-up such as "and by store?" takes its period from the latest question that has one.
    period = next((q for q in questions if _is_relative(q) or _NAMED_PERIOD.search(q)), "")
    # A query that counts back from today moves. Its other dates are bounds, such as a launch.
    is_relative = any(map(_is_relative, questions)) and not _COUNTS_BACK.search(query)
    unnamed = []
    for found in fixed_dates(query, asked_on):
        # Time zones differ by up to a day.
        is_today = found.day is not None and abs(found.day - asked_on) <= _DAY
        if found.text.casefold() in period or (found.day and str(found.day) in definitions):
            continue
        if _is_named(found, period, by_day_only=is_today and _is_relative(period)):
            continue
        # The weeks or quarters of a named year can start on any day of it.
        is_about_year = found.year is not None and str(found.year) in questions[0]
        if is_about_year and not is_today and not _is_relative(period):
            continue
        if found.year is None and period and not _is_relative(period):
            continue
        unnamed.append(found.text)
        # "Late orders" has no word for today, but its query has today's date.
        is_relative |= is_today
    return DateCheck(tuple(dict.fromkeys(unnamed)), is_relative)


def has_outdated_dates(schedule: Schedule) -> bool:
    """Whether an earlier version stored it with dates that it shifted, or should not have kept."""
    if schedule.dates:
        return True
    if schedule.dates_checked or schedule.created is None or schedule.subject == schedule.query:
        return False
    made_on = schedule.created.astimezone(schedule.timezone).date()
    return check_dates(schedule.query, [schedule.subject], made_on).goes_stale


def fixed_dates(query: str, today: date) -> Iterator[FixedDate]:
    # Outside quotes, a number such as 2000 is more likely an amount than a year.
    nearby = range(today.year - 10, today.year + 6)
    for token in _TOKEN.finditer(query):
        if text := token["single"] or token["double"]:
            if (day := _day_in(text)) and day not in _PLACEHOLDERS and day.year < nearby.stop:
                yield FixedDate(text, day.year, day)
            elif not day and (year := _YEAR.search(text)) and int(year[0]) in nearby:
                yield FixedDate(text, int(year[0]))
        elif number := token["number"]:
            if len(number) == 4 and int(number) in nearby:
                yield FixedDate(number, int(number))
            elif (day := _day_in(number) or _day_of_timestamp(number)) and day.year in nearby:
                yield FixedDate(number, day.year, day)
    for part in _PART_OF_DATE.finditer(query):
        yield FixedDate(part[0])


def _day_in(text: str) -> date | None:
    if found := _ISO_DATE.search(text):
        with suppress(ValueError):
            return date(int(found[1]), int(found[3]), int(found[4] or 1))
    return None


def _day_of_timestamp(number: str) -> date | None:
    """Unix time, in seconds or milliseconds."""
    is_timestamp = len(number) in (10, 13) and not number.endswith("0" * (len(number) - 3))
    return datetime.fromtimestamp(int(number[:10]), UTC).date() if is_timestamp else None


def _is_relative(question: str) -> bool:
    if _RELATIVE.search(question):
        return True
    return bool(_RELATIVE_UNLESS_NAMED.search(question)) and not _NAMED_PERIOD.search(question)


def _is_named(found: FixedDate, question: str, *, by_day_only: bool) -> bool:
    """Whether it starts or ends a day, month, quarter or year that the question names."""
    if found.day is None:
        return False
    words = set(re.findall(r"[a-z]+\d?|\d+", question))
    # A query often ends a period with `<` and the day after it.
    for day in (found.day, found.day - _DAY):
        month = MONTHS[day.month - 1]
        names_month = month in words or month[:3] in words
        if str(day) in question or (names_month and str(day.day) in words):
            return True
        is_first, is_last = day == found.day and day.day == 1, (day + _DAY).day == 1
        periods = (
            (1, names_month or f"{day:%Y-%m}" in question),
            (3, f"q{(day.month + 2) // 3}" in words),
            (12, str(day.year) in question),
        )
        if not by_day_only and any(
            (is_first and (day.month - 1) % months == 0) or (is_last and day.month % months == 0)
            for months, is_named in periods
            if is_named
        ):
            return True
    return False
