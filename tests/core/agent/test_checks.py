"""How the analyst acts on a finding: fix it, send it back, or warn."""

import json

import pytest

from core.types.reply import Text
from tests.support.harness import make_database, rows_of, text_of
from tests.support.model_fake import sql
from tests.support.servers import server_url, shared_path

QUEBEC = "SELECT name FROM customer WHERE city = '{}'"
FROM_MARCH = (
    "SELECT COUNT(*) FROM customer WHERE signed_up >= '2026-03-01' AND signed_up < '2027-01-01'"
)


@pytest.fixture
async def ask(start, model, shop_url):
    return await start(model=model, DATABASE_URL=shop_url)


def kinds(answer):
    return [warning.kind for warning in answer.run.warnings]


async def test_two_people_of_one_name_go_back_to_the_model(start, model):
    ask = await start(model=model, DATABASE_URL=server_url("mariadb"))
    query = (
        "SELECT a.first_name, a.last_name, COUNT(*) AS films FROM actor a JOIN film_actor fa"
        " ON fa.actor_id = a.actor_id GROUP BY {}a.first_name, a.last_name"
        " ORDER BY films DESC LIMIT 1"
    )
    model.says(sql(query.format("")), sql(query.format("a.actor_id, ")))
    answer = await ask("Which actor has appeared in the most films?")
    assert "2 different actor rows are named SUSAN DAVIS" in model.prompts[1]
    assert (rows_of(answer), kinds(answer)) == ([["GINA", "DEGENERES", 42]], [])


async def test_a_persons_query_is_warned_about_and_left_alone(start):
    ask = await start(DATABASE_URL=f"sqlite:///{shared_path('data/sakila/sakila.sqlite')}")
    for line in shared_path("questions/misleading.jsonl").read_text().splitlines():
        case = json.loads(line)
        answer = await ask(f"/query {case['misleading']}")
        assert case["kind"] in kinds(answer)
        assert answer.results[0][0].text == case["misleading"]
        assert kinds(await ask(f"/query {case['sound']}")) == []


async def test_a_function_is_translated_and_the_reply_says_so(ask, model):
    model.says(sql("SELECT name FROM customer WHERE MONTH(signed_up) = 4"))
    answer = await ask("Who signed up in April?")
    assert (rows_of(answer), kinds(answer)) == ([["Cedar"]], [])
    assert "I fixed the model's query. Wrote MONTH(signed_up) as" in text_of(answer)


async def test_a_value_in_another_spelling_is_the_models_to_change(ask, model):
    model.says(sql(QUEBEC.format("quebec")), sql(QUEBEC.format("Québec")))
    answer = await ask("Customers in quebec")
    request = model.requests[1]["messages"][-1]["content"]
    assert "It has 'Québec'" in request
    assert "write it again unchanged" in request
    assert rows_of(answer) == [["Birch"]]


async def test_a_value_that_only_another_column_holds_stays_where_it_is(ask, model):
    query = "SELECT COUNT(*) FROM customer WHERE city = 'France'"
    model.says(sql(query), sql(query))
    answer = await ask("How many customers live in a town called France?")
    assert (rows_of(answer), kinds(answer)) == ([[0]], ["unknown-value"])
    assert answer.results[0][0].text == query


async def test_a_finding_goes_back_and_a_changed_filter_is_never_silent(ask, model):
    model.says(sql(QUEBEC.format("Atlantis")), sql(QUEBEC.format("Lyon")))
    answer = await ask("Customers in Atlantis")
    assert "Atlantis" in model.requests[1]["messages"][-1]["content"]
    assert (rows_of(answer), kinds(answer)) == ([["Cedar"]], ["unknown-value"])
    assert "The model then changed that filter" in text_of(answer)


@pytest.mark.parametrize("rewrite", [QUEBEC.format("Atlantis"), "DROP TABLE customer", ""])
async def test_if_the_rewrite_is_no_better_the_answer_stands_with_a_warning(ask, model, rewrite):
    model.says(sql(QUEBEC.format("Atlantis")), rewrite, "Poseidon lives there.")
    answer = await ask("Customers in Atlantis")
    assert answer.reply.parts[0] == Text("No rows matched the filter: city = 'Atlantis'")
    assert (kinds(answer), answer.run.error, len(model.requests)) == (["unknown-value"], None, 2)


