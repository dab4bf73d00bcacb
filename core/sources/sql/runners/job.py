"""One statement on its way through a runner, and the watchdog that stops it."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

from core.sources.sql.binding import Statement

CONNECT_SECONDS = 5
# The server's own deadline comes first, since it leaves the connection fit for use.
GRACE_SECONDS = 0.25


@dataclass
class Job:
    statement: Statement
    keep: Callable[[Sequence[object]], bool]
    """Takes each row in turn. False means that no more are wanted."""
    seconds: float
    rows: int
    """The most that the server need send."""
    row_bytes: int
    """A larger row is not taken in at all, since a driver holds a whole row in memory."""
    reads_catalog: bool = False
    """It is one of the product's own queries, about the database and not of its data."""
    columns: list[str] = field(default_factory=list)
    """Set by the runner no later than the first row, so that rows outlive a deadline."""
    filtered_tables: tuple[str, ...] = ()
    """Set by a runner whose database has row-level security. See `Result`."""
    cancelled: bool = False
    stopped: bool = False
    """By a cancel or by the watchdog."""
    _started: float = field(default_factory=time.monotonic)
    _wake: threading.Event = field(default_factory=threading.Event)

    @property
    def overdue(self) -> bool:
        return self.stopped or time.monotonic() - self._started >= self.seconds

    def take(self, rows: Iterable[Sequence[object]]) -> bool:
        """Keep rows until no more are wanted, which gives False."""
        # Past the deadline, an interrupted function can return a value as if it had finished.
        return all(not self.overdue and self.keep(row) for row in rows)

    def cancel(self) -> None:
        """Safe from any thread, and before the job has started."""
        self.cancelled = self.stopped = True
        self._wake.set()

    @contextmanager
    def watched(self, interrupt: Callable[[], None], seconds: float) -> Iterator[None]:
        """Call `interrupt` from another thread if the block is cancelled or outlasts `seconds`."""
        finished = False

        def watch() -> None:
            self._wake.wait(seconds + GRACE_SECONDS)
            if not finished:
                self.stopped = True
                interrupt()

        self._wake.clear()
        if self.stopped:
            self._wake.set()
        self._started = time.monotonic()
        watchdog = threading.Thread(target=watch, name="sql-watchdog", daemon=True)
        watchdog.start()
        try:
            yield
        finally:
            finished = True
            self._wake.set()
            # So that a late interrupt cannot hit the connection's next statement.
            watchdog.join()


class Runner(Protocol):
    """Blocking. It trusts no statement, although the guard has passed each one."""

    def run(self, job: Job) -> None:
        """Hand the column names and the rows to the job."""

    def close(self) -> None: ...
