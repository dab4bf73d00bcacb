"""What the model is told of a source: all of it if it fits, with profiles and rules."""

import pytest

from core.grounding.schema_text import schema_text
from core.types.visibility import Visibility

ALL = Visibility()
SYSTEMS = ("web", "ios")
ROWS = ", ".join(
    f"""({n}, '{"paid" if n % 3 else "open"}', '{{"app": {{"os": "{SYSTEMS[n % 2]}"}}}}',"""
    f" {1767312000 + n}, '{n % 12 + 1}/13/2025', '$1,{n:03}.50', '2026-01-{n % 28 + 1:02}',"
    f" {'NULL' if n % 4 else n}, 'p{n % 2}@mail.example')"
    for n in range(40)
)
SHOP = f"""
CREATE TABLE orders (
    order_id INT, status TEXT, props TEXT, created_at INT, due TEXT, total TEXT, day TEXT,
    rebate INT, contact TEXT
);
INSERT INTO orders VALUES {ROWS};
CREATE TABLE fct_mrr_monthly (month_start DATE, cents INT);
CREATE TABLE mrr (month DATE, mrr INT);
CREATE TABLE a_orders_old (id INT);
CREATE TABLE a_orders (id INT);
CREATE TABLE a_years_old (id INT);
CREATE TABLE stg_orders (id INT);
"""
CONTEXT = """
description: A shop.
rules:
  - Leave out open orders.
  - Money: always in dollars.
  - Never read mrr.month.
definitions:
  mrr: SUM(fct_mrr_monthly.cents) / 100 for one month
  arr: 12 * mrr
  old mrr: SELECT max(month) FROM mrr
"""


@pytest.fixture
def text(grounder, database):
    url = database(SHOP)

    async def told(question, characters=80_000, values=True, visibility=ALL):
        found = await grounder(url, CONTEXT).ground(question, visibility)
        return schema_text(found, characters, values=values)

    return told


@pytest.mark.parametrize(
    "words",
    [
        "order_id INT [unique]",
        "status TEXT ('open', 'paid')",
        "props TEXT [JSON app.os: text ('ios', 'web')]",
        "created_at INT [epoch seconds, like 1767312000]",
        "dates as text that is not ISO, like '1/13/2025'",
        "formatted amounts as text, like '$1,000.50'",
        "day TEXT [as text; 2026-01-01 to 2026-01-28]",
        "rebate INT [75% null]",
        "contact TEXT)",
    ],
)
async def test_a_column_comes_with_its_profile(text, words):
    assert words in (await text("anything")).fixed


async def test_a_value_keeps_its_spaces(grounder, database):
    rows = ", ".join(["('May'), ('May '), ('New  Year')"] * 3)
    url = database(f"CREATE TABLE visit (month TEXT); INSERT INTO visit VALUES {rows};")
    found = await grounder(url, "").ground("anything", ALL)

    assert "('May', 'May ', 'New  Year')" in schema_text(found, 80_000, values=True).fixed


async def test_without_values_there_is_no_profile(text):
    told = str(await text("paid orders", values=False))
    assert not any(word in told for word in ("'", "null"))


async def test_a_schema_that_fits_is_the_same_for_every_question(text):
    first, second = await text("paid orders"), await text("wie hoch ist der Umsatz")
    assert first.fixed == second.fixed
    assert first.tables[-2:] == ("stg_orders", "a_orders_old")
    assert first.fixed.count("-- [") == 2


async def test_a_small_budget_names_every_table_and_keeps_the_rules(text):
    told = await text("cents by month start", 600)
    assert told.tables[0] == "fct_mrr_monthly"
    assert len(told.tables) < 7
    assert all(name in told.for_question for name in ("a_years_old", "stg_orders"))
    assert told.fixed.startswith("A shop.\nRules:\n- Leave out open orders.\n- Money: always in")


async def test_hiding_a_table_drops_only_what_names_that_table(grounder, database):
    made, hiding = grounder(database(SHOP), CONTEXT), Visibility.hiding("mrr")
    assert list((await made.ground("arr", hiding)).glossary) == ["mrr", "arr"]
    assert await made.withheld_notes(hiding) == ("the definition of old mrr", "rule 3")


async def test_a_hidden_column_has_no_profile(text):
    assert "ios" not in str(await text("orders", visibility=Visibility.hiding("orders.props")))


async def test_a_long_tables_dates_are_not_those_of_its_first_rows(grounder, database):
    url = database("""
        CREATE TABLE event AS
        WITH RECURSIVE n(i) AS (SELECT 0 UNION SELECT i + 1 FROM n WHERE i < 2999)
        SELECT i AS id, date('2020-01-01', i || ' days') AS day,
               iif(i < 2500, 'old', 'new') AS kind FROM n
    """)
    profiles = (await grounder(url).ground("events", ALL)).profiles("event")
    assert profiles == {"day": "[as text; 2020-01-01 to 2028-03-18]", "kind": "('old', …)"}
