"""A pressed button, and the dialog that some of them open, as a request."""

import asyncio
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from bot.adapters.slack.api import CallFailed, calling_slack
from bot.adapters.slack.places import CommandResponse
from bot.adapters.slack.workspace import Payload, Workspace, in_time, is_shared, thread_id
from bot.render.slack.buttons import dialog, dialog_text, pressed
from bot.render.slack.messages import render
from core.reply import Notice, Reply
from core.request import Press, Request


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
    """The audience is the one of now. `body["team"]` may be the app's, and not the presser's."""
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
