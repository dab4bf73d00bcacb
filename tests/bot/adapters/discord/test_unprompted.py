from dataclasses import replace

import discord
import pytest

from bot.queue.sender import ChannelGone, DeliveryError
from core.types.reply import Reply, Text
from tests.support.discord_server import SERVER_ID, ScriptedQueue, discord_server, labels, named

REPORT = Reply((Text("All is well."),), run_id="a1", buttons=("delete",))


async def post(server, where, reply=REPORT):
    request = await server.adapter.request_in(named(where), named(server.alice))
    return await server.adapter.sender(replace(request, id="slot 1")).deliver(reply)


def sends(server):
    calls = server.env.http_requests
    return [call for call in calls if call.method == "POST" and call.path.endswith("/messages")]


@pytest.mark.parametrize("has_gateway", [True, False])
async def test_the_owner_has_todays_roles_and_none_after_leaving(has_gateway, monkeypatch):
    async with discord_server(ScriptedQueue()) as server:
        role = server.guild.create_role("finance")
        bob = server.guild.add_member(server.env.create_user("bob"), roles=[role])
        await server.env.settle()
        if not has_gateway:
            server.adapter.client._connection._guilds.clear()
            monkeypatch.setattr(server.adapter.client, "is_ready", lambda: False)

        async def requests():
            places = (server.channel, bob)
            return [await server.adapter.request_in(named(each), named(bob)) for each in places]

        in_channel, direct = await requests()
        assert (in_channel.unprompted, in_channel.direct, direct.direct) == (True, False, True)
        assert named(role) in set(in_channel.roles) & set(direct.roles)

        server.env.backend.guilds[SERVER_ID].members.pop(bob.id)
        in_channel, direct = await requests()
        assert (in_channel.roles, in_channel.servers) == ((), (f"discord:{SERVER_ID}",))
        assert (direct.roles, direct.servers) == ((), ())


async def test_a_post_is_a_new_message_and_a_retry_repeats_its_nonce():
    async with discord_server(ScriptedQueue()) as server:
        assert len(await post(server, server.channel)) == 1
        [message] = server.posts(server.channel)
        assert (message.content, labels(message)) == ("All is well.", [["Delete"]])
        await post(server, server.channel)
        first, second = sends(server)
        assert first.json["nonce"] == second.json["nonce"]

        await post(server, server.alice)
        assert server.said(server.alice.user.dm_channel) == ["All is well."]


async def test_a_private_thread_keeps_its_parents_rule_and_is_gone_once_locked():
    async with discord_server(ScriptedQueue()) as server:
        parent = server.adapter.client.get_channel(server.channel.id)
        thread = await parent.create_thread(name="hr", type=discord.ChannelType.private_thread)
        request = await server.adapter.request_in(named(thread), named(server.alice))
        assert (request.channel, request.parent_channel) == (named(thread), named(parent))
        await thread.edit(locked=True)
        with pytest.raises(ChannelGone, match="locked"):
            await post(server, thread)


@pytest.mark.parametrize(
    ("method", "path", "status", "code", "raised"),
    [
        ("GET", "/channels/*", 404, 10003, ChannelGone),
        ("GET", "/channels/*", 403, 50001, ChannelGone),
        ("GET", "/channels/*", 503, 0, DeliveryError),
        ("GET", "/guilds/*/members/*", 503, 0, DeliveryError),
        ("POST", "/channels/*", 403, 50013, ChannelGone),
        ("POST", "/channels/*", 403, 50007, ChannelGone),
        ("POST", "/channels/*", 400, 200000, DeliveryError),
    ],
)
async def test_a_lasting_failure_is_told_from_a_passing_one(method, path, status, code, raised):
    async with discord_server(ScriptedQueue()) as server:
        server.env.inject_error(method, path, status=status, code=code)
        with pytest.raises(DeliveryError) as caught:
            await post(server, server.channel)
        assert caught.type is raised
        assert server.said(server.channel) == server.said(server.alice.user.dm_channel) == []


async def test_a_channel_that_takes_no_posts_or_is_mistyped_is_gone():
    async with discord_server(ScriptedQueue()) as server:
        for channel in (named(server.guild.create_forum_channel("ideas")), "discord:general"):
            with pytest.raises(ChannelGone):
                await server.adapter.request_in(channel, named(server.alice))


async def test_a_private_reply_is_posted_nowhere():
    async with discord_server(ScriptedQueue()) as server:
        with pytest.raises(DeliveryError, match="more than this channel may see"):
            await post(server, server.channel, replace(REPORT, private=True))
        assert sends(server) == []


async def test_once_the_first_message_stands_a_refused_part_is_said_to_be_missing():
    async with discord_server(ScriptedQueue()) as server:
        http = server.adapter.client.http
        send = http.send_message

        def refuse_the_second(*arguments, **named_arguments):
            if len(sends(server)) == 1:
                server.env.inject_error("POST", "/channels/*", status=400, code=200000)
            return send(*arguments, **named_arguments)

        http.send_message = refuse_the_second
        receipts = await post(server, server.channel, replace(REPORT, parts=(Text("a " * 1500),)))
        _, note = server.posts(server.channel)
        assert "only 1 of its 2 messages arrived" in note.content
        assert (len(receipts), labels(note)) == (2, [["Delete"]])
