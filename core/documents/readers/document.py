"""Reads a file without holding up the event loop, and names the file in every refusal."""

import asyncio
import io
import json
from collections.abc import Iterator
from dataclasses import fields
from operator import attrgetter
from pathlib import PurePath

from core.documents.passages import ParsedDocument, Passage, Triple
from core.documents.readers import formats
from core.documents.readers.text import Unreadable, empty
from core.types.child_process import end_child, start_child
from core.types.errors import BadInput
from core.types.options import KnowledgeOptions
from core.types.text import printable

_TRIPLE_VALUES = attrgetter(*(field.name for field in fields(Triple)))

# Up to these sizes a file is read sooner than a process starts. A thread cannot be stopped.
_THREAD_BYTES = {
    **dict.fromkeys(formats.PLAIN | formats.TRIPLES, 250_000),
    **dict.fromkeys(formats.MARKDOWN | formats.HTML, 50_000),
}
# Tags and brackets that nest cost more than their bytes.
_THREAD_BRACKETS = 1_000


def to_json_lines(outcome: ParsedDocument | Unreadable) -> Iterator[str]:
    """A line for each passage: one long line would hold the parent's GIL while it is parsed."""
    if isinstance(outcome, Unreadable):
        yield json.dumps({"refusal": str(outcome)})
        return
    yield json.dumps({"omissions": outcome.omissions})
    for passage in outcome.passages:
        triples = list(map(_TRIPLE_VALUES, passage.triples))
        yield json.dumps([passage.text, passage.place, passage.heading, triples])


def _from_json_lines(reply: bytes) -> ParsedDocument:
    lines = map(json.loads, io.BytesIO(reply))
    head = next(lines)
    if "refusal" in head:
        raise Unreadable(head["refusal"])
    passages = (
        Passage(text, place, heading, tuple(Triple(*triple) for triple in triples))
        for text, place, heading, triples in lines
    )
    return ParsedDocument(tuple(passages), tuple(head["omissions"]))


async def read_document(name: str, data: bytes, options: KnowledgeOptions) -> ParsedDocument:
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


async def _read(suffix: str, data: bytes, options: KnowledgeOptions) -> ParsedDocument:
    formats.check_supported(suffix)
    if not data:
        raise empty()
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


async def _read_in_child(suffix: str, data: bytes, options: KnowledgeOptions) -> ParsedDocument:
    try:
        child = await start_child(f"{__package__}.worker", suffix, options.model_dump_json())
    except OSError as error:
        raise Unreadable(
            " could not be read, because no process could be started for it. "
            "Check the machine's memory and limits."
        ) from error
    try:
        reply, _ = await child.communicate(data)
    except asyncio.CancelledError:
        await end_child(child)
        raise
    if child.returncode:
        raise Unreadable(
            " stopped its reader: it is corrupt, or needs too much memory. "
            "Save it again, or split it."
        )
    return await asyncio.to_thread(_from_json_lines, reply)
