"""The ways in which a call to Discord fails."""

import aiohttp
import discord

from bot.outlet import ChannelGone, DeliveryError

# discord.py passes the network's errors on as they are. A timeout is an OSError.
CALL_FAILURES = (discord.HTTPException, aiohttp.ClientError, OSError)

_LASTING_CAUSES = {
    10003: "the channel is deleted",
    10004: "I am no longer on the server",
    10013: "the account is deleted",
    50001: "I have no access to the channel",
    50007: "direct messages are closed",
    50008: "the channel takes no messages",
    50013: "I may not post in the channel",
    50083: "the thread is archived",
    50278: "we share no server",
    160005: "the thread is locked",
}


def may_pass(error: Exception) -> bool:
    """Whether the same call could succeed a moment later."""
    return (
        not isinstance(error, discord.HTTPException) or error.status >= 500 or error.status == 429
    )


def is_worth_waiting_for(error: Exception) -> bool:
    """A rejected bot token counts, as the reply can wait for a restart with a new one."""
    is_rejected = isinstance(error, discord.HTTPException) and (error.status, error.code) == (
        401,
        0,
    )
    return is_rejected or may_pass(error)


def describe(error: BaseException) -> str:
    """Never the text of a network error: it may hold a URL, and that an interaction's token."""
    if isinstance(error, discord.HTTPException):
        return f"HTTP {error.status}, code {error.code}"
    return type(error).__name__


def delivery_error(error: Exception) -> DeliveryError:
    """A message that is refused for its content, as by AutoMod, says nothing of the next one."""
    if isinstance(error, discord.HTTPException) and error.code in _LASTING_CAUSES:
        return ChannelGone(f"On Discord, {_LASTING_CAUSES[error.code]}.")
    return DeliveryError(f"A call to Discord failed ({describe(error)}).")
