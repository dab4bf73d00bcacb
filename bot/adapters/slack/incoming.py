"""Slack's events and slash commands as requests: who asks, and who will read the answer."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from slack_sdk.web.async_client import AsyncWebClient

from bot.adapters.slack.api import CallFailed, calling_slack
from bot.adapters.slack.decoding import command_text, message_text
from bot.adapters.slack.places import direct_channel
from core.request import Request

Payload = Mapping[str, Any]

# A look-up comes before the acknowledgement, which Slack wants within three seconds.
LOOKUP_SECONDS = 1.5
_NEW_MESSAGE_SUBTYPES = {None, "file_share", "thread_broadcast"}


@dataclass(frozen=True)
class Workspace:
    """Where the bot is installed."""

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


def thread_id(channel: str, root_ts: str) -> str:
    return f"slack:{channel}:{root_ts}"


async def event_request(body: Payload, workspace: Workspace) -> Request | None:
    """None for anything but a person's mention of the bot, or direct message to it."""
    event = body["event"]
    direct = event["type"] == "message" and event.get("channel_type") == "im"
    if not (direct or event["type"] == "app_mention") or not _is_from_a_person(event):
        return None

    user, channel = event["user"], event["channel"]
    shared = body.get("is_ext_shared_channel")
    if shared is None and not direct:
        shared = _is_shared(await _channel_info(workspace, channel))
    outside = _is_outsider(event, workspace, unshared=shared is False)
    thread_ts = event.get("thread_ts") or event["ts"]
    return Request(
        # Not the event id: an edit of the message arrives under a new one.
        id=f"slack:{channel}:{event['ts']}",
        text=message_text(event.get("text") or "", workspace.bot_user_id),
        channel=f"slack:{user if direct else channel}",
        user=f"slack:{user}",
        thread=thread_id(channel, thread_ts),
        outside_user=outside,
        shared_channel=bool(shared) or outside,
        command_prefix=workspace.command_prefix,
        reply_to={"user": user, "channel": channel, "thread_ts": thread_ts},
    )


async def command_request(command: Payload, workspace: Workspace) -> Request:
    """A command can be typed anywhere. With an unknown audience it counts as a direct message."""
    user, channel = command["user_id"], command["channel_id"]
    reply_to = {"user": user, "response_url": command["response_url"]}
    info = {} if channel.startswith("D") else await _channel_info(workspace, channel)
    in_channel = info.get("is_member") is True
    if in_channel or await _is_direct_channel(workspace, channel, user):
        reply_to["channel"] = channel
    outside = not any(workspace.is_ours(command.get(key)) for key in ("team_id", "enterprise_id"))
    return Request(
        id=f"slack:{command['trigger_id']}",
        text=command_text(command.get("text") or ""),
        channel=f"slack:{channel if in_channel else user}",
        user=f"slack:{user}",
        outside_user=outside,
        shared_channel=outside or (in_channel and _is_shared(info)),
        command_prefix=workspace.command_prefix,
        reply_to=reply_to,
    )


def _is_from_a_person(event: Payload) -> bool:
    return (
        event.get("subtype") in _NEW_MESSAGE_SUBTYPES
        and not event.get("bot_id")
        and event.get("user") not in (None, "USLACKBOT")
    )


def _is_outsider(event: Payload, workspace: Workspace, *, unshared: bool) -> bool:
    home = event.get("user_team") or event.get("team")
    # Some messages name no team, and in Enterprise Grid a colleague's may be another workspace.
    if unshared and (home is None or workspace.enterprise_id is not None):
        return False
    return not workspace.is_ours(home)


def _is_shared(info: Payload) -> bool:
    """True unless Slack says that it is not. Those who are invited will read the history."""
    return info.get("is_ext_shared") is not False or bool(info.get("is_pending_ext_shared"))


async def _channel_info(workspace: Workspace, channel: str) -> Payload:
    """Never cached, because a channel can be shared at any moment."""
    with suppress(CallFailed), calling_slack():
        async with asyncio.timeout(LOOKUP_SECONDS):
            response = await workspace.client.conversations_info(channel=channel)
        return dict(response["channel"])
    return {}


async def _is_direct_channel(workspace: Workspace, channel: str, user: str) -> bool:
    """Whether this is the person's direct message with the bot, and not with someone else."""
    if channel.startswith("D"):
        with suppress(CallFailed, TimeoutError):
            async with asyncio.timeout(LOOKUP_SECONDS):
                return channel == await direct_channel(workspace.client, user)
    return False
