"""Runs statements on a database file, in worker processes that are kept between queries."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from sqlalchemy import URL

from core.sources.sql.engine import Engine
from core.sources.sql.runners import worker as worker_script
from core.sources.sql.runners.job import Failures, QueryJob
from core.sources.sql.runners.worker import receive, send
from core.types.errors import ThreadqueryError

Worker = subprocess.Popen[bytes]

IDLE_SECONDS = 60
_START_SECONDS = 30
_BROKEN_PIPE = (EOFError, OSError, ValueError, UnpicklingError)


class ProcessRunner:
    """Runs jobs through the `reader.py` of an embedded engine. See `worker.py`."""

    def __init__(self, engine: Engine, url: URL, failures: Failures, *python_flags: str) -> None:
        self._title = engine.title
        self._path = Path(url.database or "").expanduser().absolute()
        self._failures = failures
        reader = str(engine.folder / "reader.py")
        self._command = [sys.executable, *python_flags, worker_script.__file__, reader]
        self._idle: list[tuple[Worker, float]] = []
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None

    def run(self, job: QueryJob) -> None:
        worker = self._take() or self._start(job)
        reply = None
        try:
            with suppress(*_BROKEN_PIPE), job.watched(worker.kill, job.seconds):
                reply = self._converse(worker, job)
        finally:
            # An engine may never give back the memory of a query that had too little.
            if reply is None or job.stopped or reply[:2] == ("error", "memory"):
                _end(worker)
            else:
                self._put_back(worker)
        if job.overdue:
            raise self._failures.timeout(job)
        if reply is None:
            raise self._failures.lost()
        if reply[0] == "error":
            raise self._explain(reply[1], reply[2], job)

    def close(self) -> None:
        self._end_idle(0)

    def _take(self) -> Worker | None:
        with self._lock:
            while self._idle:
                worker, _ = self._idle.pop()
                if worker.poll() is None:
                    return worker
                _end(worker)
        return None

    def _put_back(self, worker: Worker) -> None:
        with self._lock:
            self._idle.append((worker, time.monotonic()))
            if self._timer is None:
                self._set_timer()

    def _set_timer(self) -> None:
        left = self._idle[0][1] + IDLE_SECONDS - time.monotonic()
        self._timer = threading.Timer(left, self._end_idle, [IDLE_SECONDS])
        self._timer.daemon = True
        self._timer.start()

    def _end_idle(self, seconds: float) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._timer = None
            while self._idle and time.monotonic() - self._idle[0][1] >= seconds:
                _end(self._idle.pop(0)[0])
            if self._idle:
                self._set_timer()

    def _start(self, job: QueryJob) -> Worker:
        """Loading the engine does not count against the query's time."""
        with suppress(OSError):
            worker = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                # Ctrl-C in a terminal is for the parent, which decides what to stop.
                start_new_session=True,
            )
            with suppress(*_BROKEN_PIPE), job.watched(worker.kill, _START_SECONDS):
                receive(worker.stdout)
                return worker
            _end(worker)
        if job.cancelled:
            raise self._failures.timeout(job)
        raise self._failures.unavailable(
            "could not start its worker process", "Check the machine's memory and limits"
        )

    def _converse(self, worker: Worker, job: QueryJob) -> Any:
        query = {
            "text": job.statement.text,
            "values": dict(job.statement.values),
            "seconds": job.seconds,
            "row_bytes": job.row_bytes,
            "zone": job.statement.zone,
            "zone_folder": str(files("tzdata") / "zoneinfo"),
        }
        send(worker.stdin, (str(self._path), query))
        while (reply := receive(worker.stdout))[0] == "rows":
            job.columns = reply[1]
            send(worker.stdin, job.take(reply[2]))
        if reply[0] == "done":
            job.columns = reply[1]
            job.take(reply[2])
        return reply

    def _explain(self, kind: str, message: str, job: QueryJob) -> ThreadqueryError:
        match kind:
            case "missing":
                return self._failures.unavailable(
                    f"cannot open the file {self._path.name}",
                    "Check that the path in its URL exists and can be read",
                )
            case "damaged":
                return self._failures.unavailable(
                    f"cannot read {self._path.name}, which is damaged or not a {self._title} file",
                    "Check the path in its URL, or restore the file",
                )
            case "locked":
                return self._failures.unavailable("is locked by a writer", "Try again in a moment")
            case "write":
                return self._failures.write()
            case "huge":
                return self._failures.huge_row(job)
            case "memory":
                return self._failures.rejected("it needs too much memory")
            case _:
                return self._failures.rejected(message.replace(str(self._path), self._path.name))


def _end(worker: Worker) -> None:
    worker.kill()
    # Leaving the block closes the pipes and collects the exit status.
    with suppress(OSError), worker:
        pass
