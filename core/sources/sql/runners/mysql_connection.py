"""Opens a MySQL or MariaDB connection as its URL asks, and says why one could not be opened."""

import ssl
from functools import partial
from typing import TYPE_CHECKING, Any

import pymysql
from pymysql.constants import FIELD_TYPE
from sqlalchemy import URL

from core.errors import SourceUnavailable
from core.sources.sql.runners.column_values import mysql_bits, mysql_geometry, mysql_vector
from core.sources.sql.runners.failures import Failures
from core.sources.sql.runners.job import CONNECT_SECONDS
from core.sources.sql.runners.url_options import SYSTEM_CA, Tls, TlsMode, UrlOptions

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
