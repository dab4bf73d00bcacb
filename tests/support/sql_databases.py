"""Throw-away databases on each SQL engine, reached with a fully privileged account."""

import secrets
import sqlite3
import time
from contextlib import closing, contextmanager

from sqlalchemy import NullPool, create_engine, make_url

from tests.support.servers import server_url

DIALECTS = {"sqlite": "sqlite", "mariadb": "mysql", "postgres": "postgres"}
ENGINES = tuple(DIALECTS)
SERVERS = ("mariadb", "postgres")

_ACTIVE = {
    "mariadb": "SELECT info FROM information_schema.processlist "
    "WHERE db = DATABASE() AND command = 'Query' AND id <> CONNECTION_ID()",
    "postgres": "SELECT query FROM pg_stat_activity WHERE datname = current_database() "
    "AND state = 'active' AND backend_type = 'client backend' AND pid <> pg_backend_pid()",
}


class Database:
    def __init__(self, engine, url):
        self.engine = engine
        # MySQL itself is only for the tests that name it.
        self.dialect = (DIALECTS | {"mysql": "mysql"})[engine]
        self.url = url
        self.name = make_url(url).database
        self._driver = create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT")
        self._connection = None

    def run(self, *statements):
        """Through the bare driver. Gives the last statement's rows, and keeps its `headers`."""
        self._connection = self._connection or self._driver.raw_connection()
        with closing(self._connection.cursor()) as cursor:
            for statement in statements:
                cursor.execute(statement)
            self.headers = [column[0] for column in cursor.description or ()]
            return [tuple(row) for row in cursor.fetchall()] if self.headers else []

    def active_queries(self):
        return self.run(_ACTIVE[self.engine]) if self.engine in _ACTIVE else []

    def falls_idle(self):
        deadline = time.monotonic() + 10
        while self.active_queries() and time.monotonic() < deadline:
            time.sleep(0.02)
        return not self.active_queries()

    def url_with(self, **parts):
        return make_url(self.url).set(**parts).render_as_string(hide_password=False)

    def close(self):
        if self._connection:
            self._connection.close()


@contextmanager
def new_database(engine, folder):
    name = f"test_{secrets.token_hex(6)}"
    if engine == "sqlite":
        sqlite3.connect(folder / f"{name}.sqlite").close()
        with closing(Database(engine, f"sqlite:///{folder / name}.sqlite")) as database:
            database.run("PRAGMA synchronous = OFF")
            yield database
        return
    with closing(Database(engine, server_url(engine))) as server:
        server.run(f"CREATE DATABASE {name}")
        try:
            with closing(Database(engine, server.url_with(database=name))) as database:
                yield database
        finally:
            server.run(f"DROP DATABASE {name}" + (" WITH (FORCE)" if engine == "postgres" else ""))
