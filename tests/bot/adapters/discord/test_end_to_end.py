"""discord.py under simcord, the real application and databases, and a scripted model."""

import asyncio
import re
from contextlib import asynccontextmanager
from unittest.mock import patch

import pytest

from bot.app.wiring import open_app
from bot.render.captions import SENT_PRIVATELY
from core.commands.catalog import COMMANDS
from tests.support.discord_server import SERVER_ID, discord_server
from tests.support.model_fake import Held, cypher, sql
from tests.support.sales import by_month, fill_sales
from tests.support.servers import server_url
from tests.support.sql_databases import new_database

LISTED = f'[servers."discord:{SERVER_ID}"]\n'
PAYROLL_ROLE_ID = 900_000_000_000_000_002
ADMIN_ID = 900_000_000_000_000_003
CUSTOMERS = "SELECT name, country FROM customer"
# These start the embedded graph, so they share one test.
ON_DOCUMENTS = {
    "ingest": ({"text": "Parcels leave the depot at noon.", "name": "depot"}, "depot"),
    "docs": ({}, "refunds.md"),
    "search": ({"question": "How long do refunds take?"}, "five working days"),
    "gaps": ({}, "relation"),
    "report": ({"topic": "refunds"}, "refunds.md"),
}
MOST_FILMS = """SELECT a.first_name, a.last_name, COUNT(*) AS films
FROM actor a
JOIN film_actor fa ON fa.actor_id = a.actor_id
JOIN film f ON f.film_id = fa.film_id
WHERE f.release_year >= 2006
GROUP BY a.actor_id, a.first_name, a.last_name
ORDER BY films DESC
LIMIT 1"""


def awaited(queue):
    """simcord waits only for what the handler of an event waits for."""
    submit = queue.submit

    async def submit_and_wait(request):
        await submit(request)
        await queue.drain()

    queue.submit = submit_and_wait
    return queue


@pytest.fixture
def running(make_settings, model):
    @asynccontextmanager
    async def run(toml=LISTED, *, message_content=False, model=model, **variables):
        async with (
            open_app(make_settings(toml, model=model, **variables)) as app,
            discord_server(app.queue, message_content=message_content) as server,
        ):
            server.queue = awaited(app.queue)
            yield server
            await app.queue.stop()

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
    assert "**First name:** GINA\n**Last name:** DEGENERES\n**Films:** 42" in as_read([answer])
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
    assert answer.startswith(f"83 orders ship to Brazil.\n```cypher\n{query}\n```")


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
        "validate": ({"source": "shop"}, "shop"),
        "health": ({}, "shop"),
        "schedule": ({"what": "health weekdays at 9:00"}, "9:00"),
        "watch": ({"what": "SELECT COUNT(*) FROM payment every hour", "above": "99"}, "99"),
        "usage": ({"by": "person"}, "Only an admin"),
        "metrics": ({}, "no governed metrics"),
        "remember": ({"text": "a whale is a payment over 15"}, "Proposed for shop"),
        "why": ({"question": "SELECT name, id AS before, 2 AS after FROM customer"}, "not change"),
        "files": ({}, "no uploaded tables"),
        "help": ({}, "/ask QUESTION"),
    }
    assert {*uses, *ON_DOCUMENTS} == {command.name for command in COMMANDS}
    async with running(DATABASE_URL=shop_url) as server:
        for name, (options, expected) in uses.items():
            await server.alice.slash(server.channel, name, **options)
            said = as_read(server.said(server.channel.threads[-1]))
            assert expected in said
            assert name in ("verify", "usage") or "❌" not in said


