import re

import pytest
from sqlalchemy import make_url

from bot.app.settings import load_settings
from core.sources.bolt.address import BoltAddress
from core.types.errors import SettingsError

AWKWARD = "p@ss/w#rd:?$x %41"


def test_with_nothing_set_there_is_no_model_and_no_source(tmp_path):
    settings = load_settings({}, tmp_path)
    assert (settings.endpoint, settings.sources, settings.slack) == (None, {}, None)


def test_any_password_survives_each_way_of_giving_it(make_settings):
    settings = make_settings(
        '[sources.erp]\nurl = "postgresql://me:${SECRET}@db/erp"\n[sources.whole]\nurl = "${URL}"',
        SECRET=AWKWARD,
        URL="mysql://me:a%40b@db/whole",
        DB_HOST="db",
        DB_USER="me",
        DB_PASSWORD=AWKWARD,
        DB_SCHEMA="sakila",
        NEO4J_URI="neo4j://graph:7687",
        NEO4J_PASSWORD=AWKWARD,
    )
    urls = {name: source.url for name, source in settings.sources.items()}
    assert make_url(urls["erp"]).password == make_url(urls["sakila"]).password == AWKWARD
    assert make_url(urls["whole"]).password == "a@b"
    assert BoltAddress.from_url(urls["neo4j"]).auth == ("neo4j", AWKWARD)
    assert settings.redact(f"denied: {AWKWARD}") == "denied: ***"
    assert "ss%2Fw" not in repr(settings)


def test_dotenv_as_windows_saves_it_and_under_the_process(tmp_path):
    lines = ["OPENAI_API_KEY = 'sk-$abc'", "", "export OPENAI_MODEL=one # note", "REDIS_URL="]
    (tmp_path / ".env").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    settings = load_settings({"OPENAI_MODEL": "two"}, tmp_path)
    assert (settings.endpoint.api_key, settings.endpoint.model) == ("sk-$abc", "two")
    assert settings.redis_url is None


def test_an_unreadable_dotenv_line_is_named_by_number(tmp_path):
    (tmp_path / ".env").write_text("A=1\n\n\nOPENAI_API_KEY: sk-secret\n")
    with pytest.raises(SettingsError, match=r"\.env, line 4: write it as NAME=value"):
        load_settings({}, tmp_path)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("DATABSE_URL", "DATABASE_URL"),
        ("database_url", "DATABASE_URL"),
        ("NEO4J_USER", "NEO4J_USERNAME"),
    ],
)
def test_a_misspelt_variable_in_dotenv_is_named(tmp_path, name, meant):
    (tmp_path / ".env").write_text(f"{name}=x\nOTHER_TOOL=1")
    with pytest.raises(SettingsError, match=f"{name}.*Did you mean .*{meant}"):
        load_settings({}, tmp_path)


def test_a_variable_of_ones_own_can_be_used_in_a_url(tmp_path):
    (tmp_path / ".env").write_text(
        "HR_DB_PASSWORD=a@b\nDATABASE_URL=mysql://me:${HR_DB_PASSWORD}@db/hr"
    )
    assert make_url(load_settings({}, tmp_path).sources["hr"].url).password == "a@b"


