"""Starts turns no faster than the process can work, so that acknowledgements stay quick."""

import asyncio
import time

_GLANCE_SECONDS = 0.004
_IDLE_SECONDS = 0.008
_LONGEST_WAIT_SECONDS = 0.25


class Pacer:
    """An event waits once for every turn that is ready to run, at each of its own steps."""

    def __init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()

    async def wait_for_lull(self) -> None:
        async with self._one_at_a_time:
            deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
            while (before := time.monotonic()) < deadline:
                await asyncio.sleep(_GLANCE_SECONDS)
                if time.monotonic() - before < _IDLE_SECONDS:
                    return
