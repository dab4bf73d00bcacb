"""Turns attachments, pasted text and paths into named documents that are ready to be read."""

import asyncio
import os
import re
import shlex
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath

from core.context.run import RunContext
from core.documents.library import name_key
from core.documents.passages import ParsedDocument, digest
from core.documents.readers import formats
from core.documents.readers.document import read_document
from core.documents.store.documents import Document, Kind
from core.tables import tasks
from core.types.errors import BadInput
from core.types.options import KnowledgeOptions
from core.types.request import Attachment
from core.types.text import counted, printable, shorten

SUFFIXES = formats.SUFFIXES | tasks.SUFFIXES
LIKE_A_PATH = re.compile(rf"\S*(?:[/\\]\S*|{'|'.join(map(re.escape, SUFFIXES))})", re.IGNORECASE)

_NAME_CHARACTERS = 200
# What chat clients call every long paste.
_UNNAMED = re.compile(r"(?:message|untitled)\.\w+", re.IGNORECASE)


@dataclass(frozen=True)
class IncomingFile:
    """A file that may hold a document or tables. `fetch` raises `BadInput`."""

    name: str
    fetch: Callable[[int, str], Awaitable[bytes]]
    """Takes the most bytes that it may have, and the name of that setting."""

    async def as_document(self, options: KnowledgeOptions) -> ParsedDocument:
        # A file of another kind is refused for its name, with no need to fetch it.
        is_known = is_readable(self.name)
        data = await self.fetch(options.file_bytes, "file_bytes") if is_known else b"?"
        return await read_document(self.name, data, options)


@dataclass(frozen=True)
class IncomingDocument:
    """A document that is about to be ingested. `read` fetches and parses it."""

    name: str
    read: Callable[[], Awaitable[ParsedDocument]]
    """Raises `BadInput` with the name and the cause."""
    kind: Kind = "document"
    path: str = ""
    queries: tuple[str, ...] = ()
    file: IncomingFile | None = None


@dataclass(frozen=True)
class FoundFile:
    """A file under a path that was named in the shell."""

    path: Path
    """Absolute."""
    name: str
    folder: str = ""
    """The name of the folder that it was found under, if one was given."""


def is_readable(name: str) -> bool:
    return PurePath(name).suffix.lower() in SUFFIXES


def paths_in(text: str) -> list[Path]:
    """Empty unless the text is a path, or a list of them as a shell would quote it."""
    readings = [[text]]
    with suppress(ValueError):
        readings.append(shlex.split(text))
    for names in readings:
        paths = [os.path.expanduser(name) for name in names]  # noqa: PTH111 (it never raises)
        found = [os.path.lexists(path) for path in paths]
        pairs = zip(found, paths, strict=True)
        if any(found) and all(exists or LIKE_A_PATH.fullmatch(path) for exists, path in pairs):
            return [Path(os.path.realpath(Path(p).parent), Path(p).name) for p in paths]
    return []


def files_under(paths: list[Path], most: int) -> tuple[list[FoundFile], list[str]]:
    """Those to read, and the names of those of other kinds."""
    files, passed_over = [], []
    for path in paths:
        if not path.is_dir():
            files.append(FoundFile(path, path.name))
            continue
        root = path.resolve()
        for folder, subfolders, names in os.walk(root, onerror=_unreadable_folder):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            # Word keeps a lock file named ~$… beside an open document.
            for file in (Path(folder, n) for n in sorted(names) if not n.startswith((".", "~$"))):
                if is_readable(file.name):
                    files.append(FoundFile(file, file.relative_to(root).as_posix(), root.name))
                else:
                    passed_over.append(file.name)
            if len(files) > most:
                raise BadInput(
                    f"{path} holds more than {counted(most, 'file')} (knowledge.folder_files). "
                    "Ingest it in parts."
                )
    return files, passed_over


def _unreadable_folder(error: OSError) -> None:
    raise BadInput(f"{error.filename} cannot be read: {error.strerror}.")


def _check_size(name: str, size: int, most: int, setting: str) -> None:
    if size > most:
        raise BadInput(
            f"{name} is too large: it has {size:,} bytes, and the limit is {most:,} "
            f"(knowledge.{setting}). Split it, or have that raised."
        )


