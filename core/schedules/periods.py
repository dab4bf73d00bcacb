"""The dates that "last month" or "the past 7 days" can stand for, as rules that hold on any day."""

import re
from calendar import monthrange
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

from core.analysis.numbers import NUMBER_WORDS
from memory.records import DateRule

_UNIT = "day|week|month|quarter|year"
_COUNT = rf"\d{{1,4}}|{'|'.join(NUMBER_WORDS)}|an?"
_PERIOD = re.compile(
    r"\b(?:(?P<day>today|tonight|this (?:morning|afternoon|evening)|yesterday|last night|tomorrow)"
    rf"|(?P<which>this|current|last|past|previous|prior|next|coming) (?:(?P<count>{_COUNT}) )?"
    rf"(?P<whole>(?:full|whole|complete|calendar) )?(?P<unit>{_UNIT})s?"
    rf"|(?P<ago>{_COUNT}) (?P<ago_unit>{_UNIT})s? ago"
    r"|(?P<running>week|month|quarter|year)[ -]to[ -]date|(?P<short>[wmqy])td)\b"
)
_DAYS = {"yesterday": -1, "last night": -1, "tomorrow": 1}
_SHORT = {"w": "week", "m": "month", "q": "quarter", "y": "year"}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


@dataclass(frozen=True)
class Reading:
    """One way to take a phrase: the dates that may open and close it, the likeliest first."""

    starts: tuple[DateRule, ...]
    ends: tuple[DateRule, ...]


def _rule(unit: str, units: int, days: int = 0) -> DateRule:
    return DateRule.model_validate({"unit": unit, "units": units, "days": days})


_NOW = (_rule("day", 0), _rule("day", 1), _rule("day", -1))
AROUND_TODAY = Reading(_NOW[:1], _NOW[:2])


def periods_in(question: str) -> list[list[Reading]]:
    """For each phrase, its readings with the likeliest first."""
    return [list(_readings(found)) for found in _PERIOD.finditer(question.casefold())]


def _readings(found: re.Match[str]) -> Iterator[Reading]:
    if found["day"]:
        day = _DAYS.get(found["day"], 0)
        yield Reading((_rule("day", day),), (_rule("day", day), _rule("day", day + 1), *_NOW))
        return
    unit = found["unit"] or found["ago_unit"] or found["running"] or _SHORT[found["short"]]
    typed = found["count"] or found["ago"] or "1"
    count = int(typed) if typed.isdecimal() else NUMBER_WORDS.get(typed, 1)
    if found["ago"]:
        then = (_shifted(unit, -count), _shifted(unit, -count, 1))
        yield Reading(then[:1], (*then, *_NOW))
        yield _calendar(unit, -count, 1 - count)
    elif found["which"] in (None, "this", "current"):
        whole = _calendar(unit, 0, 1)
        yield Reading(whole.starts, (*whole.ends[:2], *_NOW, *whole.ends[2:]))
    elif found["which"] in ("next", "coming"):
        yield Reading(_NOW[:2], tuple(_shifted(unit, count, days) for days in (0, 1, -1)))
        yield _calendar(unit, 1, 1 + count)
    else:
        rolling = Reading(tuple(_shifted(unit, -count, days) for days in (0, 1, -1)), _NOW)
        is_rolling = (found["count"] or found["which"] == "past") and not found["whole"]
        yield from [rolling] if is_rolling else ()
        yield _calendar(unit, -count, 0)
        yield from () if is_rolling else [rolling]
        yield Reading((_rule(unit, -count), _rule(unit, 1 - count)), (*_NOW, _rule(unit, 1)))


def _calendar(unit: str, first: int, after: int) -> Reading:
    # A week may start on Sunday, and end on Friday or Saturday.
    early = (0, -1, -2, -3) if unit == "week" else (0, -1)
    starts = (_rule(unit, first), _rule(unit, first, -1))
    return Reading(starts, tuple(_rule(unit, after, days) for days in early))


def _shifted(unit: str, count: int, days: int = 0) -> DateRule:
    if unit in _MONTHS:
        return _rule("rolling month", count * _MONTHS[unit], days)
    return _rule("day", count * (7 if unit == "week" else 1) + days)


def day_of(rule: DateRule, today: date) -> date:
    if rule.unit == "day":
        start = today + timedelta(days=rule.units)
    elif rule.unit == "week":
        start = today + timedelta(weeks=rule.units, days=-today.weekday())
    else:
        size = _MONTHS.get(rule.unit, 1)
        months = ((today.year * 12 + today.month - 1) // size + rule.units) * size
        year, month = max(1, months // 12), months % 12 + 1
        day = today.day if rule.unit == "rolling month" else 1
        start = date(year, month, min(day, monthrange(year, month)[1]))
    return start + timedelta(days=rule.days)
