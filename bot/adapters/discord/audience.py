"""Who asks on Discord, where, and with which servers and roles."""

import asyncio
import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import discord
from cachetools import TTLCache

from bot.adapters.discord.api import (
    CALL_FAILURES,
    ReplyAddress,
    delivery_error,
    describe,
    platform_id,
)
from bot.queue.sender import ChannelGone
from core.types.request import Request

logger = logging.getLogger(__name__)

MAX_SERVERS = 20
# Someone who loses a role keeps its access, in direct messages, for this long at most.
_CACHE_SECONDS = 60
_FETCH_SECONDS = 10

# A thread that the bot could open but not write in would be worse than none.
_THREAD_PERMISSIONS = discord.Permissions(
    view_channel=True,
    read_message_history=True,
    create_public_threads=True,
    send_messages_in_threads=True,
)


@dataclass(frozen=True)
class Membership:
    """The servers that a person shares with the bot, and their roles there."""

    servers: tuple[str, ...]
    roles: tuple[str, ...]
    is_complete: bool = True
    """False if some server did not answer."""

    @classmethod
    def of(cls, members: Iterable[discord.Member]) -> Self:
        members = list(members)
        return cls(
            servers=tuple(platform_id(member.guild.id) for member in members),
            roles=tuple(platform_id(role.id) for member in members for role in member.roles),
        )


class Memberships:
    """Without the members intent nothing is cached by discord.py, so each server is asked."""

    def __init__(self, client: discord.Client) -> None:
        self._client = client
        # Sharing the look-up itself keeps two quick messages of one person in their order.
        self._recent: TTLCache[int, asyncio.Task[Membership]] = TTLCache(
            maxsize=1000, ttl=_CACHE_SECONDS
        )

    async def of(self, user_id: int) -> Membership:
        lookup = self._recent.get(user_id)
        if lookup is None:
            lookup = self._recent[user_id] = asyncio.create_task(self._look_up(user_id))
        # Whoever gives up waiting must not cancel it for the others.
        return await asyncio.shield(lookup)

    async def everywhere_now(self, user_id: int) -> Membership:
        """Unlike `of`, it needs no gateway, keeps nothing and lets a failure through."""
        if self._client.is_ready():
            guilds = sorted(self._client.guilds, key=_joined)[:MAX_SERVERS]
        else:
            guilds = [guild async for guild in self._client.fetch_guilds(limit=MAX_SERVERS)]
        found = [await self._member_now(guild.id, user_id) for guild in guilds]
        return Membership.of(member for member in found if member is not None)

    async def in_server_now(self, server_id: int, user_id: int) -> Membership:
        """Someone who has left has no roles, nor has the id 0. The server still counts."""
        member = await self._member_now(server_id, user_id) if user_id else None
        return Membership.of([member]) if member else Membership((platform_id(server_id),), ())

    async def _member_now(self, server_id: int, user_id: int) -> discord.Member | None:
        guild = self._client.get_guild(server_id)
        # A member's roles are read from its server, and one that is not loaded has none.
        if guild is None or guild.unavailable:
            guild = await self._client.fetch_guild(server_id, with_counts=False)
        try:
            return await guild.fetch_member(user_id)
        except discord.NotFound:
            return None

    async def _look_up(self, user_id: int) -> Membership:
        await self._client.wait_until_ready()
        # Oldest first, so that strangers who add the bot later cannot crowd its own servers out.
        guilds = sorted(self._client.guilds, key=_joined)[:MAX_SERVERS]
        found = await asyncio.gather(*(self._fetch(guild, user_id) for guild in guilds))
        members = (member for member in found if isinstance(member, discord.Member))
        return replace(Membership.of(members), is_complete=None not in found)

    async def _fetch(self, guild: discord.Guild, user_id: int) -> discord.Member | bool | None:
        """False for someone who is no member, and None if that is unknown."""
        try:
            async with asyncio.timeout(_FETCH_SECONDS):
                return await guild.fetch_member(user_id)
        except discord.NotFound:
            return False
        except CALL_FAILURES as error:
            # In doubt the person is no member, but for this message only.
            logger.warning("Membership of server %s is unknown (%s)", guild.id, describe(error))
            self._recent.pop(user_id, None)
            return None


def _joined(guild: discord.Guild) -> float:
    # A server that is in an outage has no members at all.
    joined_at = guild.me.joined_at if guild.me else None
    return joined_at.timestamp() if joined_at else float("inf")


@dataclass(frozen=True)
class QuestionPlace:
    """Where a question was asked, and the channel or thread that gets its answer."""

    channel: str
    """Whose memory and access rules apply."""
    thread: str | None
    post_in: int
    parent_channel: str | None = None
    takes_posts: bool = True


def direct_place(channel_id: int, user_id: int) -> QuestionPlace:
    return QuestionPlace(platform_id(user_id), None, channel_id)


