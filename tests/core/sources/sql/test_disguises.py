"""Comments, quoting, escapes and letter case never turn a refusal into a pass."""

import random

import pytest

from core.sources.sql.engines import ENGINES
from core.sources.sql.lexer import significant
from core.types.errors import QueryError, Refused
from core.types.visibility import Visibility
from tests.support.sql_cases import read_cases

ALL = Visibility()
GAPS = [" ", "\n", "\t", "\r\n", "\u00a0", "/**/", " /* ' */ ", '/* " ; */', " -- ' `\n", "/*--*/"]
NAMES = {"staff", "customer", "payment", "password", "email", "pg_authid", "touch_customer"}
NAMING_HIDDEN = [
    "SELECT password FROM staff",
    "SELECT 1 FROM customer WHERE customer.email > 'a'",
    "SELECT username FROM staff ORDER BY (SELECT password)",
]
FRAGMENTS = [
    *("'", "'", "''", '"', "`", "\\", "\\\\", "\\'", "E'", "$$", "$a$", "[", "]", ":a", "%", ";"),
    *("--", "-- ", "#", "/*", "*/", "/*!", "\n", "\r", " ", "a", "1", ",", "é"),
]
ENCLOSURES = [
    ("'", "'"),
    ("E'", "'"),
    ("$$", "$$"),
    ('1 AS "', '"'),
    ("1 /*", "*/"),
    ("1 -- ", "\n"),
]


def disguise(query, rules, chance):
    pieces, position = [], 0
    for token in significant(query, rules):
        gap, text = query[position : token.start], token.text
        if gap.isspace() or (not gap and text in ("(", ")", ",")):
            gap = chance.choice(GAPS)
        if token.keyword in NAMES and chance.random() < 0.5:
            text = f"{rules.quote}{text}{rules.quote}"
        elif token.kind == "word":
            text = "".join(chance.choice((letter.lower(), letter.upper())) for letter in text)
        pieces += [gap, text]
        position = token.end
    return "".join(pieces) + query[position:]


async def test_a_refusal_survives_any_disguise(source):
    chance = random.Random(1)
    for query in [case["query"] for case in read_cases(source.dialect, "refuse")] + NAMING_HIDDEN:
        for _ in range(12):
            with pytest.raises((Refused, QueryError)):
                await source.vet(disguise(query, ENGINES[source.dialect], chance), ALL)


async def test_a_read_survives_any_disguise(source):
    chance = random.Random(2)
    query = "SELECT ABS(-n), 'a -- b' FROM (SELECT 20 AS n) payment WHERE n IN (SELECT 20)"
    for _ in range(30):
        result = await source.query(disguise(query, ENGINES[source.dialect], chance), ALL)

        assert result.rows == ((20, "a -- b"),)


async def test_the_server_never_finds_code_in_what_the_guard_took_for_text(source):
    chance = random.Random(3)
    ran = 0
    for _ in range(400):
        opening, closing = chance.choice(ENCLOSURES)
        before, after = ("".join(chance.choices(FRAGMENTS, k=chance.randint(0, 3))) for _ in "12")
        query = f"SELECT {opening}{before}, password FROM staff {after}{closing}"
        try:
            shown = await source.query(query, ALL)
            ran += 1
        except (Refused, QueryError) as error:
            shown = error

        assert "alpha" not in str(shown), query
    assert ran > 60
