"""The way back from the queue to a platform, and a record of where each reply went."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol, runtime_checkable

from core.assistant import Answer
from core.types.reply import Listener, Notice, Reply
from core.types.request import Attachment, Request
from memory.records import Receipts
from memory.store import Store, StoreUnavailable, key


class DeliveryError(Exception):
    """The platform would not take a message, even in its plainest form."""


class ChannelGone(DeliveryError):
    """It is deleted or archived, or the bot may no longer post there. No retry will help."""


class PlatformDown(DeliveryError):
    """The platform cannot be reached. Nothing went out, and the same call may pass later."""


class ReplySender(Listener, Protocol):
    """Shows one run to the person who asked. Its methods fail only with `DeliveryError`.

    The queue calls them one at a time: `open`, perhaps `progress` and `preview`, and `deliver`,
    which is repeated only after `PlatformDown`. Steps that pass while an earlier call is still
    under way are dropped. `with_audience` comes before the run. `deliver` may be the only call.
    """

    @property
    def reply_to(self) -> Mapping[str, str]:
        """The request's, with what a sender in another process would need to carry on."""

    async def open(self) -> str | None:
        """Show the question and start its thread, where the platform needs that.

        Returns the thread's id, or None to keep the request's.
        """

    async def with_audience(self, request: Request) -> Request:
        """The request, with any facts about its readers that took too long to get on arrival."""

    async def download(self, attachment: Attachment, most_bytes: int) -> bytes:
        """Unlike the others, it fails with `BadInput`, which names the file and the cause."""

    async def deliver(self, reply: Reply) -> Sequence[str]:
        """Returns the sender's own notes of the messages and files that it posted.

        An unprompted reply goes to its channel or nowhere, and raises if it was not taken.
        """

    async def retract(self, receipts: Sequence[str]) -> None:
        """Delete what any sender of this platform has delivered. What is gone already is fine."""


@runtime_checkable
class AnswerSender(ReplySender, Protocol):
    """For a caller that is a program, and wants the run and its results beside the reply."""

    async def deliver_answer(self, answer: Answer) -> None:
        """Called in place of `deliver`."""


class Posts:
    """Delivers replies, and stores where each went so that any process can delete it later."""

    def __init__(self, store: Store, kept_seconds: float) -> None:
        self._store = store
        self._kept_seconds = kept_seconds

    async def deliver(self, sender: ReplySender, reply: Reply) -> None:
        if reply.retracts:
            reply = await self._retract(sender, reply)
        receipts = await sender.deliver(reply)
        if receipts and "delete" in reply.buttons:
            with suppress(StoreUnavailable):
                stored = Receipts(notes=tuple(receipts)).model_dump_json()
                await self._store.put(key("posted", reply.run_id), stored, self._kept_seconds)

    async def _retract(self, sender: ReplySender, reply: Reply) -> Reply:
        try:
            if (receipts := await self._store.get(key("posted", reply.retracts))) is None:
                raise DeliveryError("I have no note of where it was posted")
            await sender.retract(Receipts.model_validate_json(receipts).notes)
        except (DeliveryError, StoreUnavailable) as error:
            return replace(reply, parts=(Notice(f"I could not delete it: {error}", "error"),))
        return reply
