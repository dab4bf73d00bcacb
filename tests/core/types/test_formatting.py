from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.types.formatting import NO_VALUE, for_people, value_for_people


def column(name, *cells):
    return [text for (text,) in for_people([name], [(cell,) for cell in cells])]


@pytest.mark.parametrize(
    ("name", "cells", "shown"),
    [
        ("revenue", [35123, 44024.56, None], ["35,123.00", "44,024.56", NO_VALUE]),
        ("revenue", [1234.5], ["1,234.50"]),
        ("revenue", [1265793.0395000004], ["1,265,793.04"]),
        ("rating", [4.5, 4], ["4.5", "4.0"]),
        ("x", [0.1 + 0.2, -0.0], ["0.3", "0.0"]),
        ("x", [1 / 3, 2 / 3], ["0.333", "0.667"]),
        ("x", [1234.5678, 0.004], ["1,234.5678", "0.0040"]),
        ("x", [5.0, -1.2e-9], ["5.00", "-1.20e-9"]),
        ("x", [1e22, float("inf")], ["1e+22", "inf"]),
        ("x", [10**20 + 1], ["100,000,000,000,000,000,001"]),
        ("latitude", [52.5200066], ["52.520007"]),
        ("price", [Decimal("18.0000"), Decimal("1263.5000")], ["18.00", "1,263.50"]),
        ("price", [Decimal("1263.1234")], ["1,263.1234"]),
        ("balance", [Decimal("1.12345678")], ["1.12345678"]),
        ("avg_amount", [Decimal("4.200667")], ["4.20"]),
        ("amount", [Decimal("4.2006673312979002")], ["4.20"]),
        ("units", [Decimal(51317)], ["51,317"]),
        ("active", [True, False], ["yes", "no"]),
        ("note", ["12345.678", "NULL", ""], ["12345.678", "NULL", ""]),
        ("at", [datetime(1997, 1, 2), None], ["1997-01-02", NO_VALUE]),
        ("at", [date(1997, 1, 2), time(9, 30, 0, 5)], ["1997-01-02", "09:30:00"]),
        (
            "at",
            [datetime(1997, 1, 2), datetime(1997, 1, 2, 3, 4, 5, 6, UTC)],
            ["1997-01-02 00:00:00", "1997-01-02 03:04:05+00:00"],
        ),
        ("y", [1997, 1998], ["1997", "1998"]),
        ("orders", [1997, 1998], ["1,997", "1,998"]),
        ("payment_month", [200505], ["200505"]),
        ("mobile", [4915112345678], ["4915112345678"]),
    ],
)
def test_a_column_as_people_read_it(name, cells, shown):
    assert column(name, *cells) == shown


LABELS = """id; customer_id; o.orderID; n.id; customerid; OrderIDs; MAX(order_id); payment_id; zip
postal_code; PostalCode; phone; invoice no; order_number; reportsTo; year; YEAR(o.OrderDate)
YEAR(payment_date); EXTRACT(YEAR FROM payment_date); tax_year; o.orderDate.year; id_client"""
AMOUNTS = """n; total; COUNT(id); count(o.orderID); COUNT(DISTINCT customer_id); number_of_orders
num_orders; paid; amountpaid; valid; orders_per_year; sales_last_year; year_revenue; mobile"""


@pytest.mark.parametrize("name", LABELS.replace("\n", "; ").split("; "))
def test_numbers_that_name_things_get_no_separators(name):
    assert {value_for_people(name, cell) for cell in (1997, 1997.0, Decimal(1997))} == {"1997"}


@pytest.mark.parametrize("name", AMOUNTS.replace("\n", "; ").split("; "))
def test_amounts_get_separators(name):
    assert value_for_people(name, 1997) == "1,997"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sampled_from(["x", "price", "avg_price", "id", "year", "lat"]),
    st.lists(st.integers() | st.floats() | st.decimals(), max_size=5),
)
def test_a_number_keeps_its_sign_and_its_value(name, numbers):
    places = set()
    for number, text in zip(numbers, column(name, *numbers), strict=True):
        exact, shown = Decimal(number), Decimal(text.replace(",", ""))
        if exact.is_finite():
            assert (shown > 0, shown < 0) == (exact > 0, exact < 0)
            assert abs(shown - exact) <= max(Decimal("0.005"), abs(exact) / 100_000)
            places |= set() if "e" in text else {len(text.partition(".")[2])}
    assert len(places) <= 1


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.decimals(-(10**30), 10**30, places=4), min_size=1, max_size=5))
def test_money_is_never_rounded(amounts):
    assert [Decimal(text.replace(",", "")) for text in column("x", *amounts)] == amounts
