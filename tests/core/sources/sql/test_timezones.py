"""A configured zone cuts the days, and columns without a zone still meet the present rightly."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from core.types.visibility import Visibility
from tests.support.model_fake import sql
from tests.support.sql_databases import ENGINES, SERVERS

ALL = Visibility()
AUCKLAND = ZoneInfo("Pacific/Auckland")
ZONES = pytest.mark.parametrize("zone", [AUCKLAND, ZoneInfo("America/Los_Angeles")], ids=str)
WITH_ZONE = {
    "postgres": "timestamptz",
    "mysql": "TIMESTAMP NULL",
    "duckdb": "timestamptz",
    "trino": "timestamp with time zone",
}
WITHOUT_ZONE = {
    "postgres": "timestamp",
    "mysql": "DATETIME",
    "sqlite": "TEXT",
    "duckdb": "timestamp",
    "trino": "timestamp",
}
COLUMNS = pytest.mark.parametrize(
    ("engine", "types"),
    [
        *(pytest.param(e, WITH_ZONE, id=f"{e}-zoned") for e in (*SERVERS, "mysql", "duckdb")),
        *(pytest.param(e, WITHOUT_ZONE, id=f"{e}-zoneless") for e in (*ENGINES, "mysql")),
    ],
)

LAST_HOUR = {
    "duckdb": [
        "SELECT id FROM event WHERE seen > now() - INTERVAL 1 HOUR",
        "SELECT id FROM event WHERE date_diff('minute', seen, now()) < 60",
        "SELECT id FROM event WHERE epoch(seen) > epoch(now()) - 3600",
    ],
    "trino": [
        "SELECT id FROM event WHERE seen > now() - INTERVAL '1' HOUR",
        "SELECT id FROM event WHERE date_diff('minute', seen, current_timestamp) < 60",
        "SELECT id FROM event WHERE seen > date_add('hour', -1, now())",
    ],
    "postgres": [
        "SELECT id FROM event WHERE seen > now() - interval '1 hour'",
        "SELECT id FROM event e WHERE now() - e.seen < interval '1 hour'",
        "SELECT id FROM event WHERE seen BETWEEN localtimestamp - interval '1 hour' AND now()",
        "WITH e AS (SELECT id, seen AS t FROM event) "
        "SELECT id FROM e WHERE age(now(), t) < '1 hour'",
        "SELECT id FROM event WHERE seen AT TIME ZONE 'UTC' > now() - interval '1 hour'",
        "SELECT id FROM event WHERE seen > (now() AT TIME ZONE 'UTC') - interval '1 hour'",
    ],
    "mysql": [
        "SELECT id FROM event WHERE seen > NOW() - INTERVAL 1 HOUR",
        "SELECT id FROM event WHERE TIMESTAMPDIFF(MINUTE, seen, NOW()) < 60",
        "SELECT id FROM event WHERE seen > DATE_SUB(CURRENT_TIMESTAMP, INTERVAL 1 HOUR)",
        "SELECT id FROM event WHERE seen > UTC_TIMESTAMP() - INTERVAL 1 HOUR",
        "SELECT id FROM event WHERE UNIX_TIMESTAMP(seen) > UNIX_TIMESTAMP() - 3600",
    ],
    "sqlite": [
        "SELECT id FROM event WHERE seen > datetime('now', '-1 hour')",
        "SELECT id FROM event WHERE julianday('now') - julianday(seen) < 1.0 / 24",
    ],
}
YESTERDAY = {
    "duckdb": [
        "SELECT id FROM event WHERE seen >= current_date - 1 AND seen < today()",
        "SELECT id FROM event WHERE seen::date = current_date - 1",
    ],
    "trino": [
        "SELECT id FROM event WHERE seen >= current_date - INTERVAL '1' DAY "
        "AND seen < current_date",
        "SELECT id FROM event WHERE date(seen) = current_date - INTERVAL '1' DAY",
    ],
    "postgres": [
        "SELECT id FROM event WHERE seen >= current_date - 1 AND seen < current_date",
        "SELECT id FROM event WHERE seen >= 'yesterday' AND seen < 'today'",
        "SELECT id FROM event e WHERE e.seen::date = current_date - 1",
        "SELECT id FROM event "
        "WHERE date_trunc('day', seen) = date_trunc('day', now()) - '1 day'::interval",
    ],
    "mysql": [
        "SELECT id FROM event WHERE seen >= CURDATE() - INTERVAL 1 DAY AND seen < CURDATE()",
        "SELECT id FROM event WHERE DATE(seen) = CURRENT_DATE - INTERVAL 1 DAY",
        "SELECT id FROM event WHERE DATEDIFF(NOW(), seen) = 1",
    ],
    "sqlite": [
        "SELECT id FROM event WHERE date(seen) = date('now', '-1 day')",
        "SELECT id FROM event WHERE seen >= date('now', '-1 day') AND seen < CURRENT_DATE",
        "SELECT id FROM event WHERE date(seen, 'localtime') = date('now', 'localtime', '-1 day')",
    ],
}
# What the prompt tells the model to write.
AS_TOLD = {
    "duckdb": "(seen AT TIME ZONE 'UTC')::date",
    "trino": "date(at_timezone(with_timezone(seen, 'UTC'), 'Pacific/Auckland'))",
    "postgres": "(seen AT TIME ZONE 'UTC')::date",
    "mysql": "DATE(CONVERT_TZ(seen, '+00:00', 'Pacific/Auckland'))",
    "sqlite": "date(seen, 'localtime')",
}


def fill(database, types, *moments):
    rows = (f"({n}, '{seen.astimezone(UTC):%F %T}')" for n, seen in enumerate(moments, start=1))
    database.run(
        f"CREATE TABLE event (id INTEGER, seen {types[database.dialect]})",
        f"INSERT INTO event VALUES {', '.join(rows)}",
    )


async def column(source, query, zone, **parameters):
    result = await source.query(query, ALL, parameters, timezone=zone)
    return sorted(str(row[0]) for row in result.rows)


@ZONES
@COLUMNS
async def test_yesterday_starts_and_ends_at_local_midnight(database, connect, zone, types):
    today = datetime.combine(datetime.now(zone), time(), zone)
    edges = (today - timedelta(days=1), today)
    fill(database, types, *(edge + timedelta(minutes=m) for edge in edges for m in (-10, 10)))
    source = connect(database.url)
    for query in YESTERDAY[database.dialect]:
        assert await column(source, query, zone) == ["2", "3"], query


@ZONES
async def test_a_column_without_a_zone_still_compares_with_the_present(database, connect, zone):
    fill(database, WITHOUT_ZONE, *(datetime.now(UTC) - timedelta(minutes=m) for m in (30, 90)))
    source = connect(database.url)
    for query in LAST_HOUR[database.dialect]:
        assert await column(source, query, zone) == ["1"], query


@ZONES
async def test_dates_that_are_kept_as_midnight_stay_on_their_day(database, connect, zone):
    today = datetime.combine(datetime.now(zone), time(), UTC)
    fill(database, WITHOUT_ZONE, *(today - timedelta(days=days) for days in (0, 1, 2)))
    source = connect(database.url)
    for query in YESTERDAY[database.dialect][:2]:
        assert await column(source, query, zone) == ["2"], query


@COLUMNS
async def test_each_day_is_cut_by_the_offset_of_its_season(database, connect, types):
    fill(database, types, *(datetime(2026, month, 3, 11, 30, tzinfo=UTC) for month in (1, 6)))
    day = "DATE(seen)" if types is WITH_ZONE else AS_TOLD[database.dialect]
    source, query = connect(database.url), f"SELECT {day} FROM event"
    assert await column(source, query, AUCKLAND) == ["2026-01-04", "2026-06-03"]
    filtered = f"SELECT id FROM event WHERE {day} >= :day AND {day} < :end"
    assert await column(source, filtered, AUCKLAND, day=date(2026, 1, 4), end=date(2026, 1, 5)) == [
        "1"
    ]


@ZONES
@pytest.mark.parametrize("engine", SERVERS)
async def test_a_view_and_the_present_in_utc_keep_their_meaning(database, connect, zone):
    fill(database, WITH_ZONE, *(datetime.now(UTC) - timedelta(minutes=m) for m in (30, 90)))
    plain = WITHOUT_ZONE[database.dialect]
    database.run(
        f"CREATE TABLE copy (id INTEGER, seen {plain})",
        "INSERT INTO copy SELECT * FROM event",
        "CREATE VIEW recent AS SELECT * FROM copy WHERE seen > now() - INTERVAL '1' HOUR",
        "CREATE VIEW nested AS SELECT id FROM recent",
    )
    utc = "utc_timestamp()" if database.dialect == "mysql" else "(now() AT TIME ZONE 'UTC')"
    source = connect(database.url)
    for query in (
        "SELECT id FROM nested",
        f"SELECT id FROM event WHERE seen > {utc} - INTERVAL '1' HOUR",
    ):
        assert await column(source, query, zone) == ["1"], query


async def test_the_zone_does_not_outlast_its_query_and_headers_stay(database, connect):
    fill(database, WITHOUT_ZONE | WITH_ZONE, datetime(2026, 6, 3, 20, tzinfo=UTC))
    day = "date(seen, 'localtime')" if database.dialect == "sqlite" else "DATE(seen)"
    source, query = connect(database.url, connections=1), f"SELECT {day} FROM event"
    before = await source.query(query, ALL)
    zoned = await source.query(query, ALL, timezone=AUCKLAND)
    assert (zoned.columns, str(zoned.rows[0][0])) == (before.columns, "2026-06-04")
    assert (await source.query(query, ALL)).rows == before.rows


async def test_the_model_is_told_only_of_a_configured_zone(database, start, model):
    fill(database, WITHOUT_ZONE, datetime.now(UTC))
    for toml, is_told in (("", False), ('timezone = "Pacific/Auckland"', True)):
        model.says(sql("SELECT id FROM event"), "")
        await (await start(toml, model=model, DATABASE_URL=database.url))("which events?")
        assert ("Days are cut in Pacific/Auckland" in str(model.requests)) == is_told
