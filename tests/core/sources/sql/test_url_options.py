"""URL options, TLS and poolers, on real servers. Their certificates are for `localhost` only."""

import secrets
import subprocess
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest
from sqlalchemy import make_url

from core.types.errors import QueryTimeout, SourceUnavailable
from core.types.visibility import Visibility
from tests.support.servers import SCRIPTS, own_server, server_url
from tests.support.sql_databases import Database, new_database

ALL = Visibility()
on_postgres = pytest.mark.parametrize("engine", ["postgres"])
on_mysql = pytest.mark.parametrize("engine", ["mariadb", "mysql"])
CA_FILE = {"postgres": "SHOW ssl_ca_file", "mysql": "SELECT @@ssl_ca"}
# A view, since the guard lets no query ask about its session.
ENCRYPTED = "CREATE VIEW link AS SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"


@pytest.fixture(params=["mariadb", "mysql", "postgres"])
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def other_ca(tmp_path_factory):
    folder = tmp_path_factory.mktemp("other")
    subprocess.run([SCRIPTS / "certificates", folder], check=True)
    return folder


@pytest.fixture
def server(engine):
    with closing(Database(engine, server_url(engine))) as server:
        yield server


@pytest.fixture
def files(server):
    return Path(server.run(CA_FILE[server.dialect])[0][0]).parent


@pytest.fixture
def url(database, files, other_ca):
    def with_options(options, host="localhost", **parts):
        for name, folder in (("OURS", files), ("OTHER", other_ca)):
            options = options.replace(name, str(folder))
        return f"{database.url_with(host=host, **parts)}?{options}"

    return with_options


async def connects(source):
    return (await source.query("SELECT 1", ALL)).rows == ((1,),)


async def failure(source):
    with pytest.raises(SourceUnavailable) as caught:
        await source.query("SELECT 1", ALL)
    return str(caught.value)


@pytest.fixture
def account(database):
    """Makes a MySQL user who may read the database."""
    user = f"reader_{secrets.token_hex(4)}"

    def create(password, requires="NONE"):
        database.run(
            f"CREATE USER {user} IDENTIFIED BY '{password}' REQUIRE {requires}",
            f"GRANT SELECT ON {database.name}.* TO {user}",
        )
        return {"username": user, "password": password}

    yield create
    database.run(f"DROP USER IF EXISTS {user}")


ENCRYPTING = [
    "ssl",
    "ssl=true",
    "ssl=1",
    "ssl=require",
    "sslmode=require",
    "sslmode=no-verify",
    "ssl-mode=REQUIRED",
    "sslMode=REQUIRED",
    "tls=skip-verify",
    "useSSL=true&requireSSL=true&verifyServerCertificate=false&serverTimezone=UTC",
    "sslaccept=accept_invalid_certs",
    'ssl={"rejectUnauthorized":false}',
    "ssl=false&sslmode=require",
    "sslmode=require&sslmode=disable",
]
CHECKING_CA = [
    "sslmode=verify-ca&sslrootcert={ca}",
    "ssl-mode=VERIFY_CA&ssl-ca={ca}",
    "ssl-mode=REQUIRED&ssl-ca={ca}",
    "ssl_ca={ca}&ssl_verify_cert=true",
    "ssl_ca={ca}&ssl_check_hostname=false",
]
CHECKING_HOST = [
    "sslmode=verify-full&sslrootcert={ca}",
    "ssl-mode=VERIFY_IDENTITY&ssl-ca={ca}",
    "ssl_ca={ca}&ssl_verify_identity=true",
    "ssl_ca={ca}&ssl_verify_cert=true&ssl_verify_identity=True&ssl_disabled=false",
    "sslaccept=strict&sslcert={ca}",
    "tls=true&ssl_ca={ca}",
    'ssl={{"rejectUnauthorized":true}}&ssl_ca={ca}',
]
PLAIN = ["sslmode=disable", "ssl-mode=DISABLED", "ssl=false", "ssl_disabled=true", "useSSL=false"]
UNSAID = ["ssl_disabled=false", "sslmode=prefer", "pgbouncer=true&connection_limit=1&schema=public"]


