"""Keeping "last month" relative, although a model writes it as fixed dates."""

import re
from calendar import monthrange
from collections.abc import Mapping
from datetime import date, timedelta

from core.errors import BadInput
from memory.records import DateRule

_DATE = re.compile(
    r"(?<=['\"])\d{4}-\d\d(?:-\d\d)?(?=['\" T%-])"
    r"|(?<![\w.'\"-])20\d\d(?![\w.-])|(?<=['\"])20\d\d(?=['\"%-])"
)
_PERIOD = re.compile(
    r"\b(?:(?P<which>this|last|past|next|previous|prior|current|coming) (?:(?P<count>\w+) )??"
    r"(?P<unit>day|week|month|quarter|year)s?|(?P<ago>day|week|month|quarter|year)s? ago"
    r"|(?P<running>week|month|quarter|year)[ -]to[ -]date|(?P<short>[wmqy])td"
    r"|(?P<today>today|tonight|yesterday|tomorrow|now|so far|overdue|upcoming))\b",
    re.IGNORECASE,
)
_UNFOLLOWED = re.compile(
    r"\b(?:(?:last|past|next|this) (?:\w+ )?(?:minute|hour)s?|(?:minute|hour)s? ago"
    r"|(?:last|this|next|since) (?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|(?:last|this) weekend)\b",
    re.IGNORECASE,
)
_BARE_PART = re.compile(
    r"(?:\b(?:month|week|quarter)\b|'%[mW]')[^=<>\n]{0,40}=\s*'?\d\d?\b", re.IGNORECASE
)
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_SHORT = {"w": "week", "m": "month", "q": "quarter", "y": "year"}


def fixed_dates(query: str) -> list[str]:
    return list(dict.fromkeys(_DATE.findall(query)))


def date_rules(question: str, query: str, asked_on: date) -> dict[str, DateRule]:
    """A rule for each date that the question gives in relative words. The others stay fixed."""
    periods = list(_PERIOD.finditer(question))
    units = {
        (
            p["unit"] or p["ago"] or p["running"] or _SHORT.get((p["short"] or "").lower(), "day")
        ).lower()
        for p in periods
    }
    rolls = any(p["count"] or p["ago"] or (p["which"] or "").lower() == "past" for p in periods)
    is_running = any(
        p["running"] or p["short"] or p["today"] or p["which"] == "this" for p in periods
    )
    if units & {"week", "month", "quarter"} and _BARE_PART.search(query):
        raise _unmovable("a bare number for a part of the date")
    rules = {}
    for text in fixed_dates(query):
        if text[:4] in question or not (
            periods or text == str(asked_on) or _UNFOLLOWED.search(question)
        ):
            continue
        ends_today = text == str(asked_on) and (
            not periods
            or (is_running and re.search(rf"(?:<=|(?i:and))\s*\w*\(?['\"]{text}", query))
        )
        rule = DateRule(unit="day", units=0) if ends_today else _rule(text, asked_on, units, rolls)
        if rule is None or _UNFOLLOWED.search(question):
            raise _unmovable(text)
        rules[text] = rule
    return rules


def _unmovable(what: str) -> BadInput:
    return BadInput(
        f"The query has {what} where the question is relative, and I cannot tell how that should "
        "move. Give a query that starts from the current date."
    )


def on_day(query: str, rules: Mapping[str, DateRule], today: date) -> str:
    def moved(found: re.Match[str]) -> str:
        rule = rules.get(found[0])
        return str(_day(rule, today))[: len(found[0])] if rule else found[0]

    return _DATE.sub(moved, query)


def _rule(text: str, today: date, units: set[str], rolls: bool) -> DateRule | None:
    try:
        day = date.fromisoformat(f"{text}-01-01"[:10])
    except ValueError:
        return None
    if len(text) == 4:
        # Beside a month or a quarter, a bare year comes with a bare number that I cannot find.
        return _aligned(day, today, "year") if units == {"year"} else None
    months = (day.year - today.year) * 12 + day.month - today.month
    monthly = [unit for unit in ("year", "quarter", "month") if unit in units]
    if len(text) == 7:
        aligned = (
            None if rolls else next(filter(None, (_aligned(day, today, u) for u in monthly)), None)
        )
        is_plain = rolls or "month" in units
        return aligned or (DateRule(unit="month", units=months) if monthly and is_plain else None)
    if monthly and rolls and day.day == today.day:
        return DateRule(unit="rolling month", units=months)
    for unit in (*monthly, *["month"] * bool(monthly and rolls)):
        if rule := _aligned(day, today, unit):
            return rule
    if (
        "week" in units
        and day.weekday() in (0, 6)
        and not (rolls and day.weekday() == today.weekday())
    ):
        return DateRule(unit="week", units=0, days=(day - today).days + today.weekday())
    if monthly and day.day == today.day:
        return DateRule(unit="rolling month", units=months)
    is_by_day = units & {"day", "week"} or rolls or abs((day - today).days) <= 1
    return DateRule(unit="day", units=(day - today).days) if is_by_day else None


def _aligned(day: date, today: date, unit: str) -> DateRule | None:
    """If it is the first or the last day of such a period."""
    size = _MONTHS[unit]
    for days in (0, -1):
        start = day - timedelta(days=days)
        if start.day == 1 and (start.month - 1) % size == 0:
            units = _month_number(start) // size - _month_number(today) // size
            return DateRule.model_validate({"unit": unit, "units": units, "days": days})
    return None


def _day(rule: DateRule, today: date) -> date:
    if rule.unit == "day":
        start = today + timedelta(days=rule.units)
    elif rule.unit == "week":
        start = today + timedelta(weeks=rule.units, days=-today.weekday())
    else:
        size = _MONTHS.get(rule.unit, 1)
        year, month = divmod((_month_number(today) // size + rule.units) * size, 12)
        day = today.day if rule.unit == "rolling month" else 1
        start = date(year, month + 1, min(day, monthrange(year, month + 1)[1]))
    return start + timedelta(days=rule.days)


def _month_number(day: date) -> int:
    return day.year * 12 + day.month - 1
