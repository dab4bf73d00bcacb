"""Slack's events and slash commands as requests: who asks, and who will read the answer."""

import asyncio

from bot.adapters.slack.attachments import attachments
from bot.adapters.slack.decoding import command_text, mentioned, message_text
from bot.adapters.slack.workspace import Payload, Workspace, in_time, is_shared, thread_id
from bot.floor import Floor
from core.request import Request

_NEW_MESSAGE_SUBTYPES = {None, "file_share", "thread_broadcast"}


async def event_request(body: Payload, workspace: Workspace, floor: Floor) -> Request | None:
    """None for anything but a person's mention, direct message or follow-up in a thread."""
    event = body["event"]
    if event["type"] not in ("message", "app_mention") or not _is_from_a_person(event):
        return None

    user, channel, typed = event["user"], event["channel"], event.get("text") or ""
    thread_ts = event.get("thread_ts") or event["ts"]
    thread, text = thread_id(channel, thread_ts), message_text(typed, workspace.bot_user_id)
    direct, names = event.get("channel_type") == "im", mentioned(typed)
    # Either of a mention's two events will do: one with a file may arrive only as a message.
    overheard = not (direct or event["type"] == "app_mention" or workspace.bot_user_id in names)
    if overheard and not (
        thread_ts != event["ts"]
        and await floor.is_for_bot(thread, f"slack:{user}", text, to_others=bool(names))
    ):
        return None

    shared, files = await asyncio.gather(
        _is_in_shared_channel(body, workspace, direct=direct),
        attachments(event, workspace),
    )
    outside = _is_outsider(event, workspace, unshared=shared is False)
    return Request(
        # Not the event id: a mention has two, and an edit of the message arrives under a new one.
        id=f"slack:{channel}:{event['ts']}",
        text=text,
        channel=f"slack:{user if direct else channel}",
        user=f"slack:{user}",
        thread=thread,
        attachments=files,
        overheard=overheard,
        outside_user=outside,
        shared_channel=bool(shared) or outside,
        command_prefix=workspace.command_prefix,
        reply_to={"user": user, "channel": channel, "thread_ts": thread_ts},
    )


async def command_request(command: Payload, workspace: Workspace) -> Request:
    """A command can be typed anywhere. With an unknown audience it counts as a direct message."""
    user, channel = command["user_id"], command["channel_id"]
    reply_to = {"user": user, "response_url": command["response_url"]}
    info = {} if channel.startswith("D") else await in_time(workspace.channel(channel))
    in_channel = info.get("is_member") is True
    if in_channel or await workspace.is_direct_channel(channel, user):
        reply_to["channel"] = channel
    outside = not any(workspace.is_ours(command.get(key)) for key in ("team_id", "enterprise_id"))
    return Request(
        id=f"slack:{command['trigger_id']}",
        text=command_text(command.get("text") or ""),
        channel=f"slack:{channel if in_channel else user}",
        user=f"slack:{user}",
        outside_user=outside,
        shared_channel=outside or (in_channel and is_shared(info)),
        command_prefix=workspace.command_prefix,
        reply_to=reply_to,
    )


def _is_from_a_person(event: Payload) -> bool:
    return (
        event.get("subtype") in _NEW_MESSAGE_SUBTYPES
        and not event.get("bot_id")
        and event.get("user") not in (None, "USLACKBOT")
    )


async def _is_in_shared_channel(
    body: Payload, workspace: Workspace, *, direct: bool
) -> bool | None:
    stated: bool | None = body.get("is_ext_shared_channel")
    if stated is None and not direct:
        return is_shared(await in_time(workspace.channel(body["event"]["channel"])))
    return stated


def _is_outsider(event: Payload, workspace: Workspace, *, unshared: bool) -> bool:
    # A message with a file may name its author's team only on the file.
    of_file = (event.get("files") or [{}])[0]
    own_upload = of_file.get("user_team") if of_file.get("user") == event["user"] else None
    home = event.get("user_team") or event.get("team") or own_upload
    # Some messages name no team, and in Enterprise Grid a colleague's may be another workspace.
    if unshared and (home is None or workspace.enterprise_id is not None):
        return False
    return not workspace.is_ours(home)
