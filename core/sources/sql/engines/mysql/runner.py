"""Connects to MySQL or MariaDB as a URL asks, and runs statements there."""

import math
import re
import ssl
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import pymysql
from pymysql.constants import FIELD_TYPE
from pymysql.cursors import SSCursor
from sqlalchemy import URL

from core.sources.sql.runners.column_values import (
    AmbiguousBits,
    mysql_bits,
    mysql_geometry,
    mysql_vector,
)
from core.sources.sql.runners.job import CONNECT_SECONDS, Failures, QueryJob
from core.sources.sql.runners.server import ServerRunner
from core.sources.sql.runners.url_options import SYSTEM_CA, Tls, TlsMode, UrlOptions
from core.types.errors import SourceUnavailable, ThreadqueryError

_DRIVER_OPTIONS = (
    *("user", "password", "host", "port", "database", "bind_address", "program_name"),
    *("collation", "sql_mode", "init_command", "read_default_file", "read_default_group"),
)
# The runner decides these itself.
_IGNORED_OPTIONS = (
    *("connect_timeout", "read_timeout", "write_timeout", "client_flag", "local_infile"),
    *("autocommit", "binary_prefix", "max_allowed_packet"),
)
_CAUSES = {
    **dict.fromkeys((1045, 1130, 1698, 1820, 1862, 3118, 4151), Failures.bad_login),
    **dict.fromkeys((1044, 1049), Failures.bad_database),
    **dict.fromkeys((1040, 1203, 1226), Failures.busy),
    2026: Failures.no_tls,
    3159: Failures.tls_required,
}
# OpenSSL's codes for a certificate of another host name, and of another IP address.
_WRONG_HOST = (62, 64)
# MySQL 9's field type, which PyMySQL does not know.
_VECTOR = 242

if TYPE_CHECKING:
    # The stubs leave out the private members that this class is about.
    _Base = Any
else:
    _Base = pymysql.Connection

# These change how text is split into tokens, or include a mode that does.
_LEXING_MODES = frozenset(
    {"NO_BACKSLASH_ESCAPES", "ANSI_QUOTES", "ANSI", "DB2", "MAXDB", "MSSQL", "ORACLE", "POSTGRESQL"}
)
# Recursion is left to the deadline: at its own limit MariaDB returns the rows so far.
_MARIADB_LIMITS = "max_statement_time = {seconds:.6f}, max_recursive_iterations = 4294967295"
_MYSQL_LIMITS = "max_execution_time = {milliseconds}, cte_max_recursion_depth = 4294967295"

_TIMED_OUT = {1969, 3024}
_READ_ONLY = {1290, 1792}
_BROKEN_OFF = {0, 1053, 1317, 1927, 2006, 2013, 2014}
# The server only warns when it cuts a GROUP_CONCAT, blanks a long value or gives up part-way.
_INCOMPLETE = {1139, 1260, 1301, 1931}
# It also only warns when it compares with a date that it cannot read, as if that were zero.
_UNREAD_DATE = re.compile(r"incorrect (?:date|datetime|timestamp) value: '([^']+)'", re.IGNORECASE)
_ACCOUNT = re.compile(r"'[^']*'@'[^']*'")


class HugeRow(pymysql.DataError):
    """A row is larger than the connection may take in."""


