"""The same faults behind subqueries, windows and functions, and what a question silences."""

import pytest

pytestmark = pytest.mark.asyncio(loop_scope="module")

NOTED = "visits v JOIN notes n ON n.patient_id = v.patient_id"
SEEN = "visits v JOIN patients p ON p.id = v.patient_id"
RANKED = "SELECT {} FROM (SELECT *, ROW_NUMBER() OVER ({}) AS n FROM patients) AS r WHERE n = 1"
TWINS = [
    (
        "fan-out",
        "WITH j AS (SELECT due, fee FROM {}) SELECT due, SUM(fee) FROM j GROUP BY due",
        NOTED,
        SEEN,
    ),
    (
        "fan-out",
        f"SELECT SUM(f) FROM (SELECT fee AS f, body FROM {NOTED}) AS j WHERE body = {{}}",
        "'calm'",
        "'late'",
    ),
    (
        "fan-out",
        "WITH j AS (SELECT fee FROM {}), k AS (SELECT * FROM j) SELECT AVG(fee) FROM k",
        NOTED,
        SEEN,
    ),
    ("fan-out", "SELECT due, SUM(fee) OVER (PARTITION BY due) FROM {}", NOTED, SEEN),
    (
        "merged-names",
        f"WITH j AS (SELECT patient_id, UPPER(name) AS who, fee FROM {SEEN}) "
        "SELECT who, SUM(fee) FROM j GROUP BY {}",
        "who",
        "patient_id, who",
    ),
    ("hidden-tie", RANKED.format("name", "ORDER BY {}"), "city DESC", "city"),
    ("hidden-tie", RANKED.format("name", "PARTITION BY city ORDER BY {}"), "blood", "id"),
    ("hidden-tie", "SELECT surname, {}(ward_id) FROM nurses", "MAX", "MIN"),
    (
        "missing-join",
        "SELECT COUNT(*) FROM patients p WHERE EXISTS (SELECT 1 FROM notes WHERE {})",
        "body = 'late'",
        "body = 'late' AND patient_id = p.id",
    ),
    (
        "null-logic",
        "SELECT name FROM wards WHERE id NOT IN "
        "(SELECT ward_id FROM nurses WHERE id = 2 "
        "UNION SELECT ward_id FROM patients WHERE id = {})",
        "4",
        "3",
    ),
    ("unknown-value", "SELECT SUM(CASE city WHEN '{}' THEN 1 END) FROM patients", "Yorck", "York"),
    (
        "unknown-value",
        "SELECT CASE city WHEN 'Hull' THEN 1 {} END FROM patients",
        "",
        "WHEN 'York' THEN 2",
    ),
    ("unknown-value", "SELECT COUNT(*) FROM patients WHERE TRIM(city) = '{}'", "Yorck", "York"),
    (
        "unknown-value",
        "SELECT COUNT(*) FROM patients WHERE COALESCE(city, 'none') <> '{}'",
        "Yorck",
        "none",
    ),
    (
        "day-cut-off",
        "SELECT SUM(fee) FROM visits WHERE seen <= date('2024-04-01', '{} day')",
        "-1",
        "-2",
    ),
    (
        "day-cut-off",
        "SELECT SUM(fee) FROM visits WHERE seen <= '2024-03-31 {}'",
        "00:00:00",
        "23:59:59",
    ),
    (
        "day-cut-off",
        "SELECT SUM(fee) FROM visits WHERE {}(seen) <= '2024-03-31'",
        "datetime",
        "date",
    ),
    (
        "day-cut-off",
        "SELECT patient_id FROM visits GROUP BY 1 HAVING MAX({}) <= '2024-03-31'",
        "seen",
        "due",
    ),
]


@pytest.mark.parametrize(("kind", "query", "faulty", "sound"), TWINS)
async def test_a_fault_is_found_and_its_twin_is_not(clinic, kind, query, faulty, sound):
    assert [finding.kind for finding in await clinic.findings(query.format(faulty))] == [kind]
    assert await clinic.findings(query.format(sound)) == []


@pytest.mark.parametrize(
    ("question", "test", "kinds"),
    [
        ("fees before 31 March 2024", "<=", []),
        ("fees on or before 31 March 2024", "<=", ["day-cut-off"]),
        ("Gebühren bis Ende März", "<=", ["day-cut-off"]),
        ("fees after March 31, 2024", ">", ["day-cut-off"]),
        ("Gebühren nach Ende März", ">", ["day-cut-off"]),
        ("fees on or after 2024-03-31", ">", []),
    ],
)
async def test_a_question_can_say_that_the_bound_is_meant(clinic, question, test, kinds):
    query = f"SELECT SUM(fee) FROM visits WHERE seen {test} '2024-03-31'"
    assert [finding.kind for finding in await clinic.findings(query, question)] == kinds


@pytest.mark.parametrize(
    ("question", "kinds"), [("Fees per patient", ["merged-names"]), ("Fees per patient name", [])]
)
async def test_a_question_can_ask_for_totals_by_name(clinic, question, kinds):
    query = f"SELECT name, SUM(fee) FROM {SEEN} GROUP BY name"
    assert [finding.kind for finding in await clinic.findings(query, question)] == kinds


@pytest.mark.parametrize(
    ("question", "kinds"),
    [("Who has the most notes?", ["hidden-tie"]), ("The most notes, ties by name", []), ("", [])],
)
async def test_a_tie_breaker_that_nobody_asked_for_hides_a_tie(clinic, question, kinds):
    query = (
        "SELECT name FROM patients p LEFT JOIN notes ON patient_id = p.id WHERE p.id IN (2, 4) "
        "GROUP BY p.id ORDER BY COUNT(body) DESC, name LIMIT 1"
    )
    assert [finding.kind for finding in await clinic.findings(query, question)] == kinds
