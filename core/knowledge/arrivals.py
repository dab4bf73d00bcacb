"""What a request brings to be ingested: attached files, paths in the shell, or pasted text."""

import asyncio
import os
import re
import shlex
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath

from core.call import Call
from core.errors import BadInput
from core.knowledge.ingestion import Arrival
from core.knowledge.options import KnowledgeOptions
from core.knowledge.passages import Reading
from core.knowledge.reading import SUFFIXES, read_document
from core.knowledge.spelling import digest
from core.request import Attachment
from core.text import counted, printable, shorten

_NAME_CHARACTERS = 200
_PATH = re.compile(rf"\S*(?:[/\\]\S*|{'|'.join(map(re.escape, SUFFIXES))})", re.IGNORECASE)


def is_readable(name: str) -> bool:
    return PurePath(name).suffix.lower() in SUFFIXES


async def arrivals(call: Call, text: str) -> list[Arrival]:
    options, given_name = call.services.knowledge_options, call.options.get("name")
    if attachments := call.request.attachments:
        found = [Arrival(_name(a.name), partial(_read_attachment, call, a)) for a in attachments]
    elif call.request.operator and (paths := await asyncio.to_thread(_paths_in, text)):
        found = await _from_paths(call, paths)
    else:
        _check_is_text(call, text)
        title = f"{shorten(text.splitlines()[0].strip('# '), 40)} (note {digest(text)[:4]})"
        found = [
            Arrival(_name(title), lambda: read_document("The text.md", text.encode(), options))
        ]
    if given_name and len(found) > 1:
        raise BadInput(f"--name is for one document, and this is {len(found):,}. Leave it out.")
    return [Arrival(_name(given_name), found[0].read)] if given_name else _told_apart(found)


def _name(name: str) -> str:
    return shorten(printable(name), _NAME_CHARACTERS)


def _told_apart(found: list[Arrival]) -> list[Arrival]:
    """Two files of one name in one request are not a revision."""
    named: dict[str, Arrival] = {}
    for arrival in found:
        name, count = arrival.name, 1
        while name.casefold() in named:
            count += 1
            name = f"{arrival.name} ({count})"
        named[name.casefold()] = Arrival(name, arrival.read)
    return list(named.values())


def _check_is_text(call: Call, text: str) -> None:
    usage = "Attach a file, or paste its text after the command."
    if not text:
        paths = " In this shell you can also give a path." if call.request.operator else ""
        raise BadInput(f"There is nothing to ingest. {usage}{paths}")
    if "://" in text and _PATH.fullmatch(text):
        raise BadInput(f"I do not fetch links. {usage}")
    if call.request.operator and is_readable(text) and "\n" not in text:
        raise BadInput(f"There is no file {shorten(text, 200)}. Check the path.")
    if _PATH.fullmatch(text):
        if call.request.operator:
            raise BadInput(f"There is no file or folder {shorten(text, 200)}. Check the path.")
        raise BadInput(f"I read paths only in the shell. {usage}")


def _paths_in(text: str) -> list[Path]:
    """Empty unless the text is a path, or a list of them as a shell would quote it."""
    readings = [[text]]
    with suppress(ValueError):
        readings.append(shlex.split(text))
    for names in readings:
        paths = [os.path.expanduser(name) for name in names]  # noqa: PTH111 (it never raises)
        found = [os.path.lexists(path) for path in paths]
        if any(found) and all(f or _PATH.fullmatch(p) for f, p in zip(found, paths, strict=True)):
            return list(map(Path, paths))
    return []


async def _from_paths(call: Call, paths: list[Path]) -> list[Arrival]:
    options = call.services.knowledge_options
    files, passed_over = await asyncio.to_thread(_files_under, paths, options.folder_files)
    if not files:
        kinds = ", ".join(sorted(SUFFIXES))
        raise BadInput(f"{paths[0]} holds no file that I can read. I read {kinds}.")
    if passed_over:
        names = shorten(", ".join(passed_over[:10]), 300)
        count = counted(len(passed_over), "file")
        call.trace.warn("left-out", f"I passed over {count} of other kinds: {names}")
    return [Arrival(_name(name), partial(_read_path, name, path, options)) for name, path in files]


def _files_under(paths: list[Path], most: int) -> tuple[list[tuple[str, Path]], list[str]]:
    files, passed_over = [], []
    for path in paths:
        if not path.is_dir():
            files.append((path.name, path))
        for folder, subfolders, names in os.walk(path, onerror=_unreadable_folder):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            # Word keeps a lock file named ~$… beside an open document.
            for file in (Path(folder, n) for n in sorted(names) if not n.startswith((".", "~$"))):
                if is_readable(file.name):
                    files.append((file.relative_to(path).as_posix(), file))
                else:
                    passed_over.append(file.name)
            if len(files) > most:
                raise BadInput(
                    f"{path} holds more than {counted(most, 'file')} (knowledge.folder_files). "
                    "Ingest it in parts."
                )
    return files, passed_over


def _unreadable_folder(error: OSError) -> None:
    if isinstance(error, PermissionError):
        raise BadInput(f"{error.filename} cannot be read: {error.strerror}.")


async def _read_path(name: str, path: Path, options: KnowledgeOptions) -> Reading:
    def contents() -> bytes:
        _check_size(name, path.stat().st_size, options)
        if not path.is_file():
            raise BadInput(f"{name} is not a regular file.")
        return path.read_bytes()

    try:
        data = await asyncio.to_thread(contents)
    except OSError as error:
        raise BadInput(f"{name} cannot be read: {error.strerror}.") from error
    return await read_document(name, data, options)


async def _read_attachment(call: Call, attachment: Attachment) -> Reading:
    options, name = call.services.knowledge_options, _name(attachment.name)
    if attachment.problem:
        raise BadInput(f"I could not fetch {name}: {attachment.problem}")
    _check_size(name, attachment.size, options)
    # A file of another kind is refused for its name, with no need to fetch it.
    data = await call.download(attachment, options.file_bytes) if is_readable(name) else b"?"
    return await read_document(name, data, options)


def _check_size(name: str, size: int, options: KnowledgeOptions) -> None:
    if size > options.file_bytes:
        raise BadInput(
            f"{name} is too large: it has {size:,} bytes, and the limit is "
            f"{options.file_bytes:,} (knowledge.file_bytes). Split it, or have that raised."
        )
