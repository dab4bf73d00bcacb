"""End to end: the real SDK, the real application and a scripted model."""

import os
import time

import pytest

from bot.render.captions import SENT_PRIVATELY
from tests.support.harness import make_database
from tests.support.model_fake import Held, cypher, sql
from tests.support.servers import server_url
from tests.support.slack_limits import live_markup

MOST_FILMS = """SELECT CONCAT(a.first_name, ' ', a.last_name) AS actor, COUNT(*) AS films
FROM actor a JOIN film_actor fa ON fa.actor_id = a.actor_id JOIN film f ON f.film_id = fa.film_id
WHERE f.release_year >= 2006 GROUP BY a.actor_id, a.first_name, a.last_name
ORDER BY films DESC LIMIT 1"""
CUSTOMERS = sql("SELECT name FROM customer ORDER BY id")
SALARIES = sql("SELECT name, salary FROM employee ORDER BY id")


@pytest.mark.skipif(
    "THREADQUERY_TEST_OLLAMA_URL" not in os.environ,
    reason="opt-in: needs a real model; see docs/development.md",
)
@pytest.mark.parametrize("northwind_address", ["neo4j"], indirect=True)
@pytest.mark.usefixtures("northwind_address")
@pytest.mark.parametrize(
    ("engine", "question", "value"),
    [
        ("mariadb", "How many films are rated pg13?", "223"),
        ("neo4j", "Who supplies chai?", "Exotic Liquids"),
    ],
)
async def test_a_real_model_answers_in_the_thread(slack, model, bot, engine, question, value):
    ask = await bot(
        f'[limits]\nmodel_seconds = 200\n[sources.data]\nurl = "{server_url(engine)}"',
        OLLAMA_BASE_URL=os.environ["THREADQUERY_TEST_OLLAMA_URL"],
        OLLAMA_LLM_MODEL=os.environ["THREADQUERY_TEST_OLLAMA_MODEL"],
    )
    answer = await ask(slack.mention(question, ts="1.0"))
    print(answer.shown)
    assert (answer.thread_ts, model.requests) == ("1.0", [])
    assert value in answer.shown


async def test_the_thread_of_a_slash_command_keeps_its_own_turns(slack, model, bot, shop_url):
    ask = await bot(DATABASE_URL=shop_url)
    first = await ask(slack.command("query SELECT city FROM customer"))
    await ask(slack.mention("/query SELECT sum(amount) FROM payment"))
    await ask(slack.mention("and by country?", thread_ts=first.thread_ts))
    assert "SELECT city FROM customer" in model.prompts[0]
    assert "sum(amount)" not in model.prompts[0]


async def test_a_mention_is_answered_in_its_thread_from_mariadb(slack, model, bot):
    ask = await bot(DATABASE_URL=server_url("mariadb"))
    model.says(sql(MOST_FILMS), "GINA DEGENERES has appeared in the most films: 42.")
    question = "Which actor has appeared in the most films since 2006?"

    answer = await ask(slack.mention(question, ts="1.0"))

    assert slack.messages == [answer]
    assert (answer.channel, answer.thread_ts) == ("CGENERAL", "1.0")
    assert answer.table == [["actor", "films"], ["GINA DEGENERES", "42"]]
    assert answer.shown.startswith("GINA DEGENERES has appeared")
    assert f"{MOST_FILMS}\nsakila · 1 row · " in answer.shown
    assert question in model.prompts[0]


@pytest.mark.parametrize("northwind_address", ["neo4j"], indirect=True)
@pytest.mark.usefixtures("northwind_address")
async def test_a_direct_message_is_answered_from_the_graph(slack, model, bot):
    ask = await bot(f'[sources.graph]\nurl = "{server_url("neo4j")}"')
    query = "MATCH (o:Order) WHERE o.shipCountry = 'Brazil' RETURN count(o) AS orders"
    model.says(cypher(query), "83 orders went to Brazil.")

    answer = await ask(slack.direct_message("How many orders shipped to Brazil?"))

    assert (answer.channel, answer.table) == ("DUANN", [])
    assert "83" in answer.shown.splitlines()[0]
    assert query in answer.shown


async def test_the_table_is_posted_before_the_sentence_is_written(slack, model, bot, shop_url):
    ask = await bot(DATABASE_URL=shop_url)
    sentence = Held("Alder, Birch and Cedar are the customers.")
    model.says(CUSTOMERS, sentence)

    await slack.push(slack.mention("Who are our customers?"))
    await slack.until(lambda: slack.messages and slack.messages[0].table)
    [message] = slack.messages
    assert sentence.text not in message.shown

    sentence.release.set()
    await ask.drain()
    [answer] = slack.messages
    assert (answer.notification, answer.table) == (sentence.text, message.table)


