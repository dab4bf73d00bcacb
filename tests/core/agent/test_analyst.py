"""The whole core on real databases, with a scripted model behind a real endpoint."""

import asyncio
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.render.csv_export import to_csv
from bot.render.markdown import summary
from core.types.reply import Query, Table, Text
from tests.support.harness import make_database, rows_of, text_of
from tests.support.model_fake import Held, completion, sql
from tests.support.servers import server_url

COUNT = "SELECT count(*) AS customers FROM customer"


@pytest.fixture
async def ask(start, model, shop_url):
    return await start(model=model, DATABASE_URL=shop_url)


async def test_a_question_costs_two_calls_and_is_recorded(ask, model):
    model.says(sql(COUNT), "We have 3 customers.")
    answer = await ask("How many customers do we have?", thread="t")
    sentence, table, query = answer.reply.parts
    assert (sentence, table) == (Text("We have 3 customers."), Table(("customers",), ((3,),)))
    assert (query.text, query.source, query.row_count) == (COUNT, "shop", 1)
    assert query.seconds > 0

    run = await ask.app.services.runs.get(answer.run.id)
    assert (run.user, run.channel, run.thread) == ("slack:U1", "slack:C1", "t")
    assert (run.question, run.outcome) == ("How many customers do we have?", "answered")
    assert (run.model_calls, run.input_tokens, run.output_tokens) == (2, 200, 20)
    assert [step.agent for step in run.plan[:2]] == ["orchestrator", "analyst"]
    assert run.relevant[0].table == "customer"
    assert "customers" in run.relevant[0].reason
    assert [(q.text, q.row_count, q.rows) for q in run.queries] == [(COUNT, 1, ((3,),))]


async def test_the_table_does_not_wait_for_the_sentence(ask, model):
    class Watcher:
        shown = asyncio.Queue()

        async def progress(self, step):
            pass

        async def preview(self, reply):
            self.shown.put_nowait(reply)

    model.says(sql(COUNT), held := Held("We have 3 customers."))
    answering = asyncio.create_task(ask("How many customers?", listener=Watcher()))
    preview = await asyncio.wait_for(Watcher.shown.get(), 30)
    assert [type(part) for part in preview.parts] == [Table, Query]
    assert not answering.done()
    held.release.set()
    assert (await answering).reply.parts == (Text("We have 3 customers."), *preview.parts)


async def test_a_failed_query_is_repaired_with_its_error(ask, model):
    model.says(sql("SELECT count(* FROM customer"), sql("SELECT nope FROM customer"), sql(COUNT))
    answer = await ask("How many customers?")
    assert rows_of(answer) == [[3]]
    assert "syntax error" in model.prompts[1]
    assert "nope" in model.requests[2]["messages"][-1]["content"]
    assert [bool(query.error) for query in answer.run.queries] == [True, True, False]


async def test_after_two_repairs_it_is_a_failure_and_not_the_askers_fault(ask, model):
    model.says(*[sql("SELECT count(* FROM customer")] * 5)
    answer = await ask("How many customers?")
    assert (len(model.requests), answer.run.outcome) == (3, "failed")
    assert "The model's query still failed after 2 repairs" in answer.run.error
    assert "syntax error" in answer.run.error
    assert "SELECT count(* FROM customer" in text_of(answer)


async def test_a_write_is_refused_and_not_repaired(ask, model):
    model.says("DELETE FROM customer", sql(COUNT))
    answer = await ask("Remove all customers")
    assert (len(model.requests), answer.run.outcome) == (1, "refused")
    assert rows_of(await ask(f"/query {COUNT}")) == [[3]]


async def test_a_query_that_was_cut_off_does_not_run(ask, model):
    model.says(completion("```sql\nSELECT name FROM customer", finish_reason="length"))
    answer = await ask("Customers in Lyon")
    assert "cut off" in answer.run.error
    assert answer.results == ()


async def test_a_persons_query_is_never_sent_to_the_model(ask, model):
    assert (await ask("/query SELECT nope FROM customer")).run.outcome == "failed"
    assert rows_of(await ask(f"/query ```{COUNT}```")) == [[3]]
    assert model.requests == []


async def test_no_rows_shows_the_filter_and_invents_nothing(ask, model):
    model.says(sql("SELECT name FROM customer WHERE city = 'Atlantis'"), "Poseidon lives there.")
    answer = await ask("Customers in Atlantis")
    assert answer.reply.parts[0] == Text("No rows matched the filter: city = 'Atlantis'")
    assert "Poseidon" not in text_of(answer)


@pytest.mark.parametrize(
    "sentence", ["We have 4 customers.", "We have 500 customers.", sql(COUNT), ""]
)
async def test_a_sentence_that_the_rows_do_not_bear_out_is_dropped(ask, model, sentence):
    model.says(sql(COUNT), sentence)
    answer = await ask("Do we have 500 customers?")
    assert answer.reply.parts[0] == Text("The answer is 3.")


