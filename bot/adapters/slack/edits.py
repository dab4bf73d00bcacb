"""Slack lets an app edit 50 messages a minute in a workspace. Progress must not use them up."""

import asyncio
import time
from collections import deque

# At most 20 a minute, which leaves the rest for the answers.
STEP_SECONDS = 3.0
_ANSWERS = 30
_PREVIEWS = 15


class EditBudget:
    """Shared by the outlets of a process."""

    def __init__(self) -> None:
        self._spent: deque[float] = deque()
        self._step_turns = asyncio.Lock()

    def allows_status(self) -> bool:
        """Without a status message to take the place of, an answer needs no edit."""
        return self._spend(_ANSWERS)

    def allows_preview(self) -> bool:
        return self._spend(_PREVIEWS)

    async def wait_for_step(self) -> None:
        async with self._step_turns:
            await asyncio.sleep(STEP_SECONDS)

    def _spend(self, most: int) -> bool:
        now = time.monotonic()
        while self._spent and self._spent[0] < now - 60:
            self._spent.popleft()
        if has_room := len(self._spent) < most:
            self._spent.append(now)
        return has_room
