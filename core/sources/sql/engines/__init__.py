"""The list of SQL engines, and which of them a source's URL names."""

import re

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from core.sources.sql.engine import Address, Engine
from core.sources.sql.engines import duckdb, mysql, postgres, sqlite, trino
from core.types.errors import SettingsError

ENGINES: dict[str, Engine] = {
    module.ENGINE.name: module.ENGINE for module in (mysql, postgres, sqlite, duckdb, trino)
}
SCHEMES = {scheme: engine for engine in ENGINES.values() for scheme in engine.schemes}

_HIGHEST_PORT = 65_535
# SQLAlchemy drops an option that has no value.
_BARE_TLS_OPTION = re.compile(r"(?<=[?&])(ssl|tls)(?=(&[^@]*)?$)", re.IGNORECASE)


def parse_address(source: str, text: str) -> Address:
    """No message repeats the URL, since it may hold a password."""
    try:
        url = make_url(_BARE_TLS_OPTION.sub(r"\1=true", text.strip()))
    except (ArgumentError, ValueError):
        problem = "cannot be read. Write it as mysql://user:password@host:port/database"
    else:
        # A driver after the +, as in mysql+pymysql, is ignored: each engine has its own.
        if engine := SCHEMES.get(url.get_backend_name().lower()):
            if not (problem := _problem(url, engine)):
                return Address(engine, url)
        else:
            known = ", ".join(f"{engine.schemes[0]}://" for engine in ENGINES.values())
            problem = f"is of an unknown kind. Start it with one of {known}"
    raise SettingsError(f"The URL of the source {source} {problem}.")


def _problem(url: URL, engine: Engine) -> str:
    if engine.location == "file":
        if url.host or not url.database or url.database == ":memory:":
            scheme = engine.schemes[0]
            return f"names no file. Write it as {scheme}:///relative.db or {scheme}:////absolute.db"
    elif "@" in (url.host or ""):
        return "has more than one @. In a password, write @ as %40"
    elif url.port is not None and not 0 < url.port <= _HIGHEST_PORT:
        return f"has an impossible port. Use one from 1 to {_HIGHEST_PORT}"
    elif engine.location == "database" and not url.database:
        return "names no database. End it with /database"
    return ""
