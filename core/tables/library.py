"""Keeps the tables that people upload, and makes a DuckDB file of any of them."""

import asyncio
import re
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePath
from uuid import uuid4

from core.sources.result import Result
from core.tables.results import write_result
from core.tables.tasks import BuildTask, LoadTask, run_task
from core.types.errors import BadInput, SourceUnavailable
from core.types.options import KnowledgeOptions
from core.types.text import printable
from memory.records import UploadedFile, UploadedTable
from memory.store import Store, StoreUnavailable
from memory.uploads import Uploads

_LONGEST_NAME = 60
# DuckDB has tables and views of its own under these names.
_RESERVED = re.compile(r"(?:duckdb|pragma|sqlite|pg)_|(?:result_|step)\d+$")


@dataclass(frozen=True)
class AddedFile:
    """A file that has been kept."""

    file: UploadedFile
    notes: Sequence[str]
    replaced: UploadedFile | None


class TableLibrary:
    """A *space* is a channel, or all of them, as with documents."""

    def __init__(self, store: Store, options: KnowledgeOptions) -> None:
        self.uploads, self._options = Uploads(store), options
        # A large file takes most of a gigabyte while it is read.
        self._loading = asyncio.Semaphore(2)

    async def tables(self, spaces: Sequence[str]) -> tuple[UploadedTable, ...]:
        """Of two with one name, that of the earlier space."""
        found: dict[str, UploadedTable] = {}
        for space in spaces:
            for file in await self.uploads.of(space):
                found = {table.name: table for table in file.tables} | found
        return tuple(found[name] for name in sorted(found))

    async def add(
        self,
        space: str,
        name: str,
        data: bytes,
        *,
        suffix: str,
        by: str,
        at: datetime,
        styles: Sequence[str],
    ) -> AddedFile:
        """It replaces a file of its name only once all of it is read and stored."""
        options = self._options
        with tempfile.TemporaryDirectory(prefix="threadquery-") as folder:
            path = Path(folder, "upload")
            await asyncio.to_thread(path.write_bytes, data)
            task = LoadTask(
                path=path,
                suffix=suffix,
                most_bytes=options.table_bytes,
                most_cells=options.table_cells,
                styles=tuple(styles),
            )
            async with self._loading:
                loaded = await run_task(task, options.reading_seconds)
            if loaded.refusal:
                raise BadInput(printable(f"{name}{loaded.refusal}"))
            held = await self.uploads.of(space)
            old = next((each for each in held if each.name.casefold() == name.casefold()), None)
            others = [table for each in held if each is not old for table in each.tables]
            self._check_room(name, [*others, *loaded.tables])
            taken, tables = {table.name for table in others}, []
            for table in loaded.tables:
                own = _table_name(name, table.sheet * loaded.has_several_sheets, taken)
                taken.add(own)
                tables.append(table.model_copy(update={"name": own, "data": uuid4().hex}))
            file = UploadedFile(name=name, at=at, by=by, tables=tuple(tables))
            await self._store(space, file, Path(folder))
        if old:
            await self.uploads.drop_rows(old)
        return AddedFile(file, loaded.notes, old)

    async def build(
        self, folder: Path, tables: Sequence[UploadedTable], results: Mapping[str, Result]
    ) -> None:
        """Writes `tables.duckdb` in the folder, with these uploads and these queries' rows."""
        with tempfile.TemporaryDirectory(dir=folder) as parts:
            inputs = [(table, Path(parts, f"{table.data}.parquet")) for table in tables]
            for table, path in inputs:
                if not await self.uploads.fetch_rows(table.data, table.bytes, path):
                    raise SourceUnavailable(
                        f"The rows of {table.name} are gone. If its file was not just replaced, "
                        "send it again."
                    )
            for name, result in results.items():
                path = Path(parts, f"{name}.csv")
                inputs.append((await asyncio.to_thread(write_result, name, result, path), path))
            task = BuildTask(path=Path(parts, "tables.duckdb"), tables=inputs)
            if (await run_task(task, self._options.reading_seconds)).refusal:
                raise SourceUnavailable(
                    "I could not prepare the tables. An admin can check this machine's memory and "
                    "its temporary folder."
                )
            task.path.rename(folder / task.path.name)

    def _check_room(self, name: str, tables: Sequence[UploadedTable]) -> None:
        most = self._options.channel_table_bytes
        if sum(table.bytes for table in tables) > most:
            raise BadInput(
                f"With {name}, the tables here would take over {most:,} bytes "
                "(knowledge.channel_table_bytes). Remove a file first."
            )

    async def _store(self, space: str, file: UploadedFile, folder: Path) -> None:
        try:
            for number, table in enumerate(file.tables):
                rows = await asyncio.to_thread((folder / f"{number}.parquet").read_bytes)
                await self.uploads.put_rows(table.data, rows)
        except BaseException:
            with suppress(StoreUnavailable):
                await self.uploads.drop_rows(file)
            raise
        await self.uploads.keep(space, file)


def _table_name(file: str, sheet: str, taken: set[str]) -> str:
    """`Q3 Sales.xlsx` gives `q3_sales`. If another file has that name, its suffix is added."""
    path = PurePath(file)
    parts = [
        re.sub(r"[\W_]+", "_", part.casefold())[:_LONGEST_NAME].strip("_")
        for part in (path.stem, sheet, path.suffix)
    ]
    base = "_".join(filter(None, parts[:2])) or "upload"
    base = f"file_{base}" if _RESERVED.match(base) else base
    names = (base, f"{base}_{parts[2] or 1}", *(f"{base}_{n + 2}" for n in range(len(taken))))
    return next(name for name in names if name not in taken)