class MysqlConnection(_Base):  # type: ignore[misc]
    """PyMySQL's connection, with the few things that it offers no public way to do."""

    row_bytes: float = float("inf")
    own_zone = ""
    """The session's time zone when it was opened."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options
        self._packet_bytes = 0
        pinned = {
            # In some character sets a backslash can be half of a letter.
            "charset": "utf8mb4",
            # No flags: one of them would allow several statements in a query.
            "client_flag": 0,
            "local_infile": False,
            "connect_timeout": CONNECT_SECONDS,
            # The connect timeout ends with the TCP handshake, before the server has spoken.
            "read_timeout": CONNECT_SECONDS,
            "write_timeout": CONNECT_SECONDS,
        }
        super().__init__(**options | pinned)

    def wait_patiently(self) -> None:
        """From here on the watchdog keeps the time."""
        self._read_timeout = None

    def descriptor(self) -> int:
        line = self._sock
        if line is None:
            raise pymysql.InterfaceError
        return int(line.fileno())

    def decode_binary_columns(self) -> None:
        """Call between a statement and its first row. The driver's own hook gets only a type."""
        result = self._result
        for place, column in enumerate(result.fields if result.description else ()):
            if column.type_code == FIELD_TYPE.BIT:
                # Only a column that comes straight from a table names its database.
                bits = partial(mysql_bits, width=column.length, stored=bool(column.db))
                result.converters[place] = (None, bits)
            elif column.type_code == FIELD_TYPE.GEOMETRY:
                result.converters[place] = (None, mysql_geometry)
            elif column.type_code == _VECTOR:
                result.converters[place] = (None, mysql_vector)

    def abandon_result(self) -> None:
        """Otherwise the driver reads all remaining rows when the cursor is dropped."""
        if self._result is not None:
            self._result.unbuffered_active = False

    def _read_packet(self, *arguments: Any) -> Any:
        self._packet_bytes = 0
        return super()._read_packet(*arguments)

    def _read_bytes(self, count: int) -> Any:
        self._packet_bytes += count
        if self._packet_bytes > self.row_bytes:
            raise HugeRow
        return super()._read_bytes(count)


def connection_options(url: URL, failures: Failures) -> dict[str, Any]:
    """PyMySQL's arguments for this URL."""
    options = UrlOptions(url, failures)
    options.ignore(*_IGNORED_OPTIONS)
    # Prisma's examples put schema=public on every URL.
    if options.take("schema") not in (None, "public", url.database):
        raise failures.bad_option("schema", "is for PostgreSQL", "Name the database before the ?")
    ca_folder, ciphers = options.take("ssl_capath"), options.take("ssl_cipher")
    tls = options.take_tls(mode_for_ca=TlsMode.VERIFY_FULL, has_ca=bool(ca_folder))
    arguments: dict[str, Any] = {
        **url.translate_connect_args(username="user"),
        "unix_socket": options.take("unix_socket", "socket", "socketPath"),
        **options.rest(_DRIVER_OPTIONS),
    }
    if not str(arguments.setdefault("port", 0)).isdecimal():
        raise failures.bad_value("port")
    arguments["port"] = int(arguments["port"])
    # PyMySQL would send Latin-1, and the server compares the bytes of UTF-8.
    arguments["password"] = arguments.get("password", "").encode()
    if tls.mode is TlsMode.DISABLE:
        arguments["ssl_disabled"] = True
    elif ciphers or (tls.mode and tls.mode >= TlsMode.REQUIRE):
        if arguments.keys() & {"read_default_file", "read_default_group"}:
            raise failures.bad_option(
                "read_default_file", "would lose its TLS settings", "Keep them all in one place"
            )
        # Given a context, PyMySQL insists on TLS and changes nothing in it.
        arguments["ssl"] = _tls_context(tls, ca_folder, ciphers, failures)
    return arguments


def _tls_context(
    tls: Tls, ca_folder: str | None, ciphers: str | None, failures: Failures
) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = tls.mode is TlsMode.VERIFY_FULL
    option = "ssl_ca"
    try:
        if tls.mode not in (TlsMode.VERIFY_CA, TlsMode.VERIFY_FULL):
            context.verify_mode = ssl.CERT_NONE
        elif tls.ca == SYSTEM_CA or not (tls.ca or ca_folder):
            context.load_default_certs()
        else:
            context.load_verify_locations(tls.ca, ca_folder)
        option = "ssl_cipher"
        if ciphers:
            context.set_ciphers(ciphers)
        option = "ssl_cert or ssl_key"
        if tls.certificate:
            # Without a password, OpenSSL would ask for one at the terminal.
            context.load_cert_chain(tls.certificate, tls.key, tls.key_password or "")
    except OSError:
        raise failures.bad_value(option) from None
    return context


def explain_connecting(error: BaseException, code: int, failures: Failures) -> SourceUnavailable:
    cause = getattr(error, "original_exception", error.__context__)
    if isinstance(cause, ssl.SSLCertVerificationError):
        wrong_host = cause.verify_code in _WRONG_HOST
        return failures.wrong_host_name() if wrong_host else failures.untrusted()
    if isinstance(cause, ssl.SSLError):
        refused = any(words in str(cause) for words in ("CERTIFICATE", "UNKNOWN_CA"))
        return failures.bad_client_certificate() if refused else failures.tls_failed()
    return _CAUSES.get(code, Failures.unreachable)(failures)


