"""Under a row rule, a query gives what it gives on a copy without the other rows."""

import random
import shutil
from collections import Counter
from contextlib import ExitStack, closing

import pytest

from core.checks.check import comparable
from core.sources.quoting import literal, quoted, table_name
from core.types.errors import AccessDenied, QueryError, SettingsError, ThreadqueryError, Unsupported
from core.types.visibility import RowRule, Visibility
from tests.support.servers import server_url
from tests.support.sql_databases import Database, new_database
from tests.support.sql_references import postgres_references, sakila_references, sqlite_references

ALL = Visibility()
SALES = [
    "CREATE TABLE rep (id INT PRIMARY KEY, email VARCHAR(40), region VARCHAR(9))",
    "CREATE TABLE account (id INT PRIMARY KEY, name VARCHAR(20), region VARCHAR(9), code "
    "VARCHAR(30))",
    "CREATE TABLE deal (id INT PRIMARY KEY, account_id INT, amount INT)",
    "INSERT INTO rep VALUES (1, 'ann@x.example', 'EMEA'), (2, 'bo@x.example', 'APAC')",
    "INSERT INTO account VALUES (1, 'Alder', 'EMEA', '10'), (2, 'Birch', 'APAC', 'merger-plan'), "
    "(3, 'Cedar', 'EMEA', '30'), (4, 'Dogwood', NULL, '40'), (5, 'Elm', 'AMER', '50')",
    "INSERT INTO deal VALUES (1, 1, 5), (2, 1, 7), (3, 2, 100), (4, 4, 1000), (5, NULL, 9)",
]
VIEWS = [
    "CREATE VIEW names AS SELECT name FROM account",
    "CREATE VIEW tally AS SELECT COUNT(*) AS n FROM account",
    "CREATE VIEW outer_tally AS SELECT 1 AS one FROM tally",
    "CREATE VIEW staff AS SELECT email FROM rep",
]


def limited(**conditions):
    values = (("asker_email", "ann@x.example"),)
    rules = (RowRule(table, "person", (text,), values) for table, text in conditions.items())
    return Visibility(rows=frozenset(rules))


EMEA = limited(
    account="region = 'EMEA'",
    deal="account_id IN (SELECT id FROM account WHERE region = 'EMEA')",
)


@pytest.fixture
def sales(database, connect):
    database.run(*SALES, *VIEWS)
    return connect(database.url)


async def rows(source, query, visibility):
    return [list(row) for row in (await source.query(query, visibility)).rows]


def generated(count):
    choose = random.Random(0).choice

    def relation(depth):
        if not depth:
            return choose(
                [
                    "SELECT id AS k FROM account",
                    "SELECT account_id AS k FROM deal",
                    "SELECT id AS k FROM rep",
                ]
            )
        one, two = relation(depth - 1), relation(choose(range(depth)))
        return choose(
            [
                f"SELECT b.k FROM ({one}) a {choose(['', 'LEFT', 'RIGHT'])} JOIN ({two}) b ON "
                f"a.k = b.k",
                f"SELECT k FROM ({one}) a "
                f"{choose(['UNION', 'UNION ALL', 'EXCEPT', 'INTERSECT'])} SELECT k FROM ({two}) b",
                f"SELECT k FROM ({one}) a WHERE k {choose(['', 'NOT'])} IN ({two})",
                f"SELECT k FROM ({one}) a WHERE NOT EXISTS (SELECT 1 FROM account WHERE "
                f"account.id = a.k)",
                f"SELECT deal.amount AS k FROM ({one}) a LEFT JOIN deal ON deal.account_id = a.k",
                "SELECT account.id AS k FROM deal RIGHT JOIN account ON deal.account_id = "
                "account.id",
                f"SELECT k + (SELECT COUNT(*) FROM deal) AS k FROM ({one}) a",
                f"SELECT COUNT(*) OVER () AS k FROM ({one}) a, account",
            ]
        )

    for _ in range(count):
        yield f"WITH w AS ({relation(1)}) SELECT k FROM w UNION ALL SELECT k FROM ({relation(2)}) z"


@pytest.mark.slow
async def test_generated_queries_agree_with_a_copy(sales, engine, connect, tmp_path):
    written = [
        "SELECT * FROM account",
        "SELECT COUNT(*) FROM account",
        "SELECT a.*, d.amount FROM account a LEFT JOIN deal d ON d.account_id = a.id",
        "SELECT id, name, amount FROM account JOIN deal USING (id)",
        "SELECT x.name, y.name FROM account x, account y WHERE x.id < y.id",
        "SELECT name FROM account WHERE region = 'APAC' OR 1 = 1",
    ]
    with new_database(engine, tmp_path) as copy:
        copy.run(
            *SALES,
            "DELETE FROM account WHERE id NOT IN (1, 3)",
            "DELETE FROM deal WHERE id NOT IN (1, 2)",
        )
        copy.close()
        smaller = connect(copy.url)
        for query in [*written, *generated(40)]:
            expected = Counter((await smaller.query(query, ALL)).rows)
            assert Counter((await sales.query(query, EMEA)).rows) == expected, query
        await smaller.close()


