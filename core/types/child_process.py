"""Runs one of our modules in a child process, for work that a thread could not be made to stop."""

import asyncio
import faulthandler
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from pathlib import Path

PACKAGE_ROOT = Path(__file__).parents[2]
"""Run from here, `python -m` finds our `core`, and not one in the user's own folder."""
_LINE_BYTES = 2**22


async def start_child(module: str, *arguments: str) -> Process:
    """The child reads its standard input and writes its standard output. Raises OSError."""
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", module, *arguments),
        cwd=PACKAGE_ROOT,
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        limit=_LINE_BYTES,
        # Ctrl-C in a terminal is for the parent, which decides what to stop.
        start_new_session=True,
    )


async def end_child(child: Process) -> None:
    with suppress(ProcessLookupError):
        child.kill()
    await child.communicate()


def limit_this_process(seconds: float, memory_bytes: int) -> None:
    """For the child to call, so that the limits hold even if its parent is killed."""
    faulthandler.dump_traceback_later(seconds, exit=True)
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # The operator's own limit is lower.
            resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
