"""Reading "weekdays at 9:00 Europe/Berlin", or a cron line, at either end of a text."""

import re
from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from core.errors import BadInput
from core.schedules.cron_words import ADJECTIVES, cron_from_words
from core.schedules.timing import Timing
from core.text import shorten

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


def read_timing(text: str, timezone: ZoneInfo) -> Timing:
    if timing := _timing(text, timezone):
        return timing
    raise BadInput(f"I cannot read “{shorten(text, 80)}” as a time. Write it like {EXAMPLES}.")


def split_timing(
    text: str, timezone: ZoneInfo, *, is_optional: bool = False
) -> tuple[Timing | None, str]:
    """The longest phrase that opens or closes the text, and what is left."""
    words = list(re.finditer(r"\S+", text))
    for length in range(min(len(words), _MOST_WORDS), 0, -1):
        head, tail = words[length - 1].end(), words[-length].start()
        for phrase, rest, beside in ((text[:head], text[head:], 0), (text[tail:], text[:tail], -1)):
            # Where no time is needed, "daily revenue" is a question.
            is_adjective = is_optional and beside == 0 and phrase.casefold() in ADJECTIVES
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
    cron = line[1].strip().upper() if line and len(line[1].split()) == 5 else cron_from_words(plain)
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
