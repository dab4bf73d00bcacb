import time
from dataclasses import replace

import pytest

from bot.queue.sender import DeliveryError, PlatformDown
from bot.render.captions import SENT_PRIVATELY
from core.types.reply import Chart, File, Overflow, Query, Reply, Series, Table, Text
from tests.support.slack_limits import TABLES

TABLE = Table(("name", "salary"), (("Ann", 91_000), ("Bo", 5)))
LONG_TABLE = Table(("name", "salary"), tuple((f"person {n}", 91_000) for n in range(500)))
ANSWER = Reply((Text("Ann earns most."), TABLE, Query("SELECT * FROM pay", "sql", "hr", 1)))
SECRET = Reply((Text("Ann earns most."), LONG_TABLE), private=True)
THREAD = {"user": "UANN", "channel": "CGENERAL", "thread_ts": "1.0"}


@pytest.fixture
def without_status(slack):
    slack.fail("assistant.threads.setStatus", "unknown_method")
    slack.fail("agents.sessions.setStatus", "feature_disabled")


@pytest.mark.usefixtures("without_status")
async def test_the_status_becomes_the_preview_and_then_the_answer(slack, begin):
    sender = await begin()
    [message] = slack.messages
    assert (message.thread_ts, message.shown) == ("1.0", "⏳ Working on it")

    await sender.preview(Reply((LONG_TABLE,)))
    assert message.table[1] == ["person 0", "91,000"]
    await sender.deliver(Reply((Text("All earn the same."), LONG_TABLE)))

    assert slack.messages == [message]
    assert message.shown.startswith("All earn the same.")
    assert [(file.name, file.thread_ts) for file in slack.files] == [("result.csv", "1.0")]
    for sent in message.versions:
        assert (sent["unfurl_links"], sent["unfurl_media"], sent["parse"]) == (False, False, "none")


@pytest.mark.usefixtures("without_status")
async def test_a_burst_of_steps_costs_one_edit_that_shows_the_latest(slack, begin, monkeypatch):
    monkeypatch.setattr("bot.adapters.slack.progress.STEP_SECONDS", 0.05)
    sender = await begin()
    for number in range(30):
        await sender.progress(f"Step {number}")

    await slack.until(lambda: "Step 29" in slack.messages[0].shown)
    assert slack.calls.count("chat.update") == 1


@pytest.mark.usefixtures("without_status")
async def test_waiting_steps_do_not_delay_or_outlive_the_answer(slack, begin):
    outlets = [await begin() for _ in range(5)]
    began = time.monotonic()
    for sender in outlets:
        await sender.progress("Running the query")
    for sender in outlets:
        await sender.deliver(ANSWER)

    assert time.monotonic() - began < 3
    assert slack.calls.count("chat.update") == 5


@pytest.mark.usefixtures("without_status")
async def test_a_rush_of_questions_stays_within_the_limit_on_edits(slack, begin):
    for _ in range(60):
        sender = await begin()
        await sender.preview(Reply((TABLE,)))
        await sender.deliver(ANSWER)

    assert slack.calls.count("chat.update") == 30
    assert ["Ann earns most." in message.shown for message in slack.messages] == [True] * 60


@pytest.mark.parametrize("reply_to", [THREAD, {"user": "UANN"}])
@pytest.mark.usefixtures("without_status")
async def test_another_process_carries_on_in_the_same_message(slack, begin, reply_to):
    first = await begin(reply_to)
    before = list(slack.messages)

    receipts = await (await begin(first.reply_to)).deliver(ANSWER)

    assert slack.messages == before
    assert "Ann earns most." in before[-1].shown
    assert receipts == (f"message:{before[-1].channel}:{before[-1].ts}",)


@pytest.mark.usefixtures("without_status")
async def test_a_slow_step_cannot_overwrite_the_answer(slack, begin, monkeypatch):
    monkeypatch.setattr("bot.adapters.slack.progress.STEP_SECONDS", 0)
    sender = await begin()
    slack.delays["chat.update"] = 0.2
    await sender.progress("Running the query")
    await slack.until(lambda: "chat.update" in slack.calls)
    slack.delays.clear()

    await sender.deliver(ANSWER)

    await slack.until(lambda: len(slack.messages[0].versions) == 3)
    assert "Ann earns most." in slack.messages[0].shown


@pytest.mark.parametrize("rejected", [{*TABLES}, {*TABLES, "rich_text", "context"}])
@pytest.mark.usefixtures("without_status")
async def test_rejected_blocks_are_sent_again_plainer(slack, begin, rejected):
    slack.rejected_blocks = rejected
    sender = await begin()
    await sender.preview(Reply((TABLE,)))
    assert "91,000" in slack.messages[0].shown
    await sender.deliver(ANSWER)

    [message] = slack.messages
    assert bool(message.blocks) == (rejected == {*TABLES})
    for content in ("Ann earns most.", "91,000", "SELECT * FROM pay", "hr · 1 row"):
        assert content in message.shown


@pytest.mark.parametrize("rejected", [set(), {"rich_text"}])
async def test_a_3200_character_answer_arrives_whole(slack, begin, rejected):
    slack.rejected_blocks = rejected
    words = [f"wörd{n:03}" for n in range(400)]
    await (await begin()).deliver(Reply((Text(" ".join(words)),)))

    assert " ".join(m.shown for m in slack.messages).replace("`", "").split() == words


async def test_a_rate_limit_is_waited_out(slack, begin):
    sender = await begin()
    slack.fail("chat.postMessage", 429)
    began = time.monotonic()
    await sender.deliver(ANSWER)

    assert time.monotonic() - began >= 1
    assert [message.table for message in slack.messages] == [
        [["name", "salary"], ["Ann", "91,000"], ["Bo", "5"]]
    ]


