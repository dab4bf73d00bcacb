"""Which wordings are the same question, and which may be verified."""

from datetime import date

import pytest

from core.grounding.wording import check_fit_to_keep, slot_texts
from core.types.errors import BadInput

TODAY = date(2026, 5, 20)


@pytest.mark.parametrize(
    ("verified", "asked"),
    [
        ("donors with blood O", "donors with blood O-"),
        ("A students", "A- students"),
        ("balance below $5", "balance below -$5"),
        ("balance below 5", "balance below \N{MINUS SIGN}5"),
        ("revenue - cost", "revenue / cost"),
        ("sales in ¥", "sales in ₹"),
        ("orders of 1-3 items", "orders of 1, 3 items"),
        ("reviews with 👍", "reviews with 👎"),
        ("sales of vitamin a", "sales of vitamin"),
    ],
)
def test_a_sign_makes_another_question(verified, asked):
    assert slot_texts(verified, asked) is None
    assert slot_texts(asked, asked) == {}


def test_punctuation_and_articles_do_not():
    assert (
        slot_texts("who's a top-ten buyer (by value)", "Who’s the top ten buyer, by value?!") == {}
    )
    assert slot_texts("donors of a {group}", "donors of O-?") == {"group": "O-"}


@pytest.mark.parametrize(
    ("question", "query", "said"),
    [
        ("late invoices", "… due < '2026-05-20'", "would go stale"),
        ("revenue since Monday", "… day >= '2026-05-18'", "would go stale"),
        ("revenue last December", "… day LIKE '2025-12%'", "would go stale"),
        ("revenue in the last 3 full months", "… day >= '2026-02-01'", "would go stale"),
        *(
            (f"revenue {period}", "… day >= '2026-01-01'", "would go stale")
            for period in ("in the prior year", "in the coming month", "wtd", "year-to-date")
        ),
        ("What did they buy?", "… id = 3", "stands alone"),
    ],
)
def test_what_holds_only_here_and_now_is_not_kept(question, query, said):
    with pytest.raises(BadInput, match=said):
        check_fit_to_keep(question, query, "verify", TODAY)


@pytest.mark.parametrize(
    ("question", "query"),
    [
        ("late invoices", "… due < CURRENT_DATE"),
        ("orders on 20 May 2026", "… day = '2026-05-20'"),
        ("orders since the relaunch", "… day >= '2025-02-01'"),
        ("customers and what they bought", "…"),
    ],
)
def test_what_stays_true_is_kept(question, query):
    assert check_fit_to_keep(question, query, "verify", TODAY) is None
