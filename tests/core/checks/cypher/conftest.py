import asyncio

import pytest

from tests.core.checks.cypher.library import LIBRARY
from tests.core.checks.cypher.reviewer import reviewing
from tests.support.graphs import run_cypher


@pytest.fixture(scope="session")
def northwind(northwind_address):
    with reviewing(northwind_address) as reviewer:
        yield reviewer


@pytest.fixture(scope="session")
def library(embedded_graph):
    writer = asyncio.run(embedded_graph.writer("library"))
    for statement in LIBRARY:
        asyncio.run(run_cypher(writer, statement))
    with reviewing(asyncio.run(embedded_graph.reader("library"))) as reviewer:
        yield reviewer