class MysqlRunner(ServerRunner[MysqlConnection]):
    """Runs jobs on MySQL and MariaDB."""

    driver_error = pymysql.Error

    def _connector(self, url: URL) -> Callable[[], MysqlConnection]:
        return partial(self._connect, connection_options(url, self._failures))

    def _connect(self, options: dict[str, Any]) -> MysqlConnection:
        connection = MysqlConnection(options)
        with connection.cursor() as cursor:
            cursor.execute("SELECT @@sql_mode, @@time_zone")
            sql_mode, connection.own_zone = cursor.fetchone()
            modes = [mode for mode in sql_mode.split(",") if mode not in _LEXING_MODES]
            cursor.execute("SET SESSION sql_mode = %s", [",".join(modes)])
        return connection

    def _begin(self, connection: MysqlConnection, job: QueryJob) -> None:
        connection.wait_patiently()
        connection.row_bytes = job.row_bytes
        limits = _MARIADB_LIMITS if "MariaDB" in connection.get_server_info() else _MYSQL_LIMITS
        with connection.cursor() as cursor:
            # For the session: DDL would commit a read-only transaction, and then run.
            cursor.execute("SET SESSION TRANSACTION READ ONLY")
            cursor.execute(
                f"SET SESSION sql_select_limit = {job.rows}, "
                f"time_zone = {connection.escape(job.statement.zone or connection.own_zone)}, "
                f"group_concat_max_len = {job.row_bytes}, "
                + limits.format(seconds=job.seconds, milliseconds=math.ceil(job.seconds * 1000))
            )
            cursor.execute("START TRANSACTION READ ONLY")

    def _read(self, connection: MysqlConnection, job: QueryJob) -> None:
        cursor = connection.cursor(SSCursor)
        try:
            cursor.execute(job.statement.text, dict(job.statement.values) or None)
            job.columns = [column[0] for column in cursor.description or ()]
            connection.decode_binary_columns()
            if not job.take(cursor):
                self._interrupt(connection)
                return
        except HugeRow:
            self._interrupt(connection)
            raise
        except AmbiguousBits:
            self._interrupt(connection)
            raise pymysql.DataError(
                1300, "a computed BIT value can be read two ways; select CAST(it AS UNSIGNED)"
            ) from None
        except UnicodeDecodeError:
            self._interrupt(connection)
            raise pymysql.DataError(1300, "a value is not valid text; select its HEX()") from None
        finally:
            connection.abandon_result()
        if cursor.warning_count:
            _heed_warnings(connection, job.statement.text)

    def _cancel(self, connection: MysqlConnection) -> None:
        with MysqlConnection(connection.options) as second, second.cursor() as cursor:
            cursor.execute(f"KILL QUERY {connection.thread_id():d}")

    def _descriptor(self, connection: MysqlConnection) -> int:
        return connection.descriptor()

    def _explain(self, error: Exception, job: QueryJob) -> ThreadqueryError:
        code = _code(error)
        if isinstance(error, HugeRow):
            return self._failures.huge_row(job)
        if code in _TIMED_OUT:
            return self._failures.timeout(job)
        if code in _READ_ONLY:
            return self._failures.write()
        if code in _BROKEN_OFF and not isinstance(error, pymysql.ProgrammingError):
            return self._failures.lost()
        return self._failures.rejected(_ACCOUNT.sub("of this source", str(error.args[-1])))

    def _explain_connecting(self, error: BaseException) -> ThreadqueryError:
        return explain_connecting(error, _code(error), self._failures)


def _code(error: BaseException) -> int:
    return error.args[0] if error.args and isinstance(error.args[0], int) else 0


def _heed_warnings(connection: MysqlConnection, statement: str) -> None:
    for _, code, message in connection.show_warnings():
        if code in _INCOMPLETE | _TIMED_OUT:
            raise pymysql.DataError(code, f"the result would be incomplete ({message})")
        # One bad value in the data is no reason to withhold an answer. One in the query is.
        if (unread := _UNREAD_DATE.search(message)) and f"'{unread[1]}'" in statement:
            raise pymysql.DataError(code, f"'{unread[1]}' is not a date; write it as YYYY-MM-DD")


open_runner = MysqlRunner
