"""Runs statements on PostgreSQL."""

import math
import re
from collections.abc import Callable
from contextlib import closing
from itertools import chain, islice
from typing import Any

import psycopg
from psycopg import sql
from psycopg.generators import execute
from psycopg.pq.abc import PGresult
from sqlalchemy import URL

from core.errors import ThreadqueryError
from core.sources.sql import row_security
from core.sources.sql.runners.job import CONNECT_SECONDS, Job
from core.sources.sql.runners.postgres_connection import (
    PostgresConnection,
    connector,
    explain_connecting,
)
from core.sources.sql.runners.server import ServerRunner
from core.sources.sql.runners.url_options import UrlOptions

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
# In a read-only transaction, a standby's conflict with recovery or a deadlock with a migration.
_CONFLICT = "40"


class PostgresRunner(ServerRunner[PostgresConnection]):
    """Runs jobs on PostgreSQL, directly or through a pooler."""

    driver_error = psycopg.Error

    def _connector(self, url: URL) -> Callable[[], PostgresConnection]:
        options = UrlOptions(url, self._failures)
        schemas = options.take("schema", "currentSchema", "search_path")
        self._schemas = [name.strip(' "') for name in schemas.split(",")] if schemas else []
        return connector(url, options, self._failures)

    def _begin(self, connection: PostgresConnection, job: Job) -> None:
        connection.execute(_BEGIN.format(milliseconds=math.ceil(job.seconds * 1000)))
        if job.statement.zone:
            connection.execute(sql.SQL("SET LOCAL TIME ZONE {}").format(job.statement.zone))
        if self._schemas:
            self._choose_schemas(connection)
        if not connection.knows_types:
            connection.learn_types()

    def _choose_schemas(self, connection: PostgresConnection) -> None:
        """In each transaction, since a pooler refuses or forgets a session's search path."""
        path = sql.SQL(", ").join(map(sql.Identifier, self._schemas))
        connection.execute(sql.SQL("SET LOCAL search_path = {}").format(path))
        if connection.execute("SELECT current_schema()").fetchone() == (None,):
            raise self._failures.bad_option(
                "schema", "names no schema that this user may use", "Check the name and its grants"
            )

    def _read(self, connection: PostgresConnection, job: Job) -> None:
        text = _CAPPED.format(
            text=job.statement.text, rows=job.rows, row_bytes=job.row_bytes, huge=_HUGE
        )
        # A raw cursor leaves percent signs alone, and a stream takes only one statement.
        cursor = psycopg.RawCursor(connection)
        values = list(job.statement.values.values()) or None
        if not job.reads_catalog:
            job.filtered_tables = _filtered_tables(cursor, job.statement.text, values)
        rows: Any = cursor.stream(text, values)
        with closing(rows):
            first = list(islice(rows, 1))
            shape = cursor.pgresult or _describe_last(connection)
            job.columns = [(shape.fname(i) or b"").decode() for i in range(shape.nfields)]
            if not job.take(chain(first, rows)):
                # Hanging up spares reading the rows that are already on their way.
                self._interrupt(connection)

    def _cancel(self, connection: PostgresConnection) -> None:
        connection.cancel_safe(timeout=CONNECT_SECONDS)

    def _descriptor(self, connection: PostgresConnection) -> int:
        return connection.fileno()

    def _explain(self, error: Exception, job: Job) -> ThreadqueryError:
        assert isinstance(error, psycopg.Error)
        state, message = error.sqlstate or "", error.diag.message_primary or str(error)
        if state == _READ_ONLY:
            return self._failures.write()
        if state.startswith(_CONFLICT):
            return self._failures.conflict()
        if _HUGE in message:
            return self._failures.huge_row(job)
        if state.startswith(_BROKEN_OFF) or (not state and type(error) is psycopg.OperationalError):
            return self._failures.lost()
        return self._failures.rejected(". ".join(filter(None, (message, error.diag.message_hint))))

    def _explain_connecting(self, error: BaseException) -> ThreadqueryError:
        return explain_connecting(error, self._failures)


def _filtered_tables(
    cursor: psycopg.RawCursor[Any], text: str, values: list[Any] | None
) -> tuple[str, ...]:
    if cursor.execute(row_security.IS_IN_USE).fetchone() != (True,):
        return ()
    # This reads no row, but locks each table that the query would read.
    list(cursor.stream(f"SELECT FROM ({text}\n) AS given LIMIT 0", values))
    found = cursor.execute(row_security.IN_TRANSACTION, [re.findall(r"\w+", text.lower())])
    return tuple(dict.fromkeys(name for name, _ in found))


def _describe_last(connection: PostgresConnection) -> PGresult:
    """A stream without rows keeps no description of its columns, but the server still has it."""
    # The blocking form of this call would hold the GIL until the server answers.
    connection.pgconn.send_describe_prepared(b"")
    results: list[PGresult] = connection.wait(execute(connection.pgconn))
    return results[0]


open_runner = PostgresRunner
