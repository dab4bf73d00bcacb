"""Text, parameters and values on their way to the server and back."""

import json
from datetime import date
from decimal import Decimal

import pytest

from core.types.cells import to_json, to_text
from core.types.errors import QueryError
from core.types.visibility import Visibility
from tests.support.sql_databases import SERVERS

ALL = Visibility()


@pytest.mark.parametrize(
    "text", ["kit;7", "done :tada", "Al% %s %(n)s", "Delete old logs", "🎉 $1"]
)
@pytest.mark.parametrize("parameters", [None, {"n": 1, "tada": 2}])
async def test_text_reaches_the_server_unchanged(source, text, parameters):
    query = f"SELECT '{text}', 7 % 4" + (" FROM staff WHERE staff_id = :n" if parameters else "")

    assert (await source.query(query, ALL, parameters)).rows == ((text, 3),)


async def test_parameters_are_values_and_never_code(source):
    name = "x\\' OR 1=1; -- %s"
    result = await source.query(
        "SELECT :name, payment_id FROM payment WHERE payment_date >= :day AND amount > :least "
        "AND payment_id > :n ORDER BY payment_id LIMIT :n",
        ALL,
        {"name": name, "day": date(2005, 5, 26), "least": Decimal("1.5"), "n": 2, "unused": 0},
    )

    assert result.rows == ((name, 25), (name, 26))


async def test_a_list_is_not_a_parameter(source):
    with pytest.raises(QueryError, match="cannot be sent"):
        await source.query("SELECT :ids", ALL, {"ids": [1, 2]})


async def test_two_columns_of_one_name_both_come_back(source):
    result = await source.query("SELECT 1 AS name, 2 AS name", ALL)

    assert (result.columns, result.rows) == (("name", "name (2)"), ((1, 2),))


async def test_no_rows_still_have_headers(source):
    result = await source.query("SELECT first_name FROM customer WHERE active = 9", ALL)

    assert (result.columns, result.rows, result.truncated) == (("first_name",), (), False)


async def test_named_subqueries_with_blank_lines_run_whole(source):
    query = "WITH a AS (SELECT 1 AS n),\n\nb AS (SELECT n + 1 AS n FROM a)\n\nSELECT n FROM b;\n"

    assert (await source.query(query, ALL)).rows == ((2,),)


@pytest.mark.parametrize("engine", SERVERS)
async def test_decimals_stay_exact(source):
    query = "SELECT SUM(n) FROM (SELECT 0.10 AS n UNION ALL SELECT 0.20) t"

    assert to_text((await source.query(query, ALL)).rows[0][0]) == "0.30"


@pytest.mark.parametrize(
    ("engine", "shown"),
    [
        ("sqlite", {"x'00ff'": "0x00ff", "CAST(x'61ff' AS TEXT)": "a\ufffd", "9e999": "inf"}),
        ("mariadb", {"TIME '-30:00:01'": "-30:00:01", "x'00ff'": "0x00ff", "NULL": "NULL"}),
        (
            "postgres",
            {
                "INTERVAL '1 year 2 days'": "1 year 2 days",
                "'infinity'::timestamptz": "infinity",
                "DATE '0044-03-15 BC'": "0044-03-15 BC",
                "ARRAY[1.50, NULL]": "[1.50, null]",
                "'NaN'::numeric": "NaN",
                "int4range(1, 3)": "[1, 3)",
                "'127.0.0.1'::inet": "127.0.0.1",
                "'{\"a\": [1]}'::json": '{"a": [1]}',
            },
        ),
    ],
)
async def test_unusual_values_can_be_shown_and_stored(source, shown):
    [row] = (await source.query(f"SELECT {', '.join(shown)}", ALL)).rows

    assert list(map(to_text, row)) == list(shown.values())
    assert json.dumps(to_json(list(row)), allow_nan=False)


@pytest.mark.parametrize(
    ("engine", "options", "query"),
    [
        (
            "mariadb",
            "sql_mode=ANSI,NO_BACKSLASH_ESCAPES&charset=gbk",
            r"""SELECT 'a\', 1 -- ', "b" """,
        ),
        ("postgres", "options=-cstandard_conforming_strings%3Doff", r"SELECT 'a\', 'b'"),
    ],
)
async def test_modes_that_change_quoting_are_overridden(shop, connect, options, query):
    result = await connect(f"{shop.url}?{options}").query(query, ALL)

    assert list(result.rows) == shop.run(query)
