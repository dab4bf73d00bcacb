"""A relative question is scheduled with a relative query, and a fixed period keeps its dates."""

import json
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest

from core.schedules.dates import check_dates
from core.types.request import Press
from memory.store import key
from tests.support.harness import change, rows_of, text_of
from tests.support.model_fake import sql
from tests.support.scheduling import only_id

ASKED_ON = date(2026, 12, 22)
COUNT = "SELECT COUNT(*) FROM customer"
# SQLite reads the real clock, so these tests count from the real day.
TODAY = datetime.now(UTC).date()
QUESTION = "signups in the last 8 days"
FIXED = f"{COUNT} WHERE signed_up >= '{TODAY - timedelta(days=8)}'"
RELATIVE = f"{COUNT} WHERE signed_up >= date('now', '-8 days')"
TOO_LONG = RELATIVE.replace("-8", "-80")
NO_SENTENCE = ""


def check(questions, condition, asked_on=ASKED_ON):
    return check_dates(f"{COUNT} WHERE {condition}", questions.split(" < "), asked_on)


@pytest.mark.parametrize(
    ("questions", "condition"),
    [
        ("signups per week for the last 8 weeks", "d >= '2026-10-26'"),
        ("ARR right now", "month = '2026-12-01'"),
        ("current ARR", "month = '2026-12'"),
        ("late orders", "due < '2026-12-22'"),
        ("in the last 2 hours", "d > '2026-12-22 10:00'"),
        ("in the last 2 hours", "ts > 1797933600"),
        ("in the last 2 hours", "ts > 1797933600000"),
        ("yesterday", "date_key = 20261221"),
        ("yesterday", "d = '12/21/2026'"),
        ("yesterday", "n.d = date({year: 2026, month: 12, day: 21})"),
        ("last month", "period = 202611"),
        ("last month", "MONTH(d) = 11"),
        ("last month", "EXTRACT(MONTH FROM d) = 11"),
        ("last month", "strftime('%m', d) = '11'"),
        ("the previous month", 'd LIKE "2026-11%"'),
        ("this quarter", "quarter = '2026-Q4'"),
        ("this year", "YEAR(d) = 2026"),
        ("last 8 weeks", "d >= '2026-10-26' AND d < CURRENT_DATE"),
        ("from 2026-01-01 until today", "d BETWEEN '2026-01-01' AND '2026-12-22'"),
        ("2026 so far", "d BETWEEN '2026-01-01' AND '2026-12-22'"),
        ("and by store? < sales last month", "d >= '2026-11-01'"),
        ("That's wrong, leave out refunds < sales last month", "d >= '2026-11-01'"),
        ("sales last month < sales in November 2026", "d >= '2026-11-01'"),
        ("compare with March 2025 < sales last month", "m IN ('2025-03-01', '2026-11-01')"),
    ],
)
def test_dates_that_would_go_stale_are_found(questions, condition):
    assert check(questions, condition).goes_stale


@pytest.mark.parametrize(
    ("questions", "condition"),
    [
        ("in March 2026", "d >= '2026-03-01' AND d < '2026-04-01'"),
        ("in March", "d BETWEEN '2026-03-01' AND '2026-03-31 23:59:59'"),
        ("in March 2026", "YEAR(d) = 2026 AND MONTH(d) = 3"),
        ("in 2025", "d >= '2025-01-01' AND d < '2026-01-01'"),
        ("in Q4 2026", "d >= '2026-10-01' AND d < '2027-01-01'"),
        ("on 21 December", "d >= '2026-12-21' AND d < '2026-12-22'"),
        ("in the last quarter of 2025", "d >= '2025-10-01'"),
        ("in March 2026 and the previous month", "d >= '2026-02-01'"),
        ("Umsatz im Oktober 2026", "d >= '2026-10-01' AND d < '2026-11-01'"),
        ("now for March 2026 < sales last month", "d >= '2026-03-01'"),
        ("and by store? < sales in March 2026", "d >= '2026-03-01'"),
        ("from 2020 until today", "d BETWEEN '2020-01-01' AND CURRENT_DATE"),
        ("last month", "d >= now() - interval '1 month' AND active = 1 -- not '2026-11-01'"),
        ("last month", "TIMESTAMPDIFF(MONTH, d, NOW()) = 1 AND amount > 2000"),
        ("current plans", "valid_to = '9999-12-31' AND valid_from > '1970-01-01'"),
        ("orders today", "d = CURRENT_DATE AND cents < 2000000000"),
    ],
)
def test_dates_that_the_question_fixes_are_left_alone(questions, condition):
    assert check(questions, condition).unnamed == ()


@pytest.mark.parametrize("question", ["Umsatz letzte Woche", "ARR", "ARR < revenue in 2026"])
def test_an_unexplained_date_is_found_in_any_wording(question):
    assert check(question, "d >= '2026-12-14'").unnamed == ("2026-12-14",)


