"""Runs statements on PostgreSQL."""

import math
from contextlib import closing
from itertools import chain, islice
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.generators import execute
from psycopg.pq.abc import PGresult
from psycopg.types.datetime import DateLoader, TimeLoader, TimestampLoader, TimestamptzLoader
from psycopg.types.string import TextLoader

from core.errors import ThreadqueryError
from core.sources.sql.runners.job import CONNECT_SECONDS, Job
from core.sources.sql.runners.server import ServerRunner

Connection = psycopg.Connection[Any]

# LOCAL, so that nothing outlives the transaction on a connection that a pooler shares.
_BEGIN = """
BEGIN READ ONLY;
SET LOCAL statement_timeout = {milliseconds};
SET LOCAL standard_conforming_strings = on;
SET LOCAL DateStyle = ISO"""
# libpq takes in a whole row, up to a gigabyte, before anyone can count it. So the server is made
# to fail on such a row, by a cast that it cannot work out in advance.
_HUGE = "threadquery: huge row"
_CAPPED = """SELECT * FROM (SELECT * FROM ({text}
) AS given LIMIT {rows}) AS capped
WHERE CASE WHEN octet_length(ROW(capped.*)::text) <= {row_bytes} THEN true
ELSE ('{huge}' || left(ROW(capped.*)::text, 0))::boolean END"""

_READ_ONLY = "25006"
_BROKEN_OFF = ("08", "57")
# A failed connection has no SQLSTATE, only the server's words.
_BAD_LOGIN = ("password", "authentication", "pg_hba.conf", 'role "', "permission denied")
_TOO_MANY_CONNECTIONS = ("too many", "connection slots")


def _or_text(loader: type[Loader]) -> type[Loader]:
    """Python has no dates for `infinity`, years BC or 24:00; those are shown as text."""

    class Lenient(loader):  # type: ignore[valid-type, misc]
        def load(self, data: Buffer) -> Any:
            try:
                return super().load(data)
            except psycopg.DataError:
                return bytes(data).decode()

    return Lenient


_LOADERS: dict[str, type[Loader]] = {
    "date": _or_text(DateLoader),
    "time": _or_text(TimeLoader),
    "timestamp": _or_text(TimestampLoader),
    "timestamptz": _or_text(TimestamptzLoader),
    # As a timedelta, "1 year" would become a number of hours.
    "interval": TextLoader,
}


class PostgresRunner(ServerRunner[Connection]):
    driver_error = psycopg.Error

    def _connect(self, options: dict[str, Any]) -> Connection:
        defaults = {"connect_timeout": CONNECT_SECONDS, "application_name": "threadquery"}
        pinned = {"client_encoding": "utf8", "autocommit": True, "prepare_threshold": None}
        settings: dict[str, Any] = defaults | options | pinned
        connection = psycopg.connect(**settings)
        for kind, loader in _LOADERS.items():
            connection.adapters.register_loader(kind, loader)
        return connection

    def _begin(self, connection: Connection, job: Job) -> None:
        connection.execute(_BEGIN.format(milliseconds=math.ceil(job.seconds * 1000)))

    def _read(self, connection: Connection, job: Job) -> None:
        text = _CAPPED.format(
            text=job.statement.text, rows=job.rows, row_bytes=job.row_bytes, huge=_HUGE
        )
        # A raw cursor leaves percent signs alone, and a stream takes only one statement.
        cursor = psycopg.RawCursor(connection)
        values = list(job.statement.values.values()) or None
        rows: Any = cursor.stream(text, values)
        with closing(rows):
            first = list(islice(rows, 1))
            shape = cursor.pgresult or _describe_last(connection)
            job.columns = [(shape.fname(i) or b"").decode() for i in range(shape.nfields)]
            if not job.take(chain(first, rows)):
                # Hanging up spares reading the rows that are already on their way.
                self._interrupt(connection)

    def _cancel(self, connection: Connection) -> None:
        connection.cancel_safe(timeout=CONNECT_SECONDS)

    def _descriptor(self, connection: Connection) -> int:
        return connection.fileno()

    def _explain(self, error: Exception, job: Job) -> ThreadqueryError:
        assert isinstance(error, psycopg.Error)
        state, message = error.sqlstate or "", error.diag.message_primary or str(error)
        if state == _READ_ONLY:
            return self._failures.write()
        if _HUGE in message:
            return self._failures.huge_row(job)
        if state.startswith(_BROKEN_OFF) or (not state and type(error) is psycopg.OperationalError):
            return self._failures.lost()
        return self._failures.rejected(". ".join(filter(None, (message, error.diag.message_hint))))

    def _explain_connecting(self, error: BaseException) -> ThreadqueryError:
        text = str(error)
        if 'database "' in text and "does not exist" in text:
            return self._failures.bad_database()
        if any(words in text for words in _TOO_MANY_CONNECTIONS):
            return self._failures.busy()
        if isinstance(error, psycopg.ProgrammingError):
            return self._failures.bad_options()
        if any(words in text for words in _BAD_LOGIN):
            return self._failures.bad_login()
        return self._failures.unreachable()


def _describe_last(connection: Connection) -> PGresult:
    """A stream without rows keeps no description of its columns, but the server still has it."""
    # The blocking form of this call would hold the GIL until the server answers.
    connection.pgconn.send_describe_prepared(b"")
    results: list[PGresult] = connection.wait(execute(connection.pgconn))
    return results[0]


open_runner = PostgresRunner
