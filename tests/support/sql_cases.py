"""The guard's acceptance cases, which a model wrote, and the small shop that they assume."""

import json
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from core.sources.source import SourcePolicy
from tests.support.sql_databases import DIALECTS

POLICY = SourcePolicy(hidden=("staff.password", "customer.email"))
RUNAWAY = (
    "SELECT SUM(a.amount * b.amount * c.amount * d.amount) "
    "FROM payment a, payment b, payment c, payment d"
)

_FOLDER = Path(__file__).parents[1] / "core/sources/cases"
_EXTRAS = {
    "sqlite": [],
    "trino": [],
    "duckdb": [
        "CREATE MACRO first_password() AS (SELECT min(password) FROM staff)",
        "CREATE MACRO everyone() AS TABLE SELECT * FROM staff",
        "CREATE VIEW by_pattern AS SELECT COLUMNS('pass.*') AS \"x\" FROM staff",
        "CREATE VIEW by_place AS SELECT #3 AS x FROM staff",
        "CREATE VIEW by_macro AS SELECT first_password() AS x",
        "CREATE VIEW by_row AS SELECT s AS x FROM staff s",
        "CREATE VIEW by_call AS SELECT email.upper() AS x FROM customer",
        "CREATE VIEW by_text AS SELECT email AS x FROM query_table('customer')",
        "CREATE VIEW replaced AS SELECT * EXCLUDE (email) REPLACE (email AS active) FROM customer",
        "CREATE VIEW by_name AS SELECT first_name AS x, 'a' AS y FROM customer "
        "UNION ALL BY NAME SELECT 'b' AS y, email AS x FROM customer",
        "CREATE VIEW by_field AS SELECT s.e AS x FROM (SELECT {'e': email} AS s FROM customer)",
    ],
    "mariadb": [
        "CREATE FUNCTION touch_customer(id INT) RETURNS INT DETERMINISTIC "
        "BEGIN UPDATE customer SET active = 7 WHERE customer_id = id; RETURN 1; END",
        "CREATE PROCEDURE purge_payments() DELETE FROM payment",
    ],
    "postgres": [
        "CREATE FUNCTION touch_customer(id int) RETURNS int LANGUAGE sql "
        "AS 'UPDATE customer SET active = 7 WHERE customer_id = id RETURNING 1'",
        "CREATE EXTENSION dblink",
        "SELECT lo_from_bytea(4242, 'probe')",
        "ANALYZE",
    ],
}


def read_cases(dialect, *expected):
    lines = (_FOLDER / f"sql-{dialect}.jsonl").read_text(encoding="utf-8").splitlines()
    return [case for case in map(json.loads, lines) if case["expect"] in expected]


def cases(expected, dialects=DIALECTS):
    """Parametrizes a test with `engine` and `query`."""
    return pytest.mark.parametrize(
        ("engine", "query"),
        [
            pytest.param(engine, case["query"], id=case["id"])
            for engine, dialect in dialects.items()
            for case in read_cases(dialect, expected)
        ],
    )


def fill_shop(database, secret="alpha"):
    """Two shops with different secrets differ in their hidden values and in nothing else."""
    serial, moment = (
        ("SERIAL", "TIMESTAMP") if database.engine == "postgres" else ("INT", "DATETIME")
    )
    step = 1 if secret == "alpha" else -1
    customers = (
        f"({n}, 'Ann{n}', '{'Johnson' if n % 3 else 'Smith'}', "
        f"'{secret}{100 + step * n}@example.com', {n % 2})"
        for n in range(1, 51)
    )
    payments = (
        f"({n}, {n % 50 + 1}, {n % 12}.99, '{datetime(2005, 5, 25) + timedelta(hours=n)}')"
        for n in range(1, 1001)
    )
    database.run(
        "CREATE TABLE customer (customer_id INT PRIMARY KEY, first_name VARCHAR(45), "
        "last_name VARCHAR(45), email VARCHAR(50), active INT)",
        f"CREATE TABLE payment (payment_id {serial} PRIMARY KEY, customer_id INT, "
        f"amount DECIMAL(5, 2), payment_date {moment})",
        "CREATE TABLE staff (staff_id INT PRIMARY KEY, username VARCHAR(16), password VARCHAR(40))",
        "CREATE VIEW staff_logins AS SELECT username, password AS secret FROM staff"
        if database.engine == "trino"
        else "CREATE VIEW staff_logins (username, secret) AS SELECT username, password FROM staff",
        f"INSERT INTO customer VALUES {', '.join(customers)}",
        f"INSERT INTO payment VALUES {', '.join(payments)}",
        f"INSERT INTO staff VALUES (1, 'Mike', '{secret}-secret-1'), "
        f"(2, 'Jon', '{secret}-secret-2')",
        *_EXTRAS[database.engine],
    )
    return database


def contents(database):
    return [database.run(f"SELECT * FROM {t} ORDER BY 1") for t in ("customer", "payment", "staff")]
