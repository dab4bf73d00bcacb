"""Slack's own status, the early rows, and an answer that is a message of its own."""

import asyncio
from dataclasses import replace

import pytest

from bot.queue.sender import PlatformDown
from bot.render.captions import SENT_PRIVATELY
from core.types.reply import Query, Reply, Table, Text

ROWS = Reply((Table(("name", "salary"), (("Ann", 91_000), ("Bo", 5))),))
ANSWER = Reply((Text("Ann earns most."), *ROWS.parts, Query("SELECT * FROM pay", "sql", "hr", 2)))
SET_STATUS = "assistant.threads.setStatus"
SET_SESSION = "agents.sessions.setStatus"


def in_channel(channel):
    return {"user": "UANN", "channel": channel, "thread_ts": "1.0"}


@pytest.mark.usefixtures("no_pauses")
async def test_steps_go_to_the_status_and_the_answer_notifies(slack, begin):
    sender = await begin()
    assert (slack.statuses, slack.messages) == ({("CGENERAL", "1.0"): "Working on it…"}, [])
    await sender.progress(f"Reading {'long ' * 40}.xlsx")
    await slack.until(lambda: slack.status_history[-1].startswith("Reading long"))

    await sender.deliver(ANSWER)

    [answer] = slack.messages
    assert (answer.notification, len(answer.versions)) == ("Ann earns most.", 1)
    assert (slack.statuses, slack.rejections) == ({}, [])
    assert "conversations.replies" not in slack.calls


async def test_a_burst_of_steps_costs_one_call_that_shows_the_latest(slack, begin):
    sender = await begin()
    for number in range(30):
        await sender.progress(f"Step {number}")

    await slack.until(lambda: len(slack.status_history) > 1)
    assert slack.status_history == ["Working on it…", "Step 29…"]


async def test_the_status_of_a_long_step_is_renewed(slack, begin, monkeypatch):
    monkeypatch.setattr("bot.adapters.slack.progress.RENEWAL_SECONDS", 0)
    await begin()

    await slack.until(lambda: len(slack.status_history) > 2)
    assert set(slack.status_history) == {"Working on it…"}


async def test_an_answer_that_goes_elsewhere_leaves_no_status(slack, begin):
    await (await begin()).deliver(replace(ANSWER, aside=True))

    assert (slack.statuses, slack.seen_in("CGENERAL")) == ({}, "[[], []]")


async def test_rows_are_not_posted_ahead_of_a_quick_sentence(slack, begin):
    sender = await begin()
    await sender.preview(ROWS)
    await sender.deliver(ANSWER)

    assert slack.calls.count("chat.postMessage") == 1


@pytest.mark.usefixtures("no_pauses")
@pytest.mark.parametrize("is_deleted", [True, False])
async def test_early_rows_give_way_to_the_answer_or_go_with_it(slack, begin, is_deleted):
    sender = await begin()
    await sender.preview(ROWS)
    [early] = await slack.until(lambda: list(slack.messages))
    assert "91,000" in early.notification
    slack.fail("chat.delete", None if is_deleted else "cant_delete_message")

    receipts = await sender.deliver(ANSWER)

    assert (early in slack.messages) != is_deleted
    assert slack.messages[-1].notification == "Ann earns most."
    await sender.retract(receipts)
    assert slack.messages == []


@pytest.mark.usefixtures("no_pauses")
@pytest.mark.parametrize("channel", ["CGENERAL", "CHUDDLE"])
async def test_private_rows_are_never_shown_early(slack, begin, channel):
    sender = await begin(in_channel(channel))
    await sender.preview(replace(ROWS, private=True))
    await asyncio.sleep(0.05)
    await sender.deliver(replace(ANSWER, private=True))

    shown = {message.channel: message for message in slack.messages}
    assert shown["DUANN"].notification == "You asked: pay? Ann earns most."
    assert shown[channel].shown == SENT_PRIVATELY
    assert "91,000" not in slack.seen_in(channel)


