from dataclasses import replace

import pytest

from bot.queue.sender import DeliveryError
from core.types.reply import Choices, Reply, Text
from core.types.request import Press
from tests.support.discord_server import SERVER_ID, ScriptedQueue, discord_server, labels, named

ANSWER = Reply((Text("The answer."),), run_id="a1", buttons=("steps", "bad", "schedule", "delete"))
LONG_ANSWER = replace(ANSWER, parts=(Text("word " * 600),))
ASIDE = Reply((Text("For you."),), aside=True)


async def answered(server, queue, then=ASIDE):
    await server.alice.send(server.channel, f"{server.mention} Sales?")
    queue.reply = then
    return server.posts(server.thread)[-1]


async def test_a_press_after_a_restart_is_the_pressers_own_request_and_answered_aside():
    before, after = ScriptedQueue(LONG_ANSWER), ScriptedQueue(ASIDE)
    async with discord_server(before) as server:
        answer = await answered(server, before)
        assert [labels(post) for post in server.posts(server.thread)] == [
            [],
            [["Steps", "👎", "Schedule", "Delete"]],
        ]
        role = server.guild.create_role("finance")
        bob = server.guild.add_member(server.env.create_user("bob"), roles=[role])
        await server.restart(after)
        result = await bob.click(answer, label="Steps")

        [request] = after.requests
        assert (request.text, request.press) == ("", Press("steps", "a1"))
        assert (request.channel, request.thread) == (named(server.channel), str(server.thread.id))
        assert (request.user, request.servers) == (named(bob), (f"discord:{SERVER_ID}",))
        assert named(role) in request.roles
        assert [(each.content, each.ephemeral) for each in result.followups] == [("For you.", True)]
        assert len(server.said(server.thread, viewer=server.alice)) == 2


@pytest.mark.parametrize(
    ("label", "action", "typed"),
    [("👎", "bad", "SELECT 1\nFROM t"), ("👎", "bad", ""), ("Schedule", "schedule", "daily at 9")],
)
async def test_a_dialog_becomes_the_press_even_across_a_restart(label, action, typed):
    before, after = ScriptedQueue(ANSWER), ScriptedQueue(ASIDE)
    async with discord_server(before) as server:
        dialog = await server.alice.click(await answered(server, before), label=label)
        assert len(before.requests) == 1
        await server.restart(after)
        result = await server.alice.submit_modal(dialog, {"text": typed} if typed else {})
        assert [request.press for request in after.requests] == [Press(action, "a1", typed)]
        assert [each.ephemeral for each in result.followups] == [True]


async def test_a_choice_is_pressed_by_its_number_and_answered_in_the_thread():
    queue = ScriptedQueue(Reply((Choices("Which?", ("shop", "hr")),), run_id="a1"))
    async with discord_server(queue) as server:
        await server.alice.click(await answered(server, queue, then=ANSWER), label="hr")
        assert queue.requests[1].press == Press("choice", "a1", "2")
        assert server.said(server.thread) == ["Which?", "The answer."]


async def test_an_aside_leaves_no_status_behind_and_never_turns_public():
    queue = ScriptedQueue(Reply((Choices("Which?", ("shop", "hr")),), run_id="a1"))
    async with discord_server(queue) as server:
        question = await answered(server, queue)
        server.env.inject_error("POST", "/webhooks/*", status=401, code=50027, times=None)
        await server.alice.click(question, label="hr")
        assert server.said(server.thread) == ["Which?"]
        assert server.said(server.alice.user.dm_channel) == ["For you."]


async def test_a_private_answer_takes_its_buttons_along():
    queue = ScriptedQueue(replace(ANSWER, private=True))
    async with discord_server(queue) as server:
        assert labels(await answered(server, queue)) == []
        await server.alice.user.click(server.posts(server.alice.user.dm_channel)[0], label="Steps")
        assert queue.requests[1].direct


@pytest.mark.parametrize("private", [False, True])
async def test_receipts_delete_every_message_wherever_it_went_and_can_be_used_twice(private):
    queue = ScriptedQueue(replace(LONG_ANSWER, private=private))
    async with discord_server(queue) as server:
        await answered(server, queue)
        await server.restart(ScriptedQueue())
        for _ in range(2):
            await server.adapter.sender(queue.requests[0]).retract(queue.receipts)
        assert server.said(server.thread) == server.said(server.alice.user.dm_channel) == []


async def test_a_follow_up_is_deleted_where_the_bot_cannot_see_until_its_token_lapses():
    queue = ScriptedQueue(ANSWER)
    async with discord_server(queue) as server:
        channel = await server.channel_without("view_channel", "send_messages")
        await server.alice.slash(channel, "ask", question="First?")
        await queue.sender.retract(queue.receipts)
        assert server.said(channel) == ["> First?"]

        await server.alice.slash(channel, "ask", question="Second?")
        await server.env.advance_time(16 * 60)
        server.env.inject_error("DELETE", "/channels/*", status=403, code=50001)
        with pytest.raises(DeliveryError, match="ask a moderator"):
            await queue.sender.retract(queue.receipts)
