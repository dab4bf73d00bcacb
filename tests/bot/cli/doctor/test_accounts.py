"""Whether an account can write, on real servers."""

from contextlib import closing

import pytest

from core.sources.cypher.catalog import read_account
from core.sources.source import READER
from core.sources.sql.source import SqlSource
from core.types.options import Limits
from tests.support.harness import closed_after
from tests.support.sql_databases import SERVERS, Database, new_database

# {u} is the account, {r} and {s} are roles, and {d} is the database.
MARIADB = [
    ("", ()),
    ("GRANT SHOW VIEW, LOCK TABLES, CREATE TEMPORARY TABLES ON {d}.* TO {u}", ()),
    ("GRANT SELECT (`a), INSERT (b`) ON item TO {u}", ()),
    ("GRANT ALL ON {d}.* TO {u}", ("it has ALL PRIVILEGES on `{d}`.*",)),
    ("GRANT FILE ON *.* TO {u}", ("it has FILE on *.*",)),
    ("GRANT UPDATE (id), DELETE ON item TO {u}", ("it has UPDATE, DELETE on `{d}`.`item`",)),
    ("GRANT SELECT ON item TO {r}; GRANT {r} TO {u}; SET DEFAULT ROLE {r} FOR {u}", ()),
    (
        "GRANT DROP ON {d}.* TO {s}; GRANT {s} TO {r}; GRANT {r} TO {u};"
        "SET DEFAULT ROLE {r} FOR {u}",
        ("its role `{s}` has DROP on `{d}`.*",),
    ),
]
POSTGRES = [
    ("", ()),
    ("GRANT pg_read_all_data TO {u}", ()),
    ("ALTER ROLE {u} SUPERUSER", ("it is a superuser",)),
    ("ALTER ROLE {r} SUPERUSER; GRANT {r} TO {u}", ("it can become the superuser {r}",)),
    ("ALTER TABLE item OWNER TO {u}; REVOKE ALL ON item FROM {u}", ("it owns item",)),
    ("ALTER TABLE item OWNER TO {r}; GRANT {r} TO {u}", ("it owns item",)),
    ("GRANT UPDATE (id) ON item TO {u}", ("it can change item",)),
    ("GRANT TRUNCATE ON item TO PUBLIC", ("it can change item",)),
    ("GRANT INSERT ON item TO {s}; GRANT {s} TO {r}; GRANT {r} TO {u}", ("it can change item",)),
    (
        "ALTER ROLE {u} NOINHERIT; GRANT DELETE ON item TO {r}; GRANT {r} TO {u}",
        ("it can change item",),
    ),
    ("GRANT pg_write_all_data TO {u}", ("it can change item",)),
    ("CREATE SEQUENCE ticket; GRANT USAGE ON ticket TO {u}", ("it can change ticket",)),
    ("GRANT CREATE ON SCHEMA public TO {u}", ("it can create tables in the schema public",)),
    ("GRANT CREATE ON DATABASE {d} TO {u}", ("it can create schemas",)),
    ("ALTER ROLE {u} CREATEROLE", ("it can create roles",)),
    ("GRANT pg_write_server_files TO {u}", ("it has the role pg_write_server_files",)),
]


@pytest.fixture(scope="module")
def databases():
    with new_database("mariadb", None) as mariadb, new_database("postgres", None) as postgres:
        yield {"mariadb": mariadb, "postgres": postgres}


class Server:
    """A database with one table, and names for an account and two roles."""

    def __init__(self, database):
        self.database, name = database, database.name
        self.is_mariadb = database.engine == "mariadb"
        self.names = {"d": name, "u": f"{name}_u", "r": f"{name}_r", "s": f"{name}_s"}
        self.url = database.url_with(username=self.names["u"], password="<password>")

    def run(self, script):
        self.database.run(*filter(str.strip, script.format(**self.names).split(";")))

    def add_reader(self):
        self.run(
            "CREATE USER {u} IDENTIFIED BY '<password>'; GRANT SELECT ON {d}.* TO {u}"
            if self.is_mariadb
            else "CREATE USER {u} PASSWORD '<password>'; GRANT SELECT ON item TO {u}"
        )

    async def account(self):
        async with closed_after(SqlSource("shop", self.url, Limits())) as source:
            return await source.account()


