"""Posts, alerts and notices arrive at least once, whichever step a crash or an outage falls in."""

import asyncio
from contextlib import contextmanager
from itertools import count
from unittest.mock import patch

import pytest

from bot.queue.sender import ChannelGone, DeliveryError
from memory.store import key
from tests.support.harness import change

pytestmark = pytest.mark.slow

COUNT = "SELECT COUNT(*) FROM customer"
TRIP = "INSERT OR IGNORE INTO customer (id, name) VALUES (4, 'Dogwood')"
RECOVER = "DELETE FROM customer WHERE id = 4"
WATCH = f"/watch {COUNT} above 3 every hour"
CHANNEL, OWNER = "slack:C1", "slack:U1"


@contextmanager
def crashing(app, step):
    """Ends the process at this step. Each write, run and delivery has a step before and after."""
    steps, crashes = count(), []

    def reach_step():
        if next(steps) >= step:
            crashes.append(step)
            raise asyncio.CancelledError

    def guarded(owner, name):
        original = getattr(owner, name)

        async def call(*arguments):
            reach_step()
            result = await original(*arguments)
            reach_step()
            return result

        return patch.object(owner, name, call)

    with (
        guarded(app.services.store, "put_field"),
        guarded(app.assistant, "answer"),
        guarded(app.queue, "deliver"),
    ):
        yield crashes


async def after_each_crash(serving, platform, clock, prepare, meanwhile=lambda: None):
    """For each step of the 14:00 turn: the posts, once another process has taken over."""
    dying, survivor = [await serving("[limits]\nschema_seconds = 0.001") for _ in range(2)]
    store, outcomes = survivor.app.services.store, []
    for step in count():
        clock.set("2026-12-25 12:00")
        await prepare(survivor)
        platform.posts.clear()
        with crashing(dying.app, step) as crashes:
            await dying.at("2026-12-25 14:00")
        if not crashes:
            break
        meanwhile()
        # The dead process's lease runs out.
        await store.delete_under(key("schedule-turn"))
        await survivor.at("2026-12-25 15:02")
        outcomes.append((platform.taken(CHANNEL), platform.taken(OWNER)))
        await survivor.at("2026-12-25 15:30")
        assert platform.posts == []
        for schedule_id in await survivor.app.services.schedules.entries():
            await survivor.app.services.schedules.delete(schedule_id)
        await store.delete_under(key("schedule-turn"))
        await store.delete_under(key("pace"))
    assert len(outcomes) >= 6
    return outcomes


async def test_a_post_survives_a_crash(serving, platform, clock):
    async def prepare(ask):
        await ask(f"/schedule daily at 14:00 {COUNT}")

    for posts, notices in await after_each_crash(serving, platform, clock, prepare):
        assert len(posts) in (1, 2)
        assert all("The answer is 3." in post for post in posts)
        assert notices == []


async def test_an_alert_survives_a_crash(serving, platform, clock, shop_url):
    async def prepare(ask):
        change(shop_url, TRIP)
        await ask(WATCH)

    for posts, _ in await after_each_crash(serving, platform, clock, prepare):
        assert len(posts) in (1, 2)
        assert all("Alert:" in post and "is 4" in post for post in posts)


async def test_an_alert_survives_a_crash_during_which_the_value_recovers(
    serving, platform, clock, shop_url
):
    async def prepare(ask):
        change(shop_url, TRIP)
        await ask(WATCH)

    outcomes = await after_each_crash(
        serving, platform, clock, prepare, lambda: change(shop_url, RECOVER)
    )
    alerted = [bool(posts) for posts, _ in outcomes]
    # Until the check's result is stored, no process knows that the watch has tripped.
    assert alerted == [False] * 3 + [True] * (len(outcomes) - 3)
    for posts, _ in outcomes[3:]:
        assert "Alert:" in posts[0]
        assert "Recovered:" in posts[-1]