async def test_a_table_and_its_columns_may_be_named_with_their_schema(sales, database, engine):
    schema = {"postgres": "public", "mariadb": database.name}.get(engine, "main")

    query = f"SELECT {schema}.account.name FROM {schema}.account ORDER BY 1"

    assert await rows(sales, query, EMEA) == [["Alder"], ["Cedar"]]


async def test_a_with_clause_cannot_stand_in_for_the_table_that_a_rule_reads(sales):
    own = limited(account="region IN (SELECT region FROM rep WHERE email = :asker_email)")
    forged = "WITH rep AS (SELECT 'APAC' AS region, 'ann@x.example' AS email) "

    assert await rows(sales, f"{forged}SELECT id FROM account ORDER BY 1", own) == [[1], [3]]


async def test_a_query_cannot_supply_the_askers_address(sales):
    own = limited(rep="email = :asker_email")

    result = await sales.query("SELECT id FROM rep", own, {"asker_email": "bo@x.example"})

    assert result.rows == ((1,),)


async def test_without_the_askers_address_a_rule_shows_nothing(sales):
    rule = RowRule("rep", "person", ("email <> :asker_email OR id = 1",))

    assert await rows(sales, "SELECT id FROM rep", Visibility(rows=frozenset({rule}))) == []


async def test_conditions_of_one_holder_add_up_and_those_of_two_narrow(sales):
    roles = RowRule("account", "roles", ("region = 'EMEA'", "region = 'APAC'"))
    channel = RowRule("account", "place 0", ("id > 1 OR name = 'Elm'",))
    both = Visibility(rows=frozenset({roles, channel}))

    assert await rows(sales, "SELECT id FROM account ORDER BY 1", both) == [[2], [3]]


@pytest.mark.parametrize(
    ("condition", "amounts"),
    [
        ("account_id IN (SELECT id FROM account)", [[5], [7]]),
        ("account_id NOT IN (SELECT id FROM account WHERE id < 3)", [[1000]]),
    ],
)
async def test_a_rule_that_reads_a_limited_table_shows_no_more_than_either_reading(
    sales, condition, amounts
):
    both = limited(account="region = 'EMEA'", deal=condition)

    assert await rows(sales, "SELECT amount FROM deal ORDER BY 1", both) == amounts


@pytest.mark.parametrize("view", ["names", "tally", "outer_tally"])
async def test_a_view_over_a_limited_table_is_refused(sales, view):
    with pytest.raises(AccessDenied, match="row rule"):
        await sales.query(f"SELECT * FROM {view}", EMEA)
    assert view not in (await sales.schema(EMEA)).by_name
    assert len(await rows(sales, "SELECT * FROM staff", EMEA)) == 2


async def test_a_view_that_only_counts_a_hidden_table_is_hidden(sales):
    with pytest.raises(AccessDenied):
        await sales.query("SELECT n FROM tally", Visibility.hiding("account"))


async def test_a_view_is_open_under_a_rule_of_the_same_holder(sales):
    own = limited(account="region = 'EMEA'", names="name = 'Alder'")
    other = Visibility(rows=frozenset({RowRule("account", "place 0", ("id = 3",))}))

    assert await rows(sales, "SELECT * FROM names", own) == [["Alder"]]
    with pytest.raises(AccessDenied):
        await sales.query("SELECT * FROM names", own & other)


FAILS_ON_THE_HIDDEN_ROW = {
    "sqlite": "json_extract('{}', CASE WHEN id = 2 THEN code ELSE '$' END) IS NOT NULL",
    "mariadb": "(SELECT r.id FROM rep r WHERE code = 'merger-plan' OR r.id = 1) > 0",
}


@pytest.mark.parametrize("rule", ["region = 'EMEA'", "id IN (SELECT 2 * id - 1 FROM rep)"])
async def test_a_filter_never_meets_a_hidden_row(sales, engine, rule):
    query = (
        f"SELECT id FROM account WHERE "
        f"{FAILS_ON_THE_HIDDEN_ROW.get(engine, 'CAST(code AS INT) > 0')}"
    )
    with pytest.raises(QueryError):
        await sales.query(query, ALL)

    assert sorted(await rows(sales, query, limited(account=rule))) == [[1], [3]]


async def test_a_rule_that_fails_on_a_row_does_not_quote_it(sales, engine):
    failing = limited(account=FAILS_ON_THE_HIDDEN_ROW.get(engine, "CAST(code AS INT) > 0"))

    with pytest.raises(SettingsError, match="rejects the row rule") as raised:
        await sales.query("SELECT name FROM account", failing)

    assert "merger" not in str(raised.value)


