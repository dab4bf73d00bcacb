"""Learning from the team."""

import json

import pytest

from core.analysis.context_file import read_context
from tests.support.harness import rows_of, text_of
from tests.support.model_fake import sql

QUESTION = "Which customer paid the most in 2026?"
MOST = "SELECT customer_id FROM payment GROUP BY customer_id ORDER BY sum(amount) DESC LIMIT 1"
ADMIN = {"user": "slack:ADMIN"}


@pytest.fixture
def start_shop(start, model, shop_url):
    def start_with(rules="", **variables):
        toml = f'admins = ["slack:ADMIN"]\n{rules}'
        return start(toml, model=model, DATABASE_URL=shop_url, **variables)

    return start_with


@pytest.fixture
async def ask(start_shop, model):
    ask = await start_shop()
    model.says(sql(MOST), "")
    await ask(QUESTION)
    model.requests.clear()
    return ask


async def test_a_verified_answer_costs_no_call_in_any_channel_after_a_restart(
    ask, start_shop, model
):
    assert "is now verified on shop" in text_of(await ask("/verify", **ADMIN))
    answer = await (await start_shop())(QUESTION.lower(), channel="slack:C2")
    assert (rows_of(answer), answer.run.verified, model.requests) == ([[1]], True, [])


async def test_only_an_admin_verifies(ask):
    for command in ("/verify", "/verify list", "/verify export"):
        assert "Only an admin" in (await ask(command)).run.error


@pytest.mark.parametrize(
    "near_miss",
    [
        "Which customer paid the least in 2026?",
        "Which customer paid the most in 2025?",
        "Which customer has not paid the most in 2026?",
    ],
)
async def test_a_near_miss_gets_it_as_an_example_only(ask, model, near_miss):
    await ask("/verify", **ADMIN)
    model.says(sql("SELECT 3"))
    answer = await ask(near_miss, channel="slack:C2")
    assert (rows_of(answer), answer.run.verified) == ([[3]], False)
    assert MOST in model.prompts[0]


async def test_an_unrelated_question_gets_no_example(ask, model):
    await ask("/verify", **ADMIN)
    await ask("List the cities", channel="slack:C2")
    assert MOST not in model.prompts[0]


@pytest.mark.parametrize("form", ["/verify {}", "/verify ```sql\n{}\n```", "/verify {run} {}"])
async def test_a_corrected_query_replaces_the_answer(ask, form):
    [[run, *_]] = rows_of(await ask("/runs"))
    await ask("/verify", **ADMIN)
    await ask(form.format("SELECT name FROM customer WHERE id = 1", run=run), **ADMIN)
    assert rows_of(await ask(QUESTION)) == [["Alder"]]
    assert len(rows_of(await ask("/verify list", **ADMIN))) == 1


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("/verify DELETE FROM payment", "read-only"),
        ("/verify SELECT nope FROM payment", "nope"),
        ("/verify as and by month?", "stands alone"),
        ("/verify as top {n}", "context file"),
        ("/verify as what are my orders", "each person"),
        ("/verify as paid last month ```SELECT '2026-11-01'```", "would go stale"),
        ("/verify 0123456789ab", "There is no run"),
        ("/verify remove 1234", "No verified question has that id"),
    ],
)
async def test_what_would_be_wrong_is_not_kept(ask, command, words):
    assert words in (await ask(command, **ADMIN)).run.error
    assert rows_of(await ask("/verify list", **ADMIN)) == []


async def test_a_removed_question_goes_to_the_model_again(ask, model):
    await ask("/verify", **ADMIN)
    [[kept_id, *_]] = rows_of(await ask("/verify list", **ADMIN))
    await ask(f"/verify remove {kept_id}", **ADMIN)
    await ask(QUESTION)
    assert len(model.requests) == 1


async def test_an_example_never_shows_what_is_hidden(ask, start_shop, model):
    await ask("/verify", **ADMIN)
    narrow = await start_shop('[people."slack:U2"]\nhidden = ["shop.payment.amount"]')
    await narrow("Which customer paid the least in 2026?", user="slack:U2", channel="slack:C2")
    assert "amount" not in model.prompts[0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "shop.yaml",
            "# ours\ndescription: A shop\nverified:\n  - {questions: [no], query: SELECT 1}\n",
        ),
        ("shop.yaml", "# ours"),
        ("shop.yaml", "# ours\ndefinitions: null\nverified: ~\n"),
        ("shop.yaml", json.dumps({"description": "# ours"}, indent="\t")),
        ("shop.json", "# ours\ndescription: A shop\n"),
        ("shop.json", json.dumps({"description": "# ours"}, indent="\t")),
    ],
)
async def test_export_adds_to_the_context_file_and_loses_nothing(
    ask, start_shop, tmp_path, name, content
):
    (path := tmp_path / name).write_text(content)
    before = read_context(path)
    await ask("/verify", **ADMIN)
    assert "has no context file" in text_of(await ask("/verify export", **ADMIN))
    with_file = await start_shop(SCHEMA_CONTEXT_PATH=name)
    for _ in range(2):
        await with_file("/verify export", **ADMIN)
    *kept, added = read_context(path).verified
    assert (added.questions, added.query, tuple(kept)) == ((QUESTION,), MOST, before.verified)
    assert "# ours" in path.read_text()
