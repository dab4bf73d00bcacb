"""Each failure gets one plain reply with its cause and the next step."""

import asyncio
import logging

import pytest

from bot.app.logs import RedactingFormatter
from core.types.reply import Notice
from tests.support.harness import rows_of, text_of
from tests.support.model_fake import Held, Raw, sql

KEY = "sk-not-a-real-key"


def error(status, message="failed", code=None):
    return Raw(status, {"error": {"message": message, "code": code}})


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (error(429), "rate limit"),
        (error(429, code="insufficient_quota"), "run out of credit"),
        (Raw(429, {"error": {"type": "insufficient_quota", "code": "other"}}), "run out of credit"),
        (error(429, code="project_spend_limit_exceeded"), "spending limit"),
        (error(402), "run out of credit"),
        (error(400, "Your credit balance is too low"), "run out of credit"),
        (error(403, "Project has no access"), "no access to gpt-6-luna"),
        (error(400, "API key not valid"), "Check OPENAI_API_KEY"),
        (error(200, "Provider returned error", 502), "server failed (502)"),
        (error(200, "Overloaded \ud83d"), "rejected the request: Overloaded"),
        (error(401, f"Incorrect key {KEY}"), "Check OPENAI_API_KEY"),
        (error(404), "has no model gpt-6-luna"),
        (error(400, f"bad request for {KEY}"), "rejected the request: bad request for ***"),
        (error(503), "server failed (503)"),
        (Raw(200, "<html>Log in</html>"), "no chat completion"),
        (Raw(200, {"choices": []}), "no chat completion"),
        (Raw(200, {}), "no chat completion"),
    ],
)
async def test_a_model_that_fails(start, model, shop_url, response, words):
    ask = await start(model=model, DATABASE_URL=shop_url, OPENAI_API_KEY=KEY)
    model.says(*[response] * 3)
    answer = await ask("How many customers?")
    assert answer.reply.parts == (Notice(answer.run.error, "error"),)
    assert words in answer.run.error
    assert KEY not in answer.run.error


async def test_a_passing_429_is_waited_out(start, model, shop_url):
    model.says(error(429), sql("SELECT 7"))
    assert rows_of(await (await start(model=model, DATABASE_URL=shop_url))("Seven?")) == [[7]]


async def test_a_model_that_hangs(start, model, shop_url):
    ask = await start("[limits]\nmodel_seconds = 0.3", model=model, DATABASE_URL=shop_url)
    model.says(Held(""), Held(""))
    assert "timed out after 0.3 s" in (await ask("How many customers?")).run.error


async def test_a_model_that_is_down(start, shop_url, dead_port):
    ollama = {"OLLAMA_BASE_URL": f"http://127.0.0.1:{dead_port}", "OLLAMA_LLM_MODEL": "small"}
    answer = await (await start(DATABASE_URL=shop_url, **ollama))("How many customers?")
    assert "cannot be reached" in answer.run.error
    assert "OLLAMA_BASE_URL" in answer.run.error


async def test_a_dropped_connection_is_not_called_a_timeout(start, shop_url):
    async def hang_up(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(hang_up, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        ask = await start(DATABASE_URL=shop_url, OPENAI_BASE_URL=url)
        assert "cannot be reached" in (await ask("How many customers?")).run.error


async def test_the_rows_survive_a_failure_of_the_second_call(start, model, shop_url):
    model.says(sql("SELECT count(*) FROM customer"), *[error(500)] * 3)
    answer = await (await start(model=model, DATABASE_URL=shop_url))("How many customers?")
    assert (rows_of(answer), answer.run.error) == ([[3]], None)
    assert "have no summary" in text_of(answer)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "empty"),
        (" \n\t", "empty"),
        ("/ask", "The question is empty"),
        ("/query  ", "The query is empty"),
        ("x" * 1_000_000, "the limit is 12,000"),
        ("/qeury SELECT 1", "Did you mean /query?"),
        ("/", "Say help"),
        ("/runs \udcff", "There is no run"),
    ],
    ids=range(8),
)
async def test_a_message_that_cannot_be_used(start, model, shop_url, text, words):
    answer = await (await start(model=model, DATABASE_URL=shop_url))(text)
    assert words in answer.run.error
    assert model.requests == []
    assert len(answer.run.question) <= 12_000


async def test_a_fault_of_ours_shows_no_trace_and_logs_no_secret(start, model, shop_url, caplog):
    ask = await start(model=model, DATABASE_URL=shop_url, OPENAI_API_KEY=KEY)

    async def broken(*_):
        raise RuntimeError(f"{KEY} at postgresql://me:hunter22@db/x \x1b[2J")

    ask.app.services.sources["shop"].source.vet = broken
    with caplog.at_level(logging.ERROR):
        answer = await ask("/query SELECT 1")
    assert f"find run {answer.run.id} in the log" in answer.run.error
    logged = RedactingFormatter(ask.app.services.redact).format(caplog.records[0])
    assert "RuntimeError: *** at postgresql://me:***@db/x \\x1b[2J" in logged


async def test_each_person_has_a_rate_limit(start, shop_url):
    ask = await start("[limits]\nrequests_per_minute = 2", DATABASE_URL=shop_url)
    errors = [(await ask("help", channel=f"slack:C{n}")).run.error for n in range(3)]
    assert errors[:2] == [None, None]
    assert "rate limit of 2 requests a minute" in errors[2]
    assert (await ask("help", user="slack:U2")).run.error is None


@pytest.mark.parametrize(("limit", "calls"), [("run_tokens = 10", 0), ("run_steps = 5", 1)])
async def test_a_run_has_a_budget(start, model, shop_url, limit, calls):
    ask = await start(f"[limits]\n{limit}", model=model, DATABASE_URL=shop_url)
    model.says(*[sql("SELECT count(* FROM customer")] * 3)
    answer = await ask("How many customers?")
    assert f"limits.{limit.split()[0]}" in answer.run.error
    assert len(model.requests) == calls
