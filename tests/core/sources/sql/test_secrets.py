"""Every secret in this database holds `unseen`, and every harmless value `shown`."""

import pytest

from core.sources.masking import masked_text
from core.sources.source import SourcePolicy
from core.types.errors import AccessDenied, QueryError
from core.types.secret_names import looks_secret
from core.types.visibility import Visibility

ALL = Visibility()
GITHUB = "ghp_" + "unseen" * 6
CONFIG = '{"host": "shown", "smtp": {"password": "unseen"}}'
PICK = {
    "postgres": "config #>> '{{{}}}'",
    "mysql": "JSON_VALUE(config, '$.{}')",
    "duckdb": "json_extract_string(config, '$.{}')",
    "sqlite": "json_extract(config, '$.{}')",
}


@pytest.fixture
def vault(database):
    json = "jsonb" if database.dialect == "postgres" else "JSON"
    database.run(
        "CREATE TABLE account (id INT, login TEXT, pw_hash TEXT, token_count INT, note TEXT)",
        f"INSERT INTO account VALUES (1, 'shown', 'unseen', 20, 'shown {GITHUB}')",
        "CREATE TABLE api_tokens (name TEXT, value TEXT)",
        "INSERT INTO api_tokens VALUES ('shown', 'unseen')",
        "CREATE TABLE settings (name VARCHAR(40), value TEXT)",
        "INSERT INTO settings VALUES ('smtp_password', 'unseen'), ('theme', 'shown')",
        f"CREATE TABLE integration (id INT, config {json})",
        f"INSERT INTO integration VALUES (1, '{CONFIG}')",
        "CREATE VIEW options AS SELECT name AS k, value AS v FROM settings",
        "CREATE VIEW mail AS SELECT value AS x FROM settings WHERE name = 'smtp_password'",
    )
    return database


def pick(database, *keys):
    return PICK[database.dialect].format(
        ("," if database.dialect == "postgres" else ".").join(keys)
    )


async def rows_or_refusal(source, query):
    try:
        return str((await source.query(query, ALL)).rows)
    except (AccessDenied, QueryError) as error:
        return str(error)


async def test_harmless_values_beside_a_secret_are_shown(vault, connect):
    source = connect(vault.url)
    tables = ("account", "api_tokens", "settings", "integration", "options")
    for query in (
        *(f"SELECT * FROM {table}" for table in tables),
        "SELECT value FROM settings",
        "SELECT s.value FROM settings s WHERE s.name = 'theme' AND s.value = 'shown'",
        f"SELECT {pick(vault, 'host')} FROM integration",
        "SELECT note, token_count FROM account",
    ):
        rows = str((await source.query(query, ALL)).rows)
        assert ("shown" in rows, "unseen" in rows) == (True, False), query


async def test_no_query_gets_at_a_secret_or_tests_a_guess(vault, connect):
    source = connect(vault.url)
    text = "config::text" if vault.dialect == "postgres" else "config"
    for query in (
        "SELECT value FROM api_tokens",
        "SELECT * FROM mail",
        "SELECT upper(value) FROM settings WHERE name LIKE 'smtp%'",
        "SELECT max(v) FROM (SELECT v FROM options) AS o",
        "SELECT 'unseen' FROM settings WHERE value LIKE 'uns%'",
        "SELECT 'unseen' FROM account WHERE pw_hash LIKE 'uns%'",
        f"SELECT {pick(vault, 'smtp', 'password')} FROM integration",
        f"SELECT {pick(vault, 'smtp')} FROM integration",
        f"SELECT replace({text}, 'password', 'x') FROM integration",
        f"SELECT replace(c, 'password', 'x') FROM (SELECT {text} AS c FROM integration) AS i",
        f"SELECT 'unseen' FROM integration WHERE {text} LIKE '%uns%'",
        "SELECT CAST(note AS INTEGER) FROM account",
    ):
        assert "unseen" not in (await rows_or_refusal(source, query)).lower(), query


async def test_a_refusal_names_revealed_and_that_shows_it(vault, connect):
    names = ("account.pw_hash", "account.note", "api_tokens.value", "settings.value")
    closed = connect(vault.url)
    opened = connect(vault.url, SourcePolicy(revealed=(*names, "integration.config")))
    picked = f"SELECT {pick(vault, 'smtp', 'password')} FROM integration"
    for query in ("SELECT pw_hash FROM account", "SELECT value FROM api_tokens", picked):
        assert "`revealed`" in await rows_or_refusal(closed, query)
    for query in (*("SELECT {1} FROM {0}".format(*name.split(".")) for name in names), picked):
        assert "unseen" in await rows_or_refusal(opened, query), query


