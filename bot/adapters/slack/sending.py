"""Getting messages through: plainer if Slack rejects them, elsewhere if a place is closed."""

import logging
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext

from bot.adapters.slack.api import CallFailed, waiting_out_trouble
from bot.adapters.slack.places import Place
from bot.outlet import DeliveryError
from bot.render.slack.messages import Message, render
from core.reply import Notice, Reply

logger = logging.getLogger(__name__)


async def send(messages: Sequence[Message], places: Sequence[Place]) -> None:
    """Whatever one place does not take goes to the next."""
    waiting = deque(messages)
    codes, has_begun = [], False
    for place in places:
        try:
            while waiting:
                with nullcontext() if has_begun else waiting_out_trouble():
                    has_begun |= await send_first(waiting, place)
        except CallFailed as failure:
            logger.warning("Slack did not take a message: %s", failure.code)
            codes.append(failure.code)
        else:
            return
    raise DeliveryError(f"Slack did not take the reply: {', '.join(codes)}")


async def show(message: Message, action: Callable[[Message], Awaitable[None]]) -> None:
    """For one message that is soon replaced, so that its files and its overflow can wait."""
    try:
        await action(message)
    except CallFailed as failure:
        if not (failure.plainer_may_pass and message.plainer):
            raise
        await show(message.plainer[0], action)


async def send_first(waiting: deque[Message], place: Place) -> bool:
    """Takes the first message off, unless the place fails it. What it leads to is put back on.

    False if all that it led to is a plainer form.
    """
    message = waiting[0]
    try:
        await place.post(message)
    except CallFailed as failure:
        if not (failure.plainer_may_pass and message.plainer):
            raise
        logger.info("Slack rejected a message (%s); sending it plainer", failure.code)
        waiting.popleft()
        waiting.extendleft(reversed(message.plainer))
        return False

    waiting.popleft()
    for file in message.files:
        try:
            if remark := await place.upload(file):
                waiting.extend(render(Reply((Notice(remark),))))
        except CallFailed as failure:
            logger.warning("Slack did not take %s: %s", file.name, failure.code)
            text = f"I could not attach {file.name} ({failure.code}). Ask again, or ask for less."
            waiting.extend(warning(text))
    return True


def warning(text: str) -> tuple[Message, ...]:
    return render(Reply((Notice(text, "warning"),)))
