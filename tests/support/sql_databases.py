"""Throw-away databases on each SQL engine, reached with a fully privileged account."""

import re
import secrets
import sqlite3
import time
from contextlib import closing, contextmanager

import duckdb
import trino
from sqlalchemy import NullPool, create_engine, make_url

from tests.support.servers import server_url

DIALECTS = {"sqlite": "sqlite", "mariadb": "mysql", "postgres": "postgres", "duckdb": "duckdb"}
ENGINES = tuple(DIALECTS)
"""Trino is slow, so the files test_trino*.py pick from the tests that run on these."""
FILES = ("sqlite", "duckdb")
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
        self.dialect = DIALECTS.get(engine, engine)
        self.url = url
        self.name = make_url(url).database
        self._connection = None

    def run(self, *statements):
        """Through the bare driver. Gives the last statement's rows, and keeps its `headers`."""
        self._connection = self._connection or self._connect()
        with closing(self._connection.cursor()) as cursor:
            for statement in statements:
                self._execute(cursor, statement)
            self.headers = [column[0] for column in cursor.description or ()]
            return [tuple(row) for row in cursor.fetchall()] if self.headers else []

    def _connect(self):
        driver = create_engine(self.url, poolclass=NullPool, isolation_level="AUTOCOMMIT")
        return driver.raw_connection()

    def _execute(self, cursor, statement):
        cursor.execute(statement)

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


class DuckDatabase(Database):
    def run(self, *statements):
        """An open connection would lock the source out."""
        with duckdb.connect(self.name) as self._connection:
            return super().run(*statements)


class TrinoDatabase(Database):
    """A catalog in memory, with a user of the same name. It adapts the others' DDL and inserts."""

    def _connect(self):
        url = make_url(self.url)
        catalog, _, schema = self.name.partition("/")
        return trino.dbapi.connect(
            url.host, url.port, "admin", catalog=catalog, schema=schema, timezone="UTC"
        )

    def _execute(self, cursor, statement):
        if statement.startswith("CREATE TABLE"):
            statement = re.sub(r", FOREIGN KEY.*?\).*?\)| PRIMARY KEY", "", statement)
            statement = statement.replace("DATETIME", "TIMESTAMP").replace("TEXT", "VARCHAR")
        elif insert := re.fullmatch(r"INSERT INTO (\w+) (VALUES .*)", statement):
            columns = cursor.execute(f"DESCRIBE {insert[1]}").fetchall()
            casts = ", ".join(f'CAST("{name}" AS {kind})' for name, kind, *_ in columns)
            names = ", ".join(f'"{name}"' for name, *_ in columns)
            statement = f"INSERT INTO {insert[1]} SELECT {casts} FROM ({insert[2]}) t ({names})"
        cursor.execute(statement)

    def active_queries(self):
        return self.run(
            "SELECT query FROM system.runtime.queries WHERE state NOT IN ('FINISHED', 'FAILED') "
            f"AND user = '{make_url(self.url).username}'"
        )


@contextmanager
def new_database(engine, folder):
    name = f"test_{secrets.token_hex(6)}"
    if engine == "sqlite":
        sqlite3.connect(folder / f"{name}.sqlite").close()
        with closing(Database(engine, f"sqlite:///{folder / name}.sqlite")) as database:
            database.run("PRAGMA synchronous = OFF")
            yield database
        return
    if engine == "duckdb":
        database = DuckDatabase(engine, f"duckdb:///{folder / name}.duckdb")
        database.run("SELECT 1")
        yield database
        return
    if engine == "trino":
        server = TrinoDatabase(engine, server_url(engine))
        server.run(f"CREATE CATALOG {name} USING memory")
        yield TrinoDatabase(engine, server.url_with(username=name, database=f"{name}/default"))
        server.run(f"DROP CATALOG {name}")
        return
    with closing(Database(engine, server_url(engine))) as server:
        server.run(f"CREATE DATABASE {name}")
        try:
            with closing(Database(engine, server.url_with(database=name))) as database:
                yield database
        finally:
            server.run(f"DROP DATABASE {name}" + (" WITH (FORCE)" if engine == "postgres" else ""))
