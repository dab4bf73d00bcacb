import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.sources.cypher.syntax import quote
from core.sources.cypher.tokens import tokenize
from core.types.errors import QueryError


def texts(text):
    return [token.text for token in tokenize(text)[:-1]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a/* b */c // d\re", ["a", "c", "e"]),
        ("a /* /* */ b", ["a", "b"]),
        ("'//' \"/*\" `;`", ["'//'", '"/*"', "`;`"]),
        (r"'it\'s' 'a\\' b", [r"'it\'s'", r"'a\\'", "b"]),
        (r"L\u004FAD", ["LOAD"]),
        (r"'a\u0027 b \u0027c'", ["'a'", "b", "'c'"]),
        (r"'a\\u0027'", [r"'a\\u0027'"]),
        (r"'\uD83D\uDE00'", ["'😀'"]),
        ("*1..2 .5 1.5e-3 0x1F", ["*", "1", "..", "2", ".5", "1.5e-3", "0x1F"]),
        ("a<-[b]->c<>d", ["a", "<", "-", "[", "b", "]", "-", ">", "c", "<>", "d"]),
        ("größe\u00a0ग्राहक $p $`a b`", ["größe", "ग्राहक", "$p", "$`a b`"]),
    ],
)
def test_splits_as_the_server_does(text, expected):
    assert texts(text) == expected


@pytest.mark.parametrize(
    "text",
    ["'a", "`a", "a /* b", r"'\u12'", r"'\uD83D'", r"'\u005Cu0027'", r"`a\b`", "1st", "a\0", "a—b"],
)
def test_rejects_what_could_be_read_in_two_ways_or_not_at_all(text):
    with pytest.raises(QueryError):
        tokenize(text)


def test_a_word_that_only_looks_like_a_keyword_in_capitals_is_none():
    assert tokenize("ſet")[0].key == ""


def test_names_get_backticks_only_when_they_need_them():
    assert [quote(name) for name in ("Order", "Cost Centre", "2nd", "a`b")] == [
        "Order",
        "`Cost Centre`",
        "`2nd`",
        "`a``b`",
    ]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\\") | st.just("`"), min_size=1))
def test_a_quoted_name_is_one_token(name):
    token, _end = tokenize(quote(name))
    assert token.value == name


PIECES = [*"'\"`\\/*$;.\r\n a1", "//", "/*", "*/", r"\u0027", r"\u005C", r"\u000A", "u0060"]


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_tokens_written_out_read_back_the_same(text):
    try:
        tokens = tokenize(text)
    except QueryError:
        return
    assert tokenize("".join(token.gap + token.text for token in tokens)) == tokens