def test_the_day_of_asking_makes_no_difference():
    for day in (date(2026, 1, 1) + timedelta(days=step) for step in range(366)):
        assert check("2026 to date", f"d BETWEEN '2026-01-01' AND '{day}'", day).goes_stale
        assert check("last 30 days", f"d >= '{day - timedelta(days=30)}'", day).goes_stale
        assert not check("in 2026", "d >= '2026-01-01' AND d < '2027-01-01'", day).unnamed
        assert not check("in May 2026", "d BETWEEN '2026-05-01' AND '2026-05-31'", day).unnamed


def test_a_date_from_a_definition_is_named():
    query = "SELECT 1 WHERE d >= '2024-05-06' AND d < CURRENT_DATE"
    assert not check_dates(query, ["since launch until today"], ASKED_ON, "2024-05-06").unnamed


@pytest.fixture
async def ask(serving, shop_url, clock, model):
    clock.set(f"{TODAY} 12:00")
    change(
        shop_url,
        "UPDATE customer SET signed_up = date('now', CASE id WHEN 1 THEN '-2 days' "
        "ELSE '-30 days' END)",
    )
    return await serving('admins = ["slack:U1"]', model=model)


async def stored_queries(ask):
    return [e.schedule.query for e in (await ask.app.services.schedules.entries()).values()]


@pytest.mark.parametrize(
    "command", [f"/schedule daily at 9 {QUESTION}", f"/watch {QUESTION} above 0 daily at 9"]
)
async def test_the_model_is_asked_for_a_relative_query_once(ask, model, platform, command):
    model.says(sql(FIXED), NO_SENTENCE, sql(RELATIVE), NO_SENTENCE)
    made = await ask(command)
    assert FIXED in model.prompts[2]
    assert (RELATIVE in text_of(made), FIXED in text_of(made)) == (True, False)
    assert (rows_of(made), made.run.warnings) == ([[1]], ())
    assert [query.text for query in made.run.queries if query.used] == [RELATIVE]
    await ask.at(f"{TODAY + timedelta(days=1)} 09:00")
    [post] = platform.taken()
    assert (RELATIVE in post, QUESTION in post, len(model.requests)) == (True, True, 4)


@pytest.mark.parametrize("how", ["command", "button", "chart", "correction"])
async def test_an_earlier_answer_is_made_relative_too(ask, model, how):
    model.says(sql(FIXED), NO_SENTENCE)
    answer = await ask(QUESTION)
    if how == "chart":
        await ask("as a chart")
    if how == "correction":
        model.says(sql(f"{FIXED} AND id > 0"), NO_SENTENCE)
        await ask("leave out test accounts")
    model.says(sql(RELATIVE), NO_SENTENCE)
    if how == "button":
        made = await ask("", press=Press("schedule", answer.run.id, "daily"))
    else:
        made = await ask("/schedule daily")
    assert RELATIVE in text_of(made)
    assert await stored_queries(ask) == [RELATIVE]


@pytest.mark.parametrize("reply", [sql(FIXED), "CANNOT", sql(f"{FIXED} AND id > 0")])
async def test_nothing_is_scheduled_if_the_model_keeps_the_dates(ask, model, reply):
    tries = [reply, NO_SENTENCE] * 2 if reply != "CANNOT" else [reply] * 2
    model.says(sql(FIXED), NO_SENTENCE, *tries)
    made = await ask(f"/schedule daily {QUESTION}")
    assert "starts from the current date" in made.run.error
    assert await stored_queries(ask) == []


@pytest.mark.parametrize(("second", "warnings"), [(RELATIVE, []), (TOO_LONG, ["other-rows"])])
async def test_a_rewrite_that_covers_another_period_goes_back(ask, model, second, warnings):
    model.says(sql(FIXED), NO_SENTENCE, sql(TOO_LONG), NO_SENTENCE, sql(second), NO_SENTENCE)
    made = await ask(f"/schedule daily {QUESTION}")
    assert "returns other rows today" in model.prompts[4]
    assert [warning.kind for warning in made.run.warnings] == warnings
    assert await stored_queries(ask) == [second]


@pytest.mark.parametrize(("question", "calls"), [("in March 2005", 2), ("in launch week", 4)])
async def test_a_fixed_period_keeps_its_dates(ask, model, question, calls):
    query = f"{COUNT} WHERE signed_up >= '2005-03-01'"
    model.says(sql(query), NO_SENTENCE, sql(query), NO_SENTENCE)
    made = await ask(f"/schedule daily signups {question}")
    assert "the same on every run: 2005-03-01" in text_of(made)
    assert (await stored_queries(ask), len(model.requests)) == ([query], calls)


async def test_a_persons_own_query_is_scheduled_as_written(ask, model):
    await ask(f"/schedule daily {FIXED}")
    assert (await stored_queries(ask), model.requests) == ([FIXED], [])


