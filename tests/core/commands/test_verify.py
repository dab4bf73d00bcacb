"""Learning from the team."""

import json

import pytest

from core.grounding.context_file import read_context
from core.types.request import Press
from tests.support.harness import rows_of, text_of
from tests.support.model_fake import sql

QUESTION = "Which customer paid the most in 2026?"
MOST = "SELECT customer_id FROM payment GROUP BY customer_id ORDER BY sum(amount) DESC LIMIT 1"
FIRST = "SELECT name FROM customer WHERE id = 1"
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


async def kept(ask):
    return {k.question: k.query for k in await ask.app.services.saved_questions.of("shop")}


async def answered(ask, model, question, query, **fields):
    model.says(sql(query), "")
    return await ask(question, **fields)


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
    asked = await ask(form.format(FIRST, run=run), **ADMIN)
    assert all(shown in text_of(asked) for shown in (QUESTION, FIRST, MOST, "Shall I replace"))
    assert await kept(ask) == {QUESTION: MOST}
    await ask("yes", **ADMIN)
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


@pytest.mark.parametrize("command", [f"/query {FIRST}|/verify", f"/query SELECT 1|/verify {FIRST}"])
async def test_an_own_query_needs_a_wording_and_the_answer_before_it_is_left(ask, command):
    for message in command.split("|"):
        answer = await ask(message, **ADMIN)
    assert ("Say which question" in answer.run.error, await kept(ask)) == (True, {})
    await ask("/verify as our first customer", **ADMIN)
    assert await kept(ask) == {"our first customer": FIRST}


@pytest.mark.parametrize(
    "complaint", ["That's wrong, leave out France", "No, by name", "that can’t be right"]
)
async def test_a_complaint_is_offered_as_a_correction_of_its_question(ask, model, complaint):
    await answered(ask, model, complaint, FIRST)
    asked = await ask("/verify", **ADMIN)
    assert (asked.run.outcome, await kept(ask)) == ("asked back", {})
    assert f"“{QUESTION}”" in text_of(asked)
    assert FIRST in text_of(await ask("Yes.", **ADMIN))
    assert await kept(ask) == {QUESTION: FIRST}


@pytest.mark.parametrize("words", ["and in May?", "in May?", "without France", "und im Mai?"])
@pytest.mark.parametrize("form", ["/verify", "/verify {run}", "/verify accept {correction}"])
async def test_a_follow_up_is_never_kept_unasked(ask, model, words, form):
    run = (await answered(ask, model, words, FIRST)).run.id
    await ask("", press=Press("bad", run, FIRST))
    [correction] = await ask.app.services.corrections.waiting()
    answer = await ask(form.format(run=run, correction=correction.id), **ADMIN)
    assert ("as WORDING" in text_of(answer), await kept(ask)) == (True, {})


async def test_a_query_after_a_declined_question_leaves_other_entries_alone(ask, model):
    await ask("/verify", **ADMIN)
    model.says("CANNOT")
    await ask("Who came first?")
    assert "not answered by one query" in (await ask("/verify", **ADMIN)).run.error
    assert "“Who came first?”" in text_of(await ask(f"/verify {FIRST}", **ADMIN))
    await ask("/verify yes", **ADMIN)
    assert await kept(ask) == {QUESTION: MOST, "Who came first?": FIRST}


async def test_a_query_that_failed_does_not_let_the_old_answer_be_kept(ask):
    await ask("/verify SELECT nope FROM payment", **ADMIN)
    await ask("/verify", **ADMIN)
    assert await kept(ask) == {}


async def test_a_private_answer_is_the_last_answer_and_stays_private(
    start, model, shop_url, hr_url
):
    ask = await start(
        f'''admins = ["slack:ADMIN"]
        sources.shop.url = "{shop_url}"
        sources.hr.url = "{hr_url}"
        people."slack:ADMIN".sources = ["shop", "hr"]''',
        model=model,
    )
    await answered(ask, model, f"shop: {QUESTION}", MOST, **ADMIN)
    await answered(ask, model, "hr: top salary", "SELECT max(salary) FROM employee", **ADMIN)
    for message in ("/verify", "yes"):
        answer = await ask(message, **ADMIN)
        assert (answer.reply.private, "“top salary”" in text_of(answer)) == (True, True)
    assert await kept(ask) == {}


async def test_another_threads_answer_is_a_guess(ask):
    asked = await ask("/verify", thread="new", **ADMIN)
    assert ("another thread" in text_of(asked), await kept(ask)) == (True, {})


async def test_a_button_keeps_what_its_own_reply_showed_and_only_for_an_admin(ask):
    await ask("/verify", **ADMIN)
    asked = await ask(f"/verify as {QUESTION}\n{FIRST}", **ADMIN)
    await ask(f"/verify as {QUESTION}\nSELECT 2", **ADMIN)
    yes, no = (Press("choice", asked.run.id, number) for number in "12")
    assert "Only an admin" in (await ask("", press=yes)).run.error
    await ask("", press=no, **ADMIN)
    assert "Nothing is waiting" in (await ask("/verify yes", **ADMIN)).run.error
    assert await kept(ask) == {QUESTION: MOST}
    await ask("", press=yes, **ADMIN)
    assert await kept(ask) == {QUESTION: FIRST}


async def test_a_late_yes_does_not_replace_what_was_verified_since(ask):
    await ask("/verify", **ADMIN)
    early = await ask(f"/verify {FIRST}", **ADMIN)
    await ask("/verify SELECT 2", **ADMIN)
    await ask("yes", **ADMIN)
    assert "Shall I replace" in text_of(await ask(f"/verify yes {early.run.id}", **ADMIN))
    assert await kept(ask) == {QUESTION: "SELECT 2"}


async def test_a_correction_that_replaces_waits_until_the_yes(ask):
    await ask("/verify", **ADMIN)
    elsewhere = await ask(QUESTION, channel="slack:C2")
    await ask("", press=Press("bad", elsewhere.run.id, FIRST), channel="slack:C2")
    [correction] = await ask.app.services.corrections.waiting()
    answer = await ask(f"/verify accept {correction.id}", **ADMIN)
    assert (answer.reply.private, await kept(ask)) == (True, {QUESTION: MOST})
    assert await ask.app.services.corrections.waiting() == [correction]
    await ask("", press=Press("choice", answer.run.id, "1"), channel="slack:ADMIN", **ADMIN)
    assert await kept(ask) == {QUESTION: FIRST}
    assert await ask.app.services.corrections.waiting() == []


async def test_overruling_the_context_file_is_asked_about(start_shop, tmp_path):
    (tmp_path / "shop.yaml").write_text(
        "verified: [{questions: ['top {n}'], slots: {n: integer}, query: 'SELECT :n'}]"
    )
    ask = await start_shop(SCHEMA_CONTEXT_PATH="shop.yaml")
    assert "SELECT 3" in text_of(await ask(f"/verify as top 3\n{FIRST}", **ADMIN))
    assert await kept(ask) == {}


@pytest.mark.parametrize("query", [FIRST, FIRST.lower(), f"`{FIRST}`"])
async def test_a_query_on_the_wordings_line_is_no_part_of_the_wording(ask, query):
    await ask(f"/verify as our first customer {query}", **ADMIN)
    assert await kept(ask) == {"our first customer": query.strip("`")}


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
