"""User groups as roles, the asker's address, and what the admins are told."""

from datetime import timedelta

import pytest

from bot.scheduler import Scheduler

NAMES = "/query SELECT name FROM customer"
RULES = """admins = ["slack:UADMIN"]
[roles."slack:SREPS"]
rows = {"shop.customer" = "email = :asker_email"}
"""


@pytest.fixture(autouse=True)
def reps(slack):
    slack.groups["SREPS"] = ["UANN"]
    slack.people["UANN"]["profile"] = {"real_name": "Ann Ash", "email": "birch@mail.example"}


async def test_a_groups_rule_binds_its_members_also_in_a_schedule(bot, slack, shop_url):
    ask = await bot(RULES, DATABASE_URL=shop_url)

    own = await ask(slack.direct_message(NAMES))
    other = await ask(slack.direct_message(NAMES, user="UBO"))
    await ask(slack.direct_message("/schedule SELECT name, city FROM customer every hour"))
    scheduler = Scheduler(ask.app, {"slack": ask.adapter})
    for _ in range(2):
        await scheduler.tick()
        await scheduler.drain()
        ask.clock.now += timedelta(hours=1)

    assert "Birch" in own.shown
    assert "Alder" in other.shown
    assert "Québec" in slack.messages[-1].shown
    assert "Alder" not in slack.seen_in("DUANN")
    assert slack.calls.count("usergroups.list") == 1


@pytest.mark.parametrize("trouble", ["old manifest", "outage", "disabled"])
async def test_the_table_is_closed_while_groups_cannot_be_read(bot, slack, shop_url, trouble):
    if trouble == "old manifest":
        slack.granted_scopes.remove("usergroups:read")
    elif trouble == "outage":
        slack.fail("usergroups.list", "ratelimited")
    else:
        slack.groups.clear()
    ask = await bot(RULES, DATABASE_URL=shop_url)

    assert "could not read the groups" in (await ask(slack.mention(NAMES, user="UBO"))).shown
    assert "10.5" in (await ask(slack.mention("/query SELECT amount FROM payment"))).shown


async def test_a_thumb_down_reaches_the_admins_at_most_once_an_hour(bot, slack, shop_url):
    ask = await bot(RULES, DATABASE_URL=shop_url)
    scheduler = Scheduler(ask.app, {"slack": ask.adapter})

    async def told():
        await scheduler.tick()
        return [message.shown for message in slack.messages if message.channel == "DUADMIN"]

    assert await told() == []
    await slack.push(slack.press(await ask(slack.mention(NAMES)), "Bad answer"))
    await ask(await slack.fill_in("too few"))
    assert "1 correction: @threadquery /verify queue" in (await told())[0]
    await ask(slack.mention("Remember that a whale is a payment over 15"))
    assert len(await told()) == 1
    ask.clock.now += timedelta(hours=1)
    assert "1 proposed definition" in (await told())[1]
    ask.clock.now += timedelta(hours=2)
    assert len(await told()) == 2
