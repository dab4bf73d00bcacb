"""A locked-down connection to a DuckDB file. It runs in `runners/worker.py`, and only there."""

import os
import re
import resource
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import duckdb
from duckdb.sqltypes import DuckDBPyType

ERRORS = (duckdb.Error, OSError, OverflowError, ValueError)

_MEMORY_BYTES = 1_000_000_000
# DuckDB counts only part of what it uses, so the system has the last word.
_PROCESS_BYTES = 2_500_000_000
_MOST_THREADS = 4
_LOCK_WAIT_SECONDS = 5
_FETCHED_ROWS = 256
_CONFIG: dict[str, Any] = {
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
    "memory_limit": f"{_MEMORY_BYTES}B",
    "threads": min(os.cpu_count() or 1, _MOST_THREADS),
}
# Without disabled_filesystems, a query could still read the database's own file as a blob.
_LOCK_DOWN = """
SET enable_external_access = false;
SET disabled_filesystems = 'LocalFileSystem';
SET enable_progress_bar = false;
SET allowed_configs = ['TimeZone'];
SET lock_configuration = true"""


class _NotARead(duckdb.Error):
    pass


class Reader:
    """It can reach no file but the one that it has open, and can write to none."""

    holds_lock = True

    def __init__(self, path: str, seconds: float) -> None:
        _limit_process()
        self._connection = _connect(path, min(seconds / 2, _LOCK_WAIT_SECONDS))
        self._connection.execute(_LOCK_DOWN)
        self._can_mask = False
        [(self.tables,)] = self._connection.execute(
            "SELECT count(*) FROM information_schema.tables"
        ).fetchall()

    @contextmanager
    def rows(
        self, text: str, values: dict[str, object], zone: str | None, **_: object
    ) -> Iterator[tuple[list[str], Iterator[tuple[object, ...]]]]:
        if "threadquery_" in text and not self._can_mask:
            self._add_masking_functions()
        with closing(self._connection.cursor()) as cursor:
            # A read-only file still allows temporary tables, and several statements at once.
            statements = cursor.extract_statements(text)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise _NotARead
            cursor.execute("SET TimeZone = ?", [zone or "UTC"])
            described = cursor.execute(f"DESCRIBE {text}", values or None).fetchall()
            places = [f"column{place}" for place in range(len(described))]
            kinds = [cursor.sqltype(column[1]) for column in described]
            if (items := list(map(_exact, places, kinds))) != places:
                text = f"SELECT {', '.join(items)} FROM ({text}\n) AS result({', '.join(places)})"
            cursor.execute(text, values or None)
            yield [column[0] for column in described], _fetched(cursor)

    def close(self) -> None:
        self._connection.close()

    def _add_masking_functions(self) -> None:
        """The guard masks secrets with these. They load numpy, so they are added on first use."""
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        self._connection.create_function("threadquery_matches", _matches)
        self._connection.create_function("threadquery_replace", _replace)
        self._can_mask = True


def _matches(text: str, pattern: str) -> bool:
    return bool(re.search(pattern, text))


def _replace(text: str, pattern: str, replacement: str) -> str:
    return re.sub(pattern, replacement, text)


def _limit_process() -> None:
    limits = {resource.RLIMIT_DATA: _PROCESS_BYTES, resource.RLIMIT_CORE: 0}
    for kind, most in limits.items():
        # The limit may be lower already, and macOS has none on memory.
        with suppress(ValueError, OSError):
            resource.setrlimit(kind, (most, most))


def _connect(path: str, wait: float) -> duckdb.DuckDBPyConnection:
    # So that a file which cannot be opened is told from a damaged one.
    os.close(os.open(path, os.O_RDONLY))
    deadline = time.monotonic() + wait
    while True:
        try:
            # With the prefix, a CSV or a SQLite file is not opened by its own reader instead.
            return duckdb.connect(f"duckdb:{path}", read_only=True, config=_CONFIG)
        except duckdb.IOException as error:
            if not _is_locked(error) or time.monotonic() > deadline:
                raise
        time.sleep(0.05)


def _is_locked(error: Exception) -> bool:
    return "Could not set lock" in str(error)


def _fetched(cursor: duckdb.DuckDBPyConnection) -> Iterator[tuple[object, ...]]:
    while rows := cursor.fetchmany(_FETCHED_ROWS):
        yield from rows


def _exact(value: str, kind: DuckDBPyType) -> str:
    """SQL for `value` in a form that reaches Python unchanged. For most types it is `value`."""
    match kind.id:
        case "float":
            # Its text is the shortest that reads back the same: 0.1, and not 0.10000000149.
            return f"{value}::VARCHAR::DOUBLE"
        case "interval":
            # Python would take a month for 30 days.
            return f"{value}::VARCHAR"
        case name if name == "date" or name.startswith("timestamp"):
            # Python would take infinity for the year 9999.
            either = f"UNION(moment {kind}, words VARCHAR)"
            return f"if(isinf({value}), {value}::VARCHAR::{either}, {value}::{either})"
        case "list" | "array":
            return _exact_items(value, _parts(kind)[0][1])
        case "map" | "struct" | "tuple":
            return _exact_parts(value, kind)
        case _:
            return value


def _exact_items(items: str, kind: DuckDBPyType) -> str:
    item = _exact("item", kind)
    return items if item == "item" else f"list_transform({items}, lambda item: {item})"


def _exact_parts(value: str, kind: DuckDBPyType) -> str:
    parts = _parts(kind)
    if all(_exact(value, part) == value for _, part in parts):
        return value
    if kind.id == "map":
        lists = (_exact_items(f"map_{name}s({value})", part) for name, part in parts)
        return f"map({', '.join(lists)})"
    if kind.id == "tuple":
        fields = [_exact(f"({value})[{n}]", part) for n, (_, part) in enumerate(parts, 1)]
        return f"if({value} IS NULL, NULL, row({', '.join(fields)}))"
    named = [('"' + name.replace('"', '""') + '"', part) for name, part in parts]
    fields = [f"{n} := {_exact(f'({value}).{n}', part)}" for n, part in named]
    return f"if({value} IS NULL, NULL, struct_pack({', '.join(fields)}))"


def _parts(kind: DuckDBPyType) -> list[tuple[str, DuckDBPyType]]:
    return [(name, part) for name, part in kind.children if isinstance(part, DuckDBPyType)]


def explain(error: Exception) -> tuple[str, str]:
    """DuckDB's words on files are never passed on, as they hold paths."""
    match error:
        case _NotARead():
            return "write", ""
        case OSError():
            return "missing", ""
        case duckdb.IOException() | duckdb.SerializationException():
            return "locked" if _is_locked(error) else "damaged", ""
        case duckdb.OutOfMemoryException():
            return "memory", ""
        case duckdb.PermissionException():
            return "rejected", "it would read a file, and only the database's tables can be read"
    # The excerpt that follows is of the statement as the guard rewrote it.
    return "rejected", str(error).partition("\n\nLINE ")[0]