async def test_an_attached_file_is_ingested_and_cited_and_its_commands_answer(running, shop_url):
    pytest.importorskip("arcadedb_embedded", reason="the embedded graph has no build for this CPU")
    memo = ("refunds.md", b"# Refunds\n\nRefunds take five working days.")
    async with running(model=None, DATABASE_URL=shop_url) as server, server.cdn():
        await server.alice.send(server.channel, server.mention, attachments=[memo])
        assert "refunds.md" in as_read(server.said(server.thread))
        answers = {}
        for name, (options, expected) in ON_DOCUMENTS.items():
            await server.alice.slash(server.channel, name, **options)
            answers[name] = server.posts(server.channel.threads[-1])[-1]
            assert expected in as_read([answers[name].content])
            assert "❌" not in answers[name].content
    assert "> Refunds take five working days.\n-# \\[1] refunds.md" in answers["search"].content
    assert [each.filename.partition(".")[2] for each in answers["report"].attachments] == [
        "md",
        "html",
    ]


async def test_buttons_work_after_a_restart(running, make_settings, shop_url):
    async with running(DATABASE_URL=shop_url) as server:
        await server.alice.slash(server.channel, "query", query=CUSTOMERS)
        [answer] = server.posts(server.thread)
        async with open_app(make_settings(LISTED, DATABASE_URL=shop_url)) as restarted:
            await server.queue.stop()
            await server.restart(awaited(restarted.queue))
            [steps] = (await server.alice.click(answer, label="Steps")).followups
            await server.alice.click(answer, label="CSV")
        assert steps.ephemeral
        assert CUSTOMERS in steps.content
        [export] = server.posts(server.thread)[-1].attachments
        assert export.filename.endswith(".csv")
        assert (await export.read()).decode("utf-8-sig").splitlines()[:2] == [
            "name,country",
            "Alder,Canada",
        ]


async def test_a_thumb_down_queues_its_correction_for_an_admin(running, model, shop_url):
    model.says(sql(CUSTOMERS), "These are the customers.")
    better = f"{CUSTOMERS} WHERE country = 'Canada'"
    async with running(
        f'admins = ["discord:{ADMIN_ID}"]\n{LISTED}', DATABASE_URL=shop_url
    ) as server:
        await server.alice.slash(server.channel, "ask", question="Who are our customers?")
        dialog = await server.alice.click(server.posts(server.thread)[0], label="👎")
        [thanks] = (await server.alice.submit_modal(dialog, {"text": better})).followups
        assert thanks.ephemeral
        with patch.object(server.env.backend, "snowflake", return_value=ADMIN_ID):
            admin = server.env.create_user("admin")
        server.guild.add_member(admin)
        await admin.slash("verify", what="queue")
        assert better in as_read(server.said(admin.dm_channel))


async def test_a_reply_is_deleted_by_its_asker_and_not_by_a_stranger(running, shop_url):
    async with running(DATABASE_URL=shop_url) as server:
        bob = server.guild.add_member(server.env.create_user("bob"))
        await server.alice.slash(server.channel, "query", query=CUSTOMERS)
        [answer] = server.posts(server.thread)
        [refusal] = (await bob.click(answer, label="Delete")).followups
        assert "Only an admin" in refusal.content
        assert server.said(server.thread, viewer=server.alice) == [answer.content]
        await server.alice.click(answer, label="Delete")
        assert server.said(server.thread, viewer=server.alice) == ["Deleted."]


async def test_a_follow_up_needs_no_mention_until_people_talk(running, model, shop_url):
    in_canada = f"{CUSTOMERS} WHERE country = 'Canada'"
    model.says(sql(CUSTOMERS), "Here.", sql(in_canada), "Here.")
    async with running(message_content=True, DATABASE_URL=shop_url) as server:
        bob = server.guild.add_member(server.env.create_user("bob"))
        await server.alice.send(server.channel, f"{server.mention} Who are our customers?")
        await server.alice.send(server.thread, "Only for Canada")
        await bob.send(server.thread, f"{server.alice.mention} Shall we call them?")
        await server.alice.send(server.thread, "Yes, which one first?")
        _, follow_up = server.said(server.thread)
    assert in_canada in follow_up
    assert len(model.requests) == 4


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


