"""What people type for a time, a threshold or a relative date."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import islice
from zoneinfo import ZoneInfo

import pytest

from core.errors import BadInput
from core.schedules.dates import date_rules, on_day
from core.schedules.phrases import split_timing
from core.schedules.thresholds import split_threshold
from core.schedules.timing import Timing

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


@pytest.mark.parametrize(
    ("question", "written", "later"),
    [
        (
            "last month",
            ">= '2026-11-01' AND d < '2026-12-01'",
            ">= '2027-02-01' AND d < '2027-03-01'",
        ),
        (
            "last month",
            "BETWEEN '2026-11-01' AND '2026-11-30 23:59'",
            "BETWEEN '2027-02-01' AND '2027-02-28 23:59'",
        ),
        ("this month", "LIKE '2026-12%'", "LIKE '2027-03%'"),
        (
            "month to date",
            "BETWEEN '2026-12-01' AND '2026-12-25'",
            "BETWEEN '2027-03-01' AND '2027-03-03'",
        ),
        ("yesterday", "= '2026-12-24'", "= '2027-03-02'"),
        ("in the last 7 days", ">= '2026-12-18'", ">= '2027-02-24'"),
        ("in the past 3 months", ">= '2026-09-25'", ">= '2026-12-03'"),
        (
            "last week",
            ">= '2026-12-14' AND d < '2026-12-21'",
            ">= '2027-02-22' AND d < '2027-03-01'",
        ),
        (
            "last quarter",
            ">= '2026-07-01' AND d < '2026-10-01'",
            ">= '2026-10-01' AND d < '2027-01-01'",
        ),
        ("this year", "= 2026", "= 2027"),
        ("that are late", "< '2026-12-25'", "< '2027-03-03'"),
        ("in March 2026", ">= '2026-03-01'", ">= '2026-03-01'"),
        (
            "from 2020 until today",
            "BETWEEN '2020-01-01' AND '2026-12-25'",
            "BETWEEN '2020-01-01' AND '2027-03-03'",
        ),
    ],
)
def test_relative_dates_move_with_the_calendar(question, written, later):
    rules = date_rules([f"orders {question}"], f"WHERE year {written}", date(2026, 12, 25))
    assert on_day(f"WHERE year {written}", rules, date(2027, 3, 3)) == f"WHERE year {later}"


@pytest.mark.parametrize(
    ("question", "query"),
    [
        ("last month", "YEAR(d) = 2026 AND MONTH(d) = 11"),
        ("this month", "MONTH(d) = 12"),
        ("in the last 2 hours", "d > '2026-12-25 10:00'"),
        ("yesterday and the same day last week", "d IN ('2026-12-24', '2026-12-17')"),
        ("last month", "d >= '2026-11-03'"),
        ("since Monday", "d >= '2026-12-21'"),
    ],
)
def test_a_date_that_cannot_be_moved_is_refused(question, query):
    with pytest.raises(BadInput, match="current date"):
        date_rules([question], query, date(2026, 12, 25))


def month_start(day, back=0):
    for _ in range(back):
        day = day.replace(day=1) - timedelta(days=1)
    return day.replace(day=1)


def between(first, last):
    return f"amount > 2000 AND d BETWEEN '{first}' AND '{last}'"


def monday(day):
    return day - timedelta(days=day.weekday())


DAY = timedelta(days=1)
WINDOWS = {
    "last month": lambda d: between(month_start(d, 1), month_start(d) - DAY),
    "last full month": lambda d: f"d >= '{month_start(d, 1)}' AND d < '{month_start(d)}'",
    "last week": lambda d: between(monday(d) - 7 * DAY, monday(d) - 3 * DAY),
    "the past week": lambda d: between(d - 6 * DAY, d),
    "the last 30 days": lambda d: f"d >= '{d - 30 * DAY}'",
    "this morning": lambda d: f"d >= '{d} 00:00' AND d < '{d} 12:00'",
    "last night": lambda d: f"d >= '{d - DAY} 18:00' AND d < '{d} 06:00'",
    "this year": lambda d: f"amount > 2000 AND YEAR(d) = {d.year}",
    "this month against last month": lambda d: f"m IN ('{month_start(d)}', '{month_start(d, 1)}')",
}


@pytest.mark.parametrize("period", WINDOWS)
def test_a_period_means_the_same_whatever_the_day_it_was_asked_on(period):
    days = [date(2026, 12, 20) + step * DAY for step in range(75)]
    for asked_on in days:
        query = WINDOWS[period](asked_on)
        rules = date_rules(["and by store?", f"sales in {period}"], query, asked_on)
        for today in days[::7]:
            assert on_day(query, rules, today) == WINDOWS[period](today)


def test_month_to_date_asked_on_the_first_keeps_its_start():
    query = between("2027-01-01", "2027-01-01")
    rules = date_rules(["month to date", "revenue in 2027"], query, date(2027, 1, 1))
    assert on_day(query, rules, date(2027, 3, 15)) == between("2027-03-01", "2027-03-15")
