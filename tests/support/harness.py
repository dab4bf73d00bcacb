"""The real application in a scratch folder, with no variable of the developer's in reach."""

import io
import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import AsyncExitStack, asynccontextmanager, chdir, closing
from datetime import UTC, datetime
from unittest.mock import patch

import pytest

from bot.app.settings import load_settings
from bot.app.wiring import open_app
from bot.cli.main import main
from bot.render.markdown import to_markdown
from core.types.reply import Table
from core.types.request import Request

SHOP = """
CREATE TABLE customer (
    id INTEGER PRIMARY KEY, name TEXT, city TEXT, country TEXT, email TEXT, signed_up DATE
);
CREATE TABLE payment (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customer, amount REAL);
INSERT INTO customer VALUES
    (1, 'Alder', 'Halifax', 'Canada', 'alder@mail.example', '2026-03-05'),
    (2, 'Birch', 'Québec', 'Canada', 'birch@mail.example', '2026-03-20'),
    (3, 'Cedar', 'Lyon', 'France', 'cedar@mail.example', '2026-04-02');
INSERT INTO payment VALUES (1, 1, 10.5), (2, 1, 20), (3, 3, 7.25);
"""
HR = """
CREATE TABLE employee (id INTEGER PRIMARY KEY, name TEXT, salary INTEGER, password_hash TEXT);
CREATE TABLE office (id INTEGER PRIMARY KEY, town TEXT);
INSERT INTO employee VALUES
    (1, 'Rowan', 91234, 'hash-of-rowan'), (2, 'Hazel', 85678, 'hash-of-hazel');
INSERT INTO office VALUES (1, 'Oslo');
"""


def make_database(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return f"sqlite:///{path}"


def change(url, script):
    """Past the product, as someone who may write."""
    make_database(url.removeprefix("sqlite:///"), script)


@asynccontextmanager
async def closed_after(resource):
    try:
        yield resource
    finally:
        await resource.close()


def text_of(answer):
    """The reply as Markdown, without the backslashes that keep its text plain."""
    return to_markdown(answer.reply).replace("\\", "")


def rows_of(answer):
    return [list(row) for p in answer.reply.parts if isinstance(p, Table) for row in p.rows]


@pytest.fixture
def shop_url(tmp_path):
    return make_database(tmp_path / "shop.sqlite", SHOP)


@pytest.fixture
def hr_url(tmp_path):
    return make_database(tmp_path / "hr.sqlite", HR)


@pytest.fixture
def dead_port():
    """A loopback port of our own on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture
def make_environment(tmp_path):
    def make(toml="", *, model=None, **variables):
        (tmp_path / "threadquery.toml").write_text(toml, encoding="utf-8")
        endpoint = {"OPENAI_BASE_URL": model.url} if model else {}
        return {
            "THREADQUERY_HOME": str(tmp_path / "home"),
            "THREADQUERY_CONFIG": str(tmp_path / "threadquery.toml"),
            "EMBEDDING_MODEL": "none",
            **endpoint,
            **variables,
        }

    return make


@pytest.fixture
def make_settings(tmp_path, make_environment):
    """`make_settings(toml, model=model, DATABASE_URL=…)`. With no source, the demo appears."""
    return lambda *toml, **variables: load_settings(make_environment(*toml, **variables), tmp_path)


@pytest.fixture
async def start(make_settings):
    """Takes what `make_settings` takes, and gives `await ask(text, **fields of the request)`."""
    async with AsyncExitStack() as stack:

        async def start_app(*toml, clock=lambda: datetime.now(UTC), **variables):
            settings = make_settings(*toml, **variables)
            app = await stack.enter_async_context(open_app(settings, clock))

            async def ask(text, *, listener=None, channel="slack:C1", user="slack:U1", **fields):
                request = Request(text=text, channel=channel, user=user, **fields)
                return await app.assistant.answer(request, listener)

            ask.app = app
            return ask

        yield start_app


@pytest.fixture
def shell(tmp_path, make_environment, capfd):
    """Runs the threadquery command: here, or for seconds of imports more, in its own process."""

    def run(*arguments, stdin="", toml="", own_process=False, **variables):
        inherited = {name: os.environ[name] for name in ("PATH", "ARCADEDB_JVM_ARGS")}
        environment = {**inherited, **make_environment(toml, **variables)}
        if own_process:
            return subprocess.run(
                [sys.executable, "-m", "bot", *arguments],
                env=environment,
                cwd=tmp_path,
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                timeout=120,
                check=False,
            )
        with (
            patch.dict(os.environ, environment, clear=True),
            patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()))),
            patch("bot.cli.shell.start_logging"),
            chdir(tmp_path),
            pytest.raises(SystemExit) as ended,
        ):
            main(arguments)
        return subprocess.CompletedProcess(arguments, ended.value.code, *capfd.readouterr())

    return run