@pytest.mark.parametrize("status", [429, 500, 503])
async def test_an_answer_waits_out_discords_trouble_and_lands_in_its_thread(
    running, model, shop_url, monkeypatch, status
):
    monkeypatch.setattr("bot.adapters.discord.routes._RETRY_SECONDS", ())
    monkeypatch.setattr("bot.queue.deliver._FIRST_PAUSE_SECONDS", 0.01)
    model.says(sql(CUSTOMERS), "These are the customers.")
    async with running(DATABASE_URL=shop_url) as server:
        server.env.inject_error("POST", "/channels/*/messages", status=status, times=9)
        await server.alice.send(server.channel, f"{server.mention} Who are our customers?")
        [answer] = server.said(server.thread)
    assert answer.startswith("These are the customers.")
    assert len(model.requests) == 2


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
        assert "91,234" in as_read(server.said(bob.user.dm_channel))

        await server.alice.slash(server.channel, "query", query=salaries)
        await server.alice.send_dm(f"/query {salaries}")
        for_others = [
            str(call.json)
            for call in server.env.http_requests
            if str(bob.user.dm_channel.id) not in call.path
        ]
    assert not re.search("Rowan|91,?234", "".join(for_others))


async def test_a_long_query_is_one_press_away(running, shop_url):
    query = f"{CUSTOMERS} WHERE id = 1" + "".join(f"\nOR id = {n}" for n in range(15))
    async with running(DATABASE_URL=shop_url) as server:
        await server.alice.slash(server.channel, "query", query=query)
        [answer] = server.posts(server.thread)
        [shown] = (await server.alice.click(answer, label="Query")).followups
    assert ("Alder" in answer.content, "SELECT" in answer.content) == (True, False)
    assert (shown.ephemeral, shown.content.startswith(f"```sql\n{query}\n```")) == (True, True)


async def test_runs_names_people(running, shop_url):
    async with running(DATABASE_URL=shop_url) as server:
        bob = server.guild.add_member(server.env.create_user("bob"))
        await server.alice.slash(server.channel, "query", query=CUSTOMERS)
        await bob.slash(server.thread, "runs")
        listing = as_read(server.said(server.thread)[1:])
    assert ("alice" in listing, str(server.alice.id) in listing) == (True, False)


async def test_an_attached_spreadsheet_becomes_a_table_and_is_asked(running, model, shop_url):
    sheet = ("Q3 Sales.csv", b"region,amount\nNorth,10\nSouth,5\nNorth,20\n")
    model.says(
        sql("SELECT region, SUM(amount) FROM q3_sales GROUP BY 1 ORDER BY 1"), "North leads."
    )
    async with running(DATABASE_URL=shop_url) as server, server.cdn():
        question = f"{server.mention} What is the total by region?"
        await server.alice.send(server.channel, question, attachments=[sheet])
        answer = as_read(server.said(server.thread))
        await server.alice.slash(server.thread, "files")
        listing = as_read(server.said(server.thread)[-1:])
    assert re.search(r"North leads\..*North +30\nSouth +5", answer, re.DOTALL)
    assert "q3_sales" in listing


async def test_why_under_a_series_names_the_cause_and_draws_a_waterfall(running, tmp_path):
    with new_database("sqlite", tmp_path) as database:
        async with running(DATABASE_URL=fill_sales(database).url) as server:
            await server.alice.slash(server.channel, "query", query=by_month("sqlite"))
            series = server.posts(server.thread)
            await server.alice.click(series[-1], label="Why?")
            posts = server.posts(server.thread)[len(series) :]
            [picture] = [
                file for post in posts for file in post.attachments if file.filename == "chart.png"
            ]
            assert (await picture.read())[1:4] == b"PNG"
    assert "Fjord accounts for" in as_read(post.content for post in posts)
    assert picture.description.startswith("A waterfall chart")
