"""What is sent to a model's endpoint, and which of its replies are used."""

from datetime import UTC, datetime

import pytest

from tests.support.harness import rows_of, text_of
from tests.support.model_fake import Raw, completion, sql

COUNT = "SELECT count(*) FROM customer"


@pytest.mark.parametrize(
    ("toml", "variables", "fields"),
    [
        ("", {}, {"model": "gpt-6-luna", "reasoning_effort": "none"}),
        ("", {"OPENAI_MODEL": "claude"}, {"model": "claude"}),
        ("temperature = 0.5", {"OPENAI_MODEL": "m"}, {"model": "m", "temperature": 0.5}),
        ('reasoning_effort = "low"', {}, {"model": "gpt-6-luna", "reasoning_effort": "low"}),
        ("", {"OLLAMA_LLM_MODEL": "m"}, {"model": "m", "temperature": 0, "max_tokens": 4000}),
    ],
)
async def test_each_endpoint_gets_the_fields_it_reads(
    start, model, shop_url, toml, variables, fields
):
    if "OLLAMA_LLM_MODEL" in variables:
        variables = {**variables, "OLLAMA_BASE_URL": model.url.removesuffix("/v1")}
    ask = await start(f"[model]\n{toml}", model=model, DATABASE_URL=shop_url, **variables)
    await ask("How many?")
    names = ("model", "temperature", "reasoning_effort", "max_tokens")
    assert {name: value for name, value in model.requests[0].items() if name in names} == fields
    assert model.requests[0]["max_completion_tokens"] == 4000


def test_ollama_is_recognised_at_the_openai_address(make_settings):
    assert make_settings(OPENAI_BASE_URL="http://gpu:11434/v1").endpoint.ollama
    assert not make_settings(OPENAI_BASE_URL="http://gpu:8000/v1").endpoint.ollama


@pytest.mark.parametrize("sources", [1, 2], ids=["writing", "choosing a source"])
@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (completion(f"```sql\n{COUNT}", "content_filter"), "cut the answer short"),
        (completion(sql(COUNT), "error"), "cut the answer short"),
        (completion(sql(COUNT), "RECITATION"), "cut the answer short"),
        (completion(f"{sql(COUNT)}\nNow only those in", "length"), "cut off"),
        (completion(COUNT, refusal="I can't help."), "refused"),
        (Raw(200, completion(sql(COUNT)).body | {"error": {"message": "Gone"}}), "Gone"),
    ],
)
async def test_a_reply_that_did_not_end_normally_never_runs(
    start, model, shop_url, sources, reply, words
):
    toml = "".join(f'[sources.s{n}]\nurl = "{shop_url}"\n' for n in range(sources))
    model.says(reply)
    answer = await (await start(toml, model=model))("How many customers are in Lyon?")
    assert words in answer.run.error
    assert answer.run.queries == ()


async def test_reasoning_and_control_tokens_are_not_run_or_posted(start, model, shop_url):
    model.says(
        f"<thought>{sql('SELECT 0')}</thought>{COUNT}<|im_end|>",
        "<scratchpad>Hmm.</scratchpad>There are 3 customers.<|eot_id|>",
    )
    answer = await (await start(model=model, DATABASE_URL=shop_url))("How many customers?")
    assert rows_of(answer) == [[3]]
    assert answer.reply.parts[0].text == "There are 3 customers."


@pytest.mark.parametrize(
    "reply", [sql(f"{COUNT} -- \ud83d"), f'{{"sql": "{COUNT} -- \\ud83d"}}'], ids=["text", "json"]
)
async def test_a_lone_surrogate_does_not_break_the_run(start, model, shop_url, reply):
    model.says(reply, "There are 3 customers \ud83d.")
    answer = await (await start(model=model, DATABASE_URL=shop_url))("How many customers?")
    assert (rows_of(answer), answer.run.error) == ([[3]], None)
    assert answer.reply.run_id


@pytest.mark.parametrize(
    ("day", "verdict"), [("2027-01-14", "attention"), ("2028-01-14", "Healthy")]
)
async def test_health_reports_a_shutdown_date(start, model, shop_url, day, verdict):
    model.listing = Raw(200, {"data": [{"id": "gpt-6-luna", "shutdown_date": day}]})
    now = datetime(2026, 12, 29, tzinfo=UTC)
    ask = await start(
        "[health]\nslow_seconds = 60", model=model, DATABASE_URL=shop_url, clock=lambda: now
    )
    report = text_of(await ask("/health"))
    assert f"gpt-6-luna shuts down on {day}" in report
    assert verdict in report
