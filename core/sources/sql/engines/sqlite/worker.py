"""The process that SQLite runs in: nothing but a kill stops it inside one slow function call.

It is started as a script and imports only the standard library, so that it starts quickly.
For each request it sends ("rows", columns, batch) and awaits a yes or a no, until it ends with
("done", columns, batch) or ("error", code, message).
"""

import faulthandler
import marshal
import os
import re
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

_BATCH_BYTES = 256_000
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


class _Database:
    """Keeps its connection, since each new one parses the whole schema before its first query."""

    def __init__(self) -> None:
        self._connection: sqlite3.Connection | None = None
        self._fit_for: object = None

    @contextmanager
    def cursor(
        self, path: str, uri: str, seconds: float, row_bytes: int
    ) -> Iterator[sqlite3.Cursor]:
        wait = min(seconds / 2, _LOCK_WAIT_SECONDS)
        version = _version(path)
        if version is None or self._fit_for != (version, wait):
            self._close()
        deadline = time.monotonic() + seconds
        try:
            if self._connection is None:
                self._connection = _connect(uri, wait)
                # With a write-ahead log, even an idle connection holds a lock.
                is_logged = self._connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)
                self._fit_for = None if is_logged else (version, wait)
                self._connection.set_authorizer(_authorize)
            connection = self._connection
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(row_bytes, _HEAP_BYTES))
            connection.set_progress_handler(
                lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS
            )
            # Closing it frees the lock of a query that was not read to its end.
            with closing(connection.cursor()) as cursor:
                yield cursor
        except BaseException:
            self._fit_for = None
            raise
        finally:
            if self._fit_for is None:
                self._close()

    def _close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = self._fit_for = None


def _version(path: str) -> object:
    """It differs once the file has been written, replaced or given other permissions."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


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


def send(pipe: Any, message: Any) -> None:
    data = marshal.dumps(message)
    pipe.write(len(data).to_bytes(8) + data)
    pipe.flush()


def receive(pipe: Any) -> Any:
    """Raises EOFError once the other side is gone."""
    return marshal.loads(pipe.read(int.from_bytes(pipe.read(8))))


def _answer(
    cursor: sqlite3.Cursor, text: str, values: dict[str, object], row_bytes: int
) -> tuple[object, ...]:
    cursor.execute(text, values)
    columns = [column[0] for column in cursor.description or ()]
    batch, size = [], 0
    for row in cursor:
        row_size = sum(len(cell) if isinstance(cell, str | bytes) else 8 for cell in row)
        if row_size > row_bytes:
            return "error", sqlite3.SQLITE_TOOBIG, ""
        batch.append(row)
        size += row_size + 64
        if size > _BATCH_BYTES:
            send(sys.stdout.buffer, ("rows", columns, batch))
            batch, size = [], 0
            if not receive(sys.stdin.buffer):
                break
    return "done", columns, batch


def _use_zone(zone: str) -> None:
    """It is what the modifier 'localtime' means."""
    if os.environ.get("TZ") != zone:
        os.environ["TZ"] = zone
        time.tzset()


def _serve() -> None:
    reader, own_zone = _Database(), os.environ.get("TZ", ":/etc/localtime")
    while True:
        path, uri, text, values, seconds, row_bytes, zone = receive(sys.stdin.buffer)
        _use_zone(zone or own_zone)
        # Should the parent die first, this still ends a function call that never returns.
        faulthandler.dump_traceback_later(seconds + 5, exit=True)
        try:
            with reader.cursor(path, uri, seconds, row_bytes) as cursor:
                reply = _answer(cursor, text, values, row_bytes)
        except (sqlite3.Error, OverflowError) as error:
            reply = "error", getattr(error, "sqlite_errorcode", 0) & 0xFF, str(error)
        except MemoryError:
            reply = "error", sqlite3.SQLITE_NOMEM, "it needs too much memory"
        faulthandler.cancel_dump_traceback_later()
        send(sys.stdout.buffer, reply)


if __name__ == "__main__":
    _serve()
