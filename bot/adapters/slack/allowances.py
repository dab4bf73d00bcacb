"""What a workspace lets the app do, and how often."""

import asyncio
import logging
import time
from collections import deque

from cachetools import TTLCache

from bot.adapters.slack.api import CallFailed, Workspace, in_time

logger = logging.getLogger(__name__)

_REMEMBERED_SECONDS = 3_600
_REMEMBERED_ENTRIES = 10_000
_EVERYWHERE = ""
_ERRORS_OF_THE_WORKSPACE = {
    "access_denied",
    "deprecated_endpoint",
    "enterprise_is_restricted",
    "feature_disabled",
    "feature_not_enabled",
    "method_deprecated",
    "missing_scope",
    "not_allowed_token_type",
    "unknown_method",
}


class Rejections:
    """A feature is a method or a type of block. After an hour it is tried again."""

    def __init__(self) -> None:
        self._noted: TTLCache[tuple[str, str], bool] = TTLCache(
            _REMEMBERED_ENTRIES, _REMEMBERED_SECONDS
        )

    def has(self, feature: str, place: str) -> bool:
        return (feature, _EVERYWHERE) in self._noted or (feature, place) in self._noted

    def note(self, feature: str, place: str, failure: CallFailed) -> None:
        """`place` is a channel or a kind of message. An outage is no rejection."""
        if not failure.may_pass_later:
            logger.info("Slack rejected %s (%s), so I do without it", feature, failure.code)
            is_general = failure.code in _ERRORS_OF_THE_WORKSPACE
            self._noted[feature, _EVERYWHERE if is_general else place] = True


class Pace:
    """Counts the calls of the last minute."""

    def __init__(self) -> None:
        self._spent: deque[float] = deque()

    def allows(self, most: int) -> bool:
        now = time.monotonic()
        while self._spent and self._spent[0] < now - 60:
            self._spent.popleft()
        if has_room := len(self._spent) < most:
            self._spent.append(now)
        return has_room


class Allowances:
    """The rejections and the calls of one process. All its senders share it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.rejections = Rejections()
        self.edits, self.reads, self.statuses, self.sessions = Pace(), Pace(), Pace(), Pace()
        self.step_turns = asyncio.Lock()
        self._history_scopes: TTLCache[str, str] = TTLCache(
            _REMEMBERED_ENTRIES, _REMEMBERED_SECONDS
        )

    async def may_read(self, channel: str) -> bool:
        scope = "im:history" if channel.startswith("D") else self._history_scopes.get(channel)
        if scope is None:
            if not (info := await in_time(self._workspace.channel(channel))):
                return False
            kind = "groups" if info.get("is_private") else "channels"
            scope = "mpim:history" if info.get("is_mpim") else f"{kind}:history"
            self._history_scopes[channel] = scope
        return self._workspace.has_scope(scope)
