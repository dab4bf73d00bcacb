import pytest

from bot.adapters.discord.sender import DIRECT_MESSAGES_CLOSED, PARTLY_REFUSED, SENT_DIRECTLY
from bot.queue.sender import DeliveryError
from bot.render.captions import SENT_PRIVATELY
from core.types.reply import Query, Reply, Table, Text
from tests.support.discord_server import ScriptedQueue, discord_server

QUERY = Query("SELECT n FROM numbers", "sql", "shop", row_count=500)
LONG_RESULT = Reply((Table(("n",), tuple((n,) for n in range(500))), QUERY))
SECRET = Reply((Text("The salary is 90000."),), private=True)


def sends(server):
    return [call for call in server.env.http_requests if call.path.endswith("/messages")]


def close_direct_messages(server):
    path = f"/channels/{server.alice.user.dm_channel.id}/messages"
    server.env.inject_error("POST", path, status=403, code=50007, times=None)


async def test_the_status_becomes_the_answer_and_gains_the_csv():
    async with discord_server(ScriptedQueue(LONG_RESULT)) as server:
        await server.alice.send(server.channel, f"{server.mention} Numbers?")
        assert [call.json["content"] for call in sends(server)] == ["-# Working on it…"]
        [answer] = server.posts(server.thread)
        assert "All of it is in result.csv." in answer.content
        assert answer.flags.suppress_embeds
        assert len((await answer.attachments[0].read()).splitlines()) == 501


async def test_a_long_reply_arrives_whole_and_in_order_under_distinct_nonces():
    words = [f"word{n}" for n in range(700)]
    async with discord_server(ScriptedQueue(Reply((Text(" ".join(words)),)))) as server:
        await server.alice.send_dm("Talk")
        assert " ".join(server.said(server.alice.user.dm_channel)).split() == words
        nonces = [call.json["nonce"] for call in sends(server)]
        assert len(set(nonces)) == len(nonces) > 2


async def test_a_second_outlet_for_the_same_request_repeats_the_nonce():
    queue = ScriptedQueue()
    async with discord_server(queue) as server:
        await server.alice.send_dm("Sales?")
        await server.adapter.sender(queue.requests[0]).progress("Working on it")
        first, second = sends(server)
        assert first.json["nonce"] == second.json["nonce"]


async def test_an_outage_is_retried_under_the_same_nonce():
    async with discord_server(ScriptedQueue()) as server:
        server.env.inject_error("POST", "/channels/*/messages", status=503)
        await server.alice.send_dm("Sales?")
        failed, repeated = sends(server)
        assert failed.json["nonce"] == repeated.json["nonce"]
        assert server.said(server.alice.user.dm_channel) == ["The answer."]


@pytest.mark.parametrize(("status", "code"), [(403, 50013), (413, 40005)])
async def test_a_refused_file_is_left_out_and_that_is_said(status, code):
    async with discord_server(ScriptedQueue(LONG_RESULT)) as server:
        server.env.inject_error("PATCH", "/channels/*/messages/*", status=status, code=code)
        await server.alice.send(server.channel, f"{server.mention} Numbers?")
        [answer] = server.posts(server.thread)
        assert answer.attachments == []
        assert "of 500 rows. Discord would not take the file" in answer.content


async def test_with_the_status_deleted_the_answer_is_a_new_message():
    queue = ScriptedQueue(held=True)
    async with discord_server(queue) as server:
        await server.alice.send(server.channel, f"{server.mention} Sales?")
        await server.posts(server.thread)[0].delete()
        await queue.finish()
        assert server.said(server.thread) == ["The answer."]


async def test_a_status_that_cannot_be_edited_is_replaced():
    async with discord_server(ScriptedQueue()) as server:
        server.env.inject_error("PATCH", "/channels/*/messages/*", status=400, code=50083)
        await server.alice.send(server.channel, f"{server.mention} Sales?")
        assert server.said(server.thread) == ["The answer."]


async def test_a_command_is_answered_where_the_bot_may_not_post():
    async with discord_server(ScriptedQueue()) as server:
        channel = await server.channel_without("view_channel", "send_messages")
        result = await server.alice.slash(channel, "ask", question="Sales?")
        assert [each.content for each in result.followups] == ["The answer."]


