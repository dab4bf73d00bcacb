"""Watches for the unusual, under a controlled clock."""

import random
from datetime import date, timedelta

import pytest

from tests.support.harness import change, text_of
from tests.support.scheduling import only_id

SIGNUPS = "SELECT day, SUM(people) AS signups FROM signup GROUP BY day"
TODAY = date(2026, 12, 25)


def add_day(url, day, web_factor=1.0):
    """Weekends have half as many."""
    chance, usual = random.Random(str(day)), 250 if day.weekday() > 4 else 500
    rows = [
        (str(day), way, round(usual * chance.gauss(1, 0.02) * (web_factor if way == "web" else 1)))
        for way in ("web", "app", "shop")
    ]
    change(url, f"PRAGMA synchronous = OFF; INSERT INTO signup VALUES {', '.join(map(str, rows))}")


@pytest.fixture
def history(shop_url):
    def fill(days=70, incidents=(10,), gaps=()):
        change(shop_url, "CREATE TABLE signup (day DATE, way TEXT, people INTEGER)")
        for back in range(days, 0, -1):
            if back not in gaps:
                add_day(shop_url, TODAY - timedelta(days=back), 0.2 if back in incidents else 1)

    return fill


@pytest.fixture
def live(shop_url, platform):
    async def through(ask, *factors):
        """The posts of each morning. A day whose factor is None gets no rows."""
        posts = []
        for n, factor in enumerate(factors):
            if factor is not None:
                add_day(shop_url, TODAY + timedelta(days=n), factor)
            await ask.at(f"{TODAY + timedelta(days=n + 1)} 09:00")
            posts.append("".join(platform.taken()))
        return posts

    return through


async def test_it_shows_when_it_would_have_fired(serving, history):
    history()

    made = await (await serving())(f"/watch unusual {SIGNUPS}")

    assert "it would have alerted 1 time: Tue 2026-12-15" in text_of(made)
    assert made.run.extras["watch"]["tripped"] is False


async def test_an_incident_alerts_once_with_its_cause_and_a_weekend_never(serving, history, live):
    history()
    ask = await serving()
    await ask(f"/watch unusual {SIGNUPS}")

    *quiet, alert, again, over = await live(ask, 1, 1, 1, 0.1, 0.1, 1)

    assert [*quiet, again] == [""] * 4
    assert "below its usual range. I expected" in alert
    assert "Way = web accounts for" in alert
    assert "Recovered" in over


async def test_a_missing_day_alerts_although_some_were_missing_before(serving, history, live):
    history(gaps=(8, 9, 30, 31))
    ask = await serving()
    await ask(f"/watch unusual {SIGNUPS}")

    [alert] = await live(ask, None)

    assert "Alert" in alert
    assert "its data may not have arrived" in alert


async def test_a_lasting_shift_becomes_usual(serving, history, live):
    history()
    ask = await serving()
    await ask(f"/watch unusual {SIGNUPS}")

    alert, over = filter(None, await live(ask, *[3] * 14))

    assert "above its usual range" in alert
    assert "I now take that as usual" in over


@pytest.mark.parametrize(
    ("option", "factors", "headings"),
    [
        ("--only drops", (1, 3, 1, 0), ["", "", "", "Alert"]),
        ("", (0.5, 1, 0), ["Alert", "Recovered", "Alert"]),
    ],
)
async def test_no_earlier_incident_mutes_a_new_one(
    serving, history, live, option, factors, headings
):
    history(incidents=(15, 30, 45))
    ask = await serving()
    await ask(f"/watch unusual {option} {SIGNUPS}")

    posts = await live(ask, *factors)

    assert [post.partition(":")[0][2:] for post in posts] == headings
    assert "new level" not in "".join(posts)


async def test_zero_never_becomes_usual(serving, history, live):
    history()
    ask = await serving()
    await ask(f"/watch unusual {SIGNUPS}".replace("people", "people * (way = 'web')"))

    [alert] = filter(None, await live(ask, *[0] * 10))

    assert "Alert" in alert


async def test_a_watch_for_drops_passes_over_a_rise(serving, history, live):
    history()
    ask = await serving()
    await ask(f"/watch unusual --only drops {SIGNUPS}")

    assert await live(ask, 3) == [""]


async def test_sensitivity_can_be_turned_up(serving, history, live):
    history()
    ask = await serving()
    await ask(f"/watch unusual --sensitivity low {SIGNUPS}")
    await ask(f"/watch sensitivity {await only_id(ask)} high")
    await ask(f"/watch unusual {SIGNUPS} ORDER BY day")

    [posts] = await live(ask, 0.91)

    assert posts.count("Alert") == 1


async def test_with_too_little_history_it_says_how_much_it_needs(serving, history):
    history(days=9)

    refused = await (await serving())(f"/watch unusual {SIGNUPS}")

    assert "I need 22 days that are over, and this series has 9" in refused.run.error


@pytest.mark.parametrize(
    ("words", "subject", "only"),
    [
        ("alert me if that drops unusually", "SELECT day", " --only drops"),
        ("Tell us when it's unusual.", "SELECT day", ""),
        ("alert me if this week's signups are unusual", "this week's signups", ""),
    ],
)
async def test_in_plain_words_it_may_point_to_the_last_answer(
    serving, history, words, subject, only
):
    history()
    ask = await serving()
    await ask(f"/query {SIGNUPS}")

    proposed = await ask(words)

    assert f"what is usual for “{subject}" in text_of(proposed)
    assert proposed.run.choices[0].endswith(only)