async def test_the_model_and_the_asker_are_told_of_rows_not_shown(start, model, shop_url):
    ask = await start("[limits]\nmodel_rows = 2", model=model, DATABASE_URL=shop_url)
    model.says(sql("SELECT name FROM customer ORDER BY id"), "Alder and Birch are among them.")
    answer = await ask("List the customers")
    assert "first 2 of 3 rows" in model.prompts[1]
    assert "Cedar" not in model.prompts[1]
    assert "first 2 of 3 rows" in text_of(answer)
    assert len(rows_of(answer)) == 3


async def test_the_row_cap_is_stated(start, shop_url):
    ask = await start("[limits]\nrows = 1\nexport_rows = 2", DATABASE_URL=shop_url)
    answer = await ask("/query SELECT name FROM customer")
    assert "cut off after 2 rows (limits.export_rows)" in text_of(answer)
    assert summary(answer)["results"][0]["truncated"] is True


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
async def test_the_model_is_told_the_date_in_the_channels_zone(start, model, shop_url, zone):
    toml = f'[channels."slack:C1"]\ntimezone = "{zone}"'
    ask = await start(toml, model=model, DATABASE_URL=shop_url)
    before = datetime.now(ZoneInfo(zone)).date()
    await ask("Sign-ups last month")
    assert any(
        str(day) in model.prompts[0] for day in (before, datetime.now(ZoneInfo(zone)).date())
    )


async def test_reserved_names_are_quoted_for_the_model(start, model, tmp_path):
    url = make_database(tmp_path / "odd.db", 'CREATE TABLE "order" ("from" TEXT)')
    await (await start(model=model, DATABASE_URL=url))("Where are orders from?")
    assert '"order" ("from"' in model.prompts[0]


async def test_columns_of_one_name_keep_both_values(ask):
    answer = await ask(
        "/query SELECT a.name, b.name FROM customer a JOIN customer b ON b.id = 3 LIMIT 1"
    )
    assert Table(("name", "name (2)"), (("Alder", "Cedar"),)) in answer.reply.parts


@pytest.mark.parametrize(
    ("message", "script", "words"),
    [
        ("hello!", [], "I answer questions about your data"),
        ("How is your day going?", ["CHAT"], "I answer questions about your data"),
        ("Who wrote Hamlet?", ["CANNOT"], "I can't answer that from the data"),
        ("Who wrote Hamlet?", ["Shakespeare wrote it in 1600."] * 2, "I answer only from the data"),
    ],
)
async def test_other_talk_gets_our_words_not_the_models(ask, model, message, script, words):
    model.says(*script)
    answer = await ask(message)
    assert words in text_of(answer)
    assert "Shakespeare" not in text_of(answer)
    assert (len(model.requests), answer.results) == (len(script), ())


@pytest.mark.parametrize(
    "question", ["help me count customers", "sources of revenue", "hi, count them"]
)
async def test_a_command_word_in_a_question_does_not_route_it(ask, model, question):
    model.says(sql(COUNT))
    assert rows_of(await ask(question)) == [[3]]


async def test_a_decimal_total_is_exact_everywhere(start, model):
    ask = await start(model=model, DATABASE_URL=server_url("mariadb"))
    model.says(sql("SELECT SUM(x) AS total FROM (SELECT 0.10 AS x UNION ALL SELECT 0.20) t"))
    answer = await ask("What is the total?")
    services = ask.app.services
    [turn] = await services.conversations.history("slack:C1", None)
    run = await services.runs.get(answer.run.id)
    assert "| 0.30 |" in text_of(answer)
    assert to_csv(answer.reply.parts[1]).decode("utf-8-sig") == "total\r\n0.30\r\n"
    assert turn.query.rows == run.queries[0].rows == (("0.30",),)
    assert summary(answer)["results"][0]["rows"] == [["0.30"]]


async def test_headers_are_words_and_the_csv_keeps_the_names(start, shop_url, model):
    query = (
        "SELECT customer_id, SUM(amount) AS mrr_usd, AVG(amount) AS avgPaid FROM payment GROUP BY 1"
    )
    ask = await start(model=model, DATABASE_URL=shop_url)
    model.says(sql(query))

    asked, own = await ask("Paid by customer"), await ask(f"/query {query}")

    assert "| Customer ID | MRR (USD) | Average paid |" in text_of(asked)
    assert "| customer_id | mrr_usd | avgPaid |" in text_of(own)
    table = next(part for part in asked.reply.parts if isinstance(part, Table))
    assert b"customer_id,mrr_usd,avgPaid" in to_csv(table)
