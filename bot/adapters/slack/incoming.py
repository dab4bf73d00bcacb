"""Turns Slack's events, slash commands and button presses into requests."""

import asyncio
import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from bot.adapters.slack.api import (
    CallFailed,
    Payload,
    Workspace,
    calling_slack,
    in_time,
    is_shared,
    thread_id,
)
from bot.adapters.slack.destinations import CommandResponse
from bot.adapters.slack.files import attachments
from bot.adapters.slack.render.buttons import dialog, dialog_text, pressed
from bot.adapters.slack.render.messages import render
from bot.queue.follow_ups import ThreadFollowUps
from core.commands.catalog import COMMANDS
from core.types.reply import Notice, Reply
from core.types.request import Press, Request

# A mention, a channel, a broadcast or a link, with or without a label.
_MARKUP = re.compile(r"<(?P<target>(?:[@#!]|[a-z][a-z0-9+.-]*:)[^<>|]*)(?:\|(?P<label>[^<>]*))?>")

_NEW_MESSAGE_SUBTYPES = {None, "file_share", "thread_broadcast"}


def mentioned(text: str) -> set[str]:
    """The people, groups and broadcasts, such as `here`, that a message addresses."""
    targets = (markup["target"] for markup in _MARKUP.finditer(text))
    return {target[1:] for target in targets if target[0] in "@!"}


def message_text(text: str, bot_user_id: str) -> str:
    unaddressed = re.sub(rf"<@{re.escape(bot_user_id)}(\|[^<>]*)?>[:,]?", "", text)
    return _unescape(unaddressed)


def command_text(text: str) -> str:
    """`/threadquery schema film` is the command `/schema film`; other words are a question."""
    typed = _unescape(text)
    name = typed.split(maxsplit=1)[0] if typed else ""
    if any(command.name == name.lower() for command in COMMANDS):
        typed = f"/{name.lower()}{typed.removeprefix(name)}"
    return typed


def _unescape(text: str) -> str:
    plain = _MARKUP.sub(_as_typed, text)
    # `&amp;` comes last, or a typed `&lt;` would be decoded twice.
    return plain.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def _as_typed(markup: re.Match[str]) -> str:
    target, label = markup["target"], markup["label"]
    sign = {"@": "@", "!": "@", "#": "#"}.get(target[0])
    if sign is None:
        return label or target
    return sign + (label or target[1:]).removeprefix(sign)


async def event_request(
    body: Payload, workspace: Workspace, follow_ups: ThreadFollowUps
) -> Request | None:
    """None for anything but a person's mention, direct message or follow-up in a thread."""
    event = body["event"]
    if event["type"] not in ("message", "app_mention") or not _is_from_a_person(event):
        return None

    user, channel, typed = event["user"], event["channel"], event.get("text") or ""
    thread_ts = event.get("thread_ts") or event["ts"]
    thread, text = thread_id(channel, thread_ts), message_text(typed, workspace.bot_user_id)
    # A suggested command, or one that is copied from the help, names the bot in plain text.
    if text.startswith(workspace.command_prefix):
        text = f"/{text.removeprefix(workspace.command_prefix)}"
    direct, names = event.get("channel_type") == "im", mentioned(typed)
    # Either of a mention's two events will do: one with a file may arrive only as a message.
    unmentioned = not (direct or event["type"] == "app_mention" or workspace.bot_user_id in names)
    if unmentioned and not (
        thread_ts != event["ts"]
        and await follow_ups.is_for_bot(thread, f"slack:{user}", text, to_others=bool(names))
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
        unmentioned=unmentioned,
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


@dataclass(frozen=True)
class Click:
    """What was pressed, and where. A dialog carries it, so that no process has to remember it."""

    press: Press
    channel: str
    thread_ts: str | None
    in_thread: bool
    """False for a message at the top level, which may have no replies yet."""
    response_url: str


def clicked(body: Payload) -> Click:
    container, message = body["container"], body.get("message") or {}
    own_ts = container["message_ts"]
    root = container.get("thread_ts") or message.get("thread_ts")
    return Click(
        pressed(body["actions"][0]),
        container["channel_id"],
        # A message that only one person sees cannot hold a thread.
        root or (None if container.get("is_ephemeral") else own_ts),
        in_thread=root not in (None, own_ts),
        response_url=body["response_url"],
    )


def submitted(view: Payload) -> Click:
    carried = json.loads(view["private_metadata"])
    press = replace(Press(**carried.pop("press")), text=dialog_text(view))
    return Click(press, **carried)


async def open_dialog(body: Payload, workspace: Workspace) -> None:
    """With no look-up first, because the trigger lasts three seconds."""
    click = clicked(body)
    view = dialog(click.press.action, json.dumps(asdict(click)))
    try:
        with calling_slack():
            await workspace.client.views_open(trigger_id=body["trigger_id"], view=view)
    except CallFailed as failure:
        text = f"Slack did not open the dialog ({failure.code}). Press the button again."
        [apology] = render(Reply((Notice(text, "error"),)))
        thread_ts = click.thread_ts if click.in_thread else None
        with suppress(CallFailed):
            await CommandResponse(workspace.client, click.response_url, thread_ts).post(apology)


async def press_request(click: Click, body: Payload, workspace: Workspace) -> Request:
    """Looks up the current audience. `body["team"]` may be the app's, and not the presser's."""
    user = body["user"]["id"]
    info, colleague = await asyncio.gather(
        _channel_info(click.channel, workspace), _is_colleague(body["user"], workspace)
    )
    # A slash command's last resort leaves buttons where the bot is not. It was a direct message.
    absent = info.get("is_member") is False
    direct = absent or click.channel.startswith("D")
    reply_to = {"user": user, "response_url": click.response_url}
    thread = None
    if not absent:
        reply_to["channel"] = click.channel
        if click.thread_ts:
            thread = thread_id(click.channel, click.thread_ts)
            reply_to["thread_ts"] = click.thread_ts
        if not click.in_thread:
            reply_to["top_level"] = "yes"
    return Request(
        id=f"slack:{body['trigger_id']}",
        text="",
        press=click.press,
        channel=f"slack:{user if direct else click.channel}",
        user=f"slack:{user}",
        thread=thread,
        outside_user=not colleague,
        shared_channel=not colleague or (not direct and is_shared(info)),
        command_prefix=workspace.command_prefix,
        reply_to=reply_to,
    )


async def _channel_info(channel: str, workspace: Workspace) -> Payload:
    return {} if channel.startswith("D") else await in_time(workspace.channel(channel))


async def _is_colleague(presser: Payload, workspace: Workspace) -> bool:
    if workspace.is_colleague(presser):
        return True
    # In Enterprise Grid, a colleague's team may be another workspace.
    in_grid = workspace.enterprise_id is not None
    return in_grid and workspace.is_colleague(await in_time(workspace.person(presser["id"])))
