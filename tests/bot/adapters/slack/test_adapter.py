"""What the adapter makes of Slack's payloads, through the real SDK."""

import asyncio
import time

import pytest

from bot.adapters.slack.adapter import ANSWERING_DIRECTLY
from bot.queue.sender import PlatformDown
from core.types.errors import SettingsError
from core.types.reply import Reply, Table
from tests.support.slack_fake import MANIFEST


async def test_a_mention_is_answered_in_the_thread_of_its_root(slack, translate):
    root = await translate(slack.mention("films &gt; 2h?", ts="1.000100"))
    follow_up = await translate(slack.mention("and by year?", ts="2.0", thread_ts="1.000100"))

    assert (root.text, root.channel, root.user) == ("films > 2h?", "slack:CGENERAL", "slack:UANN")
    assert (root.outside_user, root.shared_channel) == (False, False)
    assert root.id != follow_up.id
    assert root.thread == follow_up.thread
    assert follow_up.reply_to == {"user": "UANN", "channel": "CGENERAL", "thread_ts": "1.000100"}


async def test_an_edited_mention_keeps_its_id(slack, translate):
    first = await translate(slack.mention("flims?", ts="1.0"))
    edited = await translate(slack.mention("films?", ts="1.0", edited={"ts": "2.0"}))

    assert first.id == edited.id


async def test_a_direct_message_belongs_to_the_person(slack, translate):
    request = await translate(slack.direct_message("<@UBOT> /sources", subtype="file_share"))

    assert (request.text, request.channel, request.direct) == ("/sources", "slack:UANN", True)


async def test_other_events_are_acknowledged_and_left_alone(slack, translate):
    for payload in (
        slack.direct_message("hi", bot_id="BOTHER"),
        slack.direct_message("hi", user="UBOT"),
        slack.direct_message("hi", subtype="message_changed"),
        slack.mention("hi", bot_id="BOTHER"),
        slack.event("message", text="hi", channel="CGENERAL", channel_type="channel"),
        slack.event("reaction_added"),
    ):
        assert await translate(payload) is None


@pytest.mark.parametrize(
    ("teams", "outside"),
    [
        ({"user_team": "THOME"}, False),
        ({}, False),
        ({"user_team": "TTHEIRS"}, True),
        ({"user_team": "ETHEIRS"}, True),
        ({"team": "TTHEIRS"}, True),
        ({"team": None}, True),
    ],
)
async def test_in_slack_connect_only_our_own_team_is_inside(slack, translate, teams, outside):
    request = await translate(slack.mention("hi", channel="CCONNECT", **teams))

    assert (request.shared_channel, request.outside_user) == (True, outside)


async def test_a_colleague_in_another_workspace_of_the_grid_is_inside(slack, connect, inbox):
    slack.identity["enterprise_id"] = "EHOME"
    await connect()
    await slack.push(slack.mention("hi", team="TSISTER"))
    await slack.push(slack.mention("hi", channel="CCONNECT", user_team="EHOME"))

    assert [request.outside_user for request in inbox] == [False, False]


@pytest.mark.parametrize(
    ("channel", "shared"), [("CGENERAL", False), ("CCONNECT", True), ("CUNKNOWN", True)]
)
async def test_a_channel_is_shared_unless_slack_says_otherwise(slack, translate, channel, shared):
    payload = slack.mention("hi", channel=channel)
    del payload["is_ext_shared_channel"]

    assert (await translate(payload)).shared_channel is shared


async def test_a_slash_command_learns_who_reads_the_channel(slack, translate):
    ours = await translate(slack.command("schema film"))
    connected = await translate(slack.command("films?", channel="CCONNECT"))
    slack.channels["CGENERAL"]["is_pending_ext_shared"] = True
    invited = await translate(slack.command("films?"))

    assert (ours.text, ours.channel) == ("/schema film", "slack:CGENERAL")
    assert [each.shared_channel for each in (ours, connected, invited)] == [False, True, True]


