"""The assistant pane, data tables and feedback buttons, and workspaces that lack them."""

import asyncio
from copy import deepcopy
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from core.types.reply import Reply, Table, Text
from core.types.request import Press
from tests.support.model_fake import sql
from tests.support.slack_fake import MANIFEST

FIRST_MANIFEST = YAML(typ="safe").load(Path(__file__).with_name("first_manifest.yaml").read_text())
NEWER = {"data_table", "context_actions"}
ANSWER = Reply(
    (Text("Ann earns most."), Table(("name", "salary"), (("Ann", 91_000), ("Bo", 5)))),
    run_id="run1",
    buttons=("steps", "good", "bad"),
)
SET_PROMPTS = "assistant.threads.setSuggestedPrompts"


@pytest.mark.parametrize("rejected", [set(), {"data_table"}, {"context_actions"}, NEWER])
async def test_a_rejected_block_is_replaced_and_not_sent_again(slack, begin, rejected):
    slack.rejected_blocks = rejected
    await (await begin()).deliver(ANSWER)
    slack.rejections.clear()
    await (await begin()).deliver(ANSWER)

    assert (len(slack.messages), slack.rejections) == (2, [])
    for message in slack.messages:
        assert message.block_types & NEWER == NEWER - rejected
        assert (message.table[1], len(message.buttons)) == (["Ann", "91,000"], 3)


async def test_one_message_that_is_too_long_does_not_cost_the_next_its_data_table(slack, begin):
    slack.fail("chat.postMessage", "msg_blocks_too_long")
    for _ in range(2):
        await (await begin()).deliver(ANSWER)

    assert ["data_table" in message.block_types for message in slack.messages] == [False, True]


async def test_feedback_buttons_vote_and_take_a_correction(slack, adapter, translate):
    await adapter.sender(await translate(slack.mention("pay?"))).deliver(ANSWER)
    [answer] = slack.messages

    good = await translate(slack.press(answer, "Good answer"))
    assert await translate(slack.press(answer, "Bad answer")) is None
    bad = await translate(await slack.fill_in("Net pay"))

    assert (good.press, bad.press) == (Press("good", "run1"), Press("bad", "run1", "Net pay"))


@pytest.mark.parametrize("with_model", [True, False])
async def test_a_suggested_question_is_answered(slack, model, bot, shop_url, with_model):
    ask = await bot(DATABASE_URL=shop_url, with_model=with_model)
    model.says(sql("SELECT COUNT(*) FROM customer"), "There are 3.")
    await slack.push(slack.pane_opened())
    *questions, help_ = await slack.until(lambda: slack.prompts.get(("DUANN", None)))
    [customers] = [each["message"] for each in questions if "customer" in each["title"]]
    assert slack.messages == []

    answer = await ask(slack.direct_message(customers))
    commands = await ask(slack.direct_message(help_["message"]))

    assert " 3." in answer.notification
    assert "/forget" in commands.shown


async def test_suggestions_name_only_what_the_person_may_see(slack, bot, hr_url):
    await bot('[people."slack:UANN"]\nsources = ["hr"]', DATABASE_URL=hr_url)
    for user in ("UANN", "UBO", "UGUEST"):
        await slack.push(slack.pane_opened(user=user))
    await slack.until(lambda: len(slack.prompts) == 3)

    named = [channel for (channel, _), each in slack.prompts.items() if "employee" in str(each)]
    assert named == ["DUANN"]


async def test_a_verified_question_is_suggested_only_to_who_may_run_it(slack, model, bot, hr_url):
    rules = """
        admins = ["slack:UADMIN"]
        [people."slack:UADMIN"]
        sources = ["hr"]
        [people."slack:UBO"]
        sources = ["hr"]
        hidden = ["hr.employee.salary"]
    """
    ask = await bot(rules, DATABASE_URL=hr_url)
    payroll, offices = "What is the payroll?", "Where are the offices?"
    for ts, question, query in (
        ("1.0", payroll, "SELECT SUM(salary) FROM employee"),
        ("2.0", offices, "SELECT town FROM office"),
    ):
        model.says(sql(query))
        await ask(slack.direct_message(question, user="UADMIN", ts=ts))
        await ask(slack.direct_message(f"/verify as {question}", user="UADMIN", thread_ts=ts))
    for user in ("UADMIN", "UBO", "UGUEST"):
        await slack.push(slack.pane_opened(user=user))
    await slack.until(lambda: len(slack.prompts) == 3)

    offered = {
        channel: {each["message"] for each in prompts[:-1]}
        for (channel, _), prompts in slack.prompts.items()
    }
    assert offered == {"DUADMIN": {payroll, offices}, "DUBO": {offices}, "DUGUEST": set()}


async def test_an_app_with_the_assistant_view_gets_prompts_in_each_thread(slack, connect):
    manifest = deepcopy(MANIFEST)
    manifest["features"]["assistant_view"] = manifest["features"].pop("agent_view")
    manifest["settings"]["event_subscriptions"]["bot_events"].append("assistant_thread_started")
    slack.install(manifest)
    await connect()
    thread = {"user_id": "UANN", "channel_id": "DUANN", "thread_ts": "1.0", "context": {}}
    await slack.push(slack.event("assistant_thread_started", assistant_thread=thread))

    assert list(await slack.until(lambda: slack.prompts)) == [("DUANN", "1.0")]


@pytest.mark.parametrize(("error", "next_user"), [(None, "UANN"), ("missing_scope", "UBO")])
async def test_prompts_are_not_sent_at_each_look(slack, translate, error, next_user):
    slack.fail(SET_PROMPTS, error)
    assert await translate(slack.pane_opened()) is None
    await slack.until(lambda: slack.prompts or slack.rejections)
    await asyncio.sleep(0.05)

    await slack.push(slack.pane_opened(user=next_user))
    await slack.push(slack.pane_opened(user="UADMIN", tab="home"))
    await asyncio.sleep(0.05)

    assert slack.calls.count(SET_PROMPTS) == 1


@pytest.mark.parametrize("rejects_all", [False, True])
async def test_an_app_from_the_first_manifest_keeps_working(
    slack, model, bot, shop_url, rejects_all
):
    slack.install(FIRST_MANIFEST)
    if rejects_all:
        slack.rejected_blocks = NEWER
        slack.fail("assistant.threads.setStatus", "missing_scope", times=9)
    ask = await bot(DATABASE_URL=shop_url)
    question = "Who are our customers?"
    model.says(*[sql("SELECT name FROM customer ORDER BY id"), "These three."] * 4)
    answers = [await ask(slack.mention(question, ts="1.0"))]
    assert bool(slack.rejections) == rejects_all
    slack.rejections.clear()

    answers.append(await ask(slack.message("And by name?", thread_ts="1.0")))
    answers += [await ask(payload(question)) for payload in (slack.direct_message, slack.command)]
    thanks = await ask(slack.press(answers[0], "👍" if rejects_all else "Good answer"))

    assert [answer.table[1] for answer in answers] == [["Alder"]] * 4
    assert answers[0].notification == ("Working on it" if rejects_all else "These three.")
    assert (thanks.shown, slack.rejections) == ("Thanks.", [])
