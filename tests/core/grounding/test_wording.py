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


@pytest.mark.parametrize(
    "question",
    [
        "What are our top 5 products by revenue?",
        "Which are the top five products by revenue",
        "Hey, can you show me the top 5 products by revenue, please?",
        "I'd like to see our top 5 products by revenue",
        "give me a list of the top 5 products by revenue, thanks!",
        "Could you tell me what's the top 5 products by revenue",
    ],
)
def test_words_that_only_frame_a_request_do_not_count(question):
    assert slot_texts("top 5 products by revenue", question) == {}


@pytest.mark.parametrize(
    ("wording", "question"),
    [
        ("top 5 products by revenue", "What are our top 6 products by revenue?"),
        ("top 5 products by revenue", "What are not our top 5 products by revenue?"),
        ("top 5 products by revenue", "What are my top 5 products by revenue?"),
        ("top 5 products by revenue", "Show me Acme's top 5 products by revenue"),
        ("top 5 products by revenue", "What were the top 5 products by revenue in May?"),
        ("list customers", "how many customers"),
        ("revenue by month", "Show US revenue by month"),
        ("revenue by month", "What is our display revenue by month"),
        ("price of {product}", "What is the list price of Chai?"),
        ("refund orders", "Can you refund orders"),
        ("who is the best seller", "what is the best seller"),
    ],
)
def test_a_number_a_name_or_a_negation_does(wording, question):
    assert slot_texts(wording, question) is None