async def test_a_tie_is_warned_about_without_another_call(ask, model):
    model.says(sql("SELECT name FROM customer ORDER BY country LIMIT 1"))
    answer = await ask("Which customer's country sorts first?")
    assert (kinds(answer), len(model.requests)) == (["hidden-tie"], 1)


async def test_a_persons_unknown_name_gets_the_nearest(ask):
    answer = await ask("/query SELECT contry FROM customer")
    assert answer.run.outcome == "failed"
    assert "country" in text_of(answer)


async def test_checks_keep_rows_from_a_model_that_may_not_see_them(start, model, shop_url):
    ask = await start("[model]\nshare_rows = false", model=model, DATABASE_URL=shop_url)
    model.says(*[sql(QUEBEC.format("quebec"))] * 2, sql(QUEBEC.format("Halifix")), sql("SELECT 1"))
    assert "Québec" in text_of(await ask("Customers in quebec"))
    assert "a value that the column does not hold" in model.prompts[1]
    await ask("and in Halifix?")
    assert not any(value in "".join(model.prompts) for value in ("Québec", "Halifax", "Birch"))


async def test_a_value_that_only_the_asker_may_see_makes_the_reply_private(start, model, tmp_path):
    script = (
        "CREATE TABLE staff (name TEXT, verdict TEXT); INSERT INTO staff VALUES ('Ann', 'Let-Go')"
    )
    toml = 'channels."slack:C1".columns = ["hr.staff.name"]\npeople."slack:U1".sources = ["hr"]'
    ask = await start(toml, model=model, DATABASE_URL=make_database(tmp_path / "hr.db", script))
    model.says(sql("SELECT name, 'Let-Go' AS verdict FROM staff"))
    answer = await ask("Which staff are let go?")
    assert "Let-Go" in model.prompts[0]
    assert answer.reply.private


async def test_a_number_that_the_model_selected_from_nowhere_is_flagged(ask, model):
    model.says(sql("SELECT 1250000 AS revenue"), "Revenue is 1,250,000.")
    answer = await ask("What is our revenue?")
    assert (kinds(answer), len(model.requests)) == (["no-data"], 1)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ('SELECT sum("bonus") FROM payment', ["unknown-name"]),
        ("""SELECT count(*) FROM customer WHERE "contry" <> 'France'""", ["unknown-name"]),
        ('SELECT "name" FROM customer WHERE city = "Lyon"', []),
    ],
)
async def test_sqlite_taking_a_quoted_name_for_text_is_flagged(ask, query, found):
    assert kinds(await ask(f"/query {query}")) == found


async def test_a_date_that_mariadb_cannot_read_is_no_answer(start):
    ask = await start(DATABASE_URL=server_url("mariadb"))
    answer = await ask("/query SELECT count(*) FROM payment WHERE payment_date > '07/31/2005'")
    assert "'07/31/2005' is not a date" in answer.run.error


async def test_a_search_for_the_unmatched_that_can_find_none(start, shop_url, model):
    ask = await start(DATABASE_URL=shop_url, model=model)
    inner = (
        "SELECT c.name FROM customer c JOIN payment p ON p.customer_id = c.id WHERE p.id IS NULL"
    )
    model.says(sql(inner), sql(inner.replace("JOIN", "LEFT JOIN")), "")
    assert rows_of(await ask("who has never paid?")) == [["Birch"]]
    model.says(*[sql("SELECT COUNT(*) FROM payment WHERE id IS NULL")] * 2)
    warned = await ask("how many customers have no payment?")
    assert [warning.kind for warning in warned.run.warnings] == ["null-logic"]


@pytest.mark.parametrize(
    ("question", "query", "rows"),
    [
        ("how many customers joined in March 2026?", FROM_MARCH, [[3]]),
        ("customers per country", "SELECT COUNT(*) FROM customer", [[3]]),
        ("how many customers are in France?", "SELECT id FROM customer WHERE id = 3", [[3]]),
        (
            "how many payments did Cedar make?",
            "SELECT COUNT(*) FROM payment WHERE customer_id = 1",
            [[2]],
        ),
    ],
)
async def test_a_questions_wording_raises_no_finding(ask, model, question, query, rows):
    model.says(sql(query), "")
    answer = await ask(question)
    assert (rows_of(answer), kinds(answer)) == (rows, [])
    assert answer.results[0][0].text == query
