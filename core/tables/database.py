"""The DuckDB connection that reads and writes uploads. No person's or model's query runs on it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection

_MEMORY = "450MB"


def connect(path: str, folder: Path) -> DuckDBPyConnection:
    settings: dict[str, str | bool | int | float | list[str]] = {
        "memory_limit": _MEMORY,
        "threads": 2,
        "temp_directory": str(folder / "spill"),
        "autoinstall_known_extensions": False,
    }
    database = duckdb.connect(path, config=settings)
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return database


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def plain_csv(types: Mapping[str, str]) -> str:
    """Reads what Python's csv module wrote, at the path that is the query's parameter."""
    return (
        f"read_csv(?, columns = {dict(types)}, header = false, auto_detect = false, delim = ',', "
        "quote = '\"', escape = '\"', new_line = '\\n', max_line_size = 12000000, "
        "allow_quoted_nulls = false)"
    )


def row_of(database: DuckDBPyConnection, query: str) -> tuple[Any, ...]:
    return database.execute(query).fetchall()[0]
