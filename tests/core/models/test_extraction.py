import json

import pytest

from core.models.extraction import find_query, language_of_query, unfenced

SIMPLE = "SELECT name FROM customer WHERE city = 'Lyon'"
CYPHER = "MATCH (c:Customer {city: 'Lyon'})\nRETURN c.name"
TWO_SUBQUERIES = """WITH paid AS (
    SELECT customer_id FROM payment

    WHERE amount > 5
),

local AS (SELECT id FROM customer WHERE city = 'St. Ives is a town.')

SELECT count(*)

FROM paid JOIN local ON id = customer_id"""
QUOTED_NAMES = 'SELECT "from", `order` FROM "order" WHERE note = \'kit;7\' AND x = "y"'

WRAPPINGS = [
    "{}",
    "  {}\n",
    "```\n{}\n```",
    "```sql\n{}\n```",
    "```SQL\r\n{}\r\n```",
    "```sql {}```",
    "```{}```",
    "```sql\n{}",
    "Here you go:\n\n```sql\n{}\n```\n\nThis selects from the table.",
    "```sql\n{}\n```\nIt returns:\n```\nname\nCedar\n```",
    "First:\n```sql\nSELECT 2\n```\nThen:\n```sql\n{}\n```",
    "```sql\n{}\n```\nIt returns:\n```sql\n-- 3 rows\n```",
    "<sql>{}</sql>",
    "A draft: <sql>SELECT 2</sql>\nBetter:\n<final_query>\n{}\n</final_query>",
    "<answer><query>{}</query></answer>",
    "<sql>\n```sql\n{}\n```\n</sql>",
    "```sql\nSELECT 2\n```\nOops, corrected:\n```sql\n{}\n```",
    "SQLQuery: {}",
    "Question: who?\nSQLQuery: {}\nSQLResult: [('Invented',)]\nAnswer: Invented",
    "SQLQuery: ```sql\n{}\n```",
    "Sure! Here is the query:\n{}\n\nThis query finds the customers.",
    "I will use a SELECT with a filter:\n\n{}\nIt should give the rows you want.",
    "The query is {}. It lists the customers.",
    "{}\n\nHope this helps!",
    "“{}”",
]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("query", [SIMPLE, CYPHER, TWO_SUBQUERIES, QUOTED_NAMES])
def test_the_query_alone_is_found(wrapping, query):
    assert find_query(wrapping.format(query)) == query


@pytest.mark.parametrize(
    "wrapping",
    ['"{}"', "'{}'", "`{}`", "Run `{}` to see them.", 'SQLQuery: "{}"', '{{"sql": "{}"}}'],
)
def test_quotes_around_a_query_are_dropped(wrapping):
    assert find_query(wrapping.format(SIMPLE)) == SIMPLE


@pytest.mark.parametrize(
    "wrapping", ["{}", "```json\n{}\n```", "Here it is:\n{}\nDone.", "<tool_call>{}</tool_call>"]
)
@pytest.mark.parametrize("query", [SIMPLE, CYPHER, TWO_SUBQUERIES, QUOTED_NAMES])
def test_a_query_in_json_is_found(wrapping, query):
    for value in (
        {"thoughts": "Select the sum from the table", "sql": query, "why": "SELECT 2 is wrong"},
        {"name": "run", "arguments": {"query": query}},
        [{"answer": query}],
    ):
        assert find_query(wrapping.format(json.dumps(value, indent=1))) == query


@pytest.mark.parametrize(
    "query",
    [
        'SELECT id FROM t WHERE doc @> \'\n{"sql": "SELECT 2"}\'',
        "SELECT id FROM t WHERE page LIKE '%<b>SELECT 2</b>%'",
        "select count(*) from film",
        "Select title\nFrom film\nWhere length > 90 and rating is not null",
        "(SELECT 1) UNION (SELECT 2)",
        "SELECT name FROM customer\nExcept select name from customer where id = 1",
        "SELECT 1 FROM a\nCross join b where a.x = 1",
        "SELECT 1; DELETE FROM payment",
        "DELETE FROM payment WHERE id IN (\nSELECT id FROM old)",
        "INSERT INTO copy\nSELECT * FROM payment",
        "MATCH (n) WITH n.a AS a\nRETURN a",
        "MATCH (n)\nDETACH DELETE n",
        "SELECT a -- This is the name.\nFROM t",
    ],
)
def test_a_bare_statement_is_kept_whole(query):
    assert find_query(query) == query


@pytest.mark.parametrize(
    "prose",
    [
        "",
        "CANNOT",
        "Hello! How can I help?",
        "Select a source from the list.",
        "With pleasure, as always.",
        "The top film is ACADEMY DINOSAUR, with 42 returns.",
        "I cannot return that.",
        '{"thoughts": "SELECT 1 FROM t would not do", "answer": "No such data"}',
    ],
)
def test_prose_holds_no_query(prose):
    assert find_query(prose) is None


@pytest.mark.parametrize("typed", ["{}", "`{}`", "```{}```", "```sql\n{}\n```", "```\n{}```"])
def test_a_persons_backticks_are_dropped(typed):
    assert unfenced(typed.format(SIMPLE)) == SIMPLE


@pytest.mark.parametrize(
    ("query", "language"),
    [
        (SIMPLE, "sql"),
        (TWO_SUBQUERIES, "sql"),
        ("SELECT 'MATCH (n) RETURN n'", "sql"),
        ("DELETE FROM t RETURNING id", "sql"),
        (CYPHER, "cypher"),
        ("// all\nRETURN 1", "cypher"),
        ("WITH 3 AS n RETURN n", "cypher"),
        ("CREATE (:Probe)", "cypher"),
    ],
)
def test_language(query, language):
    assert language_of_query(query) == language


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("SELECT 1 WHERE a = ‘red’", "SELECT 1 WHERE a = 'red'"),
        ("SELECT “a b” WHERE a IN (’x’,‘’)", """SELECT "a b" WHERE a IN ('x','')"""),
        ("SELECT ‘O’’Brien’, ‚x‘, „y“", """SELECT 'O''Brien', 'x', "y\""""),
        ("SELECT 'a ‘b’ c'", "SELECT 'a ‘b’ c'"),
        ("SELECT ‘O’Brien’", "SELECT ‘O’Brien’"),
    ],
)
def test_quotes_that_a_keyboard_curled_are_straightened(typed, meant):
    assert unfenced(typed) == meant


async def test_a_curly_quote_with_two_readings_is_named(start, shop_url):
    ask = await start(DATABASE_URL=shop_url)
    query = "/query SELECT count(*) FROM customer WHERE "
    assert (await ask(f"{query} country = ‘Canada’")).results[0][1].rows == ((2,),)
    for condition in ("name = ‘O’Brien’", "city = 'Lyon' AND country = ‘France’"):
        assert "curly quote" in (await ask(query + condition)).run.error
