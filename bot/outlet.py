"""The way back from the queue to a platform."""

from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

from core.assistant import Answer
from core.reply import Listener, Reply
from core.request import Attachment, Request


class DeliveryError(Exception):
    """The platform would not take a message, even in its plainest form."""


class ChannelGone(DeliveryError):
    """It is deleted or archived, or the bot may no longer post there. No retry will help."""


class PlatformDown(DeliveryError):
    """The platform cannot be reached. Nothing went out, and the same call may pass later."""


class Outlet(Listener, Protocol):
    """Shows one run to the person who asked. Its methods fail only with `DeliveryError`.

    The queue calls them one at a time: `open`, perhaps `progress` and `preview`, and `deliver`,
    which is repeated only after `PlatformDown`. Steps that pass while an earlier call is still
    under way are dropped. `with_audience` comes before the run. `deliver` may be the only call.
    """

    @property
    def reply_to(self) -> Mapping[str, str]:
        """The request's, with what an outlet in another process would need to carry on."""

    async def open(self) -> str | None:
        """Show the question and start its thread, where the platform needs that.

        Returns the thread's id, or None to keep the request's.
        """

    async def with_audience(self, request: Request) -> Request:
        """The request, with any facts about its readers that took too long to get on arrival."""

    async def download(self, attachment: Attachment, most_bytes: int) -> bytes:
        """Unlike the others, it fails with `BadInput`, which names the file and the cause."""

    async def deliver(self, reply: Reply) -> Sequence[str]:
        """Returns the outlet's own notes of the messages and files that it posted.

        An unprompted reply goes to its channel or nowhere, and raises if it was not taken.
        """

    async def retract(self, receipts: Sequence[str]) -> None:
        """Delete what any outlet of this platform has delivered. What is gone already is fine."""


@runtime_checkable
class AnswerOutlet(Outlet, Protocol):
    """For a caller that is a program, and wants the run and its results beside the reply."""

    async def deliver_answer(self, answer: Answer) -> None:
        """Called in place of `deliver`."""
