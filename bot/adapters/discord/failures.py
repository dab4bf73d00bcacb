"""The ways in which a call to Discord fails."""

import aiohttp
import discord

# discord.py passes the network's errors on as they are. A timeout is an OSError.
CALL_FAILURES = (discord.HTTPException, aiohttp.ClientError, OSError)


def may_pass(error: Exception) -> bool:
    """Whether the same call could succeed a moment later."""
    return not isinstance(error, discord.HTTPException) or error.status >= 500


def describe(error: BaseException) -> str:
    """Never the text of a network error: it may hold a URL, and that an interaction's token."""
    if isinstance(error, discord.HTTPException):
        return f"HTTP {error.status}, code {error.code}"
    return type(error).__name__
