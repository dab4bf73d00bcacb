"""Where a question was asked, and where its answer goes."""

import logging
from dataclasses import dataclass

import discord

from bot.adapters.discord.addresses import platform_id
from bot.adapters.discord.failures import CALL_FAILURES, describe

logger = logging.getLogger(__name__)

# A thread that the bot could open but not write in would be worse than none.
_THREAD_PERMISSIONS = discord.Permissions(
    view_channel=True,
    read_message_history=True,
    create_public_threads=True,
    send_messages_in_threads=True,
)


@dataclass(frozen=True)
class Place:
    channel: str
    """Whose memory and access rules apply."""
    thread: str | None
    post_in: int
    parent_channel: str | None = None
    takes_posts: bool = True


def direct_place(channel_id: int, user_id: int) -> Place:
    return Place(platform_id(user_id), None, channel_id)


async def server_place(client: discord.Client, channel_id: int, known_channel: object) -> Place:
    channel = known_channel
    if not isinstance(channel, discord.Thread | discord.abc.GuildChannel):
        channel = await _fetch(client, channel_id)
    if isinstance(channel, discord.Thread):
        parent = platform_id(channel.parent_id)
        # A private thread counts as a channel of its own: the parent's readers may not read it.
        if channel.is_private():
            return Place(
                platform_id(channel_id), str(channel_id), channel_id, parent_channel=parent
            )
        in_forum = isinstance(channel.parent, discord.ForumChannel)
        return Place(parent, str(channel_id), channel_id, takes_posts=not in_forum)
    return Place(platform_id(channel_id), None, channel_id)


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
