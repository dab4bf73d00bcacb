import asyncio
from unittest.mock import AsyncMock

import discord
import pytest

from bot.adapters.discord.audience import MAX_SERVERS
from bot.adapters.discord.client import UNREADABLE
from core.commands.catalog import COMMANDS
from tests.support.discord_server import SERVER_ID, ScriptedQueue, discord_server, named

DEFERRED = discord.InteractionResponseType.deferred_channel_message.value


@pytest.fixture
def queue():
    return ScriptedQueue()


async def test_a_slash_command_is_deferred_first_and_answered_in_a_new_thread(queue):
    async with discord_server(queue) as server:
        role = server.guild.create_role("finance")
        bob = server.guild.add_member(server.env.create_user("bob"), roles=[role])
        earlier_calls = len(server.env.http_requests)
        result = await bob.slash(server.channel, "ask", question="Top films?", source="sakila")

        first_call = server.env.http_requests[earlier_calls]
        assert first_call.json == {"type": DEFERRED}
        assert result.response.content == "> Top films?"
        assert server.thread.name == "Top films?"
        assert server.said(server.thread) == ["The answer."]
        [request] = queue.requests
        assert (request.text, request.source) == ("/ask Top films?", "sakila")
        assert (request.channel, request.thread) == (named(server.channel), str(server.thread.id))
        assert (request.user, request.servers) == (named(bob), (f"discord:{SERVER_ID}",))
        assert named(role) in request.roles
        assert all(isinstance(value, str) for value in request.reply_to.values())


async def test_nothing_is_shown_before_a_request_is_stored_and_any_process_can_show_it(queue):
    async with discord_server(queue) as server:
        calls, stored = server.env.http_requests, []
        answer, earlier = queue.submit, len(calls)

        async def store(request):
            stored.append((request, len(calls) - earlier))

        queue.submit = store
        await server.alice.send(server.channel, f"{server.mention} Sales?")
        result = await server.alice.slash(server.channel, "ask", question="Costs?")
        assert [shown for _, shown in stored] == [0, 0]
        assert [call.json for call in calls[earlier:]] == [{"type": DEFERRED}]

        await server.restart(queue)
        for request, _ in stored:
            # A first try that died after it had opened the thread.
            await server.adapter.sender(request).open()
            await answer(request)
        assert result.response.content == "> Costs?"
        assert [(each.name, server.said(each)) for each in server.channel.threads] == [
            ("Sales?", ["The answer."]),
            ("Costs?", ["The answer."]),
        ]


async def test_a_command_that_outwaits_its_token_is_answered_under_its_question(queue):
    async with discord_server(queue) as server:
        answer, queue.submit = queue.submit, AsyncMock()
        await server.alice.slash(server.channel, "ask", question="Costs?")
        await server.env.advance_time(16 * 60)
        await answer(*queue.submit.await_args.args)
        assert "> Costs?" in server.said(server.channel)
        assert server.said(server.thread) == ["The answer."]


async def test_a_slow_store_does_not_hold_back_the_acknowledgement(queue, monkeypatch):
    monkeypatch.setattr("bot.adapters.discord.client._STORING_SECONDS", 0.01)
    async with discord_server(queue) as server:

        async def store_slowly(request):
            while server.env.http_requests[-1].json != {"type": DEFERRED}:
                await asyncio.sleep(0.01)
            queue.requests.append(request)

        queue.submit = store_slowly
        await server.alice.slash(server.channel, "ask", question="Costs?")
        assert [request.text for request in queue.requests] == ["/ask Costs?"]


async def test_the_slash_commands_mirror_the_catalog(queue):
    async with discord_server(queue) as server:
        [synced] = [call.json for call in server.env.http_requests if call.method == "PUT"]
    assert [each["name"] for each in synced] == [command.name for command in COMMANDS]
    for definition, command in zip(synced, COMMANDS, strict=True):
        expected = [(command.argument.name, command.argument.required)] if command.argument else []
        expected += [("file", False)] * command.takes_files
        expected += [("source", False)] * command.takes_source
        expected += [(option.name, False) for option in command.options]
        assert [(each["name"], each["required"]) for each in definition["options"]] == expected
        assert (definition["contexts"], definition["integration_types"]) == ([0, 1], [0])


async def test_a_commands_options_reach_the_core_and_a_switch_that_is_off_does_not(queue):
    async with discord_server(queue) as server:
        await server.alice.slash(server.channel, "ingest", text="Hi", name="memo", shared=True)
        await server.alice.slash(server.channel, "docs", shared=False)
        await server.alice.slash(server.channel, "search", question="Refunds", strategy="graph")
    assert [(request.text, request.options) for request in queue.requests] == [
        ("/ingest Hi", {"shared": "", "name": "memo"}),
        ("/docs", {}),
        ("/search Refunds", {"strategy": "graph"}),
    ]


