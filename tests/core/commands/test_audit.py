import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace

import pytest

from bot.render.markdown import summary
from core.types.reply import File
from core.types.request import Press
from tests.support.harness import text_of
from tests.support.model_fake import completion, sql

SETTINGS = """admins = ["slack:UADMIN"]
[model]
share_rows = false
price = {input = 1000, cached = 100, output = 2000}
"""
ADMIN = {"user": "slack:UADMIN", "channel": "slack:UADMIN"}
ANN = {"user": "slack:UANN", "user_name": "Ann", "channel_name": "#sales"}
COUNT = "SELECT COUNT(*) FROM customer"


def partly_cached(text):
    reply = completion(text)
    reply.body["usage"]["prompt_tokens_details"] = {"cached_tokens": 60}
    return reply


def records(answer, table=0):
    result = summary(answer)["results"][table]
    return [dict(zip(result["columns"], row, strict=True)) for row in result["rows"]]


@pytest.fixture
def clock():
    return SimpleNamespace(now=datetime.now(UTC).replace(hour=12))


@pytest.fixture
async def ask(start, model, shop_url, clock):
    ask = await start(
        SETTINGS + "[limits]\nruns_listed = 2",
        model=model,
        DATABASE_URL=shop_url,
        clock=lambda: clock.now,
    )
    model.says(partly_cached(sql(COUNT)), partly_cached(sql(COUNT)), "CANNOT")
    first = await ask("How many customers?", **ANN)
    await ask("how many customers", user="slack:UBO")
    await ask("What is the weather?", **ANN)
    await ask("", press=Press("bad", first.run.id))
    return ask


async def test_usage_adds_up_questions_votes_tokens_and_money(ask):
    answer = await ask("/usage --by person", **ADMIN)

    ann, bo = records(answer)
    assert ann == {
        "person": "Ann",
        "id": "slack:UANN",
        "questions": 2,
        "failed": 0,
        "declined": 1,
        "thumbs up": 0,
        "thumbs down": 1,
        "tokens in": 140,
        "cached tokens": 60,
        "tokens out": 20,
        "cost": "0.186",
    }
    assert Decimal(bo["cost"]) == Decimal("0.066")
    assert [(r["times"], r["people"]) for r in records(answer, 1)] == [(2, 2)]
    assert [r["question"] for r in records(answer, 2)] == ["What is the weather?"]
    assert any(isinstance(part, File) and part.is_csv for part in answer.reply.parts)
    assert records(await ask("/usage --by channel", **ADMIN))[0]["channel"] == "#sales"
    assert records(await ask("/usage --by source", **ADMIN))[0]["questions"] == 3


async def test_totals_outlive_the_runs(ask, clock):
    since = clock.now.date()
    clock.now += timedelta(days=400)

    assert "Nothing has been asked" in text_of(await ask("/usage", **ADMIN))
    assert records(await ask(f"/usage --since {since}", **ADMIN))[0]["questions"] == 3


async def test_the_audit_has_every_run_with_the_tables_that_it_read(ask, clock):
    own = records(await ask("/runs all --person ann", **ADMIN))

    assert [(r["question"], r["tables read"], r["where"]) for r in own] == [
        ("What is the weather?", "", "#sales"),
        ("How many customers?", "shop.customer", "#sales"),
    ]
    assert len(records(await ask("/runs all --person slack:UBO", **ADMIN))) == 1
    tomorrow = clock.now.date() + timedelta(days=1)
    assert "no such runs" in text_of(await ask(f"/runs all --since {tomorrow}", **ADMIN))
    assert "a date like" in (await ask("/runs all --since 3/4/26", **ADMIN)).run.error


@pytest.mark.parametrize("command", ["/usage", "/runs all", "/runs --person ann"])
async def test_both_are_for_admins_alone(ask, command):
    assert "Only an admin" in (await ask(command)).run.error
    assert (await ask(command, user="slack:UADMIN")).reply.private


async def test_the_budget_stops_the_model_and_not_verified_questions(start, model, shop_url, clock):
    ask = await start(
        SETTINGS + "monthly_budget = 0.1",
        model=model,
        DATABASE_URL=shop_url,
        clock=lambda: clock.now,
    )
    model.says(sql(COUNT), sql(COUNT))
    await ask("How many customers?", **ADMIN)
    await ask("/verify", **ADMIN)

    assert "budget for the model is used up" in (await ask("How many payments?")).run.error
    assert (await ask("How many customers?")).run.verified
    assert len(model.requests) == 1
    clock.now += timedelta(days=31)
    assert (await ask("How many payments?")).results


def test_eval_names_what_was_fixed_and_what_broke(shell, model, shop_url, tmp_path):
    payments = "SELECT SUM(amount) FROM payment"
    cases = [{"question": "Customers?", "query": COUNT}, {"question": "Paid?", "query": payments}]
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))

    def evaluate(first, second, *options):
        model.says(sql(first), sql(second))
        return shell(
            "eval", "cases.jsonl", *options, toml=SETTINGS, model=model, DATABASE_URL=shop_url
        )

    (tmp_path / "before.json").write_text(evaluate(COUNT, COUNT, "--json").stdout)
    better = evaluate(COUNT, payments, "--compare", "before.json")
    mixed = evaluate(payments, payments, "--compare", "before.json")

    assert (better.returncode, mixed.returncode) == (0, 1)
    assert "Fixed line 2, wrong without one → right: Paid?" in better.stdout
    assert "Broke line 1, right → wrong without one: Customers?" in mixed.stdout