async def test_a_slash_command_in_the_bots_direct_message_stays_there(slack, connect, inbox):
    await connect()

    assert await slack.push(slack.command("films?", channel="DUANN")) == {}
    assert (inbox[0].direct, inbox[0].reply_to["channel"]) == (True, "DUANN")


@pytest.mark.parametrize("channel", ["CUNJOINED", "CUNKNOWN", "DBETWEENPEOPLE"])
async def test_a_slash_command_before_an_unknown_audience_moves_to_a_direct_message(
    slack, connect, inbox, channel
):
    adapter = await connect()
    ack = await slack.push(slack.command("films?", channel=channel))
    await adapter.sender(inbox[0]).deliver(Reply((Table(("n",), ((1,),)),)))

    assert ack == {"text": ANSWERING_DIRECTLY}
    assert inbox[0].direct
    root, answer = slack.messages
    assert (root.channel, answer.channel, answer.thread_ts) == ("DUANN", "DUANN", root.ts)


async def test_a_slow_look_up_does_not_hold_back_the_acknowledgement(slack, translate, monkeypatch):
    monkeypatch.setattr("bot.adapters.slack.api.LOOKUP_SECONDS", 0.05)
    slack.fail("conversations.info", 429)
    began = time.monotonic()

    assert (await translate(slack.command("films?"))).direct
    assert time.monotonic() - began < 1


async def test_it_reconnects_when_slack_recycles_the_socket(slack, translate):
    [old] = await slack.until(lambda: slack.sockets)
    await old.send_json({"type": "disconnect", "reason": "refresh_requested"})
    await slack.until(lambda: slack.sockets and old not in slack.sockets)

    assert (await translate(slack.mention("still there?"))).text == "still there?"


@pytest.mark.parametrize("variable", ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"])
async def test_a_rejected_token_is_named_and_not_shown(slack, connect, caplog, variable):
    wrong = slack.environment()[variable] + "-revoked"

    with pytest.raises(SettingsError, match=rf"{variable} \(invalid_auth\)") as raised:
        await asyncio.wait_for(connect(**{variable: wrong}), 10)

    assert wrong not in str(raised.value) + caplog.text


async def test_an_unreachable_slack_is_not_blamed_on_the_token(slack, connect):
    slack.fail("auth.test", 404)

    with pytest.raises(PlatformDown, match="cannot be reached"):
        await connect()


async def test_the_manifest_asks_for_exactly_what_the_adapter_uses(slack, connect, inbox, tmp_path):
    (tmp_path / "threadquery.toml").write_text('admins = ["slack:SDATA"]')
    slack.people["UANN"]["profile"] = {"email": "ann@mail.example"}
    adapter = await connect()
    file = slack.attach("notes.md", b"Notes")
    await inbox.follow_ups.open("slack:CGENERAL:1.0", "slack:UANN")
    await inbox.follow_ups.open("slack:CPRIVATE:1.0", "slack:UANN")
    samples = {
        "app_mention": slack.mention("hi", files=[file]),
        "app_home_opened": slack.pane_opened(),
        "message.im": slack.direct_message("hi"),
        "message.channels": slack.message("by year", thread_ts="1.0"),
        "message.groups": slack.message("by year", thread_ts="1.0", channel="CPRIVATE"),
    }
    for name in MANIFEST["settings"]["event_subscriptions"]["bot_events"]:
        await slack.push(samples.pop(name))
    for channel in ("CHUDDLE", "CGENERAL", "CPRIVATE"):
        await slack.push(slack.command("hi", channel=channel))
    long_table = Table(("n",), tuple((n,) for n in range(200)))
    await adapter.sender(inbox[-1]).deliver(Reply((long_table,), private=True))
    await adapter.sender(inbox[0]).download(inbox[0].attachments[0], 100)
    await adapter.request_in("slack:CGENERAL", "slack:UANN")

    await slack.until(lambda: slack.prompts)
    assert (samples, len(inbox)) == ({}, 7)
    assert slack.used_scopes == set(MANIFEST["oauth_config"]["scopes"]["bot"])
