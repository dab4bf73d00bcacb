from contextlib import AsyncExitStack
from itertools import count

import pytest

from core.grounding.context_file import read_context
from core.grounding.grounder import Grounder
from core.sources.source import SourcePolicy
from core.sources.sql.source import SqlSource
from core.types.options import Limits
from memory.file_store import FileStore
from tests.support.harness import closed_after, make_database

CLINIC = """
CREATE TABLE town (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE owner (
    id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT, town_id INTEGER REFERENCES town,
    nickname TEXT, api_key TEXT
);
CREATE TABLE species (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE pet (
    id INTEGER PRIMARY KEY, name TEXT, grade TEXT,
    owner_id INTEGER REFERENCES owner, species_id INTEGER REFERENCES species
);
CREATE TABLE vet (
    id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT, salary INTEGER,
    town_id INTEGER REFERENCES town
);
CREATE TABLE visit (
    id INTEGER PRIMARY KEY, pet_id INTEGER REFERENCES pet, vet_id INTEGER REFERENCES vet,
    fee REAL, status TEXT
);
CREATE TABLE supplier (id INTEGER PRIMARY KEY, name TEXT, base TEXT);
INSERT INTO town VALUES (1, 'Saint-Étienne'), (2, 'Of'), (3, 'L''Aquila');
INSERT INTO owner VALUES
    (1, 'ADA', 'YOUNG', 1, 'Quillfeather', 'sesame'), (2, 'BEN', 'MARSH', 2, NULL, NULL);
INSERT INTO species VALUES (1, 'Canary'), (2, 'Guinea Pigs'), (3, 'New');
INSERT INTO pet VALUES (1, 'Most', 'K-9', 1, 1), (2, 'Biscuit', 'A', 2, 2);
INSERT INTO vet VALUES (1, 'ADA', 'MARSH', 90000, 1);
INSERT INTO visit VALUES
    (1, 1, 1, 20, 'canceled'), (2, 1, 1, 30, 'done'), (3, 2, 1, 9, 'done'), (4, 2, 1, 5, 'done');
INSERT INTO supplier VALUES (1, 'Feed & Seed', 'Of');
"""


@pytest.fixture
def database(tmp_path):
    """`database(script)` gives the URL of a new SQLite file."""
    numbers = count()
    return lambda script: make_database(tmp_path / f"{next(numbers)}.sqlite", script)


@pytest.fixture
def clinic(database):
    return database(CLINIC)


@pytest.fixture
async def store(tmp_path):
    async with closed_after(FileStore(tmp_path / "store.sqlite")) as opened:
        yield opened


class WatchedSource(SqlSource):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.queries = []
        self.gate = None

    async def query(self, text, visibility, parameters=None, **options):
        self.queries.append(text)
        if self.gate:
            await self.gate()
        return await super().query(text, visibility, parameters, **options)


@pytest.fixture
async def grounder(tmp_path, store):
    """`grounder(url, context as YAML, …)`. Its `source` notes the queries that it is sent."""
    async with AsyncExitStack() as stack:

        def make(url, context="", *, hidden=(), revealed=(), schema_seconds=300, **options):
            (path := tmp_path / "context.yaml").write_text(context, encoding="utf-8")
            policy = SourcePolicy(hidden=hidden, revealed=revealed)
            source = WatchedSource("clinic", url, Limits(schema_seconds=schema_seconds), policy)
            options = {"patience": 60, "store": store, "origin": url, **options}
            made = Grounder(source, context=read_context(path), policy=policy, **options)
            stack.push_async_callback(source.close)
            stack.push_async_callback(made.close)
            made.source = source
            return made

        yield make