@pytest.mark.parametrize(
    "condition",
    [
        "region = ",
        "",
        "regoin <> 'APAC'",
        "1 = 0) OR (1 = 1",
        "id IN (SELECT id FROM nowhere)",
        "amount > 0",
        "id = :other",
        "id = 1; DELETE FROM deal",
        "pg_sleep(1) IS NULL",
    ],
)
async def test_a_faulty_rule_closes_its_table(sales, condition):
    faulty = limited(account=condition)

    with pytest.raises(AccessDenied, match="faulty"):
        await sales.query("SELECT (SELECT COUNT(*) FROM account) FROM deal", faulty)
    assert await sales.row_rule_fault(next(iter(faulty.rows)))
    assert len(await rows(sales, "SELECT * FROM deal", faulty)) == 5


async def test_a_rule_may_use_a_hidden_column_without_showing_it(sales):
    visibility = EMEA & Visibility.hiding("account.region")

    result = await sales.query("SELECT * FROM account", visibility)
    [limit] = (await sales.vet("SELECT * FROM account", visibility)).limits

    assert (result.columns, len(result.rows)) == (("id", "name", "code"), 2)
    assert (limit.table, limit.condition) == ("account", "")


@pytest.mark.parametrize("engine", ["postgres"])
async def test_a_partition_is_no_way_around_its_table(database, connect):
    database.run(
        "CREATE TABLE sale (region text) PARTITION BY LIST (region)",
        "CREATE TABLE sale_rest PARTITION OF sale DEFAULT",
        "INSERT INTO sale VALUES ('EMEA'), ('APAC')",
        "ANALYZE",
    )
    source, own = connect(database.url), limited(sale="region = 'EMEA'")

    assert await rows(source, "SELECT * FROM sale", own) == [["EMEA"]]
    assert await source.estimated_rows(own, "sale") is None
    with pytest.raises(ThreadqueryError):
        await source.query("SELECT * FROM sale_rest", own)


async def keep_later_rows(source, database):
    """Rules that keep about three quarters of each table, and the statements that cut a copy."""
    rules, deletions = set(), []
    for table in (t for t in (await source.schema(ALL)).tables if t.kind == "table"):
        name, column = (
            table_name(table, source.dialect),
            quoted(table.columns[0].name, source.dialect),
        )
        values = database.run(f"SELECT {column} FROM {name} WHERE {column} IS NOT NULL ORDER BY 1")
        if values:
            condition = f"{column} >= {literal(values[len(values) // 4][0], source.dialect)}"
            rules.add(RowRule(table.name, "person", (condition,)))
            deletions.append(f"DELETE FROM {name} WHERE ({condition}) IS NOT TRUE")
    return Visibility(rows=frozenset(rules)), deletions


def reference_databases(engine, folder, stack):
    if engine == "postgres":
        for url, queries in stack.enter_context(postgres_references()).items():
            database = stack.enter_context(closing(Database(engine, url)))
            database.run("SET session_replication_role = replica")
            yield database, queries
    elif engine == "mariadb":
        database = stack.enter_context(new_database(engine, None))
        with closing(Database(engine, server_url(engine))) as sakila:
            tables = sakila.run("SHOW FULL TABLES WHERE table_type = 'BASE TABLE'")
        for name, _ in tables:
            database.run(
                f"CREATE TABLE {name} LIKE sakila.{name}",
                f"INSERT INTO {name} SELECT * FROM sakila.{name}",
            )
        yield database, sakila_references()
    else:
        for number, (url, queries) in enumerate(sqlite_references().items()):
            copy = shutil.copyfile(url.removeprefix("sqlite:///"), folder / f"{number}.sqlite")
            yield stack.enter_context(closing(Database(engine, f"sqlite:///{copy}"))), queries


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["sqlite", "mariadb", "postgres"])
async def test_every_reference_query_agrees_with_a_copy(engine, connect, tmp_path):
    compared = 0
    with ExitStack() as stack:
        for database, queries in reference_databases(engine, tmp_path, stack):
            source, under_rules = connect(database.url), {}
            visibility, deletions = await keep_later_rows(source, database)
            for query in dict.fromkeys(queries):
                try:
                    await source.query(query, ALL)
                except (QueryError, Unsupported, AccessDenied):
                    continue
                under_rules[query] = (await source.query(query, visibility)).rows
            database.run(*deletions)
            for query, found in under_rules.items():
                expected = (await source.query(query, ALL)).rows
                # Which of several tied rows a LIMIT keeps depends on the plan.
                if "limit" in query.lower() and len(found) == len(expected):
                    compared += Counter(found) == Counter(expected)
                    continue
                assert Counter(map(comparable, found)) == Counter(map(comparable, expected)), query
                compared += 1
            await source.close()
    assert compared > {"sqlite": 570, "mariadb": 50, "postgres": 160}[engine]
