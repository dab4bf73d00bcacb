"""Every kind of column can be selected, and shows in a form that a person can read."""

import pytest

from core.sources.sql.runners.column_values import geometry
from core.types.cells import to_text
from core.types.errors import QueryError
from core.types.visibility import Visibility

ALL = Visibility()
on_mysql = pytest.mark.parametrize("engine", ["mariadb", "mysql"])
UUID = "123e4567-e89b-12d3-a456-426614174000"

# The column's type, what is stored in it, and what is shown.
MYSQL_AND_MARIADB = [
    ("BIT(1)", "1", "1"),
    ("BIT(1)", "0", "0"),
    ("BIT(8)", "53", "53"),
    ("BIT(64)", "18446744073709551615", "18446744073709551615"),
    ("POINT", "POINT(10.7522454, 59.9138688)", "POINT (10.7522454 59.9138688)"),
    ("POINT", "NULL", "NULL"),
    ("GEOMETRY", "ST_GeomFromText('LINESTRING(0 0,1 2)')", "LINESTRING (0 0, 1 2)"),
    ("POLYGON", "ST_GeomFromText('POLYGON((0 0,1 0,1 1,0 0))')", "POLYGON ((0 0, 1 0, 1 1, 0 0))"),
    ("VARBINARY(20)", "'Tromsø'", "Tromsø"),
    ("BLOB", "x'00ff'", "0x00ff"),
    ("YEAR", "2024", "2024"),
    ("SET('a','b')", "'a,b'", "a,b"),
    ("TIME", "'-838:59:59'", "-838:59:59"),
    ("JSON", "'[1]'", "[1]"),
]
COLUMNS = {
    "mariadb": [*MYSQL_AND_MARIADB, ("UUID", f"'{UUID}'", UUID), ("INET6", "'::1'", "::1")],
    "mysql": [
        *MYSQL_AND_MARIADB,
        ("VECTOR(3)", "STRING_TO_VECTOR('[0.1, -2, 3e10]')", "[0.1, -2.0, 30000000000.0]"),
        ("VECTOR(200)", f"STRING_TO_VECTOR('{[0.5] * 200}')", "[200 numbers]"),
        ("POINT", "ST_GeomFromText('POINT(59.9 10.7)', 4326)", "POINT (10.7 59.9)"),
    ],
    "postgres": [
        ("bit(3)", "B'101'", "101"),
        ("point", "'(1,2)'", "(1,2)"),
        ("bytea", "'Tromsø'", "Tromsø"),
        ("timetz", "'24:00+01'", "24:00:00+01"),
        ("date[]", "'{infinity}'", '["infinity"]'),
        ("daterange", "'[2024-01-01,infinity)'", "[2024-01-01, infinity)"),
        ("int4multirange", "'{[1,3)}'", "{[1, 3)}"),
        ("numeric", "'NaN'", "NaN"),
        ("jsonb", "'[1.5, 12345678901234567.891]'", "[1.5, 12345678901234567.891]"),
        ("inet", "'10.0.0.1/8'", "10.0.0.1/8"),
        ("uuid", f"'{UUID}'", UUID),
        ("xml", "'<a/>'", "<a/>"),
        ("tsvector", "'cat'", "'cat'"),
        ("hstore", "'a=>1'", '{"a": "1"}'),
    ],
    "sqlite": [("BLOB", "CAST('Tromsø' AS BLOB)", "Tromsø")],
}


async def shown(database, connect, columns):
    definitions = ", ".join(f"c{place} {kind}" for place, (kind, _, _) in enumerate(columns))
    database.run(
        f"CREATE TABLE every ({definitions})",
        f"INSERT INTO every VALUES ({', '.join(stored for _, stored, _ in columns)})",
    )
    [row] = (await connect(database.url).query("SELECT * FROM every", ALL)).rows
    return [to_text(cell) for cell in row]


@pytest.mark.parametrize("engine", COLUMNS)
async def test_every_type_is_readable(engine, database, connect):
    if engine == "postgres":
        database.run("CREATE EXTENSION hstore")

    assert await shown(database, connect, COLUMNS[engine]) == [c[2] for c in COLUMNS[engine]]


@pytest.mark.parametrize("engine", ["postgres"])
async def test_postgis_shapes_are_readable(database, connect):
    if not database.run("SELECT 1 FROM pg_available_extensions WHERE name = 'postgis'"):
        pytest.skip("needs PostGIS")
    database.run("CREATE EXTENSION postgis")
    columns = [
        ("geography", "'SRID=4326;POINT(10.7 59.9)'", "POINT (10.7 59.9)"),
        ("geometry", "'POINT(1 2 3)'", "POINT Z (1 2 3)"),
        ("geometry", "'CIRCULARSTRING(0 0,1 1,2 0)'", "[57 bytes]"),
        ("geometry", "'TIN EMPTY'", "0x011000000000000000"),
        (
            "geometry[]",
            "ARRAY['POINT(1 2)', 'POINT(3 4)']::geometry[]",
            '["POINT (1 2)", "POINT (3 4)"]',
        ),
    ]

    assert await shown(database, connect, columns) == [column[2] for column in columns]


def test_a_shape_that_cannot_be_read_stays_bytes():
    assert geometry(b"\x01\x02") == b"\x01\x02"


@on_mysql
@pytest.mark.parametrize(("width", "number"), [(1, 0), (1, 1), (5, 7), (8, 200), (32, 12594)])
async def test_a_computed_bit_value_is_the_same_number(database, connect, width, number):
    """The server sends some of these as bytes and some as digits."""
    database.run(
        f"CREATE TABLE t (id INT, b BIT({width}))",
        f"INSERT INTO t VALUES (1, {number})",
        "CREATE VIEW v AS SELECT b, COALESCE(b, b) AS c FROM t",
    )
    source = connect(database.url)

    for query in [
        "SELECT MAX(b), MIN(b) FROM t",
        "SELECT MAX(b), b FROM t GROUP BY b",
        "SELECT COALESCE(b, b), IF(id, b, b), (SELECT b FROM t), MAX(b) OVER () FROM t",
        "SELECT b FROM t UNION ALL SELECT b FROM t",
        "SELECT * FROM v",
    ]:
        rows = (await source.query(query, ALL)).rows
        assert {cell for row in rows for cell in row} == {number}, query


@on_mysql
async def test_a_bit_value_with_two_readings_is_not_guessed(database, connect):
    database.run("CREATE TABLE t (b BIT(8))", "INSERT INTO t VALUES (5)")
    source = connect(database.url)

    with pytest.raises(QueryError, match="AS UNSIGNED"):
        await source.query("SELECT COALESCE(b, b) FROM t", ALL)
    cast = await source.query("SELECT CAST(COALESCE(b, b) AS UNSIGNED) FROM t", ALL)
    assert cast.rows == ((5,),)