@pytest.mark.parametrize(
    ("error", "calls"), [("missing_scope", 1), ("unknown_method", 1), ("no_permission", 2)]
)
async def test_a_rejected_status_is_a_message_and_is_not_tried_again(slack, begin, error, calls):
    slack.fail(SET_STATUS, error, times=9)
    slack.fail(SET_SESSION, error, times=9)
    for channel in ("CGENERAL", "CGENERAL", "CPRIVATE", "CPRIVATE"):
        await (await begin(in_channel(channel))).deliver(ANSWER)

    assert [(m.notification, bool(m.table)) for m in slack.messages] == [
        ("Working on it", True)
    ] * 4
    assert slack.calls.count(SET_STATUS) == slack.calls.count(SET_SESSION) == calls


@pytest.mark.usefixtures("no_pauses")
@pytest.mark.parametrize("is_taken_over", [False, True])
async def test_without_the_deprecated_status_a_session_shows_work(slack, begin, is_taken_over):
    slack.fail(SET_STATUS, "method_deprecated")
    sender = await begin()
    await sender.progress("Running the query")
    assert (list(slack.sessions.values()), slack.messages) == (["processing"], [])

    await (await begin(sender.reply_to, step=None) if is_taken_over else sender).deliver(ANSWER)

    assert [message.notification for message in slack.messages] == ["Ann earns most."]
    assert (list(slack.sessions.values()), slack.calls.count(SET_SESSION)) == (["active"], 2)


async def test_an_outage_is_no_rejection(slack, begin):
    slack.fail(SET_STATUS, "ratelimited")
    await begin()
    await begin()

    assert (slack.status_history, slack.messages) == (["Working on it…"], [])


async def test_a_thread_that_the_bot_cannot_read_keeps_a_status_message(slack, begin):
    first = await begin(in_channel("CHUDDLE"))
    await first.deliver(ANSWER)

    assert [message.notification for message in slack.messages] == ["Working on it"]
    assert (slack.status_history, slack.rejections) == ([], [])


@pytest.mark.usefixtures("no_pauses")
@pytest.mark.parametrize("reply_to", [in_channel("CGENERAL"), {"user": "UANN"}])
@pytest.mark.parametrize("died_after", ["status", "rows", "answer"])
async def test_a_takeover_leaves_one_answer(slack, begin, reply_to, died_after):
    first = await begin(reply_to, id="question")
    noted = first.reply_to
    await (await begin(noted, id="question2")).deliver(Reply((Text("Another answer."),)))
    others = list(slack.messages)
    if died_after == "rows":
        await first.preview(ROWS)
        await slack.until(lambda: len(slack.messages) > len(others))
    elif died_after == "answer":
        await first.deliver(ANSWER)

    second = await begin(noted, step=None, id="question")
    receipts = await second.deliver(Reply((Text("Run again."),)))

    *before, answer = slack.messages
    assert (before, before[-1].shown, answer.shown) == (others, "Another answer.", "Run again.")
    assert receipts == (f"message:{answer.channel}:{answer.ts}",)


async def test_a_process_that_was_cut_off_overwrites_the_answer_of_its_successor(slack, begin):
    first = await begin(id="question", takeover_seconds=0)
    await (await begin(first.reply_to, step=None, id="question")).deliver(ANSWER)

    await first.deliver(ANSWER)

    assert [len(message.versions) for message in slack.messages] == [2]


async def test_a_takeover_waits_until_slack_says_what_is_posted(slack, begin):
    first = await begin(id="question")
    await first.deliver(ANSWER)
    second = await begin(first.reply_to, step=None, id="question")
    slack.fail("conversations.replies", "token_revoked")

    with pytest.raises(PlatformDown):
        await second.deliver(ANSWER)
    await second.deliver(ANSWER)

    assert len(slack.messages) == 1
