"""The servers that a person shares with the bot, and their roles there."""

import asyncio
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import discord
from cachetools import TTLCache

from bot.adapters.discord.addresses import platform_id
from bot.adapters.discord.failures import CALL_FAILURES, describe

logger = logging.getLogger(__name__)

MAX_SERVERS = 20
# Someone who loses a role keeps its access, in direct messages, for this long at most.
_CACHE_SECONDS = 60
_FETCH_SECONDS = 10


@dataclass(frozen=True)
class Membership:
    servers: tuple[str, ...]
    roles: tuple[str, ...]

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
        return Membership.of(member for member in found if member is not None)

    async def _fetch(self, guild: discord.Guild, user_id: int) -> discord.Member | None:
        try:
            async with asyncio.timeout(_FETCH_SECONDS):
                return await guild.fetch_member(user_id)
        except discord.NotFound:
            return None
        except CALL_FAILURES as error:
            # In doubt the person is no member, but for this message only.
            logger.warning("Membership of server %s is unknown (%s)", guild.id, describe(error))
            self._recent.pop(user_id, None)
            return None


def _joined(guild: discord.Guild) -> float:
    # A server that is in an outage has no members at all.
    joined_at = guild.me.joined_at if guild.me else None
    return joined_at.timestamp() if joined_at else float("inf")
