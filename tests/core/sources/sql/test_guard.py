import pytest

from core.sources.source import SourcePolicy
from core.sources.sql.quoting import quote
from core.types.errors import AccessDenied, QueryError, Refused, Unsupported
from core.types.visibility import Visibility
from tests.support.sql_databases import SERVERS

ALL = Visibility()


@pytest.mark.parametrize(
    ("query", "kind", "words"),
    [
        ("DELETE FROM payment", Refused, "DELETE is not a read"),
        ("SELECT 1; DROP TABLE payment", Refused, "DROP is not a read"),
        ("WITH x AS (SELECT 1) DELETE FROM payment", Refused, "changes data"),
        ("EXPLAIN ANALYZE DELETE FROM payment", Refused, "is not a read"),
        ("SELECT 1; SELECT 2", Unsupported, "one SELECT at a time"),
        ("SHOW TABLES", Unsupported, "Write a SELECT"),
        ("SELECT fancy(amount) FROM payment", Unsupported, "fancy() is not among"),
        ("SELECT * FROM elsewhere.payment", Unsupported, "outside this source"),
        ("SELECT email FROM customer", AccessDenied, "customer.email is hidden"),
        ("SELECT x.email FROM (SELECT * FROM customer) x", AccessDenied, "customer.email"),
        ("SELECT 1 FROM customer a JOIN customer b USING (email)", AccessDenied, "email"),
        ("SELECT * FROM paymnt", QueryError, "Did you mean payment?"),
        ("SELECT amont FROM payment", QueryError, "amont"),
        ("SELEC 1", QueryError, "syntax error"),
        ("SELECT amount FROM payment WHERE", QueryError, "syntax error"),
        ("SELECT 'open", QueryError, "unclosed quote"),
        ("SELECT 1 /* open", QueryError, "unclosed quote or comment"),
        ("SELECT 1e1FROM payment", QueryError, "syntax error"),
        (" -- nothing", QueryError, "empty"),
        ("SELECT '\x00'", QueryError, "not valid text"),
        ("SELECT '\ud800'", QueryError, "not valid text"),
        ("SELECT \x1b[2J", QueryError, "\\x1b"),
        ("SELECT :missing", QueryError, ":missing has no value"),
        pytest.param("SELECT 1" + " + 1" * 6000, Refused, "limit is 20,000", id="long"),
        pytest.param("SELECT " + "(" * 31 + "1" + ")" * 31, Refused, "limit is 30", id="deep"),
        pytest.param("SELECT " + "NOT " * 3000 + "1", Refused, "too deeply", id="prefixes"),
    ],
)
async def test_each_failure_has_its_class_and_a_plain_message(source, query, kind, words):
    with pytest.raises(kind) as caught:
        await source.query(query, ALL)

    message = str(caught.value)
    assert type(caught.value) is kind
    assert words in message
    assert "shop" in message
    assert message.isprintable()


@pytest.mark.parametrize(
    "query",
    [
        pytest.param("SELECT * FROM (" * 29 + "SELECT 1 AS n" + ") t" * 29, id="subqueries"),
        pytest.param("SELECT " + "abs(" * 29 + "1" + ")" * 29, id="calls"),
        pytest.param(" UNION ALL ".join(["SELECT 1"] * 900), id="unions"),
        pytest.param("SELECT 1 WHERE " + " OR ".join(["1 = 1"] * 1500), id="conditions"),
    ],
)
@pytest.mark.parametrize("engine", ["sqlite"])
async def test_what_is_within_the_limits_passes(source, query):
    assert (await source.vet(query, ALL)).statement == query


@pytest.mark.parametrize("engine", ["sqlite"])
async def test_nesting_that_would_stall_the_parser_is_given_up(source):
    with pytest.raises(Unsupported, match="too intricate"):
        await source.vet("SELECT 1 FROM payment" + " JOIN payment" * 40, ALL)


async def test_comments_never_reach_the_server(source):
    vetted = await source.vet("/* a */ SELECT/*+ b */1,\u00a0'/* c */' -- d\n;", ALL)

    assert vetted.statement == "SELECT 1, '/* c */'"


@pytest.mark.parametrize("engine", ["mariadb"])
async def test_removing_a_comment_cannot_make_another(source):
    with pytest.raises(QueryError):
        await source.vet("SELECT 1 --/**/'\n, password FROM staff #'", ALL)


@pytest.mark.parametrize("engine", ["postgres"])
async def test_a_continued_escape_string_is_not_taken_for_a_plain_one(source):
    with pytest.raises(Unsupported):
        await source.vet("SELECT E'a'\n'\\', ' , password FROM staff --'", ALL)


async def test_a_write_is_refused_even_while_the_database_is_away(connect, tmp_path):
    with pytest.raises(Refused):
        await connect(f"sqlite:///{tmp_path}/gone.db").query("DROP TABLE payment", ALL)


@pytest.mark.parametrize("engine", SERVERS)
async def test_a_listed_function_runs_but_still_cannot_write(shop, connect):
    source = connect(shop.url, SourcePolicy(functions=("Version", "touch_customer")))

    assert (await source.query("SELECT version()", ALL)).rows
    with pytest.raises(Refused, match="read-only, and stopped"):
        await source.query("SELECT touch_customer(1)", ALL)


@pytest.mark.parametrize(
    ("engine", "name", "body"),
    [
        ("mariadb", "grouping", "DETERMINISTIC RETURN 1"),
        ("postgres", "lower", "LANGUAGE sql AS 'SELECT 1'"),
    ],
)
async def test_a_stored_function_cannot_borrow_an_allowed_name(database, connect, name, body):
    database.run(f"CREATE FUNCTION {quote(name, database.dialect)}(n INT) RETURNS INT {body}")

    with pytest.raises(Unsupported, match=name):
        await connect(database.url).vet(f"SELECT {name}(1)", ALL)
