import pytest

from bot.queue.sender import ChannelGone, DeliveryError
from core.types.reply import Reply, Table, Text

LONG_TABLE = Table(("n",), tuple((n,) for n in range(200)))
REPORT = Reply((Text("Monday's report"), LONG_TABLE, LONG_TABLE, LONG_TABLE))


@pytest.fixture
async def sender(adapter):
    return adapter.sender(await adapter.request_in("slack:CGENERAL", "slack:UANN"))


async def test_the_audience_is_looked_up_anew(slack, adapter):
    requests = [
        await adapter.request_in(channel, user)
        for channel, user in (
            ("slack:CGENERAL", "slack:UANN"),
            ("slack:CGENERAL", "slack:0"),
            ("slack:CCONNECT", "slack:UANN"),
            ("slack:CCONNECT", "slack:UZED"),
            ("slack:UANN", "slack:UANN"),
        )
    ]
    await adapter.sender(requests[-1]).deliver(Reply((Text("It failed."),), private=True))

    assert all(request.unprompted and not request.text for request in requests)
    assert [request.shared_channel for request in requests] == [False, False, True, True, False]
    assert [request.outside_user for request in requests] == [False, False, False, True, False]
    assert [(message.channel, message.thread_ts) for message in slack.messages] == [("DUANN", None)]


async def test_what_is_gone_is_told_from_passing_trouble(slack, adapter):
    slack.channels["CPRIVATE"]["is_archived"] = True
    slack.people["UOLD"] = {"team_id": "THOME", "deleted": True}
    for channel, user, cause in (
        ("CPRIVATE", "UANN", "archived"),
        ("CDELETED", "UANN", "deleted"),
        ("CUNJOINED", "UANN", "not in the channel"),
        ("UOLD", "UOLD", "deactivated"),
        ("CGENERAL", "UOLD", "deactivated"),
    ):
        with pytest.raises(ChannelGone, match=cause):
            await adapter.request_in(f"slack:{channel}", f"slack:{user}")

    for failure in ("token_revoked", "account_inactive", "missing_scope", 404):
        slack.fail("conversations.info", failure)
        with pytest.raises(DeliveryError) as raised:
            await adapter.request_in("slack:CGENERAL", "slack:UANN")
        assert not isinstance(raised.value, ChannelGone)


async def test_a_post_is_one_new_message_with_the_rest_in_its_thread(slack, sender):
    assert await sender.open() is None
    await sender.progress("Working on it")
    receipts = await sender.deliver(REPORT)

    first, *rest = slack.messages
    assert (first.thread_ts, len(first.versions)) == (None, 1)
    assert first.shown.startswith("Monday's report")
    assert [each.thread_ts for each in (*rest, *slack.files)] == [first.ts] * 5
    assert len(receipts) == 6


async def test_a_post_goes_to_its_channel_or_nowhere(slack, sender):
    with pytest.raises(DeliveryError, match="more than this channel may see"):
        await sender.deliver(Reply(REPORT.parts, private=True))
    slack.fail("chat.postMessage", "invalid_auth")
    with pytest.raises(DeliveryError) as passing:
        await sender.deliver(REPORT)
    slack.channels["CGENERAL"]["is_archived"] = True
    with pytest.raises(ChannelGone, match="archived"):
        await sender.deliver(REPORT)

    assert not isinstance(passing.value, ChannelGone)
    assert (slack.messages, slack.files) == ([], [])


async def test_a_later_part_that_fails_is_admitted_and_not_raised(slack, sender):
    slack.fail("chat.postMessage", None)
    slack.fail("chat.postMessage", 404)
    await sender.deliver(REPORT)

    first, _third, note = slack.messages
    assert note.thread_ts == first.ts
    assert "lacks 1 message" in note.shown
    assert [file.name for file in slack.files] == ["result.csv", "result-3.csv"]
