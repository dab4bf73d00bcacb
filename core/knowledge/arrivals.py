"""What a request brings to be ingested, each under the name that decides what it replaces."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from core.call import Call
from core.errors import BadInput
from core.knowledge.ingestion import Arrival
from core.knowledge.library import name_key
from core.knowledge.passages import Reading
from core.knowledge.paths import (
    LIKE_A_PATH,
    FoundFile,
    files_under,
    is_readable,
    paths_in,
    read_path,
)
from core.knowledge.reading import SUFFIXES, check_size, read_document
from core.knowledge.spelling import digest
from core.knowledge.store.documents import Document
from core.request import Attachment
from core.text import counted, printable, shorten

_NAME_CHARACTERS = 200
# What chat clients call every long paste.
_UNNAMED = re.compile(r"(?:message|untitled)\.\w+", re.IGNORECASE)


async def arrivals(call: Call, text: str, held: Sequence[Document]) -> list[Arrival]:
    """Revisions come first, so that an old version saved under a new name is no duplicate."""
    if attachments := call.request.attachments:
        found = [_attached(call, attachment) for attachment in attachments]
    elif call.request.operator and (paths := await asyncio.to_thread(paths_in, text)):
        found = await _from_paths(call, paths, held)
    else:
        found = [_pasted(call, text)]
    if given := call.options.get("name"):
        if len(found) > 1:
            raise BadInput(f"--name is for one document, and this is {len(found):,}. Leave it out.")
        return [replace(found[0], name=_name(given))]
    taken = {name_key(document.name) for document in held}
    return sorted(_told_apart(found), key=lambda arrival: name_key(arrival.name) not in taken)


def _name(name: str) -> str:
    return shorten(printable(name), _NAME_CHARACTERS)


def _told_apart(found: list[Arrival]) -> list[Arrival]:
    """Two files of one name in one request are not a revision."""
    named: dict[str, Arrival] = {}
    for arrival in found:
        name, count = arrival.name, 1
        while name_key(name) in named:
            count += 1
            name = f"{arrival.name} ({count})"
        named[name_key(name)] = replace(arrival, name=name)
    return list(named.values())


def _pasted(call: Call, text: str) -> Arrival:
    usage, in_shell = "Attach a file, or paste its text after the command.", call.request.operator
    if not text:
        paths = " In this shell you can also give a path." if in_shell else ""
        raise BadInput(f"There is nothing to ingest. {usage}{paths}")
    if "://" in text and LIKE_A_PATH.fullmatch(text):
        raise BadInput(f"I do not fetch links. {usage}")
    is_one_word = len(text.split()) == 1 and text.isascii()
    if in_shell and (is_one_word or (is_readable(text) and "\n" not in text)):
        raise BadInput(f"There is no file or folder {shorten(text, 200)}. Check the path.")
    if LIKE_A_PATH.fullmatch(text):
        raise BadInput(f"I read paths only in the shell. {usage}")
    title = f"{shorten(text.splitlines()[0].strip('# '), 40)} (note {digest(text)[:8]})"
    options = call.services.knowledge_options
    # As plain text: in Markdown, 2*3*4 would become 234.
    return Arrival(_name(title), lambda: read_document("The note.txt", text.encode(), options))


async def _from_paths(call: Call, paths: list[Path], held: Sequence[Document]) -> list[Arrival]:
    options = call.services.knowledge_options
    files, passed_over = await asyncio.to_thread(files_under, paths, options.folder_files)
    if not files:
        kinds = ", ".join(sorted(SUFFIXES))
        raise BadInput(f"{paths[0]} holds no file that I can read. I read {kinds}.")
    if passed_over:
        names = shorten(", ".join(passed_over[:10]), 300)
        count = counted(len(passed_over), "file")
        call.trace.warn("left-out", f"I passed over {count} of other kinds: {names}")
    by_path = {document.path: document.name for document in held}
    by_name = {name_key(document.name): document.path for document in held}

    def name_of(file: FoundFile) -> str:
        # One folder's README.md is no revision of another's.
        other = by_name.get(name_key(file.name))
        is_taken = file.folder and other and Path(other).exists()
        return by_path.get(str(file.path)) or (
            f"{file.folder}/{file.name}" if is_taken else file.name
        )

    return [
        Arrival(
            _name(name_of(file)), partial(read_path, file, options), path=printable(str(file.path))
        )
        for file in files
    ]


def _attached(call: Call, attachment: Attachment) -> Arrival:
    name = _name(attachment.name)
    title = f"{name} ({digest(call.request.id)[:8]})" if _UNNAMED.fullmatch(name) else name
    return Arrival(title, partial(_read_attachment, call, attachment, name))


async def _read_attachment(call: Call, attachment: Attachment, name: str) -> Reading:
    options = call.services.knowledge_options
    if call.request.overheard:
        raise BadInput(f"I did not read {name}. I read a file only if its message mentions me.")
    if attachment.problem:
        raise BadInput(f"I could not fetch {name}: {attachment.problem}")
    check_size(name, attachment.size, options)
    # A file of another kind is refused for its name, with no need to fetch it.
    data = await call.download(attachment, options.file_bytes) if is_readable(name) else b"?"
    return await read_document(name, data, options)
