"""Faults that a capable model makes on a database with no keys and loose types."""

import pytest

from tests.core.checks.sql.conftest import open_checker
from tests.support.sql_databases import new_database

TABLES = [
    "CREATE TABLE mrr (account_id int, amount int)",
    "INSERT INTO mrr VALUES (1, 100), (2, 50), (3, NULL)",
    "CREATE TABLE twins (account_id int, amount int)",
    "INSERT INTO twins VALUES (2, 5), (2, 5)",
    "CREATE TABLE tickets (account_id int, topic varchar(9), ring time, opened date, shut date)",
    "INSERT INTO tickets VALUES (1, 'vpn', '00:00:50', '2026-01-31', '2026-02-01'),"
    " (1, 'mail', '00:01:10', '2026-02-01', '2026-02-03'), (2, 'vpn', '00:02:00', NULL, NULL)",
    "CREATE TABLE invoices (currency varchar(3), total int, total_usd int, due varchar(10),"
    " price varchar(9), size varchar(3), created_at bigint, props json)",
    """INSERT INTO invoices VALUES
    ('USD', 10, 10, '12/1/2025', '$1,200', '9', 1767312000, '{"plan": "pro"}'),
    ('JPY', 1500, 10, '1/9/2026', '$80', '10', 1767398400, '{"plan": "free"}')""",
    "CREATE TABLE invoices_old (total int)",
]
ON_POSTGRES = [
    'CREATE TABLE "user" (tags text[])',
    """INSERT INTO "user" VALUES ('{beta}')""",
    "COMMENT ON TABLE twins IS 'Replaces the deprecated table pairs.'",
]
JOINED = "SELECT SUM(m.amount) FROM {} m JOIN tickets t ON t.account_id = m.account_id"
ALL = "sqlite postgres mariadb"
# The engines, the kind, a faulty query, and a sound one that is much like it.
CASES = [
    (ALL, "fan-out", JOINED.format("mrr"), JOINED.format("twins")),
    (
        "sqlite postgres",
        "integer-division",
        "SELECT COUNT(amount) / COUNT(*) * 100 FROM mrr",
        "SELECT 100.0 * COUNT(amount) / COUNT(*), MAX(amount / 30 * 30), SUM(amount) / 50 FROM mrr",
    ),
    (
        "sqlite postgres",
        "integer-division",
        "WITH n AS (SELECT COUNT(*) AS a, SUM(amount) AS b FROM mrr) SELECT a / b FROM n",
        "SELECT amount / 30, COUNT(*) FROM mrr GROUP BY 1",
    ),
    (
        "postgres",
        "nulls-first",
        "SELECT account_id FROM mrr ORDER BY amount DESC LIMIT 1",
        "SELECT account_id FROM mrr ORDER BY amount DESC NULLS LAST LIMIT 1",
    ),
    (
        "sqlite mariadb",
        "nulls-first",
        "SELECT account_id, amount FROM mrr ORDER BY 2 LIMIT 1",
        "SELECT account_id FROM mrr WHERE amount > 0 ORDER BY amount LIMIT 1",
    ),
    (ALL, "stored-form", "SELECT MAX(due) FROM invoices", "SELECT COUNT(due) FROM invoices"),
    (ALL, "stored-form", "SELECT MAX(size) FROM invoices", "SELECT MAX(topic) FROM tickets"),
    (
        "sqlite",
        "stored-form",
        "SELECT SUM(price) FROM invoices WHERE currency = 'USD'",
        "SELECT SUM(size) FROM invoices",
    ),
    (
        "sqlite",
        "stored-form",
        "SELECT COUNT(*) FROM invoices WHERE created_at >= '2026-01-01'",
        "SELECT date(created_at, 'unixepoch') FROM invoices WHERE created_at > 1767312000",
    ),
    (
        "sqlite mariadb",
        "stored-form",
        "SELECT AVG(ring) FROM tickets",
        "SELECT MAX(ring) FROM tickets",
    ),
    (
        "sqlite postgres",
        "unknown-key",
        "SELECT props ->> 'tier' FROM invoices",
        "SELECT props ->> 'plan' FROM invoices",
    ),
    (
        "sqlite postgres",
        "unknown-key",
        "SELECT COUNT(*) FROM invoices WHERE props ->> 'plan' = 'Pro'",
        "SELECT COUNT(*) FROM invoices WHERE props ->> 'plan' = 'pro'",
    ),
    (
        "mariadb",
        "unknown-key",
        "SELECT JSON_VALUE(props, '$.tier') FROM invoices",
        "SELECT JSON_VALUE(props, '$.plan') FROM invoices",
    ),
    (
        "postgres",
        "unknown-key",
        """SELECT COUNT(*) FROM "user" WHERE 'Beta' = ANY(tags)""",
        """SELECT COUNT(*) FROM "user" WHERE tags @> ARRAY['beta']""",
    ),
    ("postgres", "other-dialect", "SELECT COUNT(*) FROM user", 'SELECT COUNT(*) FROM "user"'),
    (
        "mariadb",
        "other-dialect",
        'SELECT "topic" FROM tickets',
        'SELECT topic FROM tickets WHERE topic = "vpn" || account_id = 1',
    ),
    (
        "sqlite mariadb",
        "other-dialect",
        "SELECT shut - opened FROM tickets",
        "SELECT account_id - 1 FROM tickets",
    ),
    (
        "sqlite",
        "other-dialect",
        "SELECT CAST(opened AS DATE), topic + '!' FROM tickets",
        "SELECT date(opened), topic || '!' FROM tickets",
    ),
    (
        ALL,
        "mixed-currencies",
        "SELECT SUM(total) FROM invoices",
        "SELECT SUM(total_usd), (SELECT SUM(total) FROM invoices WHERE total < 99) FROM invoices",
    ),
    (
        ALL,
        "mixed-currencies",
        "SELECT AVG(total) FROM invoices GROUP BY total_usd",
        "SELECT currency, SUM(total) FROM invoices GROUP BY 1",
    ),
    (
        "sqlite",
        "integer-division",
        "SELECT SUM(iif(amount > 60, 1, 0)) * 100 / COUNT(*) FROM mrr",
        "SELECT amount / 60, amount % 60 FROM mrr WHERE account_id IN ((2 + 1) / 2, 2)",
    ),
    (
        "sqlite",
        "stored-form",
        "SELECT SUM(CAST(price AS REAL)) FROM invoices WHERE total = 10",
        "SELECT CAST(size AS REAL) FROM invoices",
    ),
    (
        "sqlite mariadb",
        "other-dialect",
        "SELECT COUNT(*) FROM tickets WHERE opened > CURRENT_DATE - 30",
        "SELECT MAX(account_id) - MIN(account_id) FROM tickets",
    ),
    (
        "sqlite postgres",
        "mixed-currencies",
        "SELECT SUM(CASE WHEN size <> '' THEN total END) FROM invoices",
        "SELECT SUM(total) FILTER (WHERE currency = 'USD'), SUM(CASE WHEN total > 1 THEN 1 END)"
        " FROM invoices",
    ),
    (ALL, "deprecated-table", "SELECT COUNT(*) FROM invoices_old", "SELECT COUNT(*) FROM twins"),
]


@pytest.mark.parametrize("engine", ALL.split())
async def test_each_fault_is_found_and_its_sound_twin_is_not(engine, tmp_path):
    cases = [case for engines, *case in CASES if engine in engines]
    with new_database(engine, tmp_path) as database:
        database.run(*TABLES, *(ON_POSTGRES if engine == "postgres" else ()))
        async with open_checker(database.url) as checker:
            found = {
                query: {finding.kind for finding in await checker.findings(query)}
                for _, *queries in cases
                for query in queries
            }
    expected = {faulty: {kind} for kind, faulty, _ in cases}
    assert found == expected | {sound: set() for _, _, sound in cases}