async def test_suggestions_are_asked_for_as_the_person_there_and_fit_the_limits(queue):
    many = [(f"table {n}", f"t{n}") for n in range(40)]
    queue.completions = AsyncMock(
        return_value=[("x" * 200, "x"), ("y", "y" * 101), ("", ""), *many]
    )
    async with discord_server(queue) as server:
        role = server.guild.create_role("finance")
        bob = server.guild.add_member(server.env.create_user("bob"), roles=[role])
        offered = await bob.autocomplete(server.channel, "schema", "topic", "ta", source="shop")
        await bob.autocomplete(server.channel, "ask", "source", "sh")
        assert (server.channel.threads, queue.requests) == ([], [])
    assert [each["value"] for each in offered] == ["x", *(f"t{n}" for n in range(24))]
    assert len(offered[0]["name"]) == 100
    (table, *for_table), (source, *for_source) = (c.args for c in queue.completions.await_args_list)
    assert (table.source, for_table) == ("shop", ["schema", "argument", "ta"])
    assert (source.source, for_source) == (None, ["ask", "source", "sh"])
    assert (table.channel, table.user) == (named(server.channel), named(bob))
    assert named(role) in table.roles


async def test_a_mention_opens_a_thread_and_a_follow_up_there_shares_its_place(queue):
    async with discord_server(queue) as server:
        await server.alice.send(server.channel, f"{server.mention} Sales by country?")
        await server.alice.send(server.thread, f"Only Canada {server.mention}")
        await server.alice.slash(server.thread, "ask", question="And by month?")

        assert [request.text for request in queue.requests] == [
            "Sales by country?",
            "Only Canada",
            "/ask And by month?",
        ]
        places = {(request.channel, request.thread) for request in queue.requests}
        assert places == {(named(server.channel), str(server.thread.id))}
        assert server.said(server.thread).count("The answer.") == 3


async def test_a_thread_missing_from_the_cache_still_belongs_to_its_parent(queue):
    async with discord_server(queue) as server:
        backend = server.env.backend
        backend.create_thread(server.channel.id, "old", server.alice.id, broadcast=False)
        await server.alice.send(server.thread, f"{server.mention} Still there?")
        assert queue.requests[0].channel == named(server.channel)


async def test_a_private_thread_is_a_channel_of_its_own(queue):
    async with discord_server(queue) as server:
        parent = server.adapter.client.get_channel(server.channel.id)
        private = await parent.create_thread(name="hr", type=discord.ChannelType.private_thread)
        await private.add_user(discord.Object(server.alice.id))
        await server.alice.send(server.thread, f"{server.mention} Salaries?")
        assert (queue.requests[0].channel, queue.requests[0].thread) == (
            named(private),
            str(private.id),
        )
        assert queue.requests[0].parent_channel == named(parent)
        assert server.said(server.thread) == ["The answer."]


@pytest.mark.parametrize("permission", ["create_public_threads", "send_messages_in_threads"])
async def test_without_a_thread_permission_the_answer_comes_in_place(queue, permission):
    async with discord_server(queue) as server:
        channel = await server.channel_without(permission)
        await server.alice.send(channel, f"{server.mention} Sales?")
        assert (channel.threads, queue.requests[0].thread) == ([], None)
        assert server.said(channel) == ["The answer."]


async def test_in_voice_chat_the_answer_comes_in_place(queue):
    async with discord_server(queue) as server:
        voice = server.guild.create_voice_channel("lounge")
        await server.alice.slash(voice, "ask", question="Sales?")
        assert server.said(voice) == ["> Sales?", "The answer."]


async def test_when_the_thread_is_refused_the_answer_comes_in_place(queue):
    async with discord_server(queue) as server:
        server.env.inject_error("POST", "*/threads", status=400, code=160006)
        await server.alice.send(server.channel, f"{server.mention} Sales?")
        assert server.said(server.channel) == ["The answer."]


async def test_a_hostile_or_long_question_is_echoed_and_named_harmlessly(queue):
    question = "@everyone [a](https://example.com) ``` \x1b[2J " * 130
    async with discord_server(queue) as server:
        result = await server.alice.slash(server.channel, "ask", question=question)
        assert result.response.content.endswith("…")
        assert "\x1b" not in server.thread.name
        assert queue.requests[0].text == f"/ask {question}".rstrip()


async def test_bots_and_talk_between_people_are_ignored(queue):
    async with discord_server(queue) as server:
        other_bot = server.guild.add_member(server.env.create_user("other", bot=True))
        await other_bot.send(server.channel, f"{server.mention} Sales?")
        await server.alice.send(server.channel, "Lunch, @everyone?")
        assert (queue.requests, server.said(server.channel)) == ([], [])


