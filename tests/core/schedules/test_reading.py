"""What people type for a time or a threshold."""

from datetime import UTC, datetime
from decimal import Decimal
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from core.schedules.phrases import split_timing
from core.schedules.thresholds import split_threshold
from core.schedules.timing import Timing
from core.types.errors import BadInput

BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("text", "cron", "rest"),
    [
        ("health weekdays at 9:00", "0 9 * * 1-5", "health"),
        ("Weekdays at 9: health", "0 9 * * 1-5", "health"),
        ('"0 9 * * 1-5" health', "0 9 * * 1-5", "health"),
        ("health */5 * * * *", "*/5 * * * *", "health"),
        ("30 8 * * mon top 5 products", "30 8 * * MON", "top 5 products"),
        ("top 5 products every Monday at 8:30am", "30 8 * * 1", "top 5 products"),
        ("daily revenue every monday", "0 9 * * 1", "daily revenue"),
        ("every day at 8 monthly revenue", "0 8 * * *", "monthly revenue"),
        ("daily at 9 weekly active users", "0 9 * * *", "weekly active users"),
        ("daily 10 best products", "0 9 * * *", "10 best products"),
        ("mon, wed and fri at 5 pm health", "0 17 * * 1,3,5", "health"),
        ("health fri-mon at noon", "0 12 * * 0,1,5,6", "health"),
        ("health every day at 12am", "0 0 * * *", "health"),
        ("health at 9 and 17 daily", "0 9,17 * * *", "health"),
        ("health every 15 minutes", "*/15 * * * *", "health"),
        ("health every 6h on weekdays", "0 */6 * * 1-5", "health"),
        ("orders per month monthly", "0 9 1 * *", "orders per month"),
        ("report sales on the 15th of each month at 7:05", "5 7 15 * *", "report sales"),
        ("health on the last day of the month", "0 9 L * *", "health"),
        ("health quarterly", "0 9 1 1,4,7,10 *", "health"),
        ("revenue last month every monday", "0 9 * * 1", "revenue last month"),
        ("revenue per day weekly", "0 9 * * 1", "revenue per day"),
        ("daily at 9 the best products", "0 9 * * *", "the best products"),
    ],
)
def test_times(text, cron, rest):
    assert split_timing(text, BERLIN) == (Timing(cron, BERLIN), rest)


def test_a_zone_can_be_named():
    timing, rest = split_timing("health mondays at 9 in america/new_york", BERLIN)
    assert (timing.timezone.key, rest) == ("America/New_York", "health")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("health every other monday at 9", "other"),
        ("health every day except sunday", "except"),
        ("daily revenue at 5pm", "at 5pm"),
        ("daily at 9 UTC+2 health", "utc"),
        ("daily at 9 Berlin time health", "berlin time"),
        ("revenue every 2 weeks on monday at 9", "every 2 weeks"),
        ("health daily at 25:00", "no time of day"),
        ("health daily at 9 EST", "America/New_York"),
        ("health daily at 9 Europe/Atlantis", "time zone"),
        ("health every 7 minutes", "divide"),
        ("health on the 31st of each month", "last day"),
        ("health first monday of the month", "cron"),
        ("health 61 9 * * *", "bad minute"),
        ("0 9 30 2 * health", "cron"),
        ("0 9 * * health", "cron"),
    ],
)
def test_a_time_that_would_be_misread_is_refused(text, cause):
    with pytest.raises(BadInput, match=cause):
        split_timing(text, BERLIN)


@pytest.mark.parametrize(
    ("start", "slots"),
    [
        ("2027-03-27 12:00", ["2027-03-28 01:00", "2027-03-29 00:30"]),
        ("2027-10-30 12:00", ["2027-10-31 00:30", "2027-11-01 01:30"]),
        # From inside the repeated hour.
        ("2027-10-31 01:10", ["2027-11-01 01:30", "2027-11-02 01:30"]),
    ],
)
def test_half_past_two_comes_once_a_day_when_the_clocks_change(start, slots):
    after = Timing("30 2 * * *", BERLIN).after(datetime.fromisoformat(start).replace(tzinfo=UTC))
    assert [f"{slot:%Y-%m-%d %H:%M}" for slot in islice(after, 2)] == slots


@pytest.mark.parametrize(
    ("text", "limit", "rest"),
    [
        ("open orders above 1,500", (">", 1500), "open orders"),
        ("open tickets above 100 tickets", (">", 100), "open tickets"),
        ("stock drops to 0", ("<=", 0), "stock"),
        ("revenue below 1.5M", ("<", 1_500_000), "revenue"),
        ("stock when it drops below 2.5k", ("<", 2500), "stock"),
        ("```SELECT 1``` >= -3", (">=", -3), "```SELECT 1```"),
        ("SELECT n FROM t WHERE n > 5", None, "SELECT n FROM t WHERE n > 5"),
        ("SELECT n FROM t WHERE n > 5 if > 9", (">", 9), "SELECT n FROM t WHERE n > 5"),
    ],
)
def test_thresholds(text, limit, rest):
    found, left = split_threshold(text)
    assert (found and (found.comparison, found.value), left) == (
        limit and (limit[0], Decimal(limit[1])),
        rest,
    )


@pytest.mark.parametrize(
    "text", ["below 1,5", "above 1 000", "above 5%", "no more than 5", "is not above 5"]
)
def test_a_threshold_that_could_be_misread_is_refused(text):
    with pytest.raises(BadInput):
        split_threshold(f"stock {text}")
