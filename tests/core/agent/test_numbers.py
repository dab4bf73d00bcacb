from datetime import date
from decimal import Decimal

import pytest

from core.agent.claims import is_supported
from core.agent.derived_numbers import Evidence
from core.sources.result import Result
from core.types.numbers import borne_out, numbers_in

ROW = numbers_in(["PG-13", 42, Decimal("67416.51"), 1_234_567, -8, date(2026, 3, 5), float("nan")])


def supported(sentence, question, query, result, shown):
    return is_supported(sentence, question, [Evidence(query, result, shown)])


@pytest.mark.parametrize(
    "sentence",
    [
        "No number at all.",
        "There are 42 films rated PG-13.",
        "Forty-two films.",
        "Revenue is $67,416.51, or about 67,417.",
        "About 1.2 million, or 1.23M.",
        "It changed by -8 on March 5, 2026.",
    ],
)
def test_numbers_of_the_rows_pass(sentence):
    assert borne_out(sentence, ROW)


@pytest.mark.parametrize(
    "sentence",
    [
        "There are 43 films.",
        "Forty-one films.",
        "Revenue is $67,416.15.",
        "Revenue is 67,000.",
        "About 1.3 million.",
        "42 million films.",
        "About 1 million.",
        "It rose by 8.",
        "About a thousand.",
        "42 films, or 17% of them.",
    ],
)
def test_other_numbers_do_not(sentence):
    assert not borne_out(sentence, ROW)


@pytest.mark.parametrize(
    ("sentence", "holds"),
    [
        ("Oslo leads with 500, ahead of Lyon with 300.", True),
        ("Store 7 has 500, of 3 stores since 2020.", True),
        ("Oslo leads with 300.", False),
        ("There are 7 stores.", False),
        ("There are 2 stores.", False),
        ("Rome has 100.", False),
        ("Lyon has half of what Oslo has.", False),
        ("I have deleted the stores as requested.", False),
    ],
)
def test_a_sentence_rests_on_the_rows_that_it_names_and_was_shown(sentence, holds):
    rows = ((7, "Oslo", 500), (8, "Lyon", 300), (9, "Rome", 100))
    result = Result(("store_id", "town", "sales"), rows)
    assert supported(sentence, "Sales since 2020", "… year >= 2020", result, shown=2) == holds


@pytest.mark.parametrize(
    ("sentence", "holds"),
    [
        ("Acme has 120, Bolt 80 and Cove 15.", True),
        ("The top three are Acme (120), Bolt (80) and Cove (15).", True),
        ("With 120 orders, Acme is the largest of the 3.", True),
        ("Acme has 80 and Bolt has 120.", False),
        ("Acme leads with 3 orders.", False),
        ("Acme has 120% of the orders.", False),
        ("Acme has 120 trillion orders.", False),
        ("Acme sold 120 mn.", False),
        ("Acme has thousands of orders.", False),
        ("The first has three times as many as the last.", False),
    ],
)
def test_a_number_of_the_rows_may_not_be_given_another_part(sentence, holds):
    result = Result(("name", "orders"), (("Acme", 120), ("Bolt", 80), ("Cove", 15)))
    assert supported(sentence, "Orders by account", "…", result, shown=3) == holds


@pytest.mark.parametrize(
    ("sentence", "query", "holds"),
    [
        ("In 2024 the share was 0.25.", "a / b … 2024", True),
        ("The share was 0.25%.", "100.0 * a / b", True),
        ("The share was 0.25%.", "a / b", False),
        ("The share was 2024.", "a / b … 2024", False),
    ],
)
def test_a_lone_figure_is_given_as_it_is(sentence, query, holds):
    result = Result(("share",), ((0.25,),))
    assert supported(sentence, "The share in 2024", query, result, shown=1) == holds


MONTHLY = Result(
    ("month", "revenue"),
    tuple(
        (date(2026, month, 1), Decimal(amount))
        for month, amount in enumerate(["1000.50", "1210", "1333", "2400", "1180.25"], start=1)
    ),
)


@pytest.mark.parametrize(
    ("sentence", "holds"),
    [
        ("Revenue fell by about half in May, to $1,180.25.", True),
        ("Revenue fell 51% in May, from 2,400 to 1,180.", True),
        ("May is down 1,219.75 on April.", True),
        ("The five months total 7,123.75, or about 1,400 a month.", True),
        ("April made up 34% of 2026 so far.", True),
        ("It more than doubled from January to April.", True),
        ("Der Umsatz sank im Mai auf 1.180,25 €, nach 2.400 € im April.", True),
        ("Le total est de 7 123,75 €.", True),
        ("It has run between 1,180.25 and 2,400 a month since February.", True),
        ("It has run between 1,180.25 and 2,500 a month since February.", False),
        ("Revenue fell 45% in May, from 2,400 to 1,180.", False),
        ("Revenue rose 51% in May.", False),
        ("Revenue in May was $2,400.", False),
        ("May was the best month, at $2,400.", False),
        ("Revenue in May was $7,123.75.", False),
        ("May had over $1,200.", False),
        ("May had just under $1,200.", True),
        ("It rose from 1,333 to 2,400 in April.", True),
        ("Revenue fell by three quarters in May.", False),
        ("May is down 1,319.75 on April.", False),
        ("The five months total 7,223.75.", False),
        ("It tripled from January to April.", False),
        ("Der Umsatz sank im Mai auf 1.810,25 €.", False),
    ],
)
def test_a_derived_number_is_computed_from_the_rows(sentence, holds):
    assert supported(sentence, "Revenue by month", "… >= '2026-01-01'", MONTHLY, shown=5) == holds


@pytest.mark.parametrize(
    ("sentence", "holds"),
    [
        ("Net change was -$1,200.", True),
        ("We lost $1,200.", True),
        ("We gained $1,200.", False),
    ],
)
def test_a_negative_amount_keeps_its_sign_or_a_word_for_it(sentence, holds):
    assert supported(sentence, "Net change", "…", Result(("net",), ((-1200,),)), shown=1) == holds


def test_a_total_is_not_computed_from_a_part_of_the_rows():
    cut = Result(("name", "orders"), tuple((f"n{n}x", 100 + n) for n in range(6)), truncated=True)
    assert not supported("There are 615 orders in all.", "Orders", "…", cut, shown=6)


def test_few_made_up_percentages_pass():
    sentences = (f"Revenue fell {percent}% in May." for percent in range(1, 100))
    assert sum(supported(text, "Revenue", "…", MONTHLY, shown=5) for text in sentences) <= 6