async def test_a_mention_that_arrives_twice_is_answered_once(slack, model, bot, shop_url):
    ask = await bot(DATABASE_URL=shop_url)
    query = Held(CUSTOMERS)
    model.says(query, "Here they are.")
    mention = slack.mention("Who are our customers?")
    await slack.push(mention)
    await slack.until(lambda: model.requests)

    began = time.monotonic()
    await slack.push(mention)
    await slack.push({**mention, "event_id": "EvAnother"})
    assert time.monotonic() - began < 1
    query.release.set()
    await ask.drain()

    assert [len(message.table) for message in slack.messages] == [4]
    assert len(model.requests) == 2


async def test_a_follow_up_in_the_thread_knows_the_last_query(slack, model, bot, shop_url):
    ask = await bot(DATABASE_URL=shop_url)
    model.says(CUSTOMERS, "All.", sql("SELECT name FROM customer WHERE country = 'France'"))
    await ask(slack.mention("Who are our customers?", ts="1.0"))

    answer = await ask(slack.mention("Only for France", thread_ts="1.0"))

    assert "SELECT name FROM customer ORDER BY id" in model.prompts[2]
    assert (answer.thread_ts, answer.shown.count("Cedar")) == ("1.0", 1)


async def test_a_slash_command_runs_a_query_as_it_was_typed(slack, bot, shop_url):
    ask = await bot(DATABASE_URL=shop_url)
    typed = "query ```SELECT <http://c.id|c.id> FROM customer c WHERE city &lt;&gt; ‘Lyon’```"

    answer = await ask(slack.command(typed))

    root = slack.messages[0]
    assert root.shown.startswith(" asked: /query")
    assert (answer.thread_ts, answer.table) == (root.ts, [["id"], ["1"], ["2"]])


@pytest.mark.parametrize(
    ("text", "said"), [("", "is empty"), ("/help", "/forget"), ("/query DROP TABLE payment", "❌")]
)
async def test_no_message_is_met_with_silence(slack, bot, shop_url, text, said):
    ask = await bot(DATABASE_URL=shop_url)

    assert said in (await ask(slack.mention(text))).shown


async def test_a_long_result_arrives_as_a_preview_and_a_file(slack, bot, shop_url):
    ask = await bot(DATABASE_URL=shop_url)
    query = "WITH RECURSIVE s(n) AS (SELECT 1 UNION SELECT n + 1 FROM s LIMIT 300) SELECT n FROM s"

    answer = await ask(slack.mention(f"/query {query}", ts="1.0"))

    assert "Showing 100 of 300 rows" in answer.shown
    [file] = slack.files
    assert (file.thread_ts, len(file.content.splitlines())) == ("1.0", 301)


@pytest.mark.parametrize("rejected", [set(), {"data_table", "table"}, {"rich_text"}])
async def test_a_hostile_row_pings_no_one(slack, model, bot, tmp_path, rejected):
    hostile = "<!channel> @here https://evil.test ```"
    script = f"CREATE TABLE note (body TEXT); INSERT INTO note VALUES ('{hostile}');"
    ask = await bot(DATABASE_URL=make_database(tmp_path / "notes.sqlite", script))
    model.says(sql("SELECT body FROM note"), f"It says {hostile}")
    slack.rejected_blocks = rejected

    answer = await ask(slack.mention("What does the note say?"))

    assert "evil.test" in answer.shown
    assert [found for v in answer.versions for found in live_markup(v["text"], v["blocks"])] == []


async def test_what_only_the_asker_may_see_goes_to_them_alone(slack, model, bot, hr_url):
    ask = await bot('[people."slack:UANN"]\nsources = ["hr"]', DATABASE_URL=hr_url)
    model.says(SALARIES, "Rowan earns the most.")

    note = await ask(slack.mention("What are the salaries?"))
    answer = slack.messages[0]

    assert (answer.channel, answer.table[1]) == ("DUANN", ["Rowan", "91,234"])
    assert note.shown == SENT_PRIVATELY
    for secret in ("Rowan", "91234", "91,234", "employee"):
        assert secret not in slack.seen_in("CGENERAL")


async def test_slack_connect_gets_nothing_until_it_is_granted(slack, model, bot, shop_url):
    ask = await bot(DATABASE_URL=shop_url)

    for payload in (slack.mention, slack.command):
        refusal = await ask(payload("Who are our customers?", channel="CCONNECT"))
        assert '[channels."slack:CCONNECT"]' in refusal.shown
    assert model.requests == []


async def test_a_granted_shared_channel_answers_colleagues_only(slack, model, bot, shop_url):
    ask = await bot('[channels."slack:CCONNECT"]\nsources = ["shop"]', DATABASE_URL=shop_url)
    model.says(CUSTOMERS)
    question = "Who are our customers?"

    refusal = await ask(slack.mention(question, channel="CCONNECT", user="UZED", user_team="TZED"))
    answer = await ask(slack.mention(question, channel="CCONNECT"))

    assert '[people."slack:UZED"]' in refusal.shown
    assert (answer.channel, answer.table[1]) == ("CCONNECT", ["Alder"])