async def test_a_recovery_survives_a_crash(serving, platform, clock, shop_url):
    async def prepare(ask):
        change(shop_url, TRIP)
        await ask(WATCH)
        await ask.at("2026-12-25 13:00")
        change(shop_url, RECOVER)

    for posts, _ in await after_each_crash(serving, platform, clock, prepare):
        assert len(posts) in (1, 2)
        assert all("Recovered:" in post for post in posts)


@pytest.mark.parametrize("news", ["failed", "works again"])
async def test_a_notice_survives_a_crash(serving, platform, clock, shop_url, news):
    async def prepare(ask):
        change(shop_url, "CREATE TABLE IF NOT EXISTS stock (n); INSERT INTO stock VALUES (9)")
        await ask("/watch hourly SELECT SUM(n) FROM stock below 5")
        change(shop_url, "DELETE FROM stock")
        if news == "works again":
            await ask.at("2026-12-25 13:00")
            change(shop_url, "INSERT INTO stock VALUES (9)")

    for posts, notices in await after_each_crash(serving, platform, clock, prepare):
        assert {news in post for post in posts} == {news in notice for notice in notices} == {True}


async def test_the_notice_of_a_pause_survives_a_crash(serving, platform, clock):
    platform.faults[CHANNEL] = ChannelGone("is_archived")

    async def prepare(ask):
        await ask(f"/schedule daily at 14:00 {COUNT}")

    for _, notices in await after_each_crash(serving, platform, clock, prepare):
        assert {"is paused" in notice for notice in notices} == {True}


@pytest.mark.parametrize("fault", [DeliveryError("down"), RuntimeError("a bug")])
async def test_an_alert_that_could_not_be_posted_arrives_after_the_value_recovers(
    serving, platform, shop_url, fault
):
    ask = await serving()
    await ask(WATCH)
    change(shop_url, TRIP)
    platform.faults[CHANNEL] = fault
    await ask.at("2026-12-25 13:00")
    change(shop_url, RECOVER)
    platform.faults.clear()
    await ask.at("2026-12-25 13:01")
    post = platform.taken()[0]
    assert "Alert: this watch tripped on Fri 2026-12-25 13:00" in post
    assert "Recovered:" in post


async def test_a_recovery_does_not_look_like_a_repeat_of_its_alert(serving, platform, shop_url):
    """Discord drops a post whose id it has just seen."""
    ask = await serving()
    change(shop_url, TRIP)
    await ask(WATCH)
    with crashing(ask.app, step=5):
        await ask.at("2026-12-25 13:00")
    change(shop_url, RECOVER)
    await ask.app.services.store.delete_under(key("schedule-turn"))
    await ask.at("2026-12-25 13:02")
    assert len(set(platform.request_ids)) == len(platform.taken()) == 2


async def test_a_notice_to_the_channel_waits_for_the_platform(serving, platform, shop_url):
    ask = await serving()
    await ask("/watch daily at 9 SELECT SUM(amount) FROM payment below 5")
    change(shop_url, "DELETE FROM payment")
    platform.faults[CHANNEL] = DeliveryError("down")
    await ask.at("2026-12-26 09:00")
    platform.faults.clear()
    await ask.at("2026-12-26 09:10")
    assert ["failed" in post for post in platform.taken()] == [True]


async def test_a_monthly_post_outlasts_a_source_that_is_down_for_hours(serving, platform, tmp_path):
    await (await serving())(f"/schedule monthly {COUNT}")
    ask, database = await serving(), tmp_path / "shop.sqlite"
    away = database.rename(tmp_path / "away")
    for hour in range(9, 17):
        await ask.at(f"2027-01-01 {hour:02}:00")
    assert ["failed" in post for post in platform.taken()] == [True]
    away.rename(database)
    await ask.at("2027-01-01 16:10")
    [post] = platform.taken()
    assert "This is late" in post
    assert "The answer is 3." in post