async def test_an_answer_outlives_the_interactions_token():
    queue = ScriptedQueue(held=True)
    async with discord_server(queue) as server:
        channel = await server.channel_without("send_messages", "send_messages_in_threads")
        await server.alice.slash(channel, "ask", question="Sales?")
        await server.env.advance_time(16 * 60)
        await queue.finish()
        assert server.said(server.alice.user.dm_channel) == ["The answer."]


async def test_a_mention_where_the_bot_may_not_post_is_answered_directly():
    async with discord_server(ScriptedQueue()) as server:
        channel = await server.channel_without("send_messages", "send_messages_in_threads")
        await server.alice.send(channel, f"{server.mention} Sales?")
        assert server.said(server.alice.user.dm_channel) == ["The answer."]


@pytest.mark.parametrize(("closed", "note"), [(False, SENT_DIRECTLY), (True, PARTLY_REFUSED)])
async def test_an_answer_that_automod_blocks_is_accounted_for(closed, note):
    queue = ScriptedQueue(held=True)
    async with discord_server(queue) as server:
        await server.alice.send(server.channel, f"{server.mention} Sales?")
        path = f"/channels/{server.thread.id}/messages"
        server.env.inject_error("PATCH", f"{path}/*", status=400, code=200000)
        server.env.inject_error("POST", path, status=400, code=200000)
        if closed:
            close_direct_messages(server)
        await queue.finish()
        assert server.said(server.thread) == [note]


async def test_when_nothing_can_be_sent_the_queue_is_told():
    queue = ScriptedQueue()
    async with discord_server(queue) as server:
        await server.alice.send_dm("Sales?")
        close_direct_messages(server)
        with pytest.raises(DeliveryError):
            await server.adapter.sender(queue.requests[0]).deliver(queue.reply)


async def test_a_private_reply_goes_by_direct_message():
    async with discord_server(ScriptedQueue(SECRET)) as server:
        await server.alice.send(server.channel, f"{server.mention} Salary?")
        assert server.said(server.thread) == [SENT_PRIVATELY]
        assert server.said(server.alice.user.dm_channel) == [
            "You asked: Salary?\nThe salary is 90000."
        ]


async def test_with_direct_messages_closed_a_commands_private_reply_is_ephemeral():
    async with discord_server(ScriptedQueue(SECRET)) as server:
        close_direct_messages(server)
        result = await server.alice.slash(server.channel, "ask", question="Salary?")
        [answer] = result.followups
        assert answer.ephemeral
        assert "90000" in answer.content
        assert server.said(server.thread) == [SENT_PRIVATELY]


async def test_with_direct_messages_closed_a_mention_is_told_so():
    async with discord_server(ScriptedQueue(SECRET)) as server:
        close_direct_messages(server)
        await server.alice.send(server.channel, f"{server.mention} Salary?")
        assert server.said(server.thread) == [DIRECT_MESSAGES_CLOSED]


async def test_a_private_reply_never_fills_a_public_response_that_is_still_thinking():
    async with discord_server(ScriptedQueue(SECRET)) as server:
        close_direct_messages(server)
        server.env.inject_error("PATCH", "/webhooks/*", status=400, code=200000, times=None)
        await server.alice.slash(server.channel, "ask", question="Salary?")
        assert server.said(server.channel, viewer=server.alice) == ["", DIRECT_MESSAGES_CLOSED]


async def test_hostile_text_does_nothing_in_progress_preview_or_answer():
    hostile = "@everyone <@1> <@&2> [a](https://example.com) discord.gg/x ``` \x1b[2J"
    table = Table((hostile,), ((hostile,), ("plain",)))
    reply = Reply((Text(hostile), table, Query(hostile, "sql", hostile, row_count=2)))
    queue = ScriptedQueue(reply)
    async with discord_server(queue) as server:
        await server.alice.send(server.channel, f"{server.mention} Notes?")
        sender = server.adapter.sender(queue.requests[0])
        await sender.progress(hostile)
        await sender.preview(reply)
        for post in server.posts(server.thread):
            assert post.content.count("```") == 4
            assert post.flags.suppress_embeds
