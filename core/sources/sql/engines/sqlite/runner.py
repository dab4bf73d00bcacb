"""Runs statements on a SQLite file, in worker processes that are kept between queries."""

import sqlite3
import subprocess
import sys
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from importlib.resources import files
from pathlib import Path
from queue import Empty, LifoQueue
from typing import Any

from sqlalchemy import URL

from core.sources.sql.engines.sqlite import worker as worker_script
from core.sources.sql.engines.sqlite.worker import receive, send
from core.sources.sql.runners.job import Failures, QueryJob
from core.types.cells import Cell, to_text
from core.types.errors import ThreadqueryError
from core.types.options import Limits

Worker = subprocess.Popen[bytes]


class SqliteRunner:
    """Runs jobs on a SQLite file, in worker processes that are kept between queries."""

    def __init__(self, path: Path, failures: Failures) -> None:
        self._path = path
        self._failures = failures
        self._idle: LifoQueue[Worker] = LifoQueue()

    def run(self, job: QueryJob) -> None:
        worker = self._take()
        reply = None
        try:
            with suppress(EOFError, OSError, ValueError), job.watched(worker.kill, job.seconds):
                reply = self._converse(worker, job)
        finally:
            if reply is None or job.stopped:
                _end(worker)
            else:
                self._idle.put(worker)
        if job.overdue:
            raise self._failures.timeout(job)
        if reply is None:
            raise self._failures.lost()
        if reply[0] == "error":
            raise self._explain(reply[1], reply[2], job)

    def close(self) -> None:
        while not self._idle.empty():
            _end(self._idle.get())

    def _take(self) -> Worker:
        with suppress(Empty):
            while (worker := self._idle.get_nowait()).poll() is not None:
                _end(worker)
            return worker
        try:
            return subprocess.Popen(
                [sys.executable, "-I", "-S", worker_script.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                # Ctrl-C in a terminal is for the parent, which decides what to stop.
                start_new_session=True,
            )
        except OSError:
            raise self._failures.unavailable(
                "could not start its worker process", "Check the machine's memory and limits"
            ) from None

    def _converse(self, worker: Worker, job: QueryJob) -> Any:
        values = {name: _storable(value) for name, value in job.statement.values.items()}
        file = str(self._path), self._path.as_uri()
        # The worker's C library reads the zone's file, which the system itself may not have.
        zone = job.statement.zone and f":{files('tzdata') / 'zoneinfo' / job.statement.zone}"
        send(worker.stdin, (*file, job.statement.text, values, job.seconds, job.row_bytes, zone))
        while (reply := receive(worker.stdout))[0] == "rows":
            job.columns = reply[1]
            send(worker.stdin, job.take(reply[2]))
        if reply[0] == "done":
            job.columns = reply[1]
            job.take(reply[2])
        return reply

    def _explain(self, code: int, message: str, job: QueryJob) -> ThreadqueryError:
        match code:
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_IOERR | sqlite3.SQLITE_PERM:
                return self._failures.unavailable(
                    f"cannot open the file {self._path.name}",
                    "Check that the path in its URL exists and can be read",
                )
            case sqlite3.SQLITE_NOTADB | sqlite3.SQLITE_CORRUPT:
                return self._failures.unavailable(
                    f"cannot read {self._path.name}, which is damaged or not a SQLite file",
                    "Check the path in its URL, or restore the file",
                )
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                return self._failures.unavailable("is locked by a writer", "Try again in a moment")
            case sqlite3.SQLITE_AUTH | sqlite3.SQLITE_READONLY:
                return self._failures.write()
            case sqlite3.SQLITE_TOOBIG:
                return self._failures.huge_row(job)
            case _:
                return self._failures.rejected(message)


def _storable(value: Cell) -> object:
    """SQLite has no decimals, and keeps dates as ISO text."""
    if isinstance(value, Decimal):
        return float(value)
    return to_text(value) if isinstance(value, date | time) else value


def _end(worker: Worker) -> None:
    worker.kill()
    # Leaving the block closes the pipes and collects the exit status.
    with suppress(OSError), worker:
        pass


def open_runner(url: URL, _limits: Limits, failures: Failures) -> SqliteRunner:
    return SqliteRunner(Path(url.database or "").expanduser().absolute(), failures)