@pytest.mark.parametrize("setup", ["model", "no model", "no rows for the model"])
async def test_a_verified_question_with_fixed_dates(ask, serving, model, tmp_path, shop_url, setup):
    context = {"verified": [{"questions": [QUESTION], "query": FIXED}]}
    (tmp_path / "shop.yaml").write_text(json.dumps(context))
    toml = f'[sources.main]\nurl = "{shop_url}"\ncontext = "shop.yaml"\n'
    toml += "[model]\nshare_rows = false" * (setup == "no rows for the model")
    ask = await serving(toml, model=None if setup == "no model" else model)
    model.says(sql(RELATIVE), NO_SENTENCE)
    made = await ask(f"/schedule daily {QUESTION}", source="main")
    if setup == "model":
        assert await stored_queries(ask) == [RELATIVE]
    else:
        assert "Give /schedule such a query" in made.run.error
        assert (await stored_queries(ask), model.requests) == ([], [])


@pytest.mark.parametrize(
    ("when", "zone"), [("8am Asia/Tokyo", "Asia/Tokyo"), ("8am", "Europe/Berlin")]
)
async def test_a_zone_named_in_the_time_is_that_of_the_query(serving, monkeypatch, when, zone):
    ask = await serving('timezone = "Europe/Berlin"')
    [configured] = ask.app.services.sources.values()
    query, zones = configured.source.query, []

    async def spy(text, *arguments, **options):
        zones.extend([options["timezone"].key] if text == COUNT else [])
        return await query(text, *arguments, **options)

    monkeypatch.setattr(configured.source, "query", spy)
    await ask(f"/schedule daily at {when} {COUNT}")
    await ask.at("2026-12-26 08:00")
    assert zones == [zone, zone]


@pytest.fixture
def upgraded(serving, clock):
    """Opens records that 532b50c wrote on 2026-12-22. Channel Cn has one, which Un owns."""

    async def start_app(**variables):
        clock.set("2026-12-22 12:20")
        ask = await serving(**variables)
        stored = json.loads((Path(__file__).parent / "stored_by_532b50c.json").read_text())
        for name, records in stored.items():
            for field, record in records.items():
                await ask.app.services.store.put_field(key(name), field, json.dumps(record))
        return ask

    return start_app


async def test_stored_schedules_with_moving_or_frozen_dates_pause_and_say_so(upgraded, platform):
    ask = await upgraded()
    first = await only_id(ask)
    assert "fixed dates" in rows_of(await ask("/schedule"))[0][3]
    assert f"/schedule resume {first}" in (await ask(f"/schedule run {first}")).run.error
    await ask.at("2026-12-22 12:20")
    await ask.at("2026-12-28 09:00")
    for n in (1, 2, 3):
        [notice], [line] = platform.taken(f"slack:U{n}"), platform.taken(f"slack:C{n}")
        assert notice.endswith(f"/schedule resume {await only_id(ask, channel=f'slack:C{n}')}")
        assert "is paused" in line
    for n, answer in ((4, "2."), (5, "3."), (6, "")):
        assert [f"The answer is {answer}" in p for p in platform.taken(f"slack:C{n}")] == [True]
    # 532b50c was killed while it posted this watch's alert.
    assert ["Alert:" in post for post in platform.taken("slack:C7")] == [True]
    assert platform.posts == []


@pytest.mark.parametrize("has_model", [True, False])
async def test_resuming_a_stored_schedule_gives_it_a_relative_query(
    upgraded, platform, model, has_model
):
    ask = await upgraded(model=model if has_model else None)
    await ask.at("2026-12-22 12:20")
    resume = f"/schedule resume {await only_id(ask)}"
    assert "Resume it in slack:C1" in (await ask(resume, channel="slack:U1")).run.error
    assert "Only an admin" in (await ask(f"{resume} {RELATIVE}", user="slack:U2")).run.error
    if has_model:
        model.says(sql(RELATIVE), NO_SENTENCE)
    else:
        assert f"{resume} QUERY" in (await ask(resume)).run.error
        assert "Nope" in (await ask(f"{resume} SELECT * FROM Nope")).run.error
        assert "paused" in rows_of(await ask("/schedule"))[0][3]
        resume += f" {RELATIVE}"
    resumed = text_of(await ask(resume))
    assert "next Mon 2026-12-28 09:00" in resumed
    assert RELATIVE in resumed
    platform.taken()
    await ask.at("2026-12-28 09:00")
    assert [RELATIVE in post for post in platform.taken()] == [True]


async def test_a_stored_schedule_is_not_made_twice(upgraded):
    ask = await upgraded()
    again = f"/schedule mondays at 9 {COUNT} WHERE signed_up < '2026-12-22'"
    assert "already scheduled" in text_of(await ask(again, channel="slack:C5"))


@pytest.mark.parametrize(
    ("question", "condition", "goes_stale"),
    [
        ("revenue this month", "month = 12", True),
        ("revenue this month", "strftime('%m', day) IN ('12')", True),
        ("revenue this quarter", "fiscal_quarter = 'Q4'", True),
        ("signups in the last 7d", "day >= '2026-12-22'", True),
        ("current customers", "ends < '2099-12-31'", False),
        ("signups this week", "day >= '2024-03-07' AND day >= date('now', '-7 day')", False),
    ],
)
def test_only_a_date_that_stands_for_the_present_goes_stale(question, condition, goes_stale):
    query = f"SELECT count(*) FROM t WHERE {condition}"
    assert check_dates(query, [question], date(2026, 12, 29)).goes_stale == goes_stale
