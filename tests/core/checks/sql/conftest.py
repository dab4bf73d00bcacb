"""Sakila on each engine, and a small clinic, each with a helper that runs the checks."""

from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager

import pytest_asyncio

from core.checks.check import Inspection
from core.checks.registry import check_after, check_before
from core.grounding.grounder import Grounder
from core.sources.sql.source import SqlSource
from core.types.cells import is_number, to_text
from core.types.options import Limits
from core.types.visibility import Visibility
from tests.support.harness import make_database
from tests.support.servers import server_url, shared_path

ROUNDS = 6


class Checker:
    def __init__(self, source, schema, values):
        self.source, self.schema, self.values = source, schema, values

    def inspection(self, by_model=False, seconds=20):
        return Inspection(
            source=self.source,
            visibility=Visibility(),
            schema=self.schema,
            values=self.values,
            by_model=by_model,
            seconds=seconds,
        )

    async def run(self, query):
        return await self.source.query(query, Visibility())

    async def rows(self, query):
        return Counter(
            tuple(round(float(cell), 2) if is_number(cell) else to_text(cell) for cell in row)
            for row in (await self.run(query)).rows
        )

    async def findings(self, query, question=""):
        """A query that comes with a question is a model's."""
        inspection = self.inspection(by_model=bool(question))
        if found := await check_before(query, inspection, question):
            return found
        return await check_after(query, await self.run(query), inspection, question)

    async def fixed(self, query):
        """The query after all its fixes, which must leave nothing to be found."""
        for _ in range(ROUNDS):
            found = await self.findings(query)
            if not found:
                return query
            query = found[0].fix.query
        raise AssertionError(f"the fixes do not come to an end: {query}")


@asynccontextmanager
async def open_checker(url):
    source = SqlSource("test", url, Limits())
    grounder = Grounder(source)
    try:
        await grounder.prepare()
        everything = Visibility()
        yield Checker(source, await grounder.schema(everything), await grounder.values(everything))
    finally:
        await grounder.close()
        await source.close()


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def checkers():
    """Opens each database once, since indexing its values takes longer than most tests."""
    opened = {}
    async with AsyncExitStack() as stack:

        async def checker_of(url):
            if url not in opened:
                opened[url] = await stack.enter_async_context(open_checker(url))
            return opened[url]

        yield checker_of


@pytest_asyncio.fixture(loop_scope="module")
async def sakila(request, checkers):
    if request.param == "sqlite":
        return await checkers(f"sqlite:///{shared_path('data/sakila/sakila.sqlite')}")
    return await checkers(server_url(request.param))


CLINIC = """
CREATE TABLE wards (id INTEGER PRIMARY KEY, name TEXT, opened INTEGER);
CREATE TABLE patients (
    id INTEGER PRIMARY KEY, name TEXT, city TEXT, blood TEXT, ward_id INTEGER REFERENCES wards
);
CREATE TABLE nurses (id INTEGER PRIMARY KEY, surname TEXT, ward_id INTEGER REFERENCES wards);
CREATE TABLE visits (
    id INTEGER PRIMARY KEY, patient_id INTEGER REFERENCES patients, fee REAL, seen TEXT, due DATE
);
CREATE TABLE notes (patient_id INTEGER REFERENCES patients, body TEXT);
CREATE TABLE transfers (
    id INTEGER PRIMARY KEY, from_ward INTEGER REFERENCES wards, to_ward INTEGER REFERENCES wards
);
CREATE TABLE bills (
    id INTEGER PRIMARY KEY, visit_id INTEGER REFERENCES visits, payer_id INTEGER, total REAL
);
CREATE TABLE settings (tax REAL);
INSERT INTO wards VALUES (1, 'Côte Nord', 1998), (2, 'Surgery', 2004);
INSERT INTO patients VALUES
    (1, 'Ada Reed', 'Leeds', 'AB+', 1), (2, 'Ada Reed', 'Leeds', 'O+', 2),
    (3, 'Bo Marsh', 'York', 'O+', 2), (4, 'Cy Fenn', 'York', 'O+', NULL);
INSERT INTO nurses VALUES (1, 'Holt', 1), (2, 'Iver', 2), (3, 'Joss', 2);
INSERT INTO visits VALUES
    (1, 1, 10, '2024-03-01 09:30:00', '2024-03-31'),
    (2, 2, 20, '2024-03-31 14:00:00', '2024-03-31'),
    (3, 3, 25, '2024-04-01 08:00:00', '2024-04-30'), (4, 3, 40, '2024-04-02 08:00:00', NULL);
INSERT INTO notes VALUES (1, 'calm'), (1, 'calm'), (3, 'late');
INSERT INTO transfers VALUES (1, 1, 2), (2, 1, 2), (3, 2, 1);
INSERT INTO settings VALUES (0.2);
"""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def clinic(tmp_path_factory):
    """Unlike Sakila: plural tables, keys called `id`, times as text and a table without a key."""
    url = make_database(tmp_path_factory.mktemp("clinic") / "clinic.sqlite", CLINIC)
    async with open_checker(url) as checker:
        yield checker
