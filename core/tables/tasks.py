"""What the child process that holds DuckDB is asked to do, and how it is run."""

import asyncio
from collections.abc import Sequence
from pathlib import Path, PurePath

from pydantic import BaseModel

from core.types.child_process import end_child, start_child
from memory.records import UploadedTable

DELIMITED = frozenset({".csv", ".tsv"})
SUFFIXES = DELIMITED | {".xlsx", ".xlsm", ".xls", ".ods", ".parquet"}
FRACTION = "A fraction: 12% is 0.12."


class LoadTask(BaseModel):
    """Read a file into tables."""

    path: Path
    suffix: str
    most_bytes: int
    most_cells: int
    styles: tuple[str, ...] = ()
    """What the uploader said of dates and decimal signs."""


class LoadedFile(BaseModel):
    """What a task came to."""

    tables: list[UploadedTable] = []
    notes: list[str] = []
    has_several_sheets: bool = False
    refusal: str = ""
    """It goes on from the file's name."""


class BuildTask(BaseModel):
    """Make a database file of tables, each from a Parquet file or from a CSV of rows."""

    path: Path
    tables: list[tuple[UploadedTable, Path]]


class Task(BaseModel):
    """The child's input."""

    work: LoadTask | BuildTask
    seconds: float


def suffix_of(name: str) -> str:
    return PurePath(name.strip()).suffix.lower()


def distinct_names(names: Sequence[str]) -> list[str]:
    """DuckDB ignores letter case. A column with no name gets its number."""
    taken: dict[str, str] = {}
    for number, name in enumerate(names, start=1):
        base = own = name or f"column_{number}"
        count = 1
        while own.casefold() in taken:
            count += 1
            own = f"{base} ({count})"
        taken[own.casefold()] = own
    return list(taken.values())


async def run_task(work: LoadTask | BuildTask, seconds: float) -> LoadedFile:
    try:
        child = await start_child(f"{__package__}.worker")
    except OSError:
        return LoadedFile(refusal=" could not be read, because no process could be started for it.")
    try:
        async with asyncio.timeout(seconds):
            reply, _ = await child.communicate(
                Task(work=work, seconds=seconds).model_dump_json().encode()
            )
    except TimeoutError:
        said = (
            f" took more than {seconds:g} seconds to read. Split it, or raise "
            f"knowledge.reading_seconds."
        )
        return LoadedFile(refusal=said)
    finally:
        if child.returncode is None:
            await end_child(child)
    if child.returncode:
        said = (
            " stopped its reader: it is corrupt, or needs too much memory or disk. Save it again, "
            "or split it."
        )
        return LoadedFile(refusal=said)
    return LoadedFile.model_validate_json(reply)
