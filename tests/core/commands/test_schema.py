"""Finding one's way in a large database without foreign keys."""

import pytest

from tests.support.harness import make_database, rows_of, text_of

ERP = """
CREATE TABLE crm_customers (customer_id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE sales_orders (id INTEGER PRIMARY KEY, customer_id INTEGER, buyer_id INTEGER);
CREATE TABLE sales_lines (id INTEGER PRIMARY KEY, order_id INTEGER, paid INTEGER);
""" + "".join(f"CREATE TABLE log_{number} (id INTEGER);" for number in range(60))


@pytest.fixture
async def ask(start, tmp_path):
    return await start(DATABASE_URL=make_database(tmp_path / "erp.sqlite", ERP))


async def test_a_long_listing_can_be_narrowed_by_the_start_of_a_name(ask):
    assert "To narrow this" in text_of(await ask("/schema"))
    for start in ("sales_", "Sal*"):
        names = {row[0] for row in rows_of(await ask(f"/schema {start}"))}
        assert names == {"sales_orders", "sales_lines"}
    assert "No table matches" in text_of(await ask("/schema hr_"))


async def test_a_reference_without_a_join_is_named(ask):
    assert "I know no join for buyer_id. " in text_of(await ask("/schema sales_orders"))
    for table in ("sales_lines", "crm_customers"):
        assert "no join" not in text_of(await ask(f"/schema {table}"))
