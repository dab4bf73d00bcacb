"""Runs statements on MySQL and MariaDB."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import pymysql
from pymysql.cursors import SSCursor
from sqlalchemy import URL

from core.errors import ThreadqueryError
from core.sources.sql.runners.column_values import AmbiguousBits
from core.sources.sql.runners.job import Job
from core.sources.sql.runners.mysql_connection import (
    HugeRow,
    MysqlConnection,
    connection_options,
    explain_connecting,
)
from core.sources.sql.runners.server import ServerRunner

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

    def _begin(self, connection: MysqlConnection, job: Job) -> None:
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

    def _read(self, connection: MysqlConnection, job: Job) -> None:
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

    def _explain(self, error: Exception, job: Job) -> ThreadqueryError:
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
