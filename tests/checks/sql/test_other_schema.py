"""The checks on a schema with other habits than Sakila's, and their promises on cost and errors."""

import random

import pytest

from core.analysis.checks.sql import check_meaning, check_names
from core.sources.result import Result
from core.sources.sql.dialects import SQLITE
from core.sources.sql.lexer import significant

pytestmark = pytest.mark.asyncio(loop_scope="module")

MENDED = [
    ("SELECT SUM(fee) FROM patients p JOIN visits v ON v.patient_id = v.patient_id", "SELECT 95"),
    ("SELECT COUNT(*) FROM wards w JOIN nurses n ON w.ward_id = n.ward_id", "SELECT 3"),
    ("SELECT COUNT(*) FROM patients p JOIN notes n ON p.id = n.id", "SELECT 3"),
    ("SELECT opened FROM ward WHERE ward.name = 'cote nord'", "SELECT 1998"),
    (
        "SELECT SUM(fee) FROM visits v JOIN patients p ON p.id = v.id WHERE city = 'York'",
        "SELECT 65",
    ),
    ("SELECT SUM(fee) FROM visits WHERE patient_name = 'bo marsh'", "SELECT 65"),
    ("SELECT SUM(fee) FROM visits WHERE patient_id = 'Bo Marsh'", "SELECT 65"),
    ("SELECT SUM(fee) FROM visits WHERE seen <= '2024-03-31'", "SELECT 30"),
    ("SELECT COUNT(*) FROM visits WHERE seen IN ('2024-03-01', '2024-04-02')", "SELECT 2"),
    ("SELECT COUNT(*) FROM visits WHERE due = 'NULL'", "SELECT 1"),
    (
        "SELECT COUNT(*) FROM wards WHERE id NOT IN (SELECT ward_id FROM patients WHERE id > 1)",
        "SELECT 1",
    ),
    (
        "SELECT SUM(fee) FROM visits v JOIN notes n ON n.patient_id = v.patient_id",
        "SELECT 10 + 25 + 40",
    ),
    (
        "SELECT name, SUM(fee) FROM patients p JOIN visits ON patient_id = p.id GROUP BY name",
        "VALUES ('Ada Reed', 10), ('Ada Reed', 20), ('Bo Marsh', 65)",
    ),
    (
        "SELECT id FROM visits WHERE city = 'York' AND id > 3",
        "SELECT 4",
    ),
]
REFUSED = [
    pytest.param("SELECT city, total FROM bills", id="an unlinked id may be the real way"),
    pytest.param(
        "SELECT w.id FROM wards w LEFT JOIN nurses n ON n.ward_id = w.id WHERE w.ward_id IS NULL",
        id="a variant here, and the very name there",
    ),
    pytest.param("SELECT id FROM patients WHERE blood = 'AB-'", id="a sign is no punctuation"),
    pytest.param("SELECT surname FROM patients", id="the only way is through a shared parent"),
    pytest.param("SELECT opened FROM transfers", id="two links lead there"),
    pytest.param("SELECT fee FROM visits WHERE fee > 30 OR seen = 'York'", id="a join under OR"),
    pytest.param(
        "SELECT CAST(seen AS DATE) FROM visits WHERE due = NULL", id="writing anew alters the cast"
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


@pytest.mark.parametrize(("faulty", "sound"), MENDED)
async def test_a_mended_query_gives_the_rows_of_its_twin(clinic, faulty, sound):
    mended = await clinic.mend(faulty)
    assert mended.kinds
    assert mended.left == []
    assert await clinic.rows(mended.query) == await clinic.rows(sound), mended.query


@pytest.mark.parametrize("faulty", REFUSED)
async def test_no_mend_is_a_guess(clinic, faulty):
    [finding] = await clinic.findings(faulty)
    assert finding.mend is None


@pytest.mark.parametrize("query", SOUND)
async def test_a_sound_query_raises_no_alarm(clinic, query):
    assert await clinic.findings(query) == []


async def test_a_stored_year_is_not_read_as_a_date(clinic):
    assert await check_names("SELECT YEAR(opened) FROM wards", clinic.inspection()) == []


async def test_a_mend_leaves_the_rest_as_it_was_written(clinic):
    query = "SELECT round(fee) FROM visits WHERE due = NULL AND id NOT IN (1) AND fee IS NOT NULL"
    assert (await clinic.mend(query)).query == query.replace("= NULL", "IS NULL")


@pytest.mark.parametrize("query", FREE)
async def test_keys_and_the_index_spare_a_sound_query_every_probe(clinic, query):
    inspection = clinic.inspection(seconds=0)
    assert await check_names(query, inspection) == []
    assert await check_meaning(query, await clinic.run(query), inspection) == []
    assert not inspection.unfinished


async def test_without_time_to_probe_nothing_is_claimed(clinic):
    query, inspection = (
        "SELECT id FROM patients ORDER BY city LIMIT 1",
        clinic.inspection(seconds=0),
    )
    assert await check_meaning(query, await clinic.run(query), inspection) == []
    assert inspection.unfinished


async def test_no_text_makes_a_check_raise(clinic):
    texts = ["", "\x00", "(" * 5000, "DROP TABLE wards", "SELECT " + "1 + " * 3000 + "1"]
    queries = [[t.text for t in significant(faulty, SQLITE)] for faulty, _ in MENDED]
    chance = random.Random(0)
    for tokens in queries * 20:
        at = chance.randrange(len(tokens))
        stray = chance.choice(chance.choice(queries))
        texts.append(" ".join([*tokens[:at], stray, *tokens[at + chance.randrange(3) :]]))
    for text in texts:
        findings = await check_names(text, clinic.inspection())
        findings += await check_meaning(text, Result((), ()), clinic.inspection())
        assert all(finding.mend is None or finding.mend.query != text for finding in findings)
