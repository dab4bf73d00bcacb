"""Schedules under a controlled clock, with a platform that records. Each SDK has its own tests."""

import asyncio
import uuid

import pytest

from bot.queue.sender import ChannelGone, DeliveryError
from bot.scheduler import Scheduler
from core.types.errors import SettingsError
from memory.store import key
from tests.support.harness import change, rows_of, text_of
from tests.support.scheduling import only_id
from tests.support.servers import server_url

COUNT = "SELECT COUNT(*) FROM customer"


async def test_it_is_echoed_in_the_channels_zone_and_posted_once(serving, platform):
    ask = await serving('[channels."slack:C1"]\ntimezone = "Europe/Berlin"')
    made = text_of(await ask("/schedule health weekdays at 9:00"))
    assert all(f"2026-12-{day} 09:00 CET" in made for day in (28, 29, 30))
    assert "already scheduled" in text_of(await ask("/schedule weekdays at 9am health"))
    await ask.at("2026-12-28 07:59")
    assert platform.taken() == []
    for moment in ("2026-12-28 08:00", "2026-12-28 08:00", "2026-12-28 08:01"):
        await ask.at(moment)
    [post] = platform.taken()
    assert "Healthy" in post
    assert "late" not in post


async def test_missed_slots_become_one_late_post_after_a_restart(serving, platform):
    await (await serving())(f"/schedule daily at 9 {COUNT}")
    restarted = await serving()
    await restarted.at("2026-12-28 15:00")
    await restarted.at("2026-12-28 15:01")
    [post] = platform.taken()
    assert "This is late: it was due Sat 2026-12-26 09:00 UTC. It stands for 3 slots" in post
    assert "The answer is 3." in post


@pytest.mark.parametrize("store", ["file", "redis"])
@pytest.mark.parametrize("day", ["2027-03-28", "2027-10-31"])
async def test_three_replicas_post_once_while_the_clocks_change(
    serving, platform, clock, store, day
):
    where = {"REDIS_URL": server_url("redis")} if store == "redis" else {}
    replicas = [await serving(**where) for _ in range(3)]
    here = {"channel": f"slack:C{uuid.uuid4().hex.upper()}"}
    clock.set(f"{day} 00:00")
    await replicas[0](f"/schedule daily at 2:30 Europe/Berlin {COUNT}", **here)
    for time in ("00:29", "00:30", "01:00", "01:10", "01:30", "02:30", "03:00"):
        await asyncio.gather(*(replica.at(f"{day} {time}") for replica in replicas))
    await replicas[1](f"/schedule delete {await only_id(replicas[2], **here)}", **here)
    assert len(platform.taken(here["channel"])) == 1


@pytest.mark.parametrize("meanwhile", ["another takes it", "it is deleted"])
async def test_a_run_that_is_overtaken_does_not_post(serving, platform, monkeypatch, meanwhile):
    slow, other = await serving(), await serving()
    await slow(f"/schedule daily at 9 {COUNT}")
    answer = slow.app.assistant.answer

    async def stall(request):
        answered = await answer(request)
        if meanwhile == "it is deleted":
            await other(f"/schedule delete {await only_id(other)}")
        else:
            await asyncio.sleep(0.6)
            await other.at("2026-12-26 09:02")
        return answered

    monkeypatch.setattr(Scheduler, "_renew", lambda *_: asyncio.sleep(0))
    monkeypatch.setattr(slow.app.assistant, "answer", stall)
    await slow.at("2026-12-26 09:00")
    assert len(platform.posts) == (meanwhile == "another takes it")


async def test_a_source_that_is_briefly_down_costs_no_slot(serving, platform, tmp_path):
    await (await serving())(f"/schedule mondays at 9 {COUNT}")
    ask, database = await serving(), tmp_path / "shop.sqlite"
    away = database.rename(tmp_path / "away")
    await ask.at("2026-12-28 09:00")
    assert "failed" in platform.taken()[0]
    away.rename(database)
    await ask.at("2026-12-28 09:01")
    assert "The answer is 3." in platform.taken()[0]


async def test_one_that_cannot_be_read_is_named_and_stops_no_other(serving, platform):
    ask = await serving()
    await ask(f"/schedule daily at 9 {COUNT}")
    await ask.app.services.store.put_field(key("schedules"), "abc123", '{"version": 2}')
    await ask.at("2026-12-26 09:00")
    assert len(platform.taken()) == 1
    assert "abc123" in text_of(await ask("health"))


async def test_pause_resume_run_and_delete_are_for_its_owner_or_an_admin(serving, platform):
    ask = await serving('admins = ["slack:U9"]')
    await ask(f"/schedule daily at 9 {COUNT}")
    own = await only_id(ask)
    assert "Only an admin" in (await ask(f"/schedule pause {own}", user="slack:U2")).run.error
    assert (
        "no schedule"
        in (await ask(f"/schedule run {own}", channel="slack:C2", user="slack:U2")).run.error
    )
    assert rows_of(await ask(f"/schedule run {own}", user="slack:U2")) == [[3]]
    await ask(f"/schedule pause {own}")
    await ask.at("2026-12-27 12:00")
    assert rows_of(await ask("/schedule list"))[0][3] == "paused"
    await ask(f"/schedule resume {own}", user="slack:U9")
    await ask.at("2026-12-27 12:01")
    assert platform.taken() == []
    await ask.at("2026-12-28 09:00")
    assert len(platform.taken()) == 1
    await ask(f"/schedule delete {own}")
    await ask.at("2026-12-29 09:00")
    assert platform.taken() == []


