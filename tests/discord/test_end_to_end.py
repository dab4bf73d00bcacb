"""discord.py under simcord, the real application and databases, and a scripted model."""

import asyncio
import re
from contextlib import asynccontextmanager
from unittest.mock import patch

import pytest

from bot.app import open_app
from bot.render.captions import SENT_PRIVATELY
from core.commands.catalog import COMMANDS
from tests.support.discord_server import SERVER_ID, discord_server
from tests.support.model_fake import Held, cypher, sql
from tests.support.servers import server_url

LISTED = f'[servers."discord:{SERVER_ID}"]\n'
PAYROLL_ROLE_ID = 900_000_000_000_000_002
CUSTOMERS = "SELECT name, country FROM customer"
MOST_FILMS = """SELECT a.first_name, a.last_name, COUNT(*) AS films
FROM actor a
JOIN film_actor fa ON fa.actor_id = a.actor_id
JOIN film f ON f.film_id = fa.film_id
WHERE f.release_year >= 2006
GROUP BY a.actor_id, a.first_name, a.last_name
ORDER BY films DESC
LIMIT 1"""


@pytest.fixture
def running(make_settings, model):
    @asynccontextmanager
    async def run(toml=LISTED, **variables):
        settings = make_settings(toml, model=model, **variables)
        async with open_app(settings) as app, discord_server(app.jobs) as server:
            yield server

    return run


def as_read(messages):
    """Without the backslashes, which Discord does not show."""
    return "\n".join(messages).replace("\\", "")


async def test_a_question_is_answered_from_mariadb_in_a_thread(running, model):
    question = "Which actor has appeared in the most films since 2006?"
    model.says(sql(MOST_FILMS), "GINA DEGENERES has appeared in the most films, 42.")
    async with running(DATABASE_URL=server_url("mariadb")) as server:
        await server.alice.slash(server.channel, "ask", question=question)
        assert server.thread.name == question
        [answer] = server.said(server.thread)
    assert answer.startswith("GINA DEGENERES has appeared in the most films, 42.\n")
    assert re.search(r"^GINA +DEGENERES +42$", answer, re.MULTILINE)
    assert f"```sql\n{MOST_FILMS}\n```" in answer
    assert re.search(r"\n-# sakila · 1 row · [\d.]+ m?s$", answer)
    assert len(model.requests) == 2


@pytest.mark.parametrize("northwind_address", ["neo4j"], indirect=True)
async def test_a_mention_is_answered_from_a_graph(running, model, northwind_address):
    query = "MATCH (o:Order) WHERE o.shipCountry = 'Brazil' RETURN count(o) AS orders"
    model.says(cypher(query), "83 orders ship to Brazil.")
    async with running(
        NEO4J_URI=northwind_address.uri,
        NEO4J_USERNAME=northwind_address.username,
        NEO4J_PASSWORD=northwind_address.password,
    ) as server:
        await server.alice.send(server.channel, f"{server.mention} How many orders go to Brazil?")
        [answer] = server.said(server.thread)
    assert re.search(r"orders\n-+\n +83\n", answer)
    assert f"```cypher\n{query}\n```" in answer


async def test_a_follow_up_builds_on_its_own_thread(running, model, shop_url):
    in_canada = f"{CUSTOMERS} WHERE country = 'Canada'"
    payments = "SELECT amount FROM payment"
    model.says(sql(CUSTOMERS), "Here.", sql(payments), "Here.", sql(in_canada), "Here.")
    async with running(DATABASE_URL=shop_url) as server:
        await server.alice.slash(server.channel, "ask", question="Who are our customers?")
        thread = server.thread
        await server.alice.slash(server.channel, "ask", question="What was paid?")
        await server.alice.send(thread, f"{server.mention} Only for Canada")
        _, follow_up = server.said(thread)
    assert "Birch" in follow_up
    assert "Cedar" not in follow_up
    assert "Who are our customers?" in model.prompts[4]
    assert "What was paid?" not in model.prompts[4]


async def test_every_command_answers(running, model, shop_url):
    model.says(sql(CUSTOMERS), "These are the customers.")
    uses = {
        "ask": ({"question": "Who are our customers?"}, "Alder"),
        "query": ({"query": "SELECT SUM(amount) AS paid FROM payment", "source": "shop"}, "37.75"),
        "sources": ({}, "2 tables"),
        "schema": ({"topic": "customer"}, "signed_up"),
        "runs": ({}, "Who are our customers?"),
        "forget": ({}, "forgotten"),
        "verify": ({"what": "list"}, "Only an admin"),
        "help": ({}, "/ask QUESTION"),
    }
    assert set(uses) == {command.name for command in COMMANDS}
    async with running(DATABASE_URL=shop_url) as server:
        for name, (options, expected) in uses.items():
            await server.alice.slash(server.channel, name, **options)
            assert expected in as_read(server.said(server.channel.threads[-1]))


async def test_the_table_is_posted_before_the_sentence_is_known(running, model, shop_url):
    sentence = Held("These are the customers.")
    model.says(sql(CUSTOMERS), sentence)
    async with running(DATABASE_URL=shop_url) as server:

        async def watch_for_the_table():
            async with asyncio.timeout(20):
                while not any("Alder" in as_read(server.said(t)) for t in server.channel.threads):
                    await asyncio.sleep(0.01)
            [preview] = server.posts(server.thread)
            sentence.release.set()
            return preview

        watching = asyncio.create_task(watch_for_the_table())
        await server.alice.send(server.channel, f"{server.mention} Who are our customers?")
        preview = await watching
        [answer] = server.posts(server.thread)
    assert sentence.text not in preview.content
    assert answer.id == preview.id
    assert answer.content.startswith(sentence.text)


async def test_an_unlisted_server_gets_nothing_but_the_line_to_add(running, model, shop_url):
    async with running("", DATABASE_URL=shop_url) as server:
        await server.alice.slash(server.channel, "query", query=CUSTOMERS)
        await server.alice.send_dm(f"/query {CUSTOMERS}")
        in_server = as_read(server.said(server.thread))
        directly = as_read(server.said(server.alice.user.dm_channel))
    assert LISTED.strip() in in_server
    assert "none of the servers" in directly
    assert "Alder" not in in_server + directly


async def test_what_only_a_role_may_see_is_answered_privately(running, model, hr_url):
    rules = f'{LISTED}[roles."discord:{PAYROLL_ROLE_ID}"]\nsources = ["hr"]\n'
    salaries = "SELECT name, salary FROM employee"
    model.says(sql(salaries), "Rowan earns the most.")
    async with running(rules, DATABASE_URL=hr_url) as server:
        with patch.object(server.env.backend, "snowflake", return_value=PAYROLL_ROLE_ID):
            payroll = server.guild.create_role("payroll")
        bob = server.guild.add_member(server.env.create_user("bob"), roles=[payroll])
        await bob.slash(server.channel, "ask", question="What does everyone earn?")
        assert server.said(server.thread) == [SENT_PRIVATELY]
        assert "91234" in as_read(server.said(bob.user.dm_channel))

        await server.alice.slash(server.channel, "query", query=salaries)
        await server.alice.send_dm(f"/query {salaries}")
        for_others = [
            str(call.json)
            for call in server.env.http_requests
            if str(bob.user.dm_channel.id) not in call.path
        ]
    assert not re.search("Rowan|91234", "".join(for_others))
