"""The checks on a schema with other habits than Sakila's, and their promises on cost and errors."""

import random

import pytest

from core.checks.registry import check_after, check_before
from core.sources.result import Result
from core.sources.sql.engines.sqlite import ENGINE as SQLITE
from core.sources.sql.lexer import significant

pytestmark = pytest.mark.asyncio(loop_scope="module")

FAULTY = [
    (
        "missing-join",
        "SELECT SUM(fee) FROM patients p JOIN visits v ON v.patient_id = v.patient_id",
    ),
    ("unknown-name", "SELECT COUNT(*) FROM wards w JOIN nurses n ON w.ward_id = n.ward_id"),
    ("unknown-name", "SELECT COUNT(*) FROM patients p JOIN notes n ON p.id = n.id"),
    ("unknown-name", "SELECT opened FROM ward WHERE ward.name = 'cote nord'"),
    ("unknown-name", "SELECT SUM(fee) FROM visits WHERE patient_name = 'bo marsh'"),
    ("unknown-name", "SELECT id FROM visits WHERE city = 'York' AND id > 3"),
    ("unknown-name", "SELECT YEAR(opened) FROM wards"),
    ("unknown-name", "SELECT YEAR(body) FROM notes"),
    ("wrong-join", "SELECT SUM(fee) FROM visits v JOIN patients p ON p.id = v.id"),
    ("unknown-value", "SELECT SUM(fee) FROM visits WHERE patient_id = 'Bo Marsh'"),
    ("unknown-value", "SELECT COUNT(*) FROM visits WHERE due = 'NULL'"),
    ("unknown-value", "SELECT id FROM patients WHERE blood = 'AB-'"),
    ("unknown-value", "SELECT fee FROM visits WHERE fee > 30 OR seen = 'York'"),
    ("day-cut-off", "SELECT SUM(fee) FROM visits WHERE seen <= '2024-03-31'"),
    ("day-cut-off", "SELECT COUNT(*) FROM visits WHERE seen IN ('2024-03-01', '2024-04-02')"),
    ("null-logic", "SELECT CAST(seen AS TEXT) FROM visits WHERE due = NULL"),
    (
        "null-logic",
        "SELECT name FROM wards WHERE id NOT IN (SELECT ward_id FROM patients WHERE id > 1)",
    ),
    ("fan-out", "SELECT SUM(fee) FROM visits v JOIN notes n ON n.patient_id = v.patient_id"),
    (
        "merged-names",
        "SELECT name, SUM(fee) FROM patients p JOIN visits ON patient_id = p.id GROUP BY name",
    ),
]
SOUND = [
    "SELECT SUM(fee * tax) FROM visits, settings",
    "SELECT COUNT(*) FROM visits WHERE due <= '2024-03-31'",
    "SELECT city, SUM(fee) FROM patients p JOIN visits ON patient_id = p.id GROUP BY city",
    "SELECT COUNT(DISTINCT p.id), COUNT(DISTINCT w.id) FROM patients p, wards w",
    "SELECT id, MAX(fee) FROM visits",
]
FREE = [
    "SELECT name FROM patients WHERE city = 'York' ORDER BY id LIMIT 1",
    "SELECT p.id, name, SUM(fee) FROM patients p JOIN visits ON patient_id = p.id GROUP BY p.id",
    "SELECT COUNT(*) FROM wards WHERE id NOT IN (SELECT id FROM wards)",
]


@pytest.mark.parametrize(("kind", "query"), FAULTY)
async def test_a_fault_is_reported_and_not_rewritten(clinic, kind, query):
    [finding] = await clinic.findings(query)
    assert (finding.kind, finding.fix) == (kind, None)


@pytest.mark.parametrize("query", SOUND)
async def test_a_sound_query_raises_no_alarm(clinic, query):
    assert await clinic.findings(query) == []


async def test_a_fix_leaves_the_rest_as_it_was_written(clinic):
    query = "SELECT round(fee), NVL(due, seen) FROM visits WHERE id NOT IN (1) AND fee IS NOT NULL"
    assert await clinic.fixed(query) == query.replace("NVL", "COALESCE")


async def test_there_is_no_fix_if_writing_the_query_anew_would_alter_it(clinic):
    [finding] = await clinic.findings("SELECT CAST(seen AS DATE), NVL(due, seen) FROM visits")
    assert finding.fix is None


@pytest.mark.parametrize("query", FREE)
async def test_keys_and_the_index_spare_a_sound_query_every_probe(clinic, query):
    inspection = clinic.inspection(seconds=0)
    assert await check_before(query, inspection) == []
    assert await check_after(query, await clinic.run(query), inspection) == []
    assert not inspection.unfinished


async def test_without_time_to_probe_nothing_is_claimed(clinic):
    query, inspection = (
        "SELECT id FROM patients ORDER BY city LIMIT 1",
        clinic.inspection(seconds=0),
    )
    assert await check_after(query, await clinic.run(query), inspection) == []
    assert inspection.unfinished


async def test_no_text_makes_a_check_raise(clinic):
    texts = ["", "\x00", "(" * 5000, "DROP TABLE wards", "SELECT " + "1 + " * 3000 + "1"]
    queries = [[t.text for t in significant(faulty, SQLITE)] for _, faulty in FAULTY]
    chance = random.Random(0)
    for tokens in queries * 10:
        at = chance.randrange(len(tokens))
        stray = chance.choice(chance.choice(queries))
        texts.append(" ".join([*tokens[:at], stray, *tokens[at + chance.randrange(3) :]]))
    for text in texts:
        findings = await check_before(text, clinic.inspection())
        findings += await check_after(text, Result((), ()), clinic.inspection())
        assert all(finding.fix is None or finding.fix.query != text for finding in findings)