async def _read_path(file: FoundFile, most: int, setting: str) -> bytes:
    def contents() -> bytes:
        _check_size(file.name, file.path.stat().st_size, most, setting)
        if not file.path.is_file():
            raise BadInput(f"{file.name} is not a regular file.")
        return file.path.read_bytes()

    try:
        return await asyncio.to_thread(contents)
    except OSError as error:
        raise BadInput(f"{file.name} cannot be read: {error.strerror}.") from error


def _from_file(ctx: RunContext, title: str, file: IncomingFile, path: str = "") -> IncomingDocument:
    read = partial(file.as_document, ctx.services.knowledge_options)
    return IncomingDocument(title, read, path=path, file=file)


async def incoming_documents(
    ctx: RunContext, text: str, held: Sequence[Document]
) -> list[IncomingDocument]:
    """Revisions come first, so that an old version saved under a new name is no duplicate."""
    if attachments := ctx.request.attachments:
        found = [_attached(ctx, attachment) for attachment in attachments]
    elif ctx.request.operator and (paths := await asyncio.to_thread(paths_in, text)):
        found = await _from_paths(ctx, paths, held)
    else:
        found = [_pasted(ctx, text)]
    if given := ctx.options.get("name"):
        if len(found) > 1:
            raise BadInput(f"--name is for one document, and this is {len(found):,}. Leave it out.")
        return [replace(found[0], name=_name(given))]
    taken = {name_key(document.name) for document in held}
    return sorted(_told_apart(found), key=lambda arrival: name_key(arrival.name) not in taken)


def _name(name: str) -> str:
    return shorten(printable(name), _NAME_CHARACTERS)


def _told_apart(found: list[IncomingDocument]) -> list[IncomingDocument]:
    """Two files of one name in one request are not a revision."""
    named: dict[str, IncomingDocument] = {}
    for arrival in found:
        name, count = arrival.name, 1
        while name_key(name) in named:
            count += 1
            name = f"{arrival.name} ({count})"
        named[name_key(name)] = replace(arrival, name=name)
    return list(named.values())


def _pasted(ctx: RunContext, text: str) -> IncomingDocument:
    usage, in_shell = "Attach a file, or paste its text after the command.", ctx.request.operator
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
    options = ctx.services.knowledge_options
    # As plain text: in Markdown, 2*3*4 would become 234.
    return IncomingDocument(
        _name(title), lambda: read_document("The note.txt", text.encode(), options)
    )


async def _from_paths(
    ctx: RunContext, paths: list[Path], held: Sequence[Document]
) -> list[IncomingDocument]:
    options = ctx.services.knowledge_options
    files, passed_over = await asyncio.to_thread(files_under, paths, options.folder_files)
    if not files:
        kinds = ", ".join(sorted(SUFFIXES))
        raise BadInput(f"{paths[0]} holds no file that I can read. I read {kinds}.")
    if passed_over:
        names = shorten(", ".join(passed_over[:10]), 300)
        count = counted(len(passed_over), "file")
        ctx.trace.warn("left-out", f"I passed over {count} of other kinds: {names}")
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
        _from_file(
            ctx,
            _name(name_of(file)),
            IncomingFile(file.name, partial(_read_path, file)),
            printable(str(file.path)),
        )
        for file in files
    ]


def _attached(ctx: RunContext, attachment: Attachment) -> IncomingDocument:
    name = _name(attachment.name)
    title = f"{name} ({digest(ctx.request.id)[:8]})" if _UNNAMED.fullmatch(name) else name
    return _from_file(ctx, title, IncomingFile(name, partial(_download, ctx, attachment, name)))


async def _download(
    ctx: RunContext, attachment: Attachment, name: str, most: int, setting: str
) -> bytes:
    if ctx.request.unmentioned:
        raise BadInput(f"I did not read {name}. I read a file only if its message mentions me.")
    if attachment.problem:
        raise BadInput(f"I could not fetch {name}: {attachment.problem}")
    _check_size(name, attachment.size, most, setting)
    return await ctx.download(attachment, most)
