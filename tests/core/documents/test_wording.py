"""Spellings, a model's facts, and a model's answer, with no store."""

import pytest

from core.agent.specialists.facts import triples_in
from core.agent.specialists.searcher import cited
from core.documents.passages import Triple, entity_key
from core.documents.search import excerpt


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("Acme Corp.", "the ACME corporation", True),
        ("Côte d'Or", "cote d or", True),
        ("Smith & Sons, Ltd", "Smith and Sons", True),
        ("Smith & Co.", "Smith", True),
        ("U.S.A.", "USA", True),
        ("1.5", "15", False),
        ("-5", "5", False),
        ("C++", "C#", False),
        ("Plant 1", "Plant 11", False),
        ("Vitamin A", "Vitamin", False),
        ("🙂", "🙁", False),
    ],
)
def test_spellings(one, other, is_same):
    assert (entity_key(one) == entity_key(other)) is is_same


def test_only_facts_about_what_the_passage_names_are_kept():
    reply = """Here are the facts:
    | subject | relation | object |
    |---|---|---|
    1. **Ada** [person] | leads | Kiln Ltd [company].
    - Ada | leads | Kiln
    | Kiln | is in | Leeds |
    She | founded | Kiln
    Kiln | owns | Lee
    Ada | owes 75,000 to | Kiln
    Kiln | sells | pottery"""
    assert triples_in(reply.splitlines(), "Ada leads Kiln in Leeds. She founded it.") == (
        Triple("Ada", "leads", "Kiln Ltd", "person", "company"),
        Triple("Kiln", "is in", "Leeds"),
    )


def test_facts_as_a_small_model_writes_them():
    text = "Harbour Foods buys olive oil from Tre Gufi. Marta manages the Tre Gufi account."
    reply = [
        "Harbour Foods  [company]  | buys  | olive oil  | from  Tre Gufi  [company]",
        "Marta  [person]  | manages  | Tre Gufi  [company] account",
    ]
    assert triples_in(reply, text) == (
        Triple("Harbour Foods", "buys olive oil from", "Tre Gufi", "company", "company"),
        Triple("Marta", "manages", "Tre Gufi account", "person"),
    )


@pytest.mark.parametrize(
    ("answer", "kept"),
    [
        ("The fee is 40 euros [2].", "The fee is 40 euros. [2]"),
        ("The fee is 40 euros. [1]", "The fee is 40 euros. [2]"),
        (
            "Ada signs it [1]. The fee is 40 euros [7].",
            "Ada signs it. [1] The fee is 40 euros. [2]",
        ),
        ("The fee is 40 dollars.", None),
        ("The fee is $40.", None),
        ("Grace signs the lease.", None),
        ("The fee is 45 euros [2].", None),
        ("The fee is forty-five euros.", None),
        ("The lease is signed by Grace [1].", None),
        ("It is waived for students and pensioners.", None),
    ],
)
def test_each_sentence_is_tied_to_a_passage_that_bears_it_out(answer, kept):
    passages = ["Ada signs the lease.", "The fee is 40 euros a month."]
    assert cited(answer, passages, "What is the fee?") == kept


def test_an_excerpt_shows_the_part_that_was_asked_about():
    text = "Filler comes first. " * 40 + "The deposit is 900 euros. " + "More follows here. " * 40
    shown = excerpt(text, "how much is the deposit?")
    assert shown.startswith("… The deposit is 900 euros.")
    assert shown.endswith(" …")
