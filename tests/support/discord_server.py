"""A simulated Discord server with the adapter in it."""

from contextlib import asynccontextmanager
from dataclasses import dataclass

import discord
import simcord

from bot.adapters.discord.adapter import DiscordAdapter
from core.reply import Reply, Text
from tests.support.discord_limits import assert_within_limits

SERVER_ID = 900_000_000_000_000_001


class ScriptedJobs:
    """Stands in for the queue: keeps each request, and answers it with `reply`.

    If `held`, it stops after the status, and the test calls `finish`.
    """

    def __init__(self, reply=None, *, held=False):
        self.held = held
        self.outlet = None
        self.reply = reply or Reply((Text("The answer."),))
        self.requests = []
        self.outlet_for = None

    def register(self, platform, outlet_for):
        self.outlet_for = outlet_for

    async def submit(self, request):
        self.requests.append(request)
        self.outlet = self.outlet_for(request)
        await self.outlet.progress("Working on it")
        if not self.held:
            await self.finish()

    async def finish(self):
        await self.outlet.deliver(self.reply)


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


@asynccontextmanager
async def discord_server(jobs):
    """On leaving, every call that the bot made is held to Discord's limits."""
    adapter = DiscordAdapter("simulated", jobs)
    jobs.register(adapter.platform, adapter.outlet)
    async with simcord.run(adapter.client, settle_timeout=30) as env:
        guild = env.create_guild(id=SERVER_ID)
        channel = guild.create_text_channel("general")
        alice = guild.add_member(env.create_user("alice"))
        await env.settle()
        yield Server(env, adapter, guild, channel, alice)
        assert_within_limits(env)
