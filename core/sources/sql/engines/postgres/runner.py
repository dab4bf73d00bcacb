"""Connects to PostgreSQL as a URL asks, and runs statements there."""

import json
import math
import os
import re
import ssl
from collections.abc import Callable
from contextlib import closing
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.generators import execute
from psycopg.pq.abc import PGresult
from psycopg.types import TypeInfo, datetime
from psycopg.types.hstore import register_hstore
from psycopg.types.json import set_json_loads
from psycopg.types.string import TextLoader
from sqlalchemy import URL
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg
from sqlalchemy.exc import ArgumentError

from core.sources.sql.engines.postgres import catalog
from core.sources.sql.runners.column_values import geometry
from core.sources.sql.runners.job import CONNECT_SECONDS, Failures, QueryJob
from core.sources.sql.runners.server import ServerRunner
from core.sources.sql.runners.url_options import SYSTEM_CA, Tls, TlsMode, UrlOptions
from core.types.errors import SourceUnavailable, ThreadqueryError

# An extension's types have another oid in each database.
_EXTENSION_TYPES = """
SELECT typname, oid, typarray, typdelim::text FROM pg_catalog.pg_type
WHERE typname IN ('hstore', 'geometry', 'geography') AND typtype = 'b'"""

# A failed connection has no SQLSTATE, only the words of libpq, the server or a pooler.
_CAUSES = {
    r'database ".*" does not exist|no such database': Failures.bad_database,
    r"server does not support SSL": Failures.no_tls,
    r"does not match host name": Failures.wrong_host_name,
    r"certificate verify failed|root certificate file": Failures.untrusted,
    r"(certificate|private key) file|valid client certificate|alert .*(certificate|unknown ca)": (
        Failures.bad_client_certificate
    ),
    r"too many|connection slots|no more connections|max client": Failures.busy,
    r"password|authentication failed": Failures.bad_login,
    r"SSL (connection is )?required|connection is insecure": Failures.tls_required,
    r"pg_hba\.conf": Failures.not_admitted,
    r"channel binding": Failures.no_channel_binding,
    r"SSL error": Failures.tls_failed,
    r"statement pooling": Failures.statement_pooling,
    r"query_wait_timeout|client_login_timeout|server login has been failing|cannot connect to "
    r"server": Failures.pooler_has_no_server,
    r'authentication|role "|permission denied|no such user|user not found': Failures.bad_login,
}
_REFUSED_BY_POOLER = re.compile(r"unsupported startup parameter(?: in options)?: (\w+)")
_BAD_VALUE = re.compile(r'(?:invalid|bad value for) "?(\w+)"?(?: value)?:|option "(\w+)"')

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


def _or_text(loader: type[Loader]) -> type[Loader]:
    """Python has no dates for `infinity`, years BC or 24:00; those are shown as text."""

    class Lenient(loader):  # type: ignore[valid-type, misc]
        """The same loader, which falls back to text."""

        def load(self, data: Buffer) -> Any:
            try:
                return super().load(data)
            except psycopg.DataError:
                return bytes(data).decode()

    return Lenient


def _load_json(text: str | bytes) -> Any:
    def number(digits: str) -> float | Decimal:
        exact = Decimal(digits)
        return float(digits) if Decimal(repr(float(digits))) == exact else exact

    return json.loads(text, parse_float=number)


class _GeometryLoader(Loader):
    def load(self, data: Buffer) -> str | bytes:
        return geometry(bytes.fromhex(bytes(data).decode()))


_LOADERS: dict[str, type[Loader]] = {
    "date": _or_text(datetime.DateLoader),
    "time": _or_text(datetime.TimeLoader),
    "timetz": _or_text(datetime.TimetzLoader),
    "timestamp": _or_text(datetime.TimestampLoader),
    "timestamptz": _or_text(datetime.TimestamptzLoader),
    # As a timedelta, "1 year" would become a number of hours.
    "interval": TextLoader,
}


class PostgresConnection(psycopg.Connection[Any]):
    """psycopg's connection, which also reads the types that psycopg cannot."""

    knows_types = False

    def learn_types(self) -> None:
        set_json_loads(_load_json, self)
        for kind, loader in _LOADERS.items():
            self.adapters.register_loader(kind, loader)
        for name, oid, array_oid, delimiter in self.execute(_EXTENSION_TYPES).fetchall():
            info = TypeInfo(name, oid, array_oid, delimiter=delimiter)
            if name == "hstore":
                register_hstore(info, self)
            else:
                info.register(self)
                self.adapters.register_loader(oid, _GeometryLoader)
        self.knows_types = True


