"""Questions back, and questions that take several steps."""

import pytest

from core.types.reply import Chart, Choices, Query, Text
from tests.support.harness import make_database, rows_of, text_of
from tests.support.model_fake import sql

ASKING = "ASK: Best by what? | by total paid | by number of payments"
ERP = """
CREATE TABLE invoice (id INTEGER PRIMARY KEY, payer TEXT, total REAL);
INSERT INTO invoice VALUES (1, 'Alder', 5), (2, 'Birch', 7), (3, 'Cedar', 100);
"""
PLAN = "1. shop: Which customers are in Canada?\n2. erp: What do their invoices total?"
QUESTION = "What is the invoice total of the customers in Canada?"
CANADIANS = "SELECT name FROM customer WHERE country = 'Canada'"
THEIR_TOTAL = "SELECT sum(total) FROM invoice WHERE payer IN (:step1_name)"


@pytest.fixture
def start_both(start, model, shop_url, tmp_path):
    erp = make_database(tmp_path / "erp.sqlite", ERP)
    sources = f'[sources.shop]\nurl = "{shop_url}"\n[sources.erp]\nurl = "{erp}"\n'
    return lambda toml="": start(sources + toml, model=model)


@pytest.mark.parametrize("choice", ["2", "By number of payments.", "number of payments"])
async def test_an_ambiguous_question_gets_one_back(start, model, shop_url, choice):
    ask = await start(model=model, DATABASE_URL=shop_url)
    model.says(ASKING, sql("SELECT count(*) FROM payment"))
    asked = await ask("Who is our best customer?")
    assert asked.reply.parts == (
        Choices("Best by what?", ("by total paid", "by number of payments")),
    )
    answer = await ask(choice)
    assert answer.run.question == "Who is our best customer? (by number of payments)"
    assert model.requests[1]["messages"][-1]["content"].endswith(answer.run.question)
    assert rows_of(answer) == [[3]]


async def test_an_answer_in_other_words_is_read_with_the_question(start, model, shop_url):
    ask = await start(model=model, DATABASE_URL=shop_url)
    model.says(ASKING)
    await ask("Who is our best customer?")
    await ask("the oldest")
    said = [message["content"] for message in model.requests[1]["messages"][1:]]
    assert said[:2] == ["Who is our best customer?", ASKING]
    assert said[2].endswith("the oldest")


@pytest.mark.parametrize(
    ("reply", "part"),
    [
        ("ASK: Which country do you mean?", Text("Which country do you mean?")),
        ("ASK: It was $4.2M. Which year? | 2025 | 2026", Choices("Which year?", ("2025", "2026"))),
        ("ASK: The 17% rise? | net | gross, at $9", Choices("Which do you mean?", ("net",))),
    ],
)
async def test_a_question_back_states_no_figure(start, model, shop_url, reply, part):
    model.says(reply)
    answer = await (await start(model=model, DATABASE_URL=shop_url))("How were sales?")
    assert answer.reply.parts == (part,)


@pytest.mark.parametrize("share_rows", ["true", "false"])
async def test_rows_pass_from_step_to_step_without_being_retyped(start_both, model, share_rows):
    ask = await start_both(f"[model]\nshare_rows = {share_rows}")
    model.says(PLAN, sql(CANADIANS), sql(THEIR_TOTAL))
    answer = await ask(QUESTION)
    assert [(p.source, p.text) for p in answer.reply.parts if isinstance(p, Query)] == [
        ("shop", CANADIANS),
        ("erp", THEIR_TOTAL.replace(":step1_name", "'Alder', 'Birch'")),
    ]
    assert (answer.results[-1][1].rows, answer.run.warnings) == (((12,),), ())
    assert ("Alder" in "".join(model.prompts)) == (share_rows == "true")


async def test_a_step_that_ignores_the_one_before_is_flagged(start_both, model):
    model.says(PLAN, sql(CANADIANS), sql("SELECT sum(total) FROM invoice"))
    assert "does not use the rows" in text_of(await (await start_both())(QUESTION))


async def test_a_step_with_no_rows_ends_the_question(start_both, model):
    model.says(PLAN, sql(f"{CANADIANS} AND id > 9"), sql(THEIR_TOTAL))
    answer = await (await start_both())(QUESTION)
    assert text_of(answer).startswith("No rows matched")
    assert len(model.requests) == 2


async def test_steps_are_bounded(start_both, model):
    model.says("\n".join(f"{n}. shop: more" for n in range(1, 5)))
    assert "takes 4 steps" in (await (await start_both())(QUESTION)).run.error


async def test_a_private_step_makes_the_whole_answer_private(start_both, model):
    ask = await start_both('[people."slack:U1"]\nsources = ["shop"]')
    model.says(PLAN, sql(CANADIANS), sql(THEIR_TOTAL))
    assert (await ask(QUESTION)).reply.private


TOTAL = "SELECT sum(amount) AS paid FROM payment WHERE amount > 5"


@pytest.fixture
async def answered(start, model, shop_url):
    ask = await start(model=model, DATABASE_URL=shop_url)
    model.says(sql(TOTAL), "")
    await ask("What was paid?", thread="t")
    return lambda text, **fields: ask(text, thread="t", **fields)


async def test_an_explanation_rests_on_the_earlier_answer_and_runs_nothing(answered, model):
    said = "I took the SUM of amount FROM payment, for payments above 5. That gives 37.75."
    model.says(f"SAY: {said}")
    answer = await answered("Explain how you calculated that")
    assert '["37.75"]' in model.prompts[2]
    assert (answer.reply.parts, answer.run.queries) == ((Text(said),), ())


async def test_an_opinion_may_not_bring_a_number_of_its_own(answered, model):
    model.says(*["SAY: Yes, the industry's average is 31."] * 2)
    assert "31" not in text_of(await answered("Is that good?"))


async def test_a_refusal_gives_its_reason(answered, model):
    model.says("CANNOT: No table records refunds.")
    answer = await answered("How much was refunded?")
    assert (answer.reply.parts[0], answer.run.outcome) == (
        Text("No table records refunds."),
        "declined",
    )


@pytest.mark.parametrize(
    ("reply", "asked", "made"),
    [
        ("SCHEDULE: every Monday at 9:00 | this", "Shall I post “What was paid?”", "Monday"),
        ("WATCH: below 37.75 | this", "Shall I check “What was paid?”", "below 37.75"),
    ],
)
async def test_a_schedule_is_made_only_by_the_askers_yes(answered, model, reply, asked, made):
    model.says(reply, reply)
    proposal = await answered("Keep us posted on this")
    assert proposal.reply.parts[0].prompt.startswith(asked)
    assert text_of(await answered("no")) == "I scheduled nothing."
    await answered("Keep us posted after all")
    await answered("yes", user="slack:U2")
    assert made not in text_of(await answered("/schedule", user="slack:U2"))
    await answered("/query SELECT 1", user="slack:U2")

    confirmed = text_of(await answered("Yes!"))
    assert made in confirmed
    assert TOTAL in confirmed


async def test_a_chart_is_never_titled_with_a_follow_up(answered, model):
    by_customer = sql("SELECT name, id * 7 AS paid FROM customer")
    model.says(by_customer, "Cedar leads.\nTITLE: Payments by customer", by_customer, "")
    answers = [await answered("and split by customer?") for _ in range(2)]
    titles = [part.title for a in answers for part in a.reply.parts if isinstance(part, Chart)]
    assert titles == ["Payments by customer", ""]
