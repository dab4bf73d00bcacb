"""Posts that nobody is waiting for: who would read one now, and sending it at most once."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from bot.adapters.slack.api import CLOSED_BECAUSE, CallFailed
from bot.adapters.slack.audience import Audiences
from bot.adapters.slack.places import Conversation, direct_channel
from bot.adapters.slack.sending import send, send_first, warning
from bot.adapters.slack.workspace import Workspace, is_shared
from bot.outlet import ChannelGone, DeliveryError
from bot.render.slack.messages import Message
from core.request import Request
from core.text import counted

logger = logging.getLogger(__name__)

_PEOPLE = ("slack:U", "slack:W")


async def unprompted_request(
    channel: str, user: str, workspace: Workspace, audiences: Audiences
) -> Request:
    channel_id, user_id = channel.removeprefix("slack:"), user.removeprefix("slack:")
    outside = shared = has_guests = False
    with _sorting_failures():
        # A standing schedule may have no owner on Slack.
        if user.startswith(_PEOPLE):
            person = await workspace.person(user_id)
            if person.get("deleted"):
                raise CallFailed("user_disabled")
            outside = audiences.is_outsider(person)
        if channel.startswith(_PEOPLE):
            channel_id = await direct_channel(workspace.client, channel_id)
        else:
            info = await workspace.channel(channel_id)
            if info.get("is_archived"):
                raise CallFailed("is_archived")
            if info.get("is_member") is False:
                raise CallFailed("not_in_channel")
            shared = is_shared(info)
            has_guests = not shared and await audiences.has_guests(channel_id)
    return Request(
        text="",
        channel=channel,
        user=user,
        unprompted=True,
        outside_user=outside,
        shared_channel=shared,
        guests_read=has_guests,
        command_prefix=workspace.command_prefix,
        reply_to={"user": user_id, "channel": channel_id},
    )


async def send_unprompted(messages: Sequence[Message], thread: Conversation) -> None:
    """Raises only while nothing is posted: after that, the caller's retry would post twice."""
    waiting = deque(messages)
    with _sorting_failures():
        while not thread.receipts:
            await send_first(waiting, thread)

    codes = []
    while waiting:
        try:
            await send_first(waiting, thread)
        except CallFailed as failure:
            logger.warning("Slack did not take a message: %s", failure.code)
            codes.append(failure.code)
            waiting.popleft()
    if codes:
        missing = f"{counted(len(codes), 'message')}, with any files"
        text = f"This post lacks {missing}: Slack answered {', '.join(sorted(set(codes)))}."
        with suppress(DeliveryError):
            await send(warning(text), [thread])


@contextmanager
def _sorting_failures() -> Iterator[None]:
    try:
        yield
    except CallFailed as failure:
        if cause := CLOSED_BECAUSE.get(failure.code):
            raise ChannelGone(cause) from None
        raise DeliveryError(f"a call to Slack failed ({failure.code})") from None
