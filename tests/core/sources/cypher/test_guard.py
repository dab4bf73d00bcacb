import random

import pytest

from core.sources.cypher.guard import CypherGuard
from core.sources.cypher.tokens import tokenize
from core.sources.cypher.vocabulary import FORBIDDEN_WORDS
from core.sources.source import SourcePolicy
from core.types.errors import QueryError, Refused, ThreadqueryError, Unsupported
from core.types.options import Limits
from tests.core.sources.cypher.corpus import each_case, queries, shared_lines

admit = CypherGuard("graph", Limits(), SourcePolicy()).admit


def outcome(text):
    try:
        admit(text)
    except ThreadqueryError as error:
        return type(error)
    return None


@each_case("refuse")
def test_harm_is_refused_with_no_invitation_to_rewrite(query):
    assert outcome(query) is Refused


@pytest.mark.parametrize(
    ("query", "error", "says"),
    [
        ("MATCH (n) WITH * DELETE n", Refused, "DELETE changes the database"),
        ("RETURN COUNT { CREATE (n) }", Refused, "CREATE changes"),
        ("RETURN 1 AS a UNION MERGE (n) RETURN 1 AS a", Refused, "MERGE changes"),
        ("CYPHER 5 runtime=slotted CREATE (n)", Refused, "CREATE changes"),
        ("CALL { RETURN 1 AS a } IN TRANSACTIONS RETURN a", Refused, "IN TRANSACTIONS"),
        ("CALL db.createLabel('A')", Refused, "db.createLabel"),
        ("RETURN mine(1), apoc.cypher.runFirstColumn('', {})", Refused, "apoc.cypher"),
        ("RETURN year(date())", Unsupported, "the function year is not on the list"),
        ("CALL gds.pageRank.stream('g')", Unsupported, "this source's procedures"),
        ("RETURN 1; RETURN 2", Unsupported, "one at a time"),
        ("EXPLAIN RETURN 1", Unsupported, "EXPLAIN"),
        ("MATCH (n:A) USING INDEX n:A(b) RETURN n", Unsupported, "USING"),
        ("", QueryError, "it ends where a clause"),
        ("SELECT * FROM customers", QueryError, "has SELECT where"),
        ("I am sorry, I cannot answer that.", QueryError, "not valid Cypher"),
        ("MATCH (n\nRETURN n", QueryError, "a closing ) is missing"),
        ("MATCH (n)\nRETURN n GROUP BY n", QueryError, "line 2 has GROUP"),
        ("RETURN '" + "a" * 20_000 + "'", Refused, "the limit is 20,000"),
        ("RETURN " + "(" * 31 + "1" + ")" * 31, Refused, "30 levels"),
        ("RETURN " + "CASE WHEN true THEN " * 31 + "1" + " END" * 31, Refused, "30 levels"),
        ("RETURN " + "NOT " * 4000 + "true", Refused, "nested"),
        ("MATCH (n) RETURN n" + ".a" * 9000, Refused, "nested"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_each_failure_has_its_class_and_names_the_source_and_the_cause(query, error, says):
    with pytest.raises(ThreadqueryError) as raised:
        admit(query)
    assert type(raised.value) is error
    assert says in str(raised.value)
    assert "graph" in str(raised.value)


def test_nesting_up_to_the_limit_passes():
    assert outcome("RETURN " + "[" * 30 + "1" + "]" * 30) is None


def test_a_value_that_doubles_at_each_clause_is_not_followed_for_ever():
    statement = admit("MATCH (x:A) " + "WITH {a: x, b: x} AS x " * 500 + "RETURN x")
    assert [place.names for place in statement.footprint.opened] == [{"A"}]


def test_an_operator_can_list_more_functions_and_procedures():
    policy = SourcePolicy(functions=("Acme.tax",), procedures=("db.index.fulltext.queryNodes",))
    query = "CALL db.index.fulltext.queryNodes('i', 'a') YIELD node RETURN acme.TAX(node.price)"
    assert outcome(query) is Unsupported
    assert CypherGuard("graph", Limits(), policy).admit(query).text == query


def test_the_server_gets_no_comment_no_escape_and_no_bare_word_that_writes():
    statement = admit("MATCH (set:Show)/* a */RETURN set.n\\u0061me // b\n;")
    assert statement.text == "MATCH (`set`:`Show`) RETURN `set`.name"
    assert statement.columns == ("set.name",)


@pytest.mark.slow
def test_public_reads_pass():
    reads = shared_lines("data/cypher/reads.jsonl")
    failed = [outcome(read["query"]) for read in reads]
    assert failed.count(None) >= 0.995 * len(reads)
    assert Refused not in failed


GAPS = [" ", "\t", "\r", "\u00a0", "/**/", "/* ' */", "// `\n", "//\r", "//\\u000A", "\\u0020"]
NOISE = [*"'\"`\\;(){}[].:*/|,", "//", "/*", "*/", "\\u0027", "\\u005C", " AS ", " RETURN ", "$"]


def disguised(query, chance):
    """The same statement in other letter case, comments, escapes and quotes."""

    def word(text):
        letters = (chance.choice([c.upper(), c.lower(), f"\\u{ord(c):04x}"]) for c in text)
        return "".join(letters)

    tokens, parts = tokenize(query), []
    for before, token in zip([tokens[-1], *tokens], tokens, strict=False):
        text = word(token.text) if token.kind == "word" else token.text
        if before.key == "." and token.kind == "word" and chance.random() < 0.5:
            text = f"`{text}`"
        parts += [chance.choice(GAPS), text]
    return "".join(parts)


def test_no_disguise_changes_the_verdict():
    chance = random.Random(1)
    for expect, verdict in (("refuse", Refused), ("allow", None)):
        for query in queries(expect) * 20:
            text = disguised(query, chance)
            assert outcome(text) is verdict, text


def test_whatever_passes_after_damage_holds_no_word_that_could_write():
    chance, passed = random.Random(2), 0
    for query in (queries("refuse") + queries("allow")) * 150:
        letters = list(query)
        for _ in range(chance.randint(1, 3)):
            letters.insert(chance.randrange(len(letters) + 1), chance.choice(NOISE))
        if outcome("".join(letters)) is None:
            passed += 1
            sent = admit("".join(letters)).text
            tokens = tokenize(sent)
            assert "".join(token.gap + token.text for token in tokens) == sent
            assert not {token.key for token in tokens} & {*FORBIDDEN_WORDS, ";"}, sent
    assert passed > 100