def connector(url: URL, options: UrlOptions, failures: Failures) -> partial[PostgresConnection]:
    """Takes the options that libpq has, and refuses any that is left."""
    # SQLAlchemy reads the host and port, which may be given several times.
    options.ignore("host", "port")
    hosts = {name: value for name, value in url.query.items() if name in ("host", "port")}
    try:
        _, address = PGDialect_psycopg().create_connect_args(url.set(query=hosts))  # type: ignore[no-untyped-call]
    except ArgumentError:
        raise failures.bad_value("host or port") from None
    tls = _tls_arguments(options.take_tls(mode_for_ca=TlsMode.VERIFY_CA))
    known = [option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()]
    defaults = {"connect_timeout": CONNECT_SECONDS, "application_name": "threadquery"}
    pinned = {"client_encoding": "utf8", "autocommit": True, "prepare_threshold": None}
    arguments: dict[str, Any] = {**defaults, **address, **options.rest(known), **tls, **pinned}
    return partial(PostgresConnection.connect, **arguments)


def _tls_arguments(tls: Tls) -> dict[str, str]:
    ca = tls.ca
    if ca == SYSTEM_CA or (tls.mode is TlsMode.VERIFY_FULL and not (ca or _libpq_has_ca())):
        # psycopg's wheel has its own OpenSSL, which does not know where this system keeps them.
        ca = ssl.get_default_verify_paths().cafile or SYSTEM_CA
    arguments = {
        "sslmode": tls.mode and tls.mode.name.lower().replace("_", "-"),
        "sslrootcert": ca,
        "sslcert": tls.certificate,
        "sslkey": tls.key,
        "sslpassword": tls.key_password,
    }
    return {name: value for name, value in arguments.items() if value}


def _libpq_has_ca() -> bool:
    return "PGSSLROOTCERT" in os.environ or Path("~/.postgresql/root.crt").expanduser().exists()


def explain_connecting(error: BaseException, failures: Failures) -> SourceUnavailable:
    text = str(error)
    if refused := _REFUSED_BY_POOLER.search(text):
        return failures.bad_option(
            refused[1],
            "is refused by its pooler",
            "Remove it; to choose a schema, write schema=NAME",
        )
    if bad := _BAD_VALUE.search(text):
        return failures.bad_value(bad[1] or bad[2])
    for words, failure in _CAUSES.items():
        if re.search(words, text):
            return failure(failures)
    if isinstance(error, psycopg.ProgrammingError):
        return failures.bad_options()
    return failures.unreachable()


class PostgresRunner(ServerRunner[PostgresConnection]):
    """Runs jobs on PostgreSQL, directly or through a pooler."""

    driver_error = psycopg.Error

    def _connector(self, url: URL) -> Callable[[], PostgresConnection]:
        options = UrlOptions(url, self._failures)
        schemas = options.take("schema", "currentSchema", "search_path")
        self._schemas = [name.strip(' "') for name in schemas.split(",")] if schemas else []
        return connector(url, options, self._failures)

    def _begin(self, connection: PostgresConnection, job: QueryJob) -> None:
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

    def _read(self, connection: PostgresConnection, job: QueryJob) -> None:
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

    def _explain(self, error: Exception, job: QueryJob) -> ThreadqueryError:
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
    if cursor.execute(catalog.IS_IN_USE).fetchone() != (True,):
        return ()
    # This reads no row, but locks each table that the query would read.
    list(cursor.stream(f"SELECT FROM ({text}\n) AS given LIMIT 0", values))
    found = cursor.execute(catalog.IN_TRANSACTION, [re.findall(r"\w+", text.lower())])
    return tuple(dict.fromkeys(name for name, _ in found))


def _describe_last(connection: PostgresConnection) -> PGresult:
    """A stream without rows keeps no description of its columns, but the server still has it."""
    # The blocking form of this call would hold the GIL until the server answers.
    connection.pgconn.send_describe_prepared(b"")
    results: list[PGresult] = connection.wait(execute(connection.pgconn))
    return results[0]


open_runner = PostgresRunner
