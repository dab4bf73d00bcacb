"""Turns a file into typed tables, each saved as Parquet. It runs in a child process."""

import csv
from contextlib import closing
from itertools import islice
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from core.documents.readers.text import Unreadable
from core.tables.database import connect, plain_csv, quoted
from core.tables.layout import Layout
from core.tables.sheet_table import SheetTable
from core.tables.sheets import Sheet, delimited_sheet, workbook_sheets
from core.tables.tasks import DELIMITED, LoadedFile, LoadTask, distinct_names
from core.types.text import shorten
from memory.records import UploadedColumn, UploadedTable

_MOST_COLUMNS = 1_000
_MOST_SHEETS = 50
_PARQUET_RATIO = 8


def load(task: LoadTask) -> LoadedFile:
    """Writes `0.parquet`, `1.parquet` and so on beside the file. Raises `Unreadable`."""
    folder, notes = task.path.parent, list[str]()
    with closing(connect(":memory:", folder)) as database:
        if task.suffix == ".parquet":
            return LoadedFile(tables=[_from_parquet(database, task)])
        if task.suffix in DELIMITED:
            return LoadedFile(tables=[_from_sheet(database, delimited_sheet(task.path), task, 0)])
        tables: list[UploadedTable] = []
        refusals = []
        for sheet in workbook_sheets(task.path, task.most_bytes, notes):
            if len(tables) == _MOST_SHEETS:
                raise Unreadable(f" has more than {_MOST_SHEETS} sheets. Split it.")
            try:
                tables.append(_from_sheet(database, sheet, task, len(tables)))
            except Unreadable as error:
                refusals.append(f"sheet {sheet.name}{error}")
    if not tables:
        raise Unreadable(f": {' '.join(refusals[:3])}" if refusals else " is empty.")
    notes += [f"I left out a sheet: {refusal}" for refusal in refusals]
    return LoadedFile(
        tables=tables, notes=notes, has_several_sheets=len(tables) + len(refusals) > 1
    )


def _too_large(task: LoadTask) -> Unreadable:
    return Unreadable(
        f" has more than {task.most_cells:,} cells (knowledge.table_cells). Split it, or load it "
        "into a database."
    )


def _from_parquet(database: DuckDBPyConnection, task: LoadTask) -> UploadedTable:
    path = [str(task.path)]
    try:
        [(cells, size)] = database.execute(
            "SELECT sum(num_values), sum(total_uncompressed_size) FROM parquet_metadata(?)", path
        ).fetchall()
        if (cells or 0) > task.most_cells or (size or 0) > task.most_bytes * _PARQUET_RATIO:
            raise _too_large(task)
        database.execute("CREATE TABLE typed AS FROM read_parquet(?)", path)
    except duckdb.Error:
        raise Unreadable(" is corrupt, or is no Parquet file. Save it again.") from None
    return _saved(database, "FROM typed", task.path.with_name("0.parquet"))


def _from_sheet(
    database: DuckDBPyConnection, sheet: Sheet, task: LoadTask, number: int
) -> UploadedTable:
    layout = Layout(sheet)
    if len(layout.names) > _MOST_COLUMNS:
        raise Unreadable(f" has more than {_MOST_COLUMNS:,} columns. Split it.")
    _read_raw(database, layout, task)
    table = SheetTable(database, sheet, layout, task.styles)
    outputs = table.outputs()
    names = distinct_names([each.name for each in outputs])
    items = (f"{each.sql} AS {quoted(name)}" for name, each in zip(names, outputs, strict=True))
    saved = _saved(
        database, f"SELECT {', '.join(items)} FROM raw", task.path.with_name(f"{number}.parquet")
    )
    is_prose = layout.text_rows > 1 and all(column.type == "VARCHAR" for column in saved.columns)
    if saved.rows <= is_prose:
        raise Unreadable(" holds no table: I found no header with rows under it.")
    columns = (
        column.model_copy(update={"comment": each.comment, "doubt": each.doubt})
        for column, each in zip(saved.columns, outputs, strict=True)
    )
    about = {"sheet": sheet.name, "title": shorten(layout.titles, 300), "doubt": table.doubt}
    return saved.model_copy(
        update={**about, "columns": tuple(columns), "notes": tuple(table.notes)}
    )


def _read_raw(database: DuckDBPyConnection, layout: Layout, task: LoadTask) -> None:
    """By way of a plain CSV, which is the quickest way into DuckDB."""
    path, most = task.path.with_name("raw.csv"), task.most_cells // len(layout.names)
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = layout.rows()
        csv.writer(file, lineterminator="\n").writerows(islice(rows, most))
        if next(rows, None):
            raise _too_large(task)
    types = {"number": "INTEGER"} | {f"c{n}": "VARCHAR" for n in range(len(layout.names))}
    database.execute(f"CREATE OR REPLACE TABLE raw AS FROM {plain_csv(types)}", [str(path)])
    path.unlink()


def _saved(database: DuckDBPyConnection, query: str, path: Path) -> UploadedTable:
    database.sql(query).write_parquet(str(path), compression="zstd")
    saved = database.read_parquet(str(path))
    pairs = zip(saved.columns, saved.types, strict=True)
    columns = tuple(UploadedColumn(name=name, type=str(kind)) for name, kind in pairs)
    return UploadedTable(rows=saved.shape[0], columns=columns, bytes=path.stat().st_size)
