"""Files and folders named in the shell."""

import asyncio
import os
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from core.errors import BadInput
from core.knowledge.options import KnowledgeOptions
from core.knowledge.passages import Reading
from core.knowledge.reading import SUFFIXES, check_size, read_document
from core.text import counted

LIKE_A_PATH = re.compile(rf"\S*(?:[/\\]\S*|{'|'.join(map(re.escape, SUFFIXES))})", re.IGNORECASE)


@dataclass(frozen=True)
class FoundFile:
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


async def read_path(file: FoundFile, options: KnowledgeOptions) -> Reading:
    def contents() -> bytes:
        check_size(file.name, file.path.stat().st_size, options)
        if not file.path.is_file():
            raise BadInput(f"{file.name} is not a regular file.")
        return file.path.read_bytes()

    try:
        data = await asyncio.to_thread(contents)
    except OSError as error:
        raise BadInput(f"{file.name} cannot be read: {error.strerror}.") from error
    return await read_document(file.name, data, options)
