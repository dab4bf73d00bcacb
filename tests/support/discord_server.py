"""A simulated Discord server with the adapter in it."""

from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from unittest.mock import patch

import discord
import simcord
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.adapters.discord.adapter import DiscordAdapter
from core.types.reply import Reply, Text
from tests.support.discord_limits import assert_within_limits

SERVER_ID = 900_000_000_000_000_001


class ScriptedQueue:
    """Stands in for the queue: keeps each request as it is run, and answers it with `reply`.

    If `held`, it stops after the status, and the test calls `finish`.
    """

    def __init__(self, reply=None, *, held=False):
        self.held = held
        self.sender = None
        self.reply = reply or Reply((Text("The answer."),))
        self.requests = []
        self.sender_for = None
        self.receipts = ()

    def register(self, platform, sender_for):
        self.sender_for = sender_for

    async def submit(self, request):
        self.requests.append(request)
        self.sender = self.sender_for(request)
        if request.press is None or request.press.action == "choice":
            thread = await self.sender.open() or request.thread
            self.requests[-1] = replace(request, thread=thread, reply_to=self.sender.reply_to)
            await self.sender.progress("Working on it")
        if not self.held:
            await self.finish()

    async def finish(self):
        self.receipts = await self.sender.deliver(self.reply)


def named(thing):
    return f"discord:{thing.id}"


def labels(message):
    return [[button.label for button in row.children] for row in message.components]


@dataclass
class Server:
    env: simcord.Env
    adapter: DiscordAdapter
    guild: simcord.GuildHandle
    channel: simcord.ChannelHandle
    alice: simcord.MemberActor

    @property
    def mention(self):
        return self.adapter.client.user.mention

    @property
    def thread(self):
        [thread] = self.channel.threads
        return thread

    async def restart(self, queue):
        self.adapter = _adapter(queue)
        await self.env.restart_bot(self.adapter.client)
        queue.register(self.adapter.platform, self.adapter.sender)

    @asynccontextmanager
    async def cdn(self):
        """Serves attachments from a local port, and gives the headers of each download."""
        headers = []

        async def serve(request):
            headers.append(request.headers)
            if "moved" in request.path:
                raise web.HTTPFound("/elsewhere")
            data = self.env.backend.cdn.get(f"{base}{request.path}")
            return web.Response(body=data, status=404 if data is None else 200)

        app = web.Application()
        app.router.add_get("/{path:.*}", serve)
        async with TestServer(app) as local:
            base = str(local.make_url(""))
            with (
                patch("simcord.backend.cdn.CDN_BASE", base),
                patch("bot.adapters.discord.api.CDN_PREFIXES", (f"{base}/attachments/",)),
            ):
                yield headers

    async def channel_without(self, *permissions):
        denied = discord.PermissionOverwrite(**dict.fromkeys(permissions, False))
        overwrites = {self.adapter.client.user: denied}
        channel = self.guild.create_text_channel("strict", overwrites=overwrites)
        await self.env.settle()
        return channel

    def posts(self, channel, viewer=None):
        """The bot's messages, without the ephemeral ones that are not for `viewer`."""
        bot_id = self.adapter.client.user.id
        return [each for each in channel.history(viewer=viewer) if each.author.id == bot_id]

    def said(self, channel, viewer=None):
        return [post.content for post in self.posts(channel, viewer)]


def _adapter(queue, flags=None):
    adapter = DiscordAdapter("simulated", queue)
    if flags:
        # simcord's application has no flags, and discord.py keeps those that are set already.
        adapter.client._connection.application_flags = flags
    return adapter


@asynccontextmanager
async def discord_server(queue, *, message_content=False):
    """On leaving, every call that the bot made is held to Discord's limits."""
    flags = discord.ApplicationFlags(gateway_message_content_limited=message_content)
    adapter = _adapter(queue, flags)
    async with simcord.run(adapter.client, settle_timeout=30) as env:
        # Only tasks that are started in here reach the simulated webhooks.
        queue.register(adapter.platform, adapter.sender)
        guild = env.create_guild(id=SERVER_ID)
        channel = guild.create_text_channel("general")
        alice = guild.add_member(env.create_user("alice"))
        await env.settle()
        yield Server(env, adapter, guild, channel, alice)
        assert_within_limits(env)
