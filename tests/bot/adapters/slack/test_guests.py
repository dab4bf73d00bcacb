"""Guests are outsiders on every route, through the real SDK and the real application."""

from dataclasses import replace

import pytest

from bot.queue.sender import DeliveryError

QUERY = "/query SELECT name, salary FROM employee"
SALARY = "91,234"
FOR_GUESTS = 'outsiders = true\nsources = ["hr"]'


def everything_sent(slack):
    return str([message.versions for message in slack.messages])


@pytest.fixture
def start_bot(bot, hr_url):
    return lambda rules="": bot(rules, with_model=False, DATABASE_URL=hr_url)


async def test_a_guest_is_refused_on_every_route(slack, start_bot):
    ask = await start_bot()
    answer = await ask(slack.mention(QUERY, ts="1.0"))
    assert SALARY in slack.seen_in("CGENERAL")

    for payload in (
        slack.press(answer, "Steps", user="UGUEST"),
        slack.mention(QUERY, user="UGUEST"),
        slack.direct_message(QUERY, user="UGUEST"),
        slack.command(QUERY, user="UGUEST"),
        slack.command(QUERY, user="UGUEST", channel="CUNJOINED"),
    ):
        slack.messages.clear()
        refusal = await ask(payload)
        assert '[people."slack:UGUEST"]' in refusal.shown
        assert SALARY not in everything_sent(slack)


async def test_a_guest_with_a_rule_is_answered_and_the_workspace_still_is(slack, start_bot):
    ask = await start_bot(f'[people."slack:UGUEST"]\n{FOR_GUESTS}')
    for user in ("UGUEST", "UANN"):
        await ask(slack.direct_message(QUERY, user=user))
        assert SALARY in slack.seen_in(f"D{user}")


async def test_where_a_guest_reads_every_route_answers_privately(slack, start_bot):
    ask = await start_bot()
    answer = await ask(slack.mention(QUERY, ts="1.0"))
    slack.members["CGENERAL"].append("UGUEST")

    for payload in (
        slack.message(QUERY, thread_ts="1.0"),
        slack.mention(QUERY),
        slack.command(QUERY),
    ):
        slack.messages.clear()
        await ask(payload)
        assert SALARY not in slack.seen_in("CGENERAL")
        assert SALARY in slack.seen_in("DUANN")
        assert "A guest can read that channel" in slack.seen_in("DUANN")
    slack.messages.clear()
    slack.files.clear()
    await ask(slack.press(answer, "CSV"))
    assert slack.seen_in("CGENERAL") == "[[], []]"


async def test_a_rule_for_the_channel_lets_its_guests_read(slack, start_bot):
    slack.members["CGENERAL"].append("UGUEST")
    ask = await start_bot(f'[channels."slack:CGENERAL"]\n{FOR_GUESTS}')
    await ask(slack.mention(QUERY))
    assert SALARY in slack.seen_in("CGENERAL")


async def test_a_large_channel_is_checked_with_one_list_of_people(slack, start_bot):
    crowd = {f"U{n}": {"team_id": "THOME"} for n in range(250)}
    slack.people |= {**crowd, "ULAST": {"team_id": "THOME", "is_restricted": True}}
    slack.members["CGENERAL"] += crowd
    slack.members["CPRIVATE"] += [*crowd, "ULAST"]
    ask = await start_bot()

    for channel in ("CGENERAL", "CPRIVATE"):
        await ask(slack.mention(QUERY, channel=channel))

    assert SALARY in slack.seen_in("CGENERAL")
    assert SALARY not in slack.seen_in("CPRIVATE")
    assert (slack.calls.count("users.list"), slack.calls.count("users.info")) == (3, 2)


@pytest.mark.parametrize("method", ["conversations.members", "conversations.info"])
async def test_unknown_readers_get_nothing(slack, start_bot, method):
    ask = await start_bot()
    slack.fail(method, "missing_scope", times=9)
    await ask(slack.mention(QUERY))
    assert SALARY not in slack.seen_in("CGENERAL")
    assert SALARY in slack.seen_in("DUANN")


async def test_an_unknown_asker_is_told_to_ask_again(slack, start_bot):
    ask = await start_bot()
    slack.fail("users.info", "missing_scope")
    assert "Ask again" in (await ask(slack.direct_message(QUERY))).shown
    assert SALARY not in everything_sent(slack)
    await ask(slack.direct_message(QUERY))
    assert SALARY in slack.seen_in("DUANN")


async def test_a_mention_in_a_channel_that_is_about_to_be_shared_is_refused(slack, start_bot):
    ask = await start_bot()
    slack.channels["CGENERAL"]["is_pending_ext_shared"] = True
    assert '[channels."slack:CGENERAL"]' in (await ask(slack.mention(QUERY))).shown


async def test_a_scheduled_post_looks_for_guests_each_time(slack, start_bot):
    ask = await start_bot()
    await ask(slack.mention(f"/schedule daily at 9 {QUERY}"))
    [schedule_id] = await ask.app.services.schedules.entries()

    async def post(owner="slack:UANN"):
        request = await ask.adapter.request_in("slack:CGENERAL", owner)
        return await ask.app.assistant.answer(replace(request, text=f"/schedule run {schedule_id}"))

    assert (await post()).results
    assert "a guest" in (await post("slack:UGUEST")).run.error
    slack.fail("conversations.members", "fetch_members_failed")
    with pytest.raises(DeliveryError):
        await post()
    slack.members["CGENERAL"].append("UGUEST")
    refused = await post()
    assert (refused.run.outcome, refused.results) == ("refused", ())


async def test_the_apps_oauth_credentials_in_the_environment_change_nothing(
    slack, start_bot, monkeypatch
):
    monkeypatch.setenv("SLACK_CLIENT_ID", "1.2")
    monkeypatch.setenv("SLACK_CLIENT_SECRET", "made-up")
    ask = await start_bot()
    await ask(slack.mention(QUERY))
    assert SALARY in slack.seen_in("CGENERAL")
