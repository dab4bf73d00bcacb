"""Buttons, dialogs and deleting, with replies made by hand."""

from dataclasses import replace

import pytest

from bot.queue.sender import DeliveryError
from bot.render.captions import SENT_PRIVATELY
from core.types.reply import Choices, Reply, Table, Text
from core.types.request import Press

LONG_TABLE = Table(("n",), tuple((n,) for n in range(200)))
ANSWER = Reply(
    (Text("Here."), Choices("Which?", ("Gross", "Net"))),
    run_id="run1",
    buttons=("steps", "bad", "schedule", "delete"),
)


@pytest.fixture
def answer(slack, adapter, translate):
    async def answer(payload, reply=ANSWER):
        await adapter.sender(await translate(payload)).deliver(reply)
        return slack.messages[-1]

    return answer


async def test_a_press_is_a_request_of_whoever_pressed(slack, translate, answer):
    posted = await answer(slack.mention("revenue?", ts="1.0"))
    steps = await translate(slack.press(posted, "Steps", user="UBO"))
    choice = await translate(slack.press(posted, "Net"))

    assert (steps.press, choice.press) == (Press("steps", "run1"), Press("choice", "run1", "2"))
    assert (steps.text, steps.user, steps.channel) == ("", "slack:UBO", "slack:CGENERAL")
    assert (steps.thread, steps.shared_channel) == ("slack:CGENERAL:1.0", False)
    assert steps.id != choice.id


async def test_a_press_has_the_audience_of_its_moment(slack, translate, answer):
    direct = await answer(slack.direct_message("revenue?"))
    posted = await answer(slack.mention("revenue?"))
    slack.fail("conversations.info", "invalid_auth")
    unknown = await translate(slack.press(posted, "Steps"))
    slack.channels["CGENERAL"]["is_ext_shared"] = True
    colleague = await translate(slack.press(posted, "Steps"))
    outsider = await translate(slack.press(posted, "Steps", user="UZED", team="TZED"))

    assert (await translate(slack.press(direct, "Steps"))).channel == "slack:UANN"
    audiences = [
        (each.shared_channel, each.outside_user) for each in (unknown, colleague, outsider)
    ]
    assert audiences == [(True, False), (True, False), (True, True)]


async def test_in_a_grid_a_presser_of_a_sister_workspace_is_inside(slack, connect, inbox):
    slack.identity["enterprise_id"] = "EHOME"
    slack.people["UBO"] = {"team_id": "TSISTER", "enterprise_user": {"enterprise_id": "EHOME"}}
    adapter = await connect()
    await slack.push(slack.mention("revenue?"))
    await adapter.sender(inbox.pop()).deliver(ANSWER)
    for user, team in (("UBO", "TSISTER"), ("UZED", "TZED")):
        await slack.push(slack.press(slack.messages[0], "Steps", user=user, team=team))

    assert [request.outside_user for request in inbox] == [False, True]


async def test_a_dialog_becomes_the_press(slack, translate, answer):
    posted = await answer(slack.mention("revenue?", ts="1.0"))
    for label, typed, press in (
        ("👎", "", Press("bad", "run1")),
        ("👎", "It’s <net> &amp; more", Press("bad", "run1", "It’s <net> &amp; more")),
        ("👎", "SELECT ‘a’ < 1", Press("bad", "run1", "SELECT ‘a’ < 1")),
        ("Schedule", "weekdays at 9:00 ", Press("schedule", "run1", "weekdays at 9:00")),
    ):
        assert await translate(slack.press(posted, label)) is None
        request = await translate(await slack.fill_in(typed))
        assert (request.press, request.thread) == (press, "slack:CGENERAL:1.0")


async def test_a_dialog_that_does_not_open_is_admitted(slack, translate, answer):
    posted = await answer(slack.mention("revenue?"))
    slack.fail("views.open", "expired_trigger_id")
    await translate(slack.press(posted, "👎"))

    [apology] = await slack.until(lambda: slack.messages[1:])
    assert (apology.only_for, len(posted.versions)) == ("UANN", 1)
    assert "Press the button again" in apology.shown


async def test_an_aside_never_reaches_the_channel(slack, answer):
    posted = await answer(slack.mention("revenue?", ts="1.0"))
    before = slack.seen_in("CGENERAL")
    aside = Reply((Text("For you."),), aside=True)

    first = await answer(slack.press(posted, "Steps", user="UBO"), aside)
    slack.fail("chat.postEphemeral", "user_not_in_channel")
    second = await answer(slack.press(posted, "Steps", user="UBO"), aside)
    note = await answer(slack.press(posted, "Steps"), replace(aside, parts=(LONG_TABLE,)))

    for each in (first, second):
        assert (each.shown, each.only_for, each.thread_ts) == ("For you.", "UBO", "1.0")
    assert (note.shown, note.only_for) == ("I sent you result.csv in a direct message.", "UANN")
    assert [file.channel for file in slack.files] == ["DUANN"]
    assert slack.seen_in("CGENERAL") == before


async def test_an_aside_to_a_choice_leaves_no_status_behind(slack, adapter, translate, answer):
    posted = await answer(slack.mention("revenue?"))
    sender = adapter.sender(await translate(slack.press(posted, "Net")))
    await sender.progress("Working on it")
    await sender.deliver(Reply((Text("Too late."),), aside=True))

    assert [message.only_for for message in slack.messages] == [None, "UANN"]


async def test_a_private_answer_to_a_press_is_not_announced(slack, answer):
    posted = await answer(slack.mention("revenue?"))
    note = await answer(slack.press(posted, "Steps"), Reply((Text("Secret."),), private=True))

    assert (slack.messages[1].channel, slack.messages[1].shown) == ("DUANN", "Secret.")
    assert (note.shown, note.only_for) == (SENT_PRIVATELY, "UANN")


async def test_under_a_scheduled_post_an_aside_is_visible_and_an_answer_threads(
    slack, adapter, answer
):
    await adapter.sender(await adapter.request_in("slack:CGENERAL", "slack:UANN")).deliver(ANSWER)
    [post] = slack.messages

    aside = await answer(slack.press(post, "Steps"), Reply((Text("Steps."),), aside=True))
    public = await answer(slack.press(post, "Steps"), Reply((Text("Rows."),)))

    assert (aside.thread_ts, public.thread_ts, len(slack.messages)) == (None, post.ts, 3)


@pytest.mark.parametrize("private", [False, True])
async def test_receipts_delete_every_message_and_file(slack, adapter, translate, private):
    request = await translate(slack.mention("revenue?"))
    sender = adapter.sender(request)
    await sender.progress("Working on it")
    receipts = await sender.deliver(Reply((LONG_TABLE, LONG_TABLE), private=private))
    assert (len(slack.messages), len(slack.files)) == (2 + private, 2)

    slack.fail("files.delete", "cant_delete_file")
    with pytest.raises(DeliveryError, match=r"kept 1 of .*cant_delete_file"):
        await adapter.sender(request).retract(receipts)
    assert (len(slack.messages), len(slack.files)) == (0, 1)

    await adapter.sender(request).retract(receipts)
    assert slack.files == []
