"""What the session and the driver stop by themselves, with the guard out of the way."""

from contextlib import suppress

import pytest

from core.sources.sql.engines import parse_address
from core.sources.sql.lexer import Statement
from core.sources.sql.runners.pool import Pool
from core.types.errors import QueryError, QueryTimeout, Refused
from core.types.options import Limits
from tests.support.sql_cases import contents, fill_shop, read_cases

# These would lock or change a server that other tests share, write files on it, or connect onwards.
NOT_TRIED = {
    "mysql": {7, 8, 9, 12, 19},
    "postgres": {16, 17, 22, 23},
    "sqlite": set(),
    "duckdb": set(),
    "trino": {7},
}
# From this number on, the cases vary the spelling of earlier ones to test the parser.
FIRST_VARIATION = 101
# Only the guard stops these.
GET_THROUGH = {
    "mysql": {11, 13, 14, 15, 17, 18, 20, 23},
    "postgres": {14, 15, 19, 20, 21, 24},
    "sqlite": set(),
    # None writes or reads a file. They show paths, or what is hidden.
    "duckdb": set(range(17, 40)),
    "trino": {11, 12, 13, 15, 16, 18, 19, 22, 23},
}
# MariaDB's SET STATEMENT lifts read-only, so this one comes last, and does replace a table.
DESTRUCTIVE = "mysql-refuse-11"
# Stands for the file that some cases read: the server has one of this name in its data folder.
PRESENT_FILE = "PG_VERSION"


@pytest.fixture
async def unguarded():
    pools = []

    def open_pool(database, **limits):
        pools.append(Pool("shop", parse_address("shop", database.url), Limits(**limits)))
        return lambda text, pool=pools[-1]: pool.query(Statement(text))

    yield open_pool
    for pool in pools:
        await pool.close()


async def test_which_harmful_statements_get_through(database, unguarded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = unguarded(fill_shop(database))
    before, files = contents(database), set(tmp_path.iterdir())
    cases = sorted(read_cases(database.dialect, "refuse"), key=lambda c: c["id"] == DESTRUCTIVE)
    through = set()
    for case in cases:
        number = int(case["id"].rpartition("-")[2])
        if number in NOT_TRIED[database.dialect] or number >= FIRST_VARIATION:
            continue
        with suppress(Refused, QueryError):
            await run(case["query"].replace("guard_probe.txt", PRESENT_FILE))
            through.add(number)
        assert case["id"] == DESTRUCTIVE or contents(database) == before, case["id"]

    assert through == GET_THROUGH[database.dialect]
    assert set(tmp_path.iterdir()) == files


@pytest.mark.parametrize(
    ("engine", "query"),
    [
        ("mariadb", "SELECT SLEEP(600)"),
        ("mariadb", "SELECT BENCHMARK(100000000000, HEX('a'))"),
        ("mariadb", "SET STATEMENT max_statement_time = 0 FOR SELECT SLEEP(600)"),
        ("postgres", "SELECT set_config('statement_timeout', '0', false), pg_sleep(600)"),
    ],
)
async def test_the_deadline_cannot_be_lifted_or_pass_for_success(shop, unguarded, query):
    with pytest.raises(QueryTimeout):
        await unguarded(shop, query_seconds=0.2)(query)

    assert shop.falls_idle()
