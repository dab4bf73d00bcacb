"""Who an HTTP caller is to the core."""

from uuid import uuid4

from core.request import Request

PLATFORM = "http"
EVERY_CALLER = "http:*"
"""A role. Callers choose their thread, so only a rule on this one holds for all of them."""


def request_from(thread_id: str | None, text: str = "") -> Request:
    """A thread is a direct message with a person of the same name.

    Its caller is its only reader, so no reply has to go elsewhere, and it has a rate limit of its
    own. Without a name, it gets one that nobody else has.
    """
    name = f"{PLATFORM}:{thread_id or uuid4().hex}"
    return Request(text=text, channel=name, user=name, roles=(EVERY_CALLER,))


def thread_of(channel: str) -> str | None:
    """None for a channel of another platform."""
    platform, _, thread_id = channel.partition(":")
    return thread_id if platform == PLATFORM else None