@pytest.fixture
def server(databases, engine):
    server = Server(databases[engine])
    odd_column = ", `a), INSERT (b` INT" if server.is_mariadb else ""
    server.run(f"CREATE TABLE item (id INT{odd_column}); CREATE ROLE {{r}}; CREATE ROLE {{s}}")
    yield server
    server.run(
        "DROP TABLE item; DROP USER {u}; DROP ROLE {r}, {s}"
        if server.is_mariadb
        else "DROP TABLE item; DROP SEQUENCE IF EXISTS ticket; DROP OWNED BY {u}, {r}, {s};"
        "DROP ROLE {u}, {r}, {s}"
    )


@pytest.mark.parametrize(
    ("engine", "grants", "powers"),
    [*(("mariadb", *case) for case in MARIADB), *(("postgres", *case) for case in POSTGRES)],
)
async def test_each_way_to_write_is_found(server, grants, powers):
    server.add_reader()
    server.run(grants)
    account = await server.account()
    assert account.powers == tuple(power.format(**server.names) for power in powers)
    assert not account.doubt


@pytest.mark.parametrize("engine", ["mariadb"])
async def test_a_role_that_is_not_on_leaves_a_doubt(server, doctor):
    server.add_reader()
    server.run("GRANT DELETE ON item TO {r}; GRANT {r} TO {u}")
    report = await doctor(f'[sources.shop]\nurl = "{server.url}"')
    warning = report.under("Source shop")[1]
    assert warning.startswith("warning I cannot tell whether the account can write")
    assert server.names["r"] in warning


@pytest.mark.parametrize("engine", SERVERS)
async def test_the_printed_statements_make_an_account_that_only_reads(server, doctor):
    if not server.is_mariadb:
        server.run("GRANT CREATE ON SCHEMA public TO PUBLIC")
    before = await doctor(f'[sources.shop]\nurl = "{server.database.url}"')
    _, warning, *statements = before.under("Source shop")
    server.run("".join(statements).replace(READER, "{u}"))
    assert before.status == 0
    assert warning.startswith("warning The account can write: it ")

    after = await doctor(f'[sources.shop]\nurl = "{server.url}"')
    assert after.under("Source shop") == [
        "ok It answers, with 1 table.",
        "ok The account can only read.",
    ]
    with closing(Database(server.database.engine, server.url)) as reader:
        assert reader.run("SELECT count(*) FROM item") == [(0,)]
        with pytest.raises(Exception, match="denied"):
            reader.run("DELETE FROM item")


@pytest.mark.parametrize(
    ("privilege", "writes"),
    [
        ("GRANT MATCH {*} ON GRAPH * NODE *", False),
        ("GRANT EXECUTE PROCEDURE * ON DBMS", False),
        ("GRANT SHOW CONSTRAINT ON DATABASE *", False),
        ("DENY WRITE ON GRAPH *", False),
        ("GRANT WRITE ON GRAPH *", True),
        ("GRANT IMMUTABLE SET PROPERTY {*} ON GRAPH `shop` NODE *", True),
        ("GRANT NAME MANAGEMENT ON DATABASE *", True),
        ("GRANT ALL DBMS PRIVILEGES ON DBMS", True),
    ],
)
async def test_privileges_as_the_manual_of_neo4j_enterprise_writes_them(privilege, writes):
    replies = iter([[["enterprise"]], [["shop"]], [[f"{privilege} TO $role"]]])

    async def fetch(statement):
        return next(replies)

    assert bool((await read_account(fetch)).powers) == writes


@pytest.mark.parametrize("engine", ["postgres"])
async def test_row_security_is_named_with_the_policy_that_lifts_it(server, doctor):
    server.add_reader()
    server.run("INSERT INTO item VALUES (1); ALTER TABLE item ENABLE ROW LEVEL SECURITY")
    toml = f'[sources.shop]\nurl = "{server.url}"'
    *_, warning, policy = (await doctor(toml)).under("Source shop")
    assert warning.startswith("warning Row-level security may hide rows of item ")

    server.run(policy)
    assert (await doctor(toml)).under("Source shop")[-1] == "ok The account can only read."
    with closing(Database("postgres", server.url)) as reader:
        assert reader.run("SELECT count(*) FROM item") == [(1,)]
