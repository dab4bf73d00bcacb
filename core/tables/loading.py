"""Turns a file into typed tables, each saved as Parquet. It runs in a child process."""

import csv
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from core.documents.readers.text import Unreadable
from core.tables.column_types import Style, TextColumn, converted, examine, settle
from core.tables.database import connect, plain_csv, quoted, row_of
from core.tables.layout import Layout
from core.tables.sheets import Sheet, delimited_sheet, workbook_sheets
from core.tables.tasks import DELIMITED, LoadedFile, LoadTask, distinct_names
from core.tables.totals import Totals, find_totals
from core.types.text import counted, listed, shorten
from memory.records import UploadedColumn, UploadedTable

_MOST_COLUMNS = 1_000
_MOST_SHEETS = 50
_FEWEST_ROWS_OF_TEXT = 2
_PARQUET_RATIO = 8
_WAYS = {
    "date": (
        "could have the day or the month first. Send it again with ingest --dates day-first, or "
        "month-first"
    ),
    "number": (
        "could have a decimal point or a decimal comma. Send it again with ingest --decimal "
        "point, or comma"
    ),
}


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
    return _saved(database, "FROM typed", task.path.with_name("0.parquet"), {})


def _from_sheet(
    database: DuckDBPyConnection, sheet: Sheet, task: LoadTask, number: int
) -> UploadedTable:
    layout = Layout(sheet)
    if len(layout.names) > _MOST_COLUMNS:
        raise Unreadable(f" has more than {_MOST_COLUMNS:,} columns. Split it.")
    _read_raw(database, layout, task)
    columns = [examine(database, f"c{n}", name) for n, name in enumerate(layout.names)]
    usual: Style = "point" if sheet.delimiter == "," else ""
    undecided = list(settle(columns, task.styles, usual))
    totals = find_totals(database, columns)
    if totals.twice:
        first, second = totals.twice
        raise Unreadable(
            f" holds more than one table: {sheet.row_word}s {first} and {second} state the same "
            "total, so a sum would count everything twice. Put each table on a sheet of its own."
        )
    if totals.sure:
        database.execute("DELETE FROM raw WHERE number IN (SELECT unnest(?))", [list(totals.sure)])
        # A total's label may stand in a column of dates, and its figure may have more places.
        columns = [
            examine(database, c.raw, c.name) if c.odd or not c.readings else c for c in columns
        ]
        undecided = list(settle(columns, task.styles, usual))
    for column in undecided:
        way = _WAYS.get(column.kind, _WAYS["number"])
        raise Unreadable(f": “{column.example}” in the column {column.name} {way}.")
    columns = [c for c in columns if c.values or (c.name and layout.names.count(c.name) == 1)]
    for column, name in zip(columns, distinct_names([c.name for c in columns]), strict=True):
        column.name = name
    notes, doubt = [*layout.notes], _doubt(totals, sheet)
    if totals.sure:
        notes.append(
            f"I left out {counted(len(totals.sure), 'row')} of totals: "
            f"{_named(totals.sure, sheet)}."
        )
    about_columns: list[str] = []
    outputs = [each for column in columns for each in _outputs(database, column, about_columns)]
    names = distinct_names([name for name, _, _ in outputs])
    items = (f"{sql} AS {quoted(name)}" for name, (_, sql, _) in zip(names, outputs, strict=True))
    missing = " + ".join(f"count(*) FILTER ({column.is_missing})" for column in columns)
    if count := row_of(database, f"SELECT {missing} FROM raw")[0]:
        notes.append(f"I read {counted(count, 'cell')} such as “n/a” or “-” as empty.")
    comments = {name: comment for name, (_, _, comment) in zip(names, outputs, strict=True)}
    table = _saved(
        database,
        f"SELECT {', '.join(items)} FROM raw",
        task.path.with_name(f"{number}.parquet"),
        comments,
    )
    is_prose = table.rows < layout.text_rows and not any(column.readings for column in columns)
    if (is_prose and table.rows < _FEWEST_ROWS_OF_TEXT) or not table.rows:
        raise Unreadable(" holds no table: I found no header with rows under it.")
    about = {
        "sheet": sheet.name,
        "title": shorten(layout.titles, 300),
        "notes": (*notes, *about_columns),
        "doubt": doubt,
    }
    return table.model_copy(update=about)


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


def _outputs(
    database: DuckDBPyConnection, column: TextColumn, notes: list[str]
) -> Iterator[tuple[str, str, str]]:
    """The column's name, SQL and comment, and those of any that keeps what its type cannot."""
    name, comment = column.name, "A fraction: 12% is 0.12." * (column.kind == "percentage")
    extras = []
    if column.kind == "number":
        [signs] = row_of(
            database,
            rf"SELECT list(DISTINCT {column.currency}) FILTER ({column.currency} IS NOT NULL) "
            rf"FROM raw WHERE regexp_matches({column.raw}, '[^\d.,-]')",
        )
        if len(signs or ()) > 1:
            extras.append((f"{name} currency", column.currency, ""))
            notes.append(f"{name} has several currencies, which are in the column {name} currency.")
        comment = f"In {listed(sorted(signs), 5)}." if signs else ""
    if column.odd:
        [example] = row_of(database, f"SELECT min({column.odd_text}) FROM raw")
        said = (
            f"{name} has {counted(column.odd, 'value')} of another kind, such as "
            f"“{shorten(example, 40)}”"
        )
        extras.append((f"{name} (text)", column.odd_text, ""))
        notes.append(f"{said}. I kept that text in the column {name} (text).")
        comment = f"{comment} {said}, and is empty there.".strip()
    yield name, converted(database, column), comment
    yield from extras


def _named(rows: Mapping[int, str], sheet: Sheet) -> str:
    each = (
        f"{sheet.row_word} {n}" + f" (“{shorten(label, 40)}”)" * bool(label)
        for n, label in islice(rows.items(), 4)
    )
    return ", ".join(each) + " and more" * (len(rows) > 4)


def _doubt(totals: Totals, sheet: Sheet) -> str:
    if totals.doubtful:
        cause = (
            f"I kept {_named(totals.doubtful, sheet)}, named like a total, which does not add up "
            f"other rows"
        )
    elif totals.disagree:
        cause = "its rows do not add up to its own totals"
    else:
        return ""
    return f"Some rows may take in others, so check a sum over all of them: {cause}."


def _saved(
    database: DuckDBPyConnection, query: str, path: Path, comments: Mapping[str, str]
) -> UploadedTable:
    database.sql(query).write_parquet(str(path), compression="zstd")
    saved = database.read_parquet(str(path))
    columns = tuple(
        UploadedColumn(name=name, type=str(kind), comment=comments.get(name, ""))
        for name, kind in zip(saved.columns, saved.types, strict=True)
    )
    return UploadedTable(rows=saved.shape[0], columns=columns, bytes=path.stat().st_size)
