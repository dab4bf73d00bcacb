"""What an adapter hands to the core."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal
from uuid import uuid4


@dataclass(frozen=True)
class Platform:
    """A place where people ask. Its name starts each of its ids, as in `name:C012AB3CD`."""

    name: str
    id_pattern: str = ".+"
    """What follows the colon. It keeps a channel's name out of a rule, where it would not apply."""
    is_chat: bool = True
    """It has channels and direct messages, in which the bot can post unprompted."""
    is_api: bool = False
    """Then even an admin there reaches no other platform's runs and schedules."""
    callers_choose_names: bool = False
    """Then any caller there can be any of its people, in any of its channels."""


@dataclass(frozen=True)
class Attachment:
    """A file that came with a message."""

    name: str
    size: int
    """In bytes, as the platform states it."""
    location: str = field(repr=False)
    """The adapter's own note of where to fetch it."""
    problem: str = ""
    """Why it cannot be fetched, if that is known already."""


Download = Callable[[Attachment, int], Awaitable[bytes]]
"""Fetches at most so many bytes, or raises `BadInput` with the file's name and the cause."""


Action = Literal[
    "query", "steps", "why", "chart", "csv", "good", "bad", "schedule", "delete", "choice"
]


@dataclass(frozen=True)
class Press:
    """A button under the reply of a run."""

    action: Action
    run_id: str
    text: str = ""
    """What was typed in its dialog or, for a choice, the option's number from 1."""


@dataclass(frozen=True)
class ToolUse:
    """One of the analyst's tools, called by another program's model."""

    name: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Request:
    """One message from one person. Every id reads `platform:id`, such as `slack:C012AB3CD`."""

    text: str
    channel: str
    """Where memory and access rules apply. A direct message's channel is the person's own id."""
    user: str
    thread: str | None = None
    parent_channel: str | None = None
    """Its rules apply too: a private thread has its own memory, but is no way around them."""
    source: str | None = None
    """A source that the asker named outside the text."""
    options: Mapping[str, str] = field(default_factory=dict)
    """A command's options, if they were given outside the text. A switch's value is empty."""
    attachments: tuple[Attachment, ...] = ()
    press: Press | None = None
    """With it, `text` is empty."""
    tool: ToolUse | None = None
    """With it, `text` is empty."""
    by_agent: bool = False
    """A model sent it, and no person. It changes nothing, and confirms nothing."""
    unmentioned: bool = False
    """Said in a thread that the bot is part of, without a mention."""
    unprompted: bool = False
    """Nobody is waiting for it: its reply is a new message in the channel, with no progress."""
    delayed: bool = False
    """It waited long or was tried before, so it does not count towards the rate limit."""
    id: str = field(default_factory=lambda: uuid4().hex)
    """The same for every delivery of one message, so that it is answered once."""

    channel_name: str = ""
    user_name: str = ""
    user_email: str = ""
    """Only where the platform vouches for it, since row rules trust it."""
    roles: tuple[str, ...] = ()
    unknown_roles: tuple[str, ...] = ()
    """Roles that the asker may or may not have, for all that the platform said. `*` is any text."""
    servers: tuple[str, ...] | None = None
    """Where a platform has servers: the one asked in, or those that the asker shares with us."""
    outside_user: bool = False
    """The asker is a guest, belongs to another organisation, or is `unidentified`."""
    unidentified: bool = False
    """The platform did not say whether the asker is a member of the workspace."""
    shared_channel: bool = False
    """People of another organisation read this channel."""
    guests_read: bool = False
    """A guest can read this channel, or the platform did not say who can."""
    takes_posts: bool = True
    """False where the channel holds only threads, as a forum does."""
    operator: bool = False
    """The asker is at the shell, and so can read the settings and their credentials anyway."""
    on_page: bool = False
    """The channel is one of the asker's conversations on the chat page. Nobody else reads it."""
    local_admin: bool = False
    """The asker runs the chat page on their own machine. Unlike for an operator, the rules hold."""

    command_prefix: str = "/"
    """What a person types here in front of a command's name."""
    reply_to: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The adapter's own note of where the reply goes. Plain text, so that a queue can store it."""

    @property
    def platform(self) -> str:
        return self.channel.partition(":")[0]

    @property
    def is_ephemeral(self) -> bool:
        """A button that is answered to its presser alone, and not as a turn of the conversation."""
        return self.press is not None and self.press.action != "choice"

    @property
    def direct(self) -> bool:
        """Only the asker reads the channel: it is their own id, or `ID/NAME` for one of several."""
        is_own = self.channel == self.user or self.channel.startswith(f"{self.user}/")
        return is_own or self.on_page

    @property
    def has_outsiders(self) -> bool:
        """Whether the asker, or anyone who reads the channel, may be no member of the workspace."""
        return self.outside_user or self.shared_channel or self.guests_read