@pytest.mark.parametrize("failure", [502, "internal_error"])
async def test_passing_trouble_is_tried_again(slack, begin, failure):
    sender = await begin()
    slack.fail("chat.postMessage", failure)
    await sender.deliver(ANSWER)

    [message] = slack.messages
    assert message.table


@pytest.mark.usefixtures("without_status")
async def test_a_deleted_status_gives_way_to_a_new_message(slack, begin):
    sender = await begin()
    slack.messages.clear()
    await sender.deliver(ANSWER)

    [message] = slack.messages
    assert (message.thread_ts, message.table[1]) == ("1.0", ["Ann", "91,000"])


async def test_a_failed_upload_is_admitted(slack, begin):
    slack.fail("files.getUploadURLExternal", "file_uploads_disabled")
    await (await begin()).deliver(Reply((LONG_TABLE,)))

    assert "could not attach result.csv (file_uploads_disabled)" in slack.messages[-1].shown


async def test_an_answer_that_the_channel_will_not_take_goes_to_the_asker(slack, begin):
    sender = await begin()
    slack.messages.clear()
    slack.channels["CGENERAL"]["is_member"] = False
    await sender.deliver(ANSWER)

    assert [(message.channel, bool(message.table)) for message in slack.messages] == [
        ("DUANN", True)
    ]


async def test_a_private_answer_and_its_file_stay_out_of_the_channel(slack, begin):
    await (await begin()).deliver(SECRET)

    answer, note = slack.messages
    assert note.shown == SENT_PRIVATELY
    assert (answer.channel, answer.table[1]) == ("DUANN", ["person 0", "91,000"])
    assert [file.channel for file in slack.files] == ["DUANN"]
    assert "Ann earns" not in slack.seen_in("CGENERAL")


async def test_a_private_answer_is_ephemeral_if_the_direct_message_fails(slack, begin):
    sender = await begin()
    slack.fail("chat.postMessage", "messages_tab_disabled")
    await sender.deliver(SECRET)

    answer, apology, note = slack.messages
    assert note.shown == SENT_PRIVATELY
    assert (answer.only_for, answer.thread_ts, answer.table[1][1]) == ("UANN", "1.0", "91,000")
    assert (apology.only_for, slack.files) == ("UANN", [])
    assert "could not attach result.csv" in apology.shown


async def test_a_private_answer_that_cannot_be_sent_is_not_posted_instead(slack, begin):
    sender = await begin()
    slack.fail("conversations.open", "user_not_visible", times=9)
    slack.fail("chat.postEphemeral", "user_not_in_channel", times=9)

    with pytest.raises(DeliveryError):
        await sender.deliver(SECRET)

    [status] = slack.messages
    assert "Ask me in a direct message" in status.shown
    assert "person 0" not in slack.seen_in("CGENERAL")


async def test_the_response_url_is_the_last_resort_of_a_slash_command(slack, begin):
    url = slack.command("pay?", channel="CUNJOINED")["response_url"]
    sender = await begin({"user": "UANN", "response_url": url})
    slack.messages.clear()
    slack.fail("chat.postMessage", "messages_tab_disabled", times=9)
    await sender.deliver(ANSWER)

    [answer] = slack.messages
    assert (answer.channel, answer.only_for, answer.table[1][0]) == ("CUNJOINED", "UANN", "Ann")


async def test_rows_on_disk_are_counted_and_uploaded_even_at_the_second_try(slack, begin):
    table = replace(LONG_TABLE, overflow=Overflow((f"extra {n}", n) for n in range(9_500)))
    slack.fail("upload", 503)
    await (await begin()).deliver(Reply((table,)))

    [message], [file] = slack.messages, slack.files
    assert "Showing 100 of 10,000 rows" in message.shown
    assert file.content.splitlines()[10_000:] == [b"extra 9499,9499"]


async def test_a_file_that_is_cut_says_how_much_it_holds(slack, begin, monkeypatch):
    monkeypatch.setattr("bot.adapters.slack.render.text._FILE_BYTES", 1_000)
    await (await begin()).deliver(Reply((LONG_TABLE,)))

    rows = len(slack.files[0].content.splitlines()) - 1
    assert f"holds only {rows} of the 500 rows" in slack.messages[-1].shown


CHART = Chart("Pay", "bar", "name", "salary", ("Ann", "Bo"), (Series("salary", (9, 5)),))


async def test_a_chart_and_a_report_arrive_as_files(slack, begin):
    await (await begin()).deliver(Reply((CHART, File("pay", "Pay", (Text("Ann earns most."),)))))

    image, markdown, html = slack.files
    assert (image.name, markdown.name, html.name) == ("chart.png", "pay.md", "pay.html")
    assert (image.content[1:4], image.alt_text) == (b"PNG", CHART.description)
    assert b"Ann earns most" in markdown.content
    assert "pay.md and pay.html" in slack.messages[0].shown


async def test_a_chart_that_cannot_be_drawn_does_not_cost_the_answer(slack, begin, monkeypatch):
    monkeypatch.setattr("bot.adapters.slack.render.text.to_png", lambda chart: 1 / 0)
    await (await begin()).deliver(Reply((CHART, LONG_TABLE)))

    assert [file.name for file in slack.files] == ["result.csv"]
    assert "could not attach chart.png" in slack.messages[-1].shown


@pytest.mark.usefixtures("without_status")
async def test_a_reply_waits_for_a_new_token_and_goes_nowhere_else(slack, begin):
    sender = await begin()
    slack.fail("chat.update", "token_revoked")
    with pytest.raises(PlatformDown):
        await sender.deliver(ANSWER)

    await sender.deliver(ANSWER)

    assert ["Ann earns most." in message.shown for message in slack.messages] == [True]
