"""Which two periods of a series a question is about."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from statistics import median

from core.reports.series import TimeSeries, moment_of
from core.types.errors import BadInput
from core.types.words import MONTHS

_FELL = re.compile(
    r"\b(?:f[ae]ll\w*|drop\w*|down|dip\w*|declin\w*|decreas\w*|shr[aiu]nk|lower|low"
    r"|plung\w*|slump\w*|so (?:bad|poor|weak))\b",
    re.I,
)
_ROSE = re.compile(
    r"\b(?:r[io]s(?:e|es|en|ing)|gr[eo]w[sn]?|up|jump\w*|spik\w*|increas\w*|higher|high"
    r"|surg\w*|climb\w*|so (?:good|strong))\b",
    re.I,
)
_CHANGED = re.compile(r"\b(?:chang\w*|mov\w*|differ\w*|shift\w*)\b", re.IGNORECASE)
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS) + "|sept"
# In lower case, "may" is a month only after a word such as "in".
_NAMED = re.compile(
    r"(?P<iso>\b\d{4}-\d\d(?:-\d\d(?:[ T]\d\d:\d\d)?)?)"
    rf"|\b(?:(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?)?(?P<month>{_MONTH})\b"
    r"(?:(?<!(?-i:may))|(?<=\b(?:in|of|to|vs) may)|(?<=since may)|(?<=than may))"
    r"(?: (?P<day_after>\d\d?)(?:st|nd|rd|th)?\b)?(?:,? (?P<year>\d{4}))?"
    r"|\bQ(?P<quarter>[1-4])\b(?: (?:of "
    r")?(?P<quarter_year>\d{4}))?|\b(?P<lone_year>(?:19|20)\d\d)\b"
    r"|\b(?P<shift>last|previous|this) (?P<unit>hour|day|week|month|quarter|year)\b"
    r"|\b(?P<near>yesterday|today)\b",
    re.IGNORECASE,
)
_YEAR_BEFORE = re.compile(
    r"\b(?:year[ -](?:over|on)[ -]year|yoy|(?:than|vs\.?|versus|against|compared (?:to|with)) "
    r"(?:last year|(?:a|the) year (?:ago|before|earlier)))\b",
    re.IGNORECASE,
)
_PERIOD_BEFORE = re.compile(
    r"\b(?:than|vs\.?|versus|against|compared (?:to|with)|from) (?:in )?(?:the "
    r")?(?:last|previous|prior) "
    r"(?:day|week|month|quarter)\b",
    re.IGNORECASE,
)
_CANDIDATES = 12


def direction_in(question: str) -> int:
    """-1 if it speaks of a fall, 1 of a rise, and 0 of neither or both."""
    # In "higher in May than in June", it goes the other way.
    if re.search(r"\bthan (?:in|on|during)\b", question, re.IGNORECASE):
        return 0
    return bool(_ROSE.search(re.sub(r"(?i)sign[ -]ups?", "", question))) - bool(
        _FELL.search(question)
    )


def speaks_of_change(question: str) -> bool:
    return any(pattern.search(question) for pattern in (_FELL, _ROSE, _CHANGED))


def without_change_words(question: str) -> str:
    for pattern in (_YEAR_BEFORE, _PERIOD_BEFORE, _NAMED, _FELL, _ROSE, _CHANGED):
        question = pattern.sub(" ", question)
    return question


def compared_periods(series: TimeSeries, question: str, now: datetime) -> tuple[int, int]:
    """Those that it names. Otherwise the recent change that stands out most, in its direction."""
    rest, is_relative = _PERIOD_BEFORE.subn("", _YEAR_BEFORE.sub("", question))
    named = sorted(set(_named_periods(series, rest, now)))
    latest = min(max(series.cells), series.period_of(now) - 1)
    if len(named) == 1 and named[0] < latest and re.search(r"\bsince\b", rest, re.IGNORECASE):
        return named[0], latest
    if is_relative and not named:
        named = [min(max(series.cells), series.period_of(now))]
    after = named[-1] if named else _most_striking(series, direction_in(question), now)
    if _YEAR_BEFORE.search(question):
        start = series.start_of(after)
        year = (
            start - timedelta(weeks=52) if series.step.span else start.replace(year=start.year - 1)
        )
        return series.period_of(year), after
    return named[0] if len(named) > 1 else after - 1, after


def _most_striking(series: TimeSeries, direction: int, now: datetime) -> int:
    values, current = series.values, series.period_of(now)
    changes = {
        p: values[p] - values[p - 1] for p in sorted(values) if p - 1 in values and p < current
    }
    if not changes:
        return max(series.cells)
    # Every Saturday falls, so a day is measured against the same day of other weeks.
    season = next((each for each in series.step.seasons if len(changes) >= 3 * each), 1)

    def surprise(period: int) -> float:
        usual = median(change for p, change in changes.items() if (p - period) % season == 0)
        return abs(changes[period] - usual) if len(changes) > 2 else abs(changes[period])

    recent = list(changes)[-max(_CANDIDATES, 4 * season) :]
    fitting = [period for period in recent if changes[period] * direction >= 0]
    return max(reversed(fitting), key=surprise) if fitting else recent[-1]


def _named_periods(series: TimeSeries, question: str, now: datetime) -> Iterator[int]:
    # A period just after the last row may be the one whose data is missing.
    latest = min(now, series.start_of(max(series.cells) + 2) - timedelta(seconds=1))
    years = {int(year) for year in re.findall(r"\b(?:19|20)\d\d\b", question)}
    mentions = list(_NAMED.finditer(question))
    for found in mentions:
        try:
            unit, start = _span(found, now, latest, min(years) if len(years) == 1 else None)
        except ValueError:
            raise BadInput(f"{found[0]} is no date.") from None
        own = series.step.noun
        if found["shift"] and unit == own:
            yield series.period_of(now) - (found["shift"].casefold() != "this")
        elif unit in (own, "moment") or (unit == "day" and own == "week"):
            yield series.period_of(start)
        elif unit != "year" or len(mentions) == 1:
            raise BadInput(
                f"The question is about {found[0]}, but the series has one row for each {own}. "
                f"Ask for it by {unit}."
            )


def _span(
    found: re.Match[str], now: datetime, latest: datetime, year: int | None
) -> tuple[str, datetime]:
    """How long the named time is, and when it starts. Without a year, it is the last such one."""
    if found["iso"]:
        start = moment_of(found["iso"]) or datetime.fromisoformat(found["iso"])
        return {7: "month", 10: "day"}.get(len(found["iso"]), "moment"), start
    if found["lone_year"]:
        return "year", datetime(int(found["lone_year"]), 1, 1)
    if found["near"]:
        return "day", now - timedelta(days=found["near"].casefold() == "yesterday")
    if found["unit"]:
        return found["unit"].casefold(), now
    if found["quarter"]:
        unit, month = "quarter", 3 * int(found["quarter"]) - 2
    else:
        unit, month = (
            "month",
            [name[:3] for name in MONTHS].index(found["month"][:3].casefold()) + 1,
        )
    day = found["day"] or found["day_after"]
    year = int(found["year"] or found["quarter_year"] or year or 0)
    is_ahead = (month, int(day or 1)) > (latest.month, latest.day)
    start = datetime(year or latest.year - is_ahead, month, int(day or 1))
    return "day" if day else unit, start
