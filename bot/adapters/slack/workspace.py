"""Where the bot is installed, and what Slack knows of its channels, people and files."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from slack_sdk.web.async_client import AsyncWebClient

from bot.adapters.slack.api import CallFailed, calling_slack
from bot.adapters.slack.places import direct_channel

Payload = Mapping[str, Any]

# A look-up comes before the acknowledgement, which Slack wants within three seconds.
LOOKUP_SECONDS = 1.5
_PAGE_SIZE = 500


@dataclass(frozen=True)
class Workspace:
    """Nothing is cached, because a channel can be shared at any moment."""

    client: AsyncWebClient
    bot_user_id: str
    team_id: str
    enterprise_id: str | None
    bot_name: str

    @property
    def command_prefix(self) -> str:
        """Slack keeps a bare `/schema` to itself, and takes no slash command in a thread."""
        return f"@{self.bot_name} /"

    def is_ours(self, team_or_enterprise_id: str | None) -> bool:
        return team_or_enterprise_id in {self.team_id, self.enterprise_id} - {None}

    def is_colleague(self, person: Payload) -> bool:
        enterprise = (person.get("enterprise_user") or {}).get("enterprise_id")
        return self.is_ours(person.get("team_id")) or self.is_ours(enterprise)

    async def channel(self, channel: str) -> Payload:
        with calling_slack():
            return dict((await self.client.conversations_info(channel=channel))["channel"])

    async def person(self, user: str) -> Payload:
        with calling_slack():
            return dict((await self.client.users_info(user=user))["user"])

    async def members(self, channel: str) -> list[str]:
        with calling_slack():
            pages = await self.client.conversations_members(channel=channel, limit=_PAGE_SIZE)
            return [member async for page in pages for member in page["members"]]

    async def people(self) -> AsyncIterator[Payload]:
        with calling_slack():
            async for page in await self.client.users_list(limit=_PAGE_SIZE):
                for person in page["members"]:
                    yield person

    async def file(self, file_id: str) -> Payload:
        with calling_slack():
            return dict((await self.client.files_info(file=file_id))["file"])

    async def is_direct_channel(self, channel: str, user: str) -> bool:
        """Whether this is the person's direct message with the bot, and not with someone else."""
        if channel.startswith("D"):
            with suppress(CallFailed, TimeoutError):
                async with asyncio.timeout(LOOKUP_SECONDS):
                    return channel == await direct_channel(self.client, user)
        return False


async def in_time(lookup: Awaitable[Payload]) -> Payload:
    """Empty if it fails, or would hold up the acknowledgement."""
    with suppress(CallFailed, TimeoutError):
        async with asyncio.timeout(LOOKUP_SECONDS):
            return await lookup
    return {}


def is_shared(channel: Payload) -> bool:
    """True unless Slack says that it is not. Those who are invited will read the history."""
    return channel.get("is_ext_shared") is not False or bool(channel.get("is_pending_ext_shared"))


def thread_id(channel: str, root_ts: str) -> str:
    return f"slack:{channel}:{root_ts}"
