"""Where a question was asked, and where its answer goes."""

import logging
from dataclasses import dataclass

import discord

from bot.adapters.discord.addresses import platform_id
from bot.adapters.discord.failures import CALL_FAILURES, describe
from core.text import printable, shorten

logger = logging.getLogger(__name__)

_THREAD_NAME_CHARACTERS = 100
_THREAD_EXISTS = 160004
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


async def server_place(
    client: discord.Client,
    channel_id: int,
    known_channel: object,
    *,
    starter_id: int | None = None,
    question: str = "",
) -> Place:
    """Opens a thread on the message `starter_id` where that can be done."""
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
    # Only text and announcement channels have threads on messages. Both are a TextChannel.
    if (
        isinstance(channel, discord.TextChannel)
        and starter_id is not None
        and await _open_thread(channel, starter_id, question)
    ):
        # A thread has the id of the message that it starts from.
        return Place(platform_id(channel_id), str(starter_id), starter_id)
    return Place(platform_id(channel_id), None, channel_id)


async def _fetch(client: discord.Client, channel_id: int) -> object:
    """Threads that were archived when the bot started are not in its cache."""
    try:
        return await client.fetch_channel(channel_id)
    except (*CALL_FAILURES, discord.InvalidData) as error:
        logger.warning("Channel %s could not be read (%s)", channel_id, describe(error))
        return None


async def _open_thread(channel: discord.TextChannel, message_id: int, question: str) -> bool:
    if not channel.permissions_for(channel.guild.me).is_superset(_THREAD_PERMISSIONS):
        return False
    name = shorten(printable(question), _THREAD_NAME_CHARACTERS) or "threadquery"
    try:
        await channel.get_partial_message(message_id).create_thread(name=name)
    except CALL_FAILURES as error:
        if isinstance(error, discord.HTTPException) and error.code == _THREAD_EXISTS:
            return True
        logger.warning("No thread could be opened in %s (%s)", channel.id, describe(error))
        return False
    return True
