"""The engines that read a file, in a worker process."""

import subprocess
import sys
import time

import duckdb
import psutil
import pytest

from core.sources.source import SourcePolicy
from core.sources.sql.engines.sqlite import reader as sqlite_reader
from core.sources.sql.functions import FunctionCall
from core.sources.sql.runners import process, worker
from core.types.cells import to_text
from core.types.errors import AccessDenied, QueryError, SourceUnavailable
from core.types.visibility import Visibility
from tests.support.sql_databases import FILES

ALL = Visibility()
on_files = pytest.mark.parametrize("engine", FILES)
on_duckdb = pytest.mark.parametrize("engine", ["duckdb"])


def children():
    return set(psutil.Process().children())


def soon(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@on_files
async def test_a_worker_ends_when_idle_or_closed(shop, connect, monkeypatch):
    before, source = children(), connect(shop.url)
    await source.query("SELECT 1", ALL)
    assert children() - before
    await source.close()
    assert not children() - before

    monkeypatch.setattr(process, "IDLE_SECONDS", 0.5)
    source = connect(shop.url)
    await source.query("SELECT 1", ALL)
    assert soon(lambda: not children() - before)
    assert (await source.query("SELECT 1", ALL)).rows == ((1,),)


@pytest.mark.parametrize("engine", ["sqlite"])
async def test_a_logged_file_of_many_tables_is_opened_once_and_let_go(database, connect):
    database.run("PRAGMA journal_mode = WAL", *(f"CREATE TABLE t{n} (a)" for n in range(150)))
    opened = []

    def open_reader(*arguments):
        opened.append(sqlite_reader.Reader(*arguments))
        return opened[-1]

    file = worker._File(open_reader)
    # A reading of the catalog has more time than a query, and the two take turns.
    for seconds in (15, 30, 15, 30, 10):
        file.reader(database.name, seconds)
        file.unlock(worker._MANY_TABLES)
    file.close()
    assert len(opened) == 1

    before, source = children(), connect(database.url)
    await source.query("SELECT * FROM t0", ALL)
    database.run("INSERT INTO t0 VALUES (1)")
    assert (await source.query("SELECT * FROM t0", ALL)).rows == ((1,),)
    [child] = children() - before
    assert soon(lambda: database.name not in [each.path for each in child.open_files()])


@on_duckdb
def test_the_parent_does_not_load_duckdb(shop):
    script = f"""
import asyncio, sys
from core.sources.sql.source import SqlSource, Limits, Visibility
asyncio.run(SqlSource("shop", {shop.url!r}, Limits()).query("SELECT now()", Visibility()))
print("duckdb" in sys.modules)"""

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@on_duckdb
async def test_no_allowed_name_is_also_a_table_function_that_reads(shop, source):
    functions = (await source._current()).functions
    names = shop.run("SELECT function_name FROM duckdb_functions() WHERE function_type ^@ 'table'")

    assert {name for (name,) in names if functions.allows(FunctionCall(name))} == {
        *("generate_series", "json_each", "json_tree", "range", "repeat", "unnest")
    }


@on_duckdb
async def test_a_query_that_needs_too_much_memory_harms_nothing(source):
    with pytest.raises(QueryError, match="too much memory"):
        await source.query("SELECT length(repeat('x', 4000000000))", ALL)

    assert (await source.query("SELECT 1", ALL)).rows == ((1,),)


@on_duckdb
async def test_a_view_that_reads_a_file_or_shows_a_path_is_left_out(database, connect, tmp_path):
    (tmp_path / "a.csv").write_text("a\n1\n")
    database.run(
        'CREATE TABLE "売上" ("Größe" FLOAT); INSERT INTO "売上" VALUES (1.1)',
        'CREATE VIEW plain AS FROM "売上"',
        f"CREATE VIEW by_name AS FROM '{tmp_path}/a.csv'",
        f"CREATE VIEW by_call AS FROM read_blob('{database.name}')",
        "CREATE VIEW listed AS SELECT file FROM pragma_database_list",
        "CREATE MACRO home() AS current_setting('secret_directory')",
        "CREATE VIEW by_macro AS SELECT home()",
        "CREATE VIEW nested AS FROM listed",
        "CREATE TABLE gone (a INT); CREATE VIEW broken AS FROM gone; DROP TABLE gone",
    )
    source = connect(database.url)

    assert list((await source.schema(ALL)).by_name) == ["plain", "売上"]
    assert (await source.query("SELECT Größe FROM plain", ALL)).rows == ((1.1,),)


@on_duckdb
async def test_values_arrive_as_they_are_stored(source):
    shown = {
        "250000.25::FLOAT": "250000.25",
        "16777216::FLOAT": "16777216",
        "[[0.1::FLOAT, NULL]]": "[[0.1, null]]",
        "[0.1]::FLOAT[1]": "[0.1]",
        "age(DATE '2026-03-01', DATE '2025-03-01')": "1 year",
        "INTERVAL 90 MINUTE": "01:30:00",
        """{'a "b': INTERVAL 1 MONTH, 'n': 1}""": r"""{"a \"b": "1 month", "n": 1}""",
        "NULL::STRUCT(a DATE)": "NULL",
        "row(1, [{'a': 0.1::FLOAT}])": '[1, [{"a": 0.1}]]',
        "'infinity'::DATE": "infinity",
        "'-infinity'::TIMESTAMP": "-infinity",
        "'infinity'::TIMESTAMPTZ": "infinity",
        "['infinity'::DATE, DATE '9999-12-31']": '["infinity", "9999-12-31"]',
        "NULL::DATE": "NULL",
        "'2026-03-01 10:00+02'::TIMESTAMPTZ": "2026-03-01 08:00:00+00:00",
        "'2026-03-01 10:00'::TIMESTAMP_S": "2026-03-01 10:00:00",
        "map {1: 'a'}": '{"1": "a"}',
        "map {DATE '2026-03-01': 0.1::FLOAT}": '{"2026-03-01": 0.1}',
        "map {1: {'password': 'hunter2'}}": '{"1": {"password": "[hidden]"}}',
        "{'v': list_transform(range(130), lambda x: x / 2)}": '{"v": "[130 numbers]"}',
    }
    [row] = (await source.query(f"SELECT {', '.join(shown)};", ALL)).rows

    assert dict(zip(shown, map(to_text, row), strict=True)) == shown


@on_duckdb
async def test_converting_values_keeps_headers_and_order(source):
    query = "SELECT range AS n, range::FLOAT AS f FROM range(:rows) ORDER BY n DESC"
    result = await source.query(query, ALL, {"rows": 300_000})

    assert result.columns == ("n", "f")
    assert result.rows[:2] == ((299_999, 299_999.0), (299_998, 299_998.0))


@on_duckdb
async def test_more_harmless_functions_and_advice_on_a_leading_from(source):
    query = (
        "SELECT array_to_json([1]), struct_insert({'a': 1}, b := 2), union_value(a := 1), "
        "equi_width_bins(0, 10, 2, true), sumkahan(1.5), nanosecond(TIMESTAMP '2026-03-01')"
    )
    assert (await source.query(query, ALL)).rows == (("[1]", {"a": 1, "b": 2}, 1, [5, 10], 1.5, 0),)
    with pytest.raises(QueryError, match=r"Write SELECT \* before FROM"):
        await source.query("FROM customer", ALL)


@on_duckdb
async def test_a_view_is_traced_as_it_now_reads(database, connect):
    database.run(
        "CREATE TABLE pay (name TEXT, salary TEXT); CREATE VIEW everything AS FROM pay",
        "DROP TABLE pay; CREATE TABLE pay AS SELECT 'high' AS salary, 'Ann' AS name",
        "CREATE TABLE person AS SELECT 'a' AS note",
        "CREATE SCHEMA hr; CREATE TABLE hr.person AS SELECT 'high' AS note",
        "CREATE VIEW hr.notes AS SELECT note FROM person",
    )
    source = connect(database.url, SourcePolicy(hidden=("pay.salary", "hr.person.note")))

    assert (await source.query("SELECT * FROM everything", ALL)).rows == (("Ann",),)
    with pytest.raises(AccessDenied):
        await source.query("SELECT * FROM hr.notes", ALL)


@on_duckdb
async def test_no_slice_or_field_reaches_a_secret(database, connect):
    database.run(
        """CREATE TABLE hook AS SELECT '{"api_key": "hunter2"}' AS config, """
        "{'password': 'hunter2'} AS login, {'city': 'Oslo'} AS place"
    )
    source = connect(database.url)
    query = "SELECT config[13:20], config AS c, c[13:20], config[15], place.city FROM hook"

    assert "nter" not in str(rows := (await source.query(query, ALL)).rows)
    assert (rows[0][3] != "u", rows[0][4]) == (True, "Oslo")
    with pytest.raises(AccessDenied):
        await source.query("SELECT login::TEXT FROM hook", ALL)


@on_duckdb
async def test_each_fault_of_the_file_is_named_without_its_path(database, connect, tmp_path):
    (tmp_path / "text.csv").write_text("a,b\n1,2\n")
    faults = {"none.duckdb": "cannot open", "text.csv": "not a DuckDB file"}
    with duckdb.connect(database.name):
        for name, words in (faults | {database.name: "locked by a writer"}).items():
            with pytest.raises(SourceUnavailable, match=words) as caught:
                await connect(f"duckdb:///{tmp_path / name}", query_seconds=1).schema(ALL)
            assert str(tmp_path) not in str(caught.value)
    assert not (tmp_path / "none.duckdb").exists()