@on_postgres
async def test_postgres_is_encrypted_unless_the_url_says_not(database, url, connect):
    database.run(ENCRYPTED)

    for options in ENCRYPTING + UNSAID + PLAIN:
        source = connect(url(options))
        result = await source.query("SELECT * FROM link", ALL)
        await source.close()
        assert result.rows == ((options not in PLAIN,),), options


@on_mysql
async def test_mysql_is_encrypted_unless_the_url_says_not(url, account, connect):
    login = account("hunter2", requires="SSL")

    for options in ENCRYPTING + UNSAID:
        assert await connects(connect(url(options, **login))), options
    for options in PLAIN:
        assert "whether it needs TLS" in await failure(connect(url(options, **login))), options


async def test_the_authority_is_checked(url, connect):
    for options in [*CHECKING_CA, *CHECKING_HOST, "ssl_ca={ca}"]:
        assert await connects(connect(url(options.format(ca="OURS/ca.pem")))), options
        wrong = connect(url(options.format(ca="OTHER/ca.pem")))
        assert "no trusted authority signed" in await failure(wrong), options


async def test_the_host_name_is_checked_when_asked(engine, url, connect):
    alone = ["ssl_ca={ca}"] if engine != "postgres" else []

    for options in CHECKING_HOST + alone:
        source = connect(url(options.format(ca="OURS/ca.pem"), host="127.0.0.1"))
        assert "certificate for another host name" in await failure(source), options
    for options in CHECKING_CA:
        source = connect(url(options.format(ca="OURS/ca.pem"), host="127.0.0.1"))
        assert await connects(source), options


@pytest.mark.parametrize(
    "options", ["sslmode=verify-full", "ssl_verify_identity=true", "sslrootcert=system"]
)
async def test_without_a_ca_file_the_systems_authorities_count(
    url, files, connect, monkeypatch, options
):
    assert "no trusted authority signed" in await failure(connect(url(options)))

    monkeypatch.setenv("SSL_CERT_FILE", str(files / "ca.pem"))
    assert await connects(connect(url(options)))
    assert "another host name" in await failure(connect(url(options, host="127.0.0.1")))


@on_mysql
async def test_a_client_certificate(url, account, connect):
    login = account("hunter2", requires="X509")

    assert await connects(connect(url("ssl_cert=OURS/client.pem&ssl_key=OURS/client.key", **login)))
    assert "rejected the login" in await failure(connect(url("ssl=true", **login)))
    mismatched = url("ssl_cert=OURS/client.pem&ssl_key=OTHER/client.key", **login)
    assert "ssl_cert or ssl_key" in await failure(connect(mismatched))


@on_postgres
async def test_a_client_certificate_of_another_authority(url, connect):
    source = connect(url("sslcert=OTHER/client.pem&sslkey=OTHER/client.key"))

    assert "no client certificate that it accepts" in await failure(source)


@on_mysql
async def test_a_server_that_insists_on_tls(server, url, connect):
    source = connect(url("sslmode=disable"))
    server.run("SET GLOBAL require_secure_transport = ON")
    try:
        assert "TLS" in await failure(source)
    finally:
        server.run("SET GLOBAL require_secure_transport = OFF")


@on_mysql
@pytest.mark.parametrize("password", ["grün§42", "пароль€密"])
@pytest.mark.parametrize("options", ["sslmode=disable", "sslmode=require"])
async def test_a_password_outside_ascii(url, account, connect, password, options):
    assert await connects(connect(url(options, **account(password))))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("nonsense=hunter2", "option nonsense in its URL is not one that I know"),
        ("sslidentity=hunter2.p12", "option sslidentity in its URL is not one"),
        ("ssl-mode=hunter2", "option ssl-mode in its URL has a value that I do not know"),
        ("ssl_disabled=hunter2", "option ssl_disabled in its URL has a value"),
        ("ssl-ca=/hunter2.pem", "option ssl-ca in its URL names a file that cannot be read"),
        ("ssl_ca=OURS/ca.pem&sslrootcert=hunter2", "option sslrootcert in its URL is given twice"),
        ("schema=hunter2", "option schema in its URL"),
        ("port=hunter2", "port in its URL has a value that cannot be used"),
    ],
)
async def test_a_refused_option_is_named_without_its_value(url, connect, options, words):
    message = await failure(connect(url(options)))

    assert words in message
    assert "hunter2" not in message


