"""Slack's Web API: retries and errors, and what it says of channels, people and files."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError, SlackRequestError
from slack_sdk.http_retry import HttpRequest, HttpResponse, RetryState
from slack_sdk.http_retry.async_handler import AsyncRetryHandler
from slack_sdk.http_retry.builtin_async_handlers import (
    AsyncConnectionErrorRetryHandler,
    AsyncRateLimitErrorRetryHandler,
)
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from bot.queue.sender import DeliveryError, PlatformDown

UNREACHABLE = "no answer from Slack"
_PASSING_ERRORS = {"rate_limited", "service_unavailable", "internal_error", "fatal_error"}
_BAD_TOKEN = {"account_inactive", "invalid_auth", "token_expired", "token_revoked"}
_RESTRICTED = "the workspace's settings do not let me post there"
CLOSED_BECAUSE = {
    "cannot_dm_bot": "a bot takes no direct messages",
    "channel_not_found": "the channel is deleted, or is private and I am no longer in it",
    "is_archived": "the channel is archived",
    "messages_tab_disabled": "the app's direct messages are switched off",
    "not_in_channel": "I am not in the channel",
    "restricted_action": _RESTRICTED,
    "restricted_action_read_only_channel": _RESTRICTED,
    "restricted_action_thread_only_channel": _RESTRICTED,
    "user_disabled": "its owner's Slack account is deactivated",
    "user_not_found": "Slack does not know its owner",
    "user_not_visible": "Slack no longer shows me its owner",
}
_ERRORS_NOT_ABOUT_CONTENT = {
    *CLOSED_BECAUSE,
    *_BAD_TOKEN,
    UNREACHABLE,
    "cannot_reply_to_message",
    "cant_update_message",
    "edit_window_closed",
    "message_not_found",
    "missing_scope",
    "rate_limited",
    "ratelimited",
    "service_unavailable",
    "user_not_in_channel",
}

Payload = Mapping[str, Any]

# A look-up comes before the acknowledgement, which Slack wants within three seconds.
LOOKUP_SECONDS = 1.5
_PAGE_SIZE = 500


class CallFailed(DeliveryError):
    """Holds only Slack's error code: the SDK's own message quotes the whole response."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code

    @property
    def is_outage(self) -> bool:
        return self.code in {*_PASSING_ERRORS, UNREACHABLE, "ratelimited"}

    @property
    def may_pass_later(self) -> bool:
        """A bad token counts, as the reply can wait for a restart with a new one."""
        return self.is_outage or self.code in _BAD_TOKEN

    @property
    def plainer_may_pass(self) -> bool:
        return self.code not in _ERRORS_NOT_ABOUT_CONTENT


@contextmanager
def calling_slack() -> Iterator[None]:
    try:
        yield
    except SlackApiError as error:
        # For a body that is not JSON, the SDK passes on aiohttp's response instead of its own.
        body = error.response.data if isinstance(error.response, AsyncSlackResponse) else None
        code = body.get("error") if isinstance(body, dict) else None
        raise CallFailed(code or UNREACHABLE) from None
    except (SlackRequestError, aiohttp.ClientError, TimeoutError):
        raise CallFailed(UNREACHABLE) from None


@contextmanager
def waiting_out_trouble() -> Iterator[None]:
    """For the first message of a reply, which belongs in its place however late it is."""
    try:
        yield
    except CallFailed as failure:
        if failure.may_pass_later:
            raise PlatformDown(f"Slack did not take the reply: {failure.code}") from None
        raise


def retry_handlers() -> list[AsyncRetryHandler]:
    """A call that failed half way may post twice when repeated, which is better than silence."""
    return [
        AsyncRateLimitErrorRetryHandler(max_retry_count=10),
        AsyncConnectionErrorRetryHandler(max_retry_count=2),
        _PassingErrorRetryHandler(max_retry_count=2),
    ]


class _PassingErrorRetryHandler(AsyncRetryHandler):
    """Slack reports its own trouble with a 5xx status, or in the body of a 200."""

    async def _can_retry_async(
        self,
        *,
        state: RetryState,
        request: HttpRequest,
        response: HttpResponse | None = None,
        error: Exception | None = None,
    ) -> bool:
        if response is None:
            return False
        return response.status_code >= 500 or (response.body or {}).get("error") in _PASSING_ERRORS


@dataclass(frozen=True)
class Workspace:
    """Nothing is cached, because a channel can be shared at any moment."""

    client: AsyncWebClient
    bot_user_id: str
    team_id: str
    enterprise_id: str | None
    bot_name: str
    scopes: frozenset[str] | None = None
    """The token's, at the start. None if a proxy dropped the header that lists them."""

    def has_scope(self, scope: str) -> bool:
        return self.scopes is None or scope in self.scopes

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

    async def own_replies(self, channel: str, thread_ts: str) -> list[tuple[str, str]]:
        """The id of the first block, and the `ts`, of each of the bot's messages in a thread."""
        with calling_slack():
            pages = await self.client.conversations_replies(
                channel=channel, ts=thread_ts, limit=_PAGE_SIZE
            )
            return [
                (message["blocks"][0].get("block_id", ""), message["ts"])
                async for page in pages
                for message in page["messages"]
                if message.get("user") == self.bot_user_id and message.get("blocks")
            ]

    async def people(self) -> AsyncIterator[Payload]:
        with calling_slack():
            async for page in await self.client.users_list(limit=_PAGE_SIZE):
                for person in page["members"]:
                    yield person

    async def groups(self) -> list[Payload]:
        """The user groups that are not disabled, each with its `users`."""
        with calling_slack():
            return list((await self.client.usergroups_list(include_users=True))["usergroups"])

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


def granted_scopes(response: AsyncSlackResponse) -> frozenset[str] | None:
    header = response.headers.get("x-oauth-scopes")
    return None if header is None else frozenset(scope.strip() for scope in header.split(","))


def is_shared(channel: Payload) -> bool:
    """True unless Slack says that it is not. Those who are invited will read the history."""
    return channel.get("is_ext_shared") is not False or bool(channel.get("is_pending_ext_shared"))


def thread_id(channel: str, root_ts: str) -> str:
    return f"slack:{channel}:{root_ts}"


async def direct_channel(client: AsyncWebClient, user: str) -> str:
    with calling_slack():
        opened = await client.conversations_open(users=user)
    return str(opened["channel"]["id"])