async def test_a_failure_is_told_at_once_again_each_day_and_when_it_ends(
    serving, platform, shop_url
):
    ask = await serving("[limits]\nschema_seconds = 0.001")
    await ask(f"/schedule hourly {COUNT}")
    change(shop_url, "ALTER TABLE customer RENAME TO client")
    for moment in ("2026-12-25 13:00", "2026-12-25 14:00", "2026-12-26 13:00"):
        await ask.at(moment)
    first, reminder = platform.taken("slack:U1")
    assert "customer" in first.partition("failed")[2]
    assert "3 times in a row" in reminder
    assert len(platform.taken()) == 2
    listed = rows_of(await ask("/schedule"))[0][3]
    assert listed == "failed 3 times. Its owner has been sent why."
    assert listed in text_of(await ask("health"))
    change(shop_url, "ALTER TABLE client RENAME TO customer")
    await ask.at("2026-12-26 14:00")
    assert "works again" in platform.taken("slack:U1")[0]


async def test_a_channel_that_is_gone_pauses_its_own_schedule_alone(serving, platform):
    ask = await serving()
    for channel in ("slack:C1", "slack:C2"):
        await ask(f"/schedule daily at 9 {COUNT}", channel=channel)
    platform.faults["slack:C1"] = ChannelGone("is_archived")
    for day in (26, 27):
        await ask.at(f"2026-12-{day} 09:00")
    [note] = platform.taken("slack:U1")
    assert "is paused" in note
    assert "is_archived" in rows_of(await ask("/schedule"))[0][3]
    assert len(platform.taken("slack:C2")) == 2


async def test_a_passing_fault_is_tried_again_and_the_news_is_not_lost(serving, platform, shop_url):
    ask = await serving()
    await ask("health")
    await ask("/schedule health daily at 9")
    change(shop_url, "CREATE TABLE refund (id INTEGER)")
    platform.faults = dict.fromkeys(("slack:C1", "slack:U1"), DeliveryError("service_unavailable"))
    for minute in range(0, 60, 10):
        await ask.at(f"2026-12-26 09:{minute:02}")
    platform.faults.clear()
    for moment in ("2026-12-26 09:51", "2026-12-26 10:00", "2026-12-26 10:30"):
        await ask.at(moment)
    [post] = platform.taken()
    assert "New in shop: refund" in post
    assert "This is late" in post
    assert "could not be posted" in platform.taken("slack:U1")[0]


async def test_the_rules_of_the_day_apply(serving, platform):
    email = "/schedule daily at 9 SELECT email FROM customer"
    await (await serving())(email)
    rules = '[channels."slack:C1"]\nsources = ["shop"]\nhidden = ["shop.customer.email"]\n'
    ask = await serving(rules + '[people."slack:U1"]\nsources = ["shop"]')
    await ask.at("2026-12-26 09:00")
    assert "mail.example" not in repr(platform.posts)
    assert "access rules" in platform.taken("slack:U1")[0]
    assert "direct message" in (await ask(email.replace("9", "10"))).run.error
    assert "Only members" in (await ask(email, outside_user=True)).run.error


async def test_a_watch_speaks_when_it_trips_and_when_it_recovers(serving, platform, shop_url):
    ask = await serving()
    assert "threshold" in (await ask(f"/watch {COUNT}")).run.error
    await ask(f"/watch {COUNT} above 3 every hour")
    await ask("/watch hourly SELECT name FROM customer WHERE city IS NULL", channel="slack:C2")
    said = []
    steps = [
        "",
        "INSERT INTO customer (id, name) VALUES (4, 'Dogwood')",
        "",
        "DELETE FROM customer WHERE id = 4",
        "",
    ]
    for hour, script in enumerate(steps, start=13):
        change(shop_url, script)
        await (await serving()).at(f"2026-12-25 {hour}:00")
        said.append(
            [post.split()[1] for c in ("slack:C1", "slack:C2") for post in platform.taken(c)]
        )
    assert said == [[], ["Alert:"] * 2, [], ["Recovered:"] * 2, []]


async def test_a_watch_on_a_missing_value_fails_and_is_not_calm(serving, platform, shop_url):
    ask = await serving()
    await ask("/watch --below 5 SELECT SUM(amount) FROM payment")
    change(shop_url, "DELETE FROM payment")
    await ask.at("2026-12-25 12:15")
    assert "COALESCE" in platform.taken("slack:U1")[0]


async def test_standing_schedules(serving, platform):
    standing = f"""
        admins = ["slack:U1"]
        [schedules.morning]
        channel = "slack:C1"
        when = "daily at 9"
        [schedules.crowd]
        channel = "slack:C2"
        when = "hourly"
        query = "{COUNT}"
        alert = "above 2"
    """
    ask = await serving(standing)
    await ask.at("2026-12-25 12:00")
    assert platform.posts == []
    await ask.at("2026-12-26 09:00")
    assert "no earlier report" in platform.taken()[0]
    assert "Alert" in platform.taken("slack:C2")[0]
    assert "threadquery.toml" in (await ask("/schedule delete morning")).run.error
    with pytest.raises(SettingsError, match=r"schedules\.morning.*whenever"):
        await serving(standing.replace("daily at 9", "whenever"))


async def test_one_that_nothing_posts_shows_as_overdue(serving, clock):
    ask = await serving('[schedules.unserved]\nchannel = "discord:1"\nwhen = "daily"')
    await ask(f"/schedule daily at 9 {COUNT}")
    await ask.at("2026-12-25 12:00")
    clock.advance(days=2)
    report = text_of(await ask("health"))
    assert "overdue since Sat 2026-12-26 09:00" in report
    assert "Other channels have 1 failing schedule" in report