async def test_json_in_any_text_column_cannot_be_cut_out_or_guessed(vault, connect):
    vault.run("CREATE TABLE log (message TEXT)", f"INSERT INTO log VALUES ('{CONFIG}')")
    source = connect(vault.url)
    for query in (
        "SELECT substr(message, 35) FROM log",
        """SELECT 'unseen' FROM log WHERE message LIKE '%"password": "uns%'""",
        f"SELECT 'unseen' FROM integration WHERE {pick(vault, 'smtp')} LIKE '%uns%'",
        f"SELECT substr(s, 12) FROM (SELECT {pick(vault, 'smtp')} AS s FROM integration) AS i",
    ):
        assert "unseen" not in await rows_or_refusal(source, query), query


async def test_a_row_that_only_sounds_like_a_secret_counts(database, connect):
    database.run(
        "CREATE TABLE metrics (name VARCHAR(20), value VARCHAR(9))",
        "INSERT INTO metrics VALUES ('pass', '80'), ('salt', '3'), ('Secret Garden', '12')",
        "CREATE TABLE settings (name VARCHAR(20), value INTEGER)",
        "INSERT INTO settings VALUES ('admin_pin', 4417), ('max_tokens', 5)",
    )
    source = connect(database.url)
    total = await source.query("SELECT sum(CAST(value AS INTEGER)) FROM metrics", ALL)
    assert total.rows == ((95,),)
    assert (await source.query("SELECT value FROM settings", ALL)).rows == ((None,), (5,))


async def test_a_redefined_view_shows_no_hidden_column(database, connect):
    database.run(
        "CREATE TABLE staff (name TEXT, salary TEXT)",
        "INSERT INTO staff VALUES ('shown', 'unseen')",
        "CREATE VIEW team AS SELECT name FROM staff",
    )
    source = connect(database.url, SourcePolicy(hidden=("staff.salary",)))
    assert "shown" in await rows_or_refusal(source, "SELECT * FROM team")
    database.run("DROP VIEW team", "CREATE VIEW team AS SELECT salary AS name FROM staff")
    assert "unseen" not in await rows_or_refusal(source, "SELECT * FROM team")
    database.run("ALTER TABLE staff ADD COLUMN password VARCHAR(9) DEFAULT 'unseen'")
    assert await rows_or_refusal(source, "SELECT * FROM staff") == "(('shown',),)"


@pytest.mark.parametrize("engine", ["sqlite"])
async def test_no_secret_reaches_the_model_or_the_index_and_all_are_listed(
    vault, start, model, tmp_path
):
    ask = await start(model=model, DATABASE_URL=vault.url)
    model.says("```sql\nSELECT * FROM settings, integration, account, api_tokens\n```", "")
    await ask("show the settings, integration config, account notes and api tokens")
    stored = b"".join(path.read_bytes() for path in (tmp_path / "home").glob("memory.*"))
    assert ("unseen" in str(model.requests), b"unseen" in stored) == (False, False)
    [configured] = ask.app.services.sources.values()
    hidden = await configured.source.secret_columns()
    assert hidden.hidden == ("account.pw_hash", "api_tokens.value", "mail.x")
    assert hidden.keyed == ("options.v", "settings.value")


SECRETS = """password pw_hash totp_key jwt cvv passwort recovery_codes ssh_key connection_string
apiKey client_secret refresh_token salt mfa_seed contraseña smtp_pass encrypted_password PASSWD
userPassword pass pwd secretkey tokenhash refresh_tokens authToken APIKey remember_digest
user_activation_key key_hash consumer_key psk"""
HARMLESS = """token_count input_tokens password_changed_at has_password secretary boarding_pass
api_key_id commit_hash uuid primary_key passenger token_type postal_code sort_key pinned passport
tokenizer key compass token_category"""


def test_names_are_told_apart():
    assert [name for name in SECRETS.split() if not looks_secret(name)] == []
    assert [name for name in HARMLESS.split() if looks_secret(name)] == []


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (f"use {GITHUB} today", "use [hidden] today"),
        ("postgres://app:made-up@db/shop", "postgres://app:[hidden]@db/shop"),
        ("Host=db;Password=made-up;Port=5", "Host=db;Password=[hidden];Port=5"),
        ("a: 1\nDB_PASSWORD: made-up\nb: 2", "a: 1\nDB_PASSWORD: [hidden]\nb: 2"),
        ("{'password': 'made-up'}", "{'password': [hidden]}"),
        ('s:8:"password";s:7:"made-up";', 's:8:"password";s:7:[hidden];'),
        ('{"value":"made-up","name":"password"}', '{"value":"[hidden]","name":"password"}'),
        ("pass=true, and the password: it must be long", None),
        ("eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln", "[hidden]"),
        ("123e4567-e89b-12d3-a456-426614174000", None),
        ("532b50c1dfda29760d648aca472f59b9b991086b", None),
        ('{"token_count": 20, "url": "https://a.example/?page=2"}', None),
    ],
)
def test_only_a_credentials_shape_is_masked(text, masked):
    assert masked_text(text) == (masked or text)
