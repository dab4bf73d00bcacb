"""Reads a file without holding up the event loop, and names the file in every refusal."""

import asyncio
import sys
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from pathlib import Path, PurePath

from core.errors import BadInput
from core.knowledge.options import KnowledgeOptions
from core.knowledge.passages import Reading
from core.knowledge.reading import formats, refusals, wire
from core.knowledge.reading.refusals import Unreadable
from core.text import printable

# Up to these sizes a file is read sooner than a process starts. A thread cannot be stopped.
_THREAD_BYTES = {
    **dict.fromkeys(formats.PLAIN | formats.TRIPLES, 250_000),
    **dict.fromkeys(formats.MARKDOWN | formats.HTML, 50_000),
}
# Tags and brackets that nest cost more than their bytes.
_THREAD_BRACKETS = 1_000


async def read_document(name: str, data: bytes, options: KnowledgeOptions) -> Reading:
    """The format goes by the suffix of `name`. Raises BadInput."""
    check_size(printable(name), len(data), options)
    try:
        return await _read(PurePath(name.strip()).suffix.lower(), data, options)
    except Unreadable as error:
        raise BadInput(printable(f"{name}{error}")) from error


def check_size(name: str, size: int, options: KnowledgeOptions) -> None:
    if size > options.file_bytes:
        raise BadInput(
            f"{name} is too large: it has {size:,} bytes, and the limit is "
            f"{options.file_bytes:,} (knowledge.file_bytes). Split it, or have that raised."
        )


async def _read(suffix: str, data: bytes, options: KnowledgeOptions) -> Reading:
    formats.check_supported(suffix)
    if not data:
        raise refusals.empty()
    try:
        async with asyncio.timeout(options.reading_seconds):
            if _is_quick(suffix, data):
                return await asyncio.to_thread(formats.parse, suffix, data, options)
            return await _read_in_child(suffix, data, options)
    except TimeoutError:
        raise Unreadable(
            f" took more than {options.reading_seconds:g} seconds to read. "
            "Split it, or raise knowledge.reading_seconds."
        ) from None


def _is_quick(suffix: str, data: bytes) -> bool:
    return len(data) <= _THREAD_BYTES.get(suffix, 0) and (
        suffix not in formats.MARKDOWN | formats.HTML
        or data.count(b"<") + data.count(b"[") <= _THREAD_BRACKETS
    )


async def _read_in_child(suffix: str, data: bytes, options: KnowledgeOptions) -> Reading:
    try:
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", f"{__package__}.worker", suffix, options.model_dump_json()),
            # From here `-m` finds this package, not a `core` in the user's own folder.
            cwd=Path(__file__).parents[3],
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            # Ctrl-C in a terminal is for the parent, which decides what to stop.
            start_new_session=True,
        )
    except OSError as error:
        raise Unreadable(
            " could not be read, because no process could be started for it. "
            "Check the machine's memory and limits."
        ) from error
    try:
        reply, _ = await child.communicate(data)
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            child.kill()
        await child.communicate()
        raise
    if child.returncode:
        raise Unreadable(
            " stopped its reader: it is corrupt, or needs too much memory. "
            "Save it again, or split it."
        )
    return await asyncio.to_thread(wire.load, reply)
