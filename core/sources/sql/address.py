"""Reads a source's URL. No message repeats it, since it may hold a password."""

import re
from dataclasses import dataclass

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from core.errors import SettingsError
from core.sources.sql.dialects import MYSQL, POSTGRES, SQLITE, Rules

_SCHEMES = {
    **dict.fromkeys(
        ("mysql", "mysql+pymysql", "mariadb", "mariadb+pymysql"), (MYSQL, "mysql+pymysql")
    ),
    **dict.fromkeys(
        ("postgres", "postgresql", "postgresql+psycopg", "postgresql+psycopg2"),
        (POSTGRES, "postgresql+psycopg"),
    ),
    **dict.fromkeys(("sqlite", "sqlite+pysqlite"), (SQLITE, "sqlite")),
}
_HIGHEST_PORT = 65_535
# SQLAlchemy drops an option that has no value.
_BARE_TLS_OPTION = re.compile(r"(?<=[?&])(ssl|tls)(?=(&[^@]*)?$)", re.IGNORECASE)


@dataclass(frozen=True)
class Address:
    """Where a SQL source is, and which engine it is."""

    rules: Rules
    url: URL


def parse_address(source: str, text: str) -> Address:
    try:
        url = make_url(_BARE_TLS_OPTION.sub(r"\1=true", text.strip()))
    except (ArgumentError, ValueError):
        problem = "cannot be read. Write it as mysql://user:password@host:port/database"
    else:
        if url.drivername.lower() not in _SCHEMES:
            problem = "is of an unknown kind. Start it with mysql://, postgresql:// or sqlite:///"
        else:
            rules, driver = _SCHEMES[url.drivername.lower()]
            problem = _file_problem(url) if rules is SQLITE else _server_problem(url, rules)
            if not problem:
                return Address(rules, url.set(drivername=driver))
    raise SettingsError(f"The URL of the source {source} {problem}.")


def _file_problem(url: URL) -> str:
    if url.host or not url.database or url.database == ":memory:":
        return "names no file. Write it as sqlite:///relative.db or sqlite:////absolute/path.db"
    return ""


def _server_problem(url: URL, rules: Rules) -> str:
    if "@" in (url.host or ""):
        return "has more than one @. In a password, write @ as %40"
    if url.port is not None and not 0 < url.port <= _HIGHEST_PORT:
        return f"has an impossible port. Use one from 1 to {_HIGHEST_PORT}"
    if rules is MYSQL and not url.database:
        return "names no database. End it with /database"
    return ""
