"""Opens a PostgreSQL connection as its URL asks, and says why one could not be opened."""

import json
import os
import re
import ssl
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.types import TypeInfo, datetime
from psycopg.types.hstore import register_hstore
from psycopg.types.json import set_json_loads
from psycopg.types.string import TextLoader
from sqlalchemy import URL
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg
from sqlalchemy.exc import ArgumentError

from core.errors import SourceUnavailable
from core.sources.sql.runners.column_values import geometry
from core.sources.sql.runners.failures import Failures
from core.sources.sql.runners.job import CONNECT_SECONDS
from core.sources.sql.runners.url_options import SYSTEM_CA, Tls, TlsMode, UrlOptions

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


def _or_text(loader: type[Loader]) -> type[Loader]:
    """Python has no dates for `infinity`, years BC or 24:00; those are shown as text."""

    class Lenient(loader):  # type: ignore[valid-type, misc]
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
