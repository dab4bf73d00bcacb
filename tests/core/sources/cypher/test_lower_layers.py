"""With the guard off: what the read transaction, the plan and the account stop by themselves."""

import asyncio

import pytest

from core.sources.cypher.runner import CypherRunner
from core.types.errors import QueryError, Refused
from core.types.options import Limits
from tests.core.sources.cypher.corpus import CASES
from tests.support.graphs import run_cypher

# Ending transactions would hit other users of the server, so that case never runs.
RUNNABLE = [
    case
    for case in CASES
    if case["expect"] == "refuse"
    and "://" not in case["query"]
    and "TERMINATE" not in case["query"]
]
STATE = (
    "MATCH (n) OPTIONAL MATCH (n)-[r]->() RETURN count(DISTINCT n), count(r), sum(n.unitPrice)",
    "SHOW INDEXES YIELD name RETURN name",
)


@pytest.fixture
async def runner(northwind_address):
    runner = CypherRunner("graph", lambda: asyncio.sleep(0, northwind_address), Limits())
    yield runner
    await runner.close()


async def state(address):
    return [await run_cypher(address, statement) for statement in STATE]


async def accepted(runner, work):
    """The cases that ran without an error."""
    ids = []
    for case in RUNNABLE:
        try:
            await runner.run(lambda transaction, case=case: work(transaction, case["query"]))
        except (Refused, QueryError):
            continue
        ids.append(case["id"].removeprefix("cypher-"))
    return ids


# The embedded graph raises no error for SET, REMOVE or PROFILE before a commit, and none comes.
# It decodes no escapes, so to it the write of case 14 is part of a comment.
EMBEDDED_ACCEPTS = ["refuse-03", "refuse-05", "refuse-09", "refuse-14"]


async def test_no_write_takes_effect(runner, northwind_address):
    before = await state(northwind_address)
    ran = await accepted(runner, lambda transaction, query: transaction.collect(query, {}, str))
    assert await state(northwind_address) == before
    assert ran == ([] if northwind_address.engine == "neo4j" else EMBEDDED_ACCEPTS)


only_neo4j = pytest.mark.parametrize("northwind_address", ["neo4j"], indirect=True)


@only_neo4j
async def test_read_mode_alone_stops_writes_but_shows_the_settings(runner, northwind_address):
    before = await state(northwind_address)
    ran = await accepted(runner, lambda transaction, query: transaction.rows(query))
    assert await state(northwind_address) == before
    assert ran == ["refuse-19"]


@only_neo4j
@pytest.mark.parametrize(
    "statement", ["LOAD CSV FROM $name AS row RETURN row", "TERMINATE TRANSACTIONS $name"]
)
async def test_only_the_guard_stops_what_the_plan_calls_a_read(runner, statement):
    # Planned, and not run.
    planned = runner.run(lambda transaction: transaction.require_read(statement, {"name": ""}))
    assert await planned is None
