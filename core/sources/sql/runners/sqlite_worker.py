"""The process that SQLite runs in: nothing but a kill stops it inside one slow function call.

It is started as a script and imports only the standard library, so that it starts quickly.
For each request it sends ("rows", columns, batch) and awaits a yes or a no, until it ends with
("done", columns, batch) or ("error", code, message).
"""

import faulthandler
import marshal
import sqlite3
import sys
import time
from contextlib import closing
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


def _open(uri: str, seconds: float, row_bytes: int) -> sqlite3.Connection:
    wait = min(seconds / 2, _LOCK_WAIT_SECONDS)
    connection = sqlite3.connect(f"{uri}?mode=ro", uri=True, timeout=wait, isolation_level=None)
    connection.text_factory = lambda data: data.decode(errors="replace")
    connection.execute("PRAGMA query_only = ON")
    connection.execute(f"PRAGMA hard_heap_limit = {_HEAP_BYTES}")
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(row_bytes, _HEAP_BYTES))
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    connection.set_authorizer(_authorize)
    deadline = time.monotonic() + seconds
    connection.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS)
    return connection


def send(pipe: Any, message: Any) -> None:
    data = marshal.dumps(message)
    pipe.write(len(data).to_bytes(8) + data)
    pipe.flush()


def receive(pipe: Any) -> Any:
    """Raises EOFError once the other side is gone."""
    return marshal.loads(pipe.read(int.from_bytes(pipe.read(8))))


def _answer(
    uri: str, text: str, values: dict[str, object], seconds: float, row_bytes: int
) -> tuple[object, ...]:
    # Opened for each query, so that no lock lingers and a replaced file is noticed.
    with closing(_open(uri, seconds, row_bytes)) as connection:
        cursor = connection.execute(text, values)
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


def _serve() -> None:
    while True:
        uri, text, values, seconds, row_bytes = receive(sys.stdin.buffer)
        # Should the parent die first, this still ends a function call that never returns.
        faulthandler.dump_traceback_later(seconds + 5, exit=True)
        try:
            reply = _answer(uri, text, values, seconds, row_bytes)
        except (sqlite3.Error, OverflowError) as error:
            reply = "error", getattr(error, "sqlite_errorcode", 0) & 0xFF, str(error)
        except MemoryError:
            reply = "error", sqlite3.SQLITE_NOMEM, "it needs too much memory"
        faulthandler.cancel_dump_traceback_later()
        send(sys.stdout.buffer, reply)


if __name__ == "__main__":
    _serve()