@on_postgres
@pytest.mark.parametrize("name", ["connect_timeout", "target_session_attrs", "keepalives"])
async def test_a_bad_value_for_libpq_is_named(url, connect, name):
    assert f"option {name} in its URL has a value" in await failure(connect(url(f"{name}=x")))


@on_postgres
async def test_libpqs_own_options_reach_it(url, connect):
    assert await connects(connect(url("sslmode=require&channel_binding=require")))
    assert "channel_binding" in await failure(connect(url("ssl=false&channel_binding=require")))


@pytest.mark.parametrize("engine", ["mariadb"])
@pytest.mark.usefixtures("server")
async def test_mariadb_without_tls_is_not_used_when_tls_is_asked(connect):
    with own_server("mariadb", "--bare") as address:
        assert await connects(connect(f"{address}?sslmode=prefer"))
        for options in [*ENCRYPTING, "ssl_verify_identity=true"]:
            assert "offers no TLS" in await failure(connect(f"{address}?{options}")), options


@pytest.mark.integration
class TestThroughPgBouncer:
    """It pools one server connection by transaction, and has no TLS."""

    @pytest.fixture(scope="class")
    @classmethod
    def behind(cls, tmp_path_factory):
        with new_database("postgres", tmp_path_factory.mktemp("pooled")) as database:
            database.run(
                "CREATE TABLE item AS SELECT 'public' AS place",
                'CREATE SCHEMA "Sales 1"',
                """CREATE TABLE "Sales 1".item AS SELECT 'sales' AS place""",
            )
            yield database

    @pytest.fixture(scope="class")
    @classmethod
    def pooled(cls, behind):
        with own_server("pgbouncer", behind.url) as address:
            yield address

    async def test_a_schema_is_not_left_on_the_shared_connection(self, pooled, connect):
        sales = connect(f"{pooled}?pgbouncer=true&schema={quote('Sales 1')}")
        public = connect(f"{pooled}?pgbouncer=true&supa=base-pooler.x")

        for source, place in [(sales, "sales"), (public, "public")] * 2:
            assert (await source.query("SELECT place FROM item", ALL)).rows == ((place,),)
        assert (await sales.query("SELECT place FROM item LIMIT 0", ALL)).columns == ("place",)

    async def test_a_query_is_stopped_at_its_deadline(self, pooled, behind, connect):
        source = connect(pooled, query_seconds=0.5)

        with pytest.raises(QueryTimeout):
            await source.query(
                "SELECT COUNT(*) FROM generate_series(1, 99999) a, generate_series(1, 99999) b", ALL
            )
        assert behind.falls_idle()
        assert await connects(source)

    async def test_it_is_not_used_when_tls_is_asked(self, pooled, connect):
        for options in ENCRYPTING:
            assert "offers no TLS" in await failure(connect(f"{pooled}?{options}")), options

    @pytest.mark.parametrize(
        ("change", "words"),
        [
            ({"query": {"options": "-csearch_path=x"}}, "option options in its URL is refused by"),
            ({"database": "absent"}, "no such database"),
            ({"password": "hunter2"}, "rejected the login"),
            ({"database": "down"}, "pooler that has no connection to the database"),
            ({"database": "by_statement"}, "pooler that allows no transactions"),
        ],
    )
    async def test_its_refusals_are_explained(self, pooled, connect, change, words):
        address = make_url(pooled).set(**change).render_as_string(hide_password=False)

        assert words in await failure(connect(address))

    async def test_a_full_pool(self, pooled, connect, monkeypatch):
        monkeypatch.setattr("core.sources.sql.runners.server.CONNECT_SECONDS", 0.1)
        with closing(Database("postgres", pooled)) as other:
            other.run("BEGIN", "SELECT 1")

            assert "the pool is full" in await failure(connect(pooled))
