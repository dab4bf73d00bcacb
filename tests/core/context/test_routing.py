import pytest

from tests.support.harness import rows_of, text_of
from tests.support.model_fake import sql


@pytest.fixture
def two_sources(shop_url, hr_url):
    return f'[sources.shop]\nurl = "{shop_url}"\n[sources.hr]\nurl = "{hr_url}"\n'


@pytest.fixture
async def ask(start, model, two_sources):
    return await start(two_sources, model=model)


async def test_words_choose_the_source_without_a_call(ask, model):
    model.says(sql("SELECT count(*) FROM employee"), "", sql("SELECT 1 FROM employee LIMIT 1"), "")
    assert rows_of(await ask("How many employees are there?")) == [[2]]
    assert rows_of(await ask("and last year?")) == [[1]]
    model.says(sql("SELECT count(*) FROM payment"), "")
    assert rows_of(await ask("How many payments did customers make?")) == [[3]]
    assert len(model.requests) == 6
    assert "TABLE customer" not in model.prompts[0]


async def test_a_tie_goes_to_the_model(ask, model):
    model.says("hr", sql("SELECT count(*) FROM employee"), "There are 2.")
    answer = await ask("How big is the team?")
    assert (rows_of(answer), answer.run.model_calls) == ([[2]], 3)
    assert "the model chose it" in answer.run.plan[0].action


async def test_a_query_in_place_of_a_sources_name_is_run(ask, model):
    model.says(sql("SELECT count(*) FROM employee"))
    assert rows_of(await ask("How big is the team?")) == [[2]]


@pytest.mark.parametrize(
    "text", ["hr: How big?", "/ask --source hr How big?", "/ask —source=HR How big?"]
)
async def test_a_source_can_be_named(ask, model, text):
    model.says(sql("SELECT count(*) FROM employee"))
    assert rows_of(await ask(text)) == [[2]]
    assert model.requests[0]["messages"][-1]["content"].endswith("Question: How big?")


async def test_an_unknown_source_is_named(ask):
    answer = await ask("How big?", source="hrr")
    assert answer.run.error == "There is no source named hrr. The sources here: shop, hr."


async def test_a_persons_query_finds_the_source_that_has_its_tables(ask):
    assert rows_of(await ask("/query SELECT town FROM office")) == [["Oslo"]]
    assert rows_of(await ask("/query SELECT count(*) FROM payment")) == [[3]]


async def test_a_dead_source_does_not_stop_the_others(start, model, two_sources, dead_port):
    dead = f'[sources.erp]\nurl = "mysql://reader:hunter22@127.0.0.1:{dead_port}/erp"'
    ask = await start(two_sources + dead, model=model)
    model.says(sql("SELECT count(*) FROM employee"))
    answer = await ask("How many employees are there?")
    assert rows_of(answer) == [[2]]
    assert "I left out erp" in text_of(answer)

    listing, named = await ask("sources"), await ask("erp: How many invoices?")
    assert [row[2] for row in rows_of(listing)] == ["2 tables", "2 tables", "unavailable"]
    assert named.run.outcome == "failed"
    assert all("hunter22" not in text_of(reply) for reply in (answer, listing, named))