async def test_a_mention_of_the_bots_role_is_told_why_it_cannot_be_read(queue):
    async with discord_server(queue) as server:
        [role] = [role for role in server.guild.me.roles if role.managed]
        server.env.backend.guilds[SERVER_ID].roles[role.id].mentionable = True
        await server.alice.send(server.channel, f"{role.mention} Sales?")
        assert (queue.requests, server.said(server.channel)) == ([], [UNREADABLE])


async def test_without_the_intent_only_a_pinging_reply_is_a_follow_up(queue):
    async with discord_server(queue) as server:
        await server.alice.send(server.channel, f"{server.mention} Sales?")
        await server.alice.send(server.thread, "And by month?")
        [answer] = server.posts(server.thread)
        await server.alice.send(server.thread, "By year?", reply_to=answer)
    assert [request.text for request in queue.requests] == ["Sales?", "By year?"]


async def test_a_file_alone_in_a_direct_message_is_a_request(queue):
    async with discord_server(queue) as server:
        channel_id = server.alice.user.dm_channel.id
        stored = server.env.backend.store_attachments(channel_id, [("memo.md", b"Hi")])
        await server.alice.send_dm("", attachments=stored)
    [request] = queue.requests
    assert (request.text, [each.name for each in request.attachments]) == ("", ["memo.md"])


async def test_with_the_intent_the_floor_decides_on_a_message_with_no_mention(queue):
    queue.follow_ups = AsyncMock()
    queue.follow_ups.is_for_bot.side_effect = lambda thread, user, text, to_others: not to_others
    async with discord_server(queue, message_content=True) as server:
        alice, bob = server.alice, server.guild.add_member(server.env.create_user("bob"))
        await alice.send(server.channel, f"{server.mention} Sales?")
        await alice.send(server.channel, "Outside the thread")
        await alice.send(server.thread, "", attachments=[("cat.png", b"")])
        bobs = await bob.send(server.thread, f"{alice.mention} Seen this?")
        await alice.send(server.thread, "Yes", reply_to=bobs)
        await alice.send(server.thread, "By month?", attachments=[("memo.md", b"Hi")])
        thread = str(server.thread.id)
    asked = [
        (*call.args, call.kwargs["to_others"]) for call in queue.follow_ups.is_for_bot.mock_calls
    ]
    assert asked == [
        (thread, named(bob), f"{alice.mention} Seen this?", True),
        (thread, named(alice), "Yes", True),
        (thread, named(alice), "By month?", False),
    ]
    first, heard = queue.requests
    assert (heard.unmentioned, heard.attachments[0].name) == (True, "memo.md")
    assert (heard.channel, heard.thread) == (first.channel, first.thread)


async def test_a_direct_message_carries_only_the_servers_that_the_person_is_on(queue):
    async with discord_server(queue) as server:
        server.env.create_guild("elsewhere")
        role = server.guild.create_role("finance")
        bob = server.guild.add_member(server.env.create_user("bob"), roles=[role])
        await bob.send_dm("Sales?")
        await bob.user.slash("ask", question="Sales?")
        await server.env.create_user("stranger").send_dm("Sales?")

        message, command, strangers = queue.requests
        for request in (message, command):
            assert (request.channel, request.user) == (named(bob), named(bob))
            assert request.servers == (f"discord:{SERVER_ID}",)
            assert named(role) in request.roles
        assert (strangers.servers, strangers.roles) == ((), ())
        assert server.said(bob.user.dm_channel) == ["The answer.", "> Sales?", "The answer."]


async def test_membership_look_ups_are_bounded_and_kept_for_the_next_message(queue):
    async with discord_server(queue) as server:
        for number in range(MAX_SERVERS + 5):
            server.env.create_guild(f"later {number}")
        await server.alice.send_dm("Sales?")
        await server.alice.send_dm("And costs?")
        assert sum("/members/" in call.path for call in server.env.http_requests) == MAX_SERVERS
        assert queue.requests[1].servers == (f"discord:{SERVER_ID}",)


async def test_a_failed_look_up_grants_nothing_and_is_not_kept(queue):
    async with discord_server(queue) as server:
        server.env.inject_error("GET", "/guilds/*/members/*", status=503)
        await server.alice.send_dm("Sales?")
        await server.alice.send_dm("Sales?")
        assert [request.servers for request in queue.requests] == [(), (f"discord:{SERVER_ID}",)]


async def test_what_comes_while_stopping_is_still_queued(queue):
    async with discord_server(queue) as server:
        await server.adapter.stop_receiving()
        await server.alice.send_dm("Sales?")
        assert [request.text for request in queue.requests] == ["Sales?"]
