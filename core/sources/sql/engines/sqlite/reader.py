"""A read-only connection to a SQLite file. It runs in `runners/worker.py`, and only there."""

import os
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date
from datetime import time as time_of_day
from decimal import Decimal
from pathlib import Path
from typing import Any

ERRORS = (sqlite3.Error, OverflowError)

_KINDS = {
    sqlite3.SQLITE_CANTOPEN: "missing",
    sqlite3.SQLITE_IOERR: "missing",
    sqlite3.SQLITE_PERM: "missing",
    sqlite3.SQLITE_NOTADB: "damaged",
    sqlite3.SQLITE_CORRUPT: "damaged",
    sqlite3.SQLITE_BUSY: "locked",
    sqlite3.SQLITE_LOCKED: "locked",
    sqlite3.SQLITE_AUTH: "write",
    sqlite3.SQLITE_READONLY: "write",
    sqlite3.SQLITE_TOOBIG: "huge",
}
_OWN_ZONE = os.environ.get("TZ", ":/etc/localtime")
_HEAP_BYTES = 512_000_000
_STEPS_BETWEEN_CHECKS = 10_000
_LOCK_WAIT_SECONDS = 5
_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_RECURSIVE,
}
# Those that read the catalog, and two that full-text tables use internally.
_PRAGMAS = {"table_info", "table_xinfo", "index_list", "index_info", "foreign_key_list"}
_BARE_PRAGMAS = {"data_version", "page_size"}


def _authorize(action: int, first: str | None, second: str | None, *_: object) -> int:
    allowed = (
        action in _READING
        or (action == sqlite3.SQLITE_FUNCTION and second != "load_extension")
        or (action == sqlite3.SQLITE_PRAGMA and first in _PRAGMAS)
        or (action == sqlite3.SQLITE_PRAGMA and first in _BARE_PRAGMAS and second is None)
        # Opening a table function such as json_each asks for this, and writes nothing.
        or (action == sqlite3.SQLITE_UPDATE and first == "sqlite_master")
    )
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


class Reader:
    """Its authorizer allows nothing but reading."""

    def __init__(self, path: str, seconds: float) -> None:
        self._connection = _connect(Path(path).as_uri(), _lock_wait(seconds))
        # With a write-ahead log, even an idle connection holds a lock.
        self.holds_lock = self._connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)
        [self.tables] = self._connection.execute("SELECT count(*) FROM sqlite_master").fetchone()

    @contextmanager
    def rows(
        self,
        text: str,
        values: dict[str, object],
        seconds: float,
        row_bytes: int,
        zone: str | None,
        zone_folder: str,
    ) -> Iterator[tuple[list[str], sqlite3.Cursor]]:
        # The C library reads the zone's file, which the system itself may not have.
        _use_zone(f":{zone_folder}/{zone}" if zone else _OWN_ZONE)
        deadline = time.monotonic() + seconds
        self._connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(row_bytes, _HEAP_BYTES))
        self._connection.set_progress_handler(
            lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS
        )
        self._connection.set_authorizer(None)
        self._connection.execute(f"PRAGMA busy_timeout = {round(_lock_wait(seconds) * 1000)}")
        self._connection.set_authorizer(_authorize)
        # Closing it frees the lock of a query that was not read to its end.
        with closing(self._connection.cursor()) as cursor:
            cursor.execute(text, {name: _storable(value) for name, value in values.items()})
            yield [column[0] for column in cursor.description or ()], cursor

    def close(self) -> None:
        self._connection.close()


def explain(error: Exception) -> tuple[str, str]:
    return _KINDS.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "rejected"), str(error)


def _lock_wait(seconds: float) -> float:
    return min(seconds / 2, _LOCK_WAIT_SECONDS)


def _storable(value: object) -> object:
    """SQLite has no decimals, and keeps dates as ISO text."""
    if isinstance(value, Decimal):
        return float(value)
    return str(value) if isinstance(value, date | time_of_day) else value


def _connect(uri: str, wait: float) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{uri}?mode=ro", uri=True, timeout=wait, isolation_level=None, cached_statements=0
    )
    connection.text_factory = lambda data: data.decode(errors="replace")
    connection.execute("PRAGMA query_only = ON")
    connection.execute(f"PRAGMA hard_heap_limit = {_HEAP_BYTES}")
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    # For the expressions with which the guard masks secrets. No query may call them itself.
    connection.create_function("threadquery_matches", 2, _matches, deterministic=True)
    connection.create_function("threadquery_replace", 3, _replace, deterministic=True)
    return connection


def _as_text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _matches(value: object, pattern: str) -> bool:
    return bool(re.search(pattern, _as_text(value)))


def _replace(value: object, pattern: str, replacement: str) -> Any:
    text, count = re.subn(pattern, replacement, _as_text(value))
    return text if count else value


def _use_zone(zone: str) -> None:
    """It is what the modifier 'localtime' means."""
    if os.environ.get("TZ") != zone:
        os.environ["TZ"] = zone
        time.tzset()
