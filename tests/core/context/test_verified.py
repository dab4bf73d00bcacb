import pytest

from core.types.errors import SettingsError
from core.types.reply import Choices
from tests.support.harness import rows_of, text_of

CONTEXT = """
verified:
  - questions: ["top {n} customers by payments", "the {n} best customers"]
    slots: {n: integer}
    example: {n: 2}
    query: >
      SELECT name FROM customer JOIN payment ON customer_id = customer.id
      GROUP BY customer.id ORDER BY sum(amount) DESC LIMIT :n
  - questions: ["customers in {city}"]
    slots: {city: customer.city}
    example: {city: Lyon}
    query: SELECT name FROM customer WHERE city = :city
  - questions: ["sign-ups since {day}"]
    slots: {day: date}
    query: SELECT name FROM customer WHERE signed_up >= :day
  - questions: ["payments > {amount}"]
    slots: {amount: number}
    query: SELECT count(*) FROM payment WHERE amount > :amount
  - questions: ["say {words}"]
    slots: {words: text}
    query: SELECT :words
"""


@pytest.fixture
def start_with(start, shop_url, tmp_path):
    def start_shop(context=CONTEXT, toml="", **variables):
        (tmp_path / "shop.yaml").write_text(context, encoding="utf-8")
        return start(toml, DATABASE_URL=shop_url, SCHEMA_CONTEXT_PATH="shop.yaml", **variables)

    return start_shop


async def test_a_known_wording_runs_with_no_model_call(start_with, model):
    ask = await start_with(model=model)
    for question, rows in [
        ("top 1 customers by payments", [["Alder"]]),
        ("  Top TWO customers by payments, please?", [["Alder"], ["Cedar"]]),
        ("1 best customers", [["Alder"]]),
        ("customers in quebec?", [["Birch"]]),
        ("Customers in “Lyon”", [["Cedar"]]),
        ("sign ups since 2026-04-01", [["Cedar"]]),
        ("payments > 10.25", [[2]]),
        (
            "say The O'Neil'); DROP TABLE customer; --x",
            [["The O'Neil'); DROP TABLE customer; --x"]],
        ),
    ]:
        answer = await ask(question)
        assert (rows_of(answer), answer.run.verified) == (rows, True), question
        assert "verified" in text_of(answer)
    assert model.requests == []


async def test_a_near_miss_is_never_a_match(start_with):
    ask = await start_with()
    for question in [
        "bottom 2 customers by payments",
        "top 2 customers by payments in Canada",
        "not the top 2 customers by payments",
        "top -2 customers by payments",
        "top 2.5 customers by payments",
        "top few customers by payments",
        "customers in debt",
        "customers not in Lyon",
        "sign-ups since 01/04/2026",
        "payments < 10",
        "payments >= 10",
        "payments > 10,5",
    ]:
        answer = await ask(question)
        assert (answer.results, answer.run.outcome) == ((), "declined"), question


async def test_without_a_model_it_says_how_to_get_one_and_offers_the_nearest(start_with):
    answer = await (await start_with())("Who are our best paying customers?")
    assert "OPENAI_API_KEY" in text_of(answer)
    assert "Ollama" in text_of(answer)
    [choices] = [part for part in answer.reply.parts if isinstance(part, Choices)]
    assert choices.options[0] == "top 2 customers by payments"


async def test_a_follow_up_sees_values_and_not_placeholders(start_with, model):
    ask = await start_with(model=model)
    await ask("customers in lyon")
    await ask("and their payments?")
    assert "WHERE city = 'Lyon'" in model.prompts[0]


async def test_a_verified_question_is_no_way_around_the_rules(start_with):
    ask = await start_with(toml='[people."slack:U1"]\nhidden = ["shop.payment"]')
    assert (await ask("top 2 customers by payments")).run.outcome == "refused"
    assert "payments" not in text_of(await ask("help"))


@pytest.mark.parametrize(
    ("context", "words"),
    [
        ("verified: [", "not valid YAML"),
        ('{\n // ours\n "description":"A shop"}', "not valid JSON"),
        ("verified: [{questions: ['a {n}'], slots: {n: text}, query: SELECT 1}]", "use its slot"),
        ("verifed: []", "verifed: there is no such setting"),
        ("verified: [{questions: ['top {n}'], query: SELECT 1}]", "each of its slots"),
        ("verified: [{questions: ['a {n}'], slots: {n: int}, query: x}]", "not int"),
    ],
)
async def test_a_bad_context_file_stops_the_start(start_with, context, words):
    with pytest.raises(SettingsError, match=rf"shop\.yaml.*{words}"):
        await start_with(context)


async def test_every_question_that_the_demo_suggests_is_answered(start):
    ask = await start("[limits]\nrequests_per_minute = 100")
    entries = ask.app.services.sources["demo"].context.verified
    assert len(entries) >= 15
    for entry in entries:
        answer = await ask(entry.suggestion)
        assert answer.run.verified, entry.suggestion
        assert answer.results[0][0].text == entry.query.strip()
        assert rows_of(answer), entry.suggestion