async def server_place(
    client: discord.Client, channel_id: int, known_channel: object
) -> QuestionPlace:
    channel = known_channel
    if not isinstance(channel, discord.Thread | discord.abc.GuildChannel):
        channel = await _fetch(client, channel_id)
    if isinstance(channel, discord.Thread):
        parent = platform_id(channel.parent_id)
        # A private thread counts as a channel of its own: the parent's readers may not read it.
        if channel.is_private():
            return QuestionPlace(
                platform_id(channel_id), str(channel_id), channel_id, parent_channel=parent
            )
        in_forum = isinstance(channel.parent, discord.ForumChannel)
        return QuestionPlace(parent, str(channel_id), channel_id, takes_posts=not in_forum)
    return QuestionPlace(platform_id(channel_id), None, channel_id)


def can_open_thread(channel: object) -> bool:
    # Only text and announcement channels have threads on messages. Both are a TextChannel.
    if not isinstance(channel, discord.TextChannel):
        return False
    return channel.permissions_for(channel.guild.me).is_superset(_THREAD_PERMISSIONS)


async def _fetch(client: discord.Client, channel_id: int) -> object:
    """Threads that were archived when the bot started are not in its cache."""
    try:
        return await client.fetch_channel(channel_id)
    except (*CALL_FAILURES, discord.InvalidData) as error:
        logger.warning("Channel %s could not be read (%s)", channel_id, describe(error))
        return None


class DiscordAudiences:
    """Builds the `Request` for a message or an interaction: who asks, and who reads."""

    def __init__(self, client: discord.Client) -> None:
        self._client = client
        self._memberships = Memberships(client)

    async def of_message(self, message: discord.Message) -> Request:
        channel, author = message.channel, message.author
        if isinstance(channel, discord.DMChannel):
            request = await self._direct(channel.id, author.id)
        else:
            place = await server_place(self._client, channel.id, channel)
            request = _request(place, author.id, _in_server(author))
        return _named(replace(request, id=platform_id(message.id)), author, channel)

    async def of_interaction(self, interaction: discord.Interaction) -> Request:
        channel_id, user = interaction.channel_id, interaction.user
        assert channel_id is not None, "commands and buttons are always used in a channel"
        if interaction.guild_id is None:
            request = await self._direct(channel_id, user.id)
        else:
            place = await server_place(self._client, channel_id, interaction.channel)
            request = _request(place, user.id, _in_server(user))
        return _named(replace(request, id=platform_id(interaction.id)), user, interaction.channel)

    async def unprompted(self, channel_id: int, user_id: int) -> Request:
        """Nothing comes from a cache, and a look-up that fails is not taken for a lost role."""
        try:
            if channel_id == user_id:
                direct = await self._client.create_dm(discord.Object(user_id))
                place = direct_place(direct.id, user_id)
                membership = await self._memberships.everywhere_now(user_id)
            else:
                channel = await self._client.fetch_channel(channel_id)
                server_id = _server_to_post_in(channel)
                place = await server_place(self._client, channel_id, channel)
                membership = await self._memberships.in_server_now(server_id, user_id)
        except (*CALL_FAILURES, discord.InvalidData) as error:
            raise delivery_error(error) from None
        return replace(_request(place, user_id, membership), unprompted=True)

    async def _direct(self, channel_id: int, user_id: int) -> Request:
        membership = await self._memberships.of(user_id)
        return _request(direct_place(channel_id, user_id), user_id, membership)


def _server_to_post_in(channel: object) -> int:
    if isinstance(channel, discord.Thread) and channel.locked:
        raise ChannelGone("On Discord, the thread is locked.")
    if not isinstance(
        channel, discord.TextChannel | discord.Thread | discord.VoiceChannel | discord.StageChannel
    ):
        raise ChannelGone("On Discord, a forum or category takes no messages of its own.")
    return channel.guild.id


def _named(request: Request, user: discord.User | discord.Member, channel: object) -> Request:
    if isinstance(channel, discord.Thread) and not channel.is_private():
        channel = channel.parent
    name = f"#{channel.name}" if isinstance(channel, discord.abc.GuildChannel) else ""
    # The account's own name, since anyone can take another's display name.
    return replace(request, user_name=user.name, channel_name=name)


def _in_server(author: discord.User | discord.Member) -> Membership:
    return Membership.of([author] if isinstance(author, discord.Member) else [])


def _request(place: QuestionPlace, user_id: int, membership: Membership) -> Request:
    return Request(
        text="",
        channel=place.channel,
        thread=place.thread,
        parent_channel=place.parent_channel,
        takes_posts=place.takes_posts,
        user=platform_id(user_id),
        roles=membership.roles,
        unknown_roles=() if membership.is_complete else ("discord:*",),
        servers=membership.servers,
        reply_to=ReplyAddress(place.post_in, user_id).to_strings(),
    )
