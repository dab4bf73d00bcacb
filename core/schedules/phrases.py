"""Reads a time such as "weekdays at 9:00 Europe/Berlin", or a cron line, from a command."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from core.schedules.timing import Timing
from core.types.errors import BadInput
from core.types.text import shorten

EXAMPLES = '"weekdays at 9:00", "mondays at 8am Europe/Berlin", "every 15 minutes" or "0 9 1 * *"'
_MOST_WORDS = 16
_QUOTES = "\"'`“”‘’"
_CRON = re.compile(r"(?:cron )?((?:[\d*][\d*/,-]* ){2}[\dl*][\w*/,-]* (?:[\w*/,#-]+ ?){2})")
_CRON_START = re.compile(r"\W?(?:cron )?(?:[\d*][\d*/,-]* ){2}[\d*]", re.IGNORECASE)
_ZONE = re.compile(r"(?:,? in)?,? \(?([a-z]+/[\w/+-]+|utc|gmt|[a-z]{1,3}[sd]?t)\)?(?: time)?$")
_ABBREVIATIONS = re.compile("[cemp][sd]?t|aest|bst|cest|cet|ist|jst")
# Beside a phrase, these would change its meaning: "every other monday at 9".
_QUALIFIER = re.compile(
    r"every|each|other|alternate|second|third|fourth|except|excluding|but|until|till|twice|between"
    r"|from|starting|next|tomorrow|at|biweekly|fortnightly|\d+(?:st|nd|rd|th)|\d+:\d+\w*|\*\S*",
)
_LEFT_OVER = re.compile(
    r"\A(?:(?:utc|gmt)[+-]\d|(?:in )?\w+ time\b)|\bevery (?:\d+|other|two|second) \w+"
    r"|(?:\A| )at \d\d?(?::\d\d| ?[ap]m)+(?: |\Z)"
)

_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_DAY = r"(?:sun|mon|tue(?:s)?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?)(?:days?)?"
_PIECE = re.compile(
    rf"""(?:every\ (?:(?P<count>\d{{1,4}})\ ?)?(?P<step>min(?:ute)?s?|h(?:ou)?rs?|(?<=\d)[mh])
    |(?P<hourly>hourly)
    |(?P<last>last\ day)
    |(?:(?P<date>\d{{1,2}})(?:st|nd|rd|th)|(?P<first>first))(?:\ day)?
    |(?P<period>daily|weekly|monthly|quarterly|weekdays?|weekends?|workdays?|mornings?
        |(?<=every\ )(?:day|week|quarter)|(?<=each\ )(?:day|week)|month)
    |(?P<from>{_DAY})(?:\ ?(?:-|–|to|through)\ ?(?P<to>{_DAY}))?
    |(?P<named>noon|midnight)
    |(?P<hour>\d{{1,2}})(?:[:.](?P<minute>\d\d))?\ ?(?P<half>[ap]\.?m\.?)?
    |(?P<filler>every|each|on|at|and|the|of)
    )(?:,?\ |,|$)""",
    re.VERBOSE,
)
_ENDS_IN_FILLER = re.compile(r"\b(?:every|each|on|at|and|the|of)$")
_ADJECTIVES = ("daily", "weekly", "monthly", "quarterly")


def read_timing(text: str, timezone: ZoneInfo) -> Timing:
    if timing := _timing(text, timezone):
        return timing
    raise BadInput(f"I cannot read “{shorten(text, 80)}” as a time. Write it like {EXAMPLES}.")


def split_timing(
    text: str, timezone: ZoneInfo, *, is_optional: bool = False
) -> tuple[Timing | None, str]:
    """The longest time phrase at the start or the end of the text, and the rest of the text."""
    words = list(re.finditer(r"\S+", text))
    for length in range(min(len(words), _MOST_WORDS), 0, -1):
        head, tail = words[length - 1].end(), words[-length].start()
        for phrase, rest, beside in ((text[:head], text[head:], 0), (text[tail:], text[:tail], -1)):
            # Where no time is needed, "daily revenue" is a question.
            is_adjective = is_optional and beside == 0 and phrase.casefold() in _ADJECTIVES
            if not is_adjective and (timing := _timing(phrase, timezone)):
                _check_nothing_is_left(phrase, rest.strip().casefold(), beside)
                return timing, rest.strip(" \n,:")
    if _CRON_START.match(text):
        raise BadInput("A cron line has five fields: minute, hour, day, month and weekday.")
    return None, text


def _check_nothing_is_left(phrase: str, rest: str, beside: int) -> None:
    neighbour = rest.split()[beside] if rest else ""
    if found := _QUALIFIER.fullmatch(neighbour) or _LEFT_OVER.search(rest):
        raise BadInput(
            f"I cannot read “{found[0].strip()}” together with “{phrase}”. Write the whole time at "
            f"the start or the end, like {EXAMPLES}."
        )


def _timing(phrase: str, timezone: ZoneInfo) -> Timing | None:
    plain = " ".join(re.sub(f"[{_QUOTES}]", "", phrase).casefold().split()).rstrip(":,")
    zone = _ZONE.search(plain)
    if zone and not (
        "/" in zone[1] or zone[1] in ("utc", "gmt") or _ABBREVIATIONS.fullmatch(zone[1])
    ):
        zone = None
    plain = plain[: zone.start()] if zone else plain
    line = _CRON.fullmatch(plain)
    cron = (
        line[1].strip().upper() if line and len(line[1].split()) == 5 else _cron_from_words(plain)
    )
    if cron is None:
        return None
    timing = Timing(cron, _zone(zone[1]) if zone else timezone)
    try:
        next(CronSim(cron, datetime.now(UTC)))
    except (CronSimError, StopIteration) as error:
        cause = str(error).lower() or "it never comes"
        raise BadInput(f"“{cron}” is no cron line that I can use: {cause}.") from error
    return timing


@cache
def _zones() -> dict[str, str]:
    return {name.casefold(): name for name in available_timezones()}


def _zone(name: str) -> ZoneInfo:
    # An abbreviation can stand for several zones, and for only half of the year.
    if _ABBREVIATIONS.fullmatch(name) or name not in _zones():
        raise BadInput(f"Name the time zone like Europe/Berlin or America/New_York, not {name}.")
    return ZoneInfo(_zones()[name])


@dataclass
class _CronParts:
    """What the words of a phrase have said so far."""

    step: tuple[str, str] | None = None
    """The minute and hour fields of an interval."""
    periods: set[str] = field(default_factory=set)
    weekdays: set[int] = field(default_factory=set)
    dates: list[str] = field(default_factory=list)
    times: list[tuple[int, int]] = field(default_factory=list)


def _cron_from_words(plain: str) -> str | None:
    """None if the words are not a time. They must be in lower case, with single spaces."""
    pieces: list[re.Match[str]] = []
    position = 0
    while position < len(plain):
        if not (piece := _PIECE.match(plain, position)):
            return None
        # A bare number is an hour only after "at", so that "daily 10 best" keeps its 10.
        is_bare = piece["hour"] and not (piece["minute"] or piece["half"])
        if is_bare and not re.search(r"\bat (?:[\d:apm ,]|and)*$", plain[:position]):
            return None
        # In "daily at 9 weekly users", the second one belongs to the question.
        if piece["period"] in _ADJECTIVES and any(
            p["period"] or p["from"] or p["step"] for p in pieces
        ):
            return None
        pieces.append(piece)
        position = piece.end()
    recurs = any(p["step"] or p["hourly"] or p["period"] or p["from"] or p["date"] for p in pieces)
    # "Orders per month" and "sales of the month" are questions.
    opens_question = re.match(
        r"(?:the (?!\d)|of |and )|(?:month|weekday|weekend|morning)\b(?! at| morning)", plain
    )
    is_question = opens_question or (plain.startswith(("last", "first")) and " of " not in plain)
    if not recurs or is_question or _ENDS_IN_FILLER.search(plain):
        return None
    parts = _CronParts()
    for piece in pieces:
        _add(parts, piece)
    return _cron(parts)


def _add(parts: _CronParts, piece: re.Match[str]) -> None:
    if piece["step"] or piece["hourly"]:
        parts.step = _interval(int(piece["count"] or 1), (piece["step"] or "h")[0])
    elif piece["last"] or piece["first"] or piece["date"]:
        parts.dates.append("L" if piece["last"] else str(int(piece["date"] or 1)))
    elif period := piece["period"]:
        if period.startswith(("weekday", "workday", "weekend")):
            parts.weekdays |= {0, 6} if period.startswith("weekend") else {1, 2, 3, 4, 5}
        else:
            parts.periods.add(period.removesuffix("ly"))
    elif piece["from"]:
        first, last = (_DAYS.index((day or piece["from"])[:3]) for day in piece.group("from", "to"))
        parts.weekdays |= {(first + ahead) % 7 for ahead in range((last - first) % 7 + 1)}
    elif piece["named"]:
        parts.times.append((12 if piece["named"] == "noon" else 0, 0))
    elif piece["hour"]:
        hour, minute, half = int(piece["hour"]), int(piece["minute"] or 0), piece["half"]
        if minute > 59 or hour > (12 if half else 23):
            raise BadInput(f"{piece[0].strip(' ,')} is no time of day.")
        parts.times.append((hour % 12 + 12 * half.startswith("p") if half else hour, minute))


def _interval(count: int, unit: str) -> tuple[str, str]:
    minutes = count * (60 if unit == "h" else 1)
    if 0 < minutes < 60 and 60 % minutes == 0:
        return f"*/{minutes}" if minutes > 1 else "*", "*"
    if minutes and minutes % 60 == 0 and 1440 % minutes == 0:
        return "0", {60: "*", 1440: "0"}.get(minutes, f"*/{minutes // 60}")
    raise BadInput(
        "An interval must divide an hour or a day evenly, such as 15 minutes or 6 hours."
    )


def _cron(parts: _CronParts) -> str:
    is_monthly = parts.dates or parts.periods & {"month", "quarter"}
    if (is_monthly and parts.weekdays) or (parts.step and parts.times):
        raise BadInput('That needs a cron line, such as "0 9 * * MON#1" for a first Monday.')
    if late := [date for date in parts.dates if date != "L" and int(date) > 28]:
        raise BadInput(f'Not every month has a day {late[0]}. Say "last day of the month".')
    times = parts.times or [(9, 0)]
    if len({minute for _, minute in times}) > 1:
        raise BadInput("Times with different minutes need a schedule each.")
    hours = ",".join(map(str, sorted({hour for hour, _ in times})))
    weekdays = sorted(parts.weekdays or ({1} if "week" in parts.periods else ()))
    days = "1-5" if weekdays == [1, 2, 3, 4, 5] else ",".join(map(str, weekdays))
    return " ".join(
        [
            *(parts.step or (str(times[0][1]), hours)),
            ",".join(parts.dates) or ("1" if is_monthly else "*"),
            "1,4,7,10" if "quarter" in parts.periods else "*",
            days or "*",
        ]
    )
