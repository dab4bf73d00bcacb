"""One statement on its way through a runner: its watchdog, and the wording of its failures."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

from core.sources.sql.lexer import Statement
from core.types.errors import QueryError, QueryTimeout, Refused, ScanRefused, SourceUnavailable
from core.types.text import printable, shorten

CONNECT_SECONDS = 5
# The server's own deadline comes first, since it leaves the connection fit for use.
GRACE_SECONDS = 0.25

_DETAIL_CHARACTERS = 400
_OPTION_CHARACTERS = 40


@dataclass
class QueryJob:
    """One statement on its way through a runner. It has a watchdog that can stop it."""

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


class SqlRunner(Protocol):
    """Blocking. It trusts no statement, although the guard has passed each one."""

    def run(self, job: QueryJob) -> None:
        """Hand the column names and the rows to the job."""

    def close(self) -> None: ...


class Conflict(SourceUnavailable):
    """The server cancelled a sound query for the sake of other work. Another try may pass."""


@dataclass(frozen=True)
class Failures:
    """A driver's text is only passed on for a rejected query: elsewhere it names the account."""

    source: str

    def rejected(self, detail: str) -> QueryError:
        detail = printable(shorten(detail, _DETAIL_CHARACTERS)).rstrip(".")
        return QueryError(f"{self.source} rejected the query: {detail}. Correct it and try again.")

    def write(self) -> Refused:
        return Refused(f"{self.source} is read-only, and stopped the query. Use a plain SELECT.")

    def timeout(self, job: QueryJob) -> QueryTimeout | SourceUnavailable:
        if job.cancelled:
            return self.unavailable("is being closed", "Try again in a moment")
        return QueryTimeout(
            f"The query on {self.source} was stopped after {job.seconds:g} s. "
            "Narrow it with a filter or fewer joins."
        )

    def huge_row(self, job: QueryJob) -> QueryError:
        return QueryError(
            f"A row from {self.source} is larger than {job.row_bytes:,} bytes. "
            "Select fewer columns, or part of the long value."
        )

    def too_large(self) -> ScanRefused:
        return ScanRefused(f"It would scan a large table of {self.source}. Ask for it as a query.")

    def unavailable(self, cause: str, advice: str) -> SourceUnavailable:
        return SourceUnavailable(f"The source {self.source} {cause}. {advice}.")

    def unreachable(self) -> SourceUnavailable:
        return self.unavailable(
            "cannot be reached", "Check that the server is up, and the host and port in its URL"
        )

    def lost(self) -> SourceUnavailable:
        return self.unavailable("broke off the query", "Try again in a moment")

    def conflict(self) -> Conflict:
        return Conflict(
            f"The source {self.source} cancelled the query to apply other changes, as a replica "
            "does to keep up. The query is not at fault. Try again; if this goes on, an admin can "
            "turn on hot_standby_feedback or raise max_standby_streaming_delay on the replica."
        )

    def busy(self) -> SourceUnavailable:
        return self.unavailable("is busy with other queries", "Try again in a moment")

    def bad_login(self) -> SourceUnavailable:
        return self.unavailable(
            "rejected the login",
            "Check the user and password in its URL, that user's grants, and whether it needs TLS",
        )

    def bad_database(self) -> SourceUnavailable:
        return self.unavailable(
            "has no such database for this user", "Check the database name in its URL"
        )

    def bad_options(self) -> SourceUnavailable:
        return self.unavailable(
            "cannot connect with the options in its URL", "Check the part after the ?"
        )

    def bad_option(self, name: str, problem: str, advice: str) -> SourceUnavailable:
        """Never with the option's value, which may be a secret."""
        name = printable(shorten(name, _OPTION_CHARACTERS))
        return self.unavailable(f"cannot connect: the option {name} in its URL {problem}", advice)

    def bad_value(self, name: str) -> SourceUnavailable:
        return self.bad_option(name, "has a value that cannot be used", "Correct it, or remove it")

    def not_admitted(self) -> SourceUnavailable:
        return self.unavailable(
            "has no rule in pg_hba.conf that admits this login",
            "Check that one covers this machine and user, and whether it asks for TLS",
        )

    def no_tls(self) -> SourceUnavailable:
        return self.unavailable(
            "offers no TLS, which its URL asks for", "Turn on TLS on the server or its pooler"
        )

    def tls_required(self) -> SourceUnavailable:
        return self.unavailable("accepts only TLS connections", "Write sslmode=require in its URL")

    def untrusted(self) -> SourceUnavailable:
        return self.unavailable(
            "has a TLS certificate that has expired, or that no trusted authority signed",
            "Check its dates, and name the host's CA file in the URL with sslrootcert=PATH",
        )

    def wrong_host_name(self) -> SourceUnavailable:
        return self.unavailable(
            "has a TLS certificate for another host name",
            "In its URL, use the name that the certificate was made for",
        )

    def bad_client_certificate(self) -> SourceUnavailable:
        return self.unavailable(
            "got no client certificate that it accepts",
            "Check sslcert, sslkey and sslpassword in its URL, and that only you can read the key",
        )

    def no_channel_binding(self) -> SourceUnavailable:
        return self.bad_option(
            "channel_binding", "cannot be met", "The server or pooler must offer TLS and SCRAM"
        )

    def tls_failed(self) -> SourceUnavailable:
        return self.unavailable(
            "broke off the TLS handshake", "Check that the server offers TLS 1.2 or later"
        )

    def no_transaction(self) -> SourceUnavailable:
        return self.unavailable(
            "took the login, and then did not answer",
            "If it is behind a pooler, the pool is full or cannot reach the database",
        )

    def pooler_has_no_server(self) -> SourceUnavailable:
        return self.unavailable(
            "is behind a pooler that has no connection to the database",
            "Check that the database is up and the pool is not full; the pooler's log says which",
        )

    def statement_pooling(self) -> SourceUnavailable:
        return self.unavailable(
            "is behind a pooler that allows no transactions, and each query needs a read-only one",
            "Set its pool_mode to transaction or session",
        )