def test_paths_are_read_from_the_files_own_folder(tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/tq.toml").write_text('[sources.a]\nurl = "sqlite:///a.db"\ncontext = "a.yaml"')
    source = load_settings({"THREADQUERY_CONFIG": "etc/tq.toml"}, tmp_path).sources["a"]
    assert (source.url, source.context) == (
        f"sqlite:///{tmp_path}/etc/a.db",
        tmp_path / "etc/a.yaml",
    )


def test_ollama_wins_over_a_key_that_happens_to_be_set(make_settings):
    endpoint = make_settings(OPENAI_API_KEY="sk-1234", OLLAMA_LLM_MODEL="small").endpoint
    assert (endpoint.base_url, endpoint.api_key) == ("http://localhost:11434/v1", None)


@pytest.mark.parametrize(
    ("toml", "variables", "words"),
    [
        ("", {"DB_PORT": "many"}, "DB_PORT"),
        ("", {"DB_HOST": "db"}, "DB_HOST also needs DB_USER"),
        ("", {"DATABASE_URL": "oracle://me:hunter22@db/x"}, "DATABASE_URL: it should start with"),
        ("", {"DATABASE_URL": "mysql://me:hunter22/x@db/x"}, "DATABASE_URL: its host or port"),
        ("", {"NEO4J_URI": "http://db:7474"}, "NEO4J_URI"),
        ("", {"REDIS_URL": "localhost:6379"}, "REDIS_URL"),
        ("", {"OPENAI_API_KEY": "“hunter22”"}, "OPENAI_API_KEY"),
        ("", {"OLLAMA_BASE_URL": "http://localhost:11434"}, "also needs OLLAMA_LLM_MODEL"),
        ("", {"SLACK_BOT_TOKEN": "xapp-hunter22"}, "SLACK_BOT_TOKEN: it should start with xoxb-"),
        ("", {"SLACK_BOT_TOKEN": "xoxb-hunter22"}, "SLACK_APP_TOKEN or SLACK_SIGNING_SECRET"),
        ("", {"THREADQUERY_CONFIG": "absent.toml"}, "absent.toml cannot be read"),
        ("[limits\n", {}, "line 1"),
        ("[limits]\nquery_secs = 1", {}, "limits.query_secs: there is no such setting"),
        ("[limits]\nquery_seconds = 0", {}, "limits.query_seconds"),
        ('timezone = "Mars/Olympus"', {}, "timezone"),
        ('[sources.a]\nurl = "mysql://me:${UNSET}@db/a"', {}, "uses ${UNSET}, which is not set"),
        ('[sources.a]\nurl = "sqlite:///a"\nhidden = "t.c"', {}, "hidden: it should be a list"),
        ('[sources."a.b"]\nurl = "sqlite:///a"', {}, "sources.a.b: write it as letters"),
        ('[channels."slack:#general"]', {}, "write it as platform:id"),
        ("", {"DATABASE_URL": "mysql://me:${UNSET}@db/a"}, "DATABASE_URL uses ${UNSET}"),
        ("[channels.C012]", {}, "channels.C012: write it as platform:id"),
        ('[people."slack:U1"]\ntables = ["film"]', {}, "write it as source.table"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not(make_settings, toml, variables, words):
    with pytest.raises(SettingsError) as raised:
        make_settings(toml, **variables)
    assert words in str(raised.value)
    assert "hunter22" not in str(raised.value)


def test_a_blank_line_of_the_example_does_not_undo_a_value_above_it(tmp_path):
    (tmp_path / ".env").write_text("DATABASE_URL=mysql://me@db/hr\nDATABASE_URL=\n")
    assert list(load_settings({}, tmp_path).sources) == ["hr"]


def test_a_user_in_the_graphs_uri_goes_with_its_password(make_settings):
    settings = make_settings(NEO4J_URI="neo4j://me@graph", NEO4J_PASSWORD=AWKWARD)
    assert BoltAddress.from_url(settings.sources["neo4j"].url).auth == ("me", AWKWARD)


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        (".env", "DB_PASSWORD=“hunter22”", "line 1: use straight quotes"),
        (".env", r'DB_PASSWORD="hunter22\new"', "line 1: .* use single quotes"),
        (".env", "DB_HOST=db:3307", "DB_HOST: write the host alone"),
        (".env", "DB_HOST=mysql://me:hunter22@db", "DB_HOST: write the host alone"),
        ("threadquery.toml", "```toml\n[limits]\n```", "line 1, .* Remove the ```"),
        ("threadquery.toml", "[limits]\nrows =\xa05", "line 2, .* non-breaking"),
        ("threadquery.toml", "[sources.a]\nurl = “hunter22”", "line 2, .* straight quotes"),
        ("threadquery.toml", '[http]\nfolder = "C:\\Users"', r"line 2, .* write each \\ as"),
        ("threadquery.toml", '[http]\nfolder = "C:\\team"', "http.folder: .* single quotes"),
        ("threadquery.toml", "\nadmins = [\n", "line 2, is not valid TOML"),
    ],
)
def test_what_pasting_or_an_editor_left_is_named(tmp_path, file, text, words):
    (tmp_path / file).write_text(text, "utf-8")
    with pytest.raises(SettingsError, match=words) as raised:
        load_settings({}, tmp_path)
    assert "hunter22" not in str(raised.value)


def test_the_advice_for_a_password_in_a_url_works_at_the_first_try(make_settings):
    password = typed = "p@ss#w/r?d"
    with pytest.raises(SettingsError) as refusal:
        make_settings(DATABASE_URL=f"mysql://me:{typed}@db/shop")
    for sign, escape in re.findall(r"(\S) as (%\w\w)", str(refusal.value)):
        typed = typed.replace(sign, escape)
    url = make_url(make_settings(DATABASE_URL=f"mysql://me:{typed}@db/shop").sources["shop"].url)
    assert (url.password, url.host) == (password, "db")
