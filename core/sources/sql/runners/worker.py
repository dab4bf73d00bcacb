"""The process that an embedded engine runs in: only a kill stops one inside a slow function call.

It is started as a script, with the path of an engine's `reader.py`. Neither imports anything of
the product, so that it starts quickly. It sends "ready". Then for each request it sends
("rows", columns, batch) and awaits a yes or a no, until it ends with ("done", columns, batch) or
("error", kind, message).
"""

import faulthandler
import os
import pickle
import runpy
import select
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any, Protocol

_BATCH_BYTES = 256_000
# Opening a file reads its whole schema. With more tables than this, doing so for each query
# would make a pass over all of them quadratic, so the lock is held until the queries pause.
_MANY_TABLES = 100
_PAUSE_SECONDS = 1


class Reader(Protocol):
    """A read-only connection to a file. `reader.py` has this class, and `explain(error)`."""

    holds_lock: bool
    """Whether it stands in a writer's way even while it is idle."""
    tables: int

    def rows(
        self, **query: Any
    ) -> AbstractContextManager[tuple[list[str], Iterable[tuple[object, ...]]]]: ...

    def close(self) -> None: ...


class _File:
    """Keeps its reader for as long as the file stays the same."""

    def __init__(self, open_reader: Callable[[str, float], Reader]) -> None:
        self._open_reader = open_reader
        self._reader: Reader | None = None
        self._version: object = None

    def reader(self, path: str, seconds: float) -> Reader:
        version = _version(path)
        if version is None or self._version != version:
            self.close()
        self._reader = self._reader or self._open_reader(path, seconds)
        self._version = version
        return self._reader

    def unlock(self, most_tables: float) -> None:
        if self._reader and self._reader.holds_lock and self._reader.tables <= most_tables:
            self.close()

    def close(self) -> None:
        if self._reader:
            self._reader.close()
        self._reader = None


def _version(path: str) -> object:
    """It differs once the file has been written, replaced or given other permissions."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def send(pipe: Any, message: Any) -> None:
    data = pickle.dumps(message)
    pipe.write(len(data).to_bytes(8) + data)
    pipe.flush()


def receive(pipe: Any) -> Any:
    """Raises EOFError or UnpicklingError once the other side is gone."""
    return pickle.loads(pipe.read(int.from_bytes(pipe.read(8))))


def _size(cell: object) -> int:
    if isinstance(cell, str | bytes):
        return len(cell)
    return len(pickle.dumps(cell)) if isinstance(cell, list | tuple | dict) else 8


def _answer(reader: Reader, query: dict[str, Any]) -> tuple[object, ...]:
    batch, size = [], 0
    with reader.rows(**query) as (columns, rows):
        for row in rows:
            row_size = sum(map(_size, row))
            if row_size > query["row_bytes"]:
                return "error", "huge", ""
            batch.append(row)
            size += row_size + 64
            if size > _BATCH_BYTES:
                send(sys.stdout.buffer, ("rows", columns, batch))
                batch, size = [], 0
                if not receive(sys.stdin.buffer):
                    break
    return "done", columns, batch


def _serve(engine: dict[str, Any]) -> None:
    file = _File(engine["Reader"])
    send(sys.stdout.buffer, "ready")
    while True:
        if not select.select([sys.stdin], [], [], _PAUSE_SECONDS)[0]:
            file.unlock(float("inf"))
        path, query = receive(sys.stdin.buffer)
        seconds = query["seconds"]
        # Should the parent die first, this still ends a function call that never returns.
        faulthandler.dump_traceback_later(seconds + 5, exit=True)
        try:
            reply = _answer(file.reader(path, seconds), query)
        except MemoryError:
            reply = "error", "memory", ""
        except engine["ERRORS"] as error:
            reply = "error", *engine["explain"](error)
        if reply[0] == "error":
            file.close()
        file.unlock(_MANY_TABLES)
        faulthandler.cancel_dump_traceback_later()
        send(sys.stdout.buffer, reply)


if __name__ == "__main__":
    _serve(runpy.run_path(sys.argv[1]))
