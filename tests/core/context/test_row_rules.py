"""Whom a row rule binds, and that no route leads around it."""

import pytest

from core.types.errors import SettingsError
from core.types.request import Press
from tests.support.harness import rows_of, text_of
from tests.support.model_fake import calls, sql

NAMES = "/query SELECT name FROM customer ORDER BY 1"
FRENCH = """rows = {"shop.customer" = "country = 'France'"}"""
REP = f'[people."slack:UREP"]\n{FRENCH}\n'
DIRECT = {"channel": "slack:UREP", "user": "slack:UREP"}


def names(answer):
    return [name for (name,) in rows_of(answer)]


async def test_a_person_gets_only_their_rows_and_is_told_so(start, shop_url):
    ask = await start(REP, DATABASE_URL=shop_url)

    own, other = await ask(NAMES, user="slack:UREP"), await ask(NAMES)

    assert names(own) == ["Cedar"]
    assert "limit this answer to customer where country = 'France'" in text_of(own)
    assert not own.reply.private
    assert names(other) == ["Alder", "Birch", "Cedar"]
    assert "limit" not in text_of(other)


async def test_roles_add_up_and_the_channel_narrows_them(start, shop_url):
    ask = await start(
        f"""
        [roles."slack:SFR"]\n{FRENCH}
        [roles."slack:SHFX"]\nrows = {{"shop.customer" = "city = 'Halifax'"}}
        [channels."slack:CLATE"]\nrows = {{"shop.customer" = "signed_up > '2026-03-10'"}}
        """,
        DATABASE_URL=shop_url,
    )
    both = ("slack:SFR", "slack:SHFX")

    assert names(await ask(NAMES, roles=both, **DIRECT)) == ["Alder", "Cedar"]
    assert names(await ask(NAMES, roles=both, channel="slack:CLATE")) == ["Cedar"]
    assert names(await ask(NAMES, channel="slack:CLATE")) == ["Birch", "Cedar"]


async def test_a_channels_rule_closes_the_table_where_no_rule_decides(start, shop_url):
    ask = await start(
        f"""
        [channels."slack:CFR"]\n{FRENCH}
        [channels."slack:CPAY"]\nrows = {{"shop.payment" = "amount > 8"}}
        [channels."slack:CALL"]\ntables = ["shop.customer"]
        {REP}
        """,
        DATABASE_URL=shop_url,
    )

    for place in ("slack:C1", "slack:U1", "slack:CPAY"):
        assert "hidden here" in (await ask(NAMES, channel=place)).run.error
    assert names(await ask(NAMES, channel="slack:CALL")) == ["Alder", "Birch", "Cedar"]
    elsewhere = await ask(NAMES, user="slack:UREP")
    assert (names(elsewhere), elsewhere.reply.private) == (["Cedar"], True)


async def test_a_channels_rule_that_names_the_asker_is_answered_privately(start, shop_url):
    own = '[channels."slack:C1"]\nrows = {"shop.customer" = "email = :asker_email"}'
    ask = await start(own, DATABASE_URL=shop_url)

    answer = await ask(NAMES, user_email="birch@mail.example")

    assert (names(answer), answer.reply.private) == (["Birch"], True)
    assert names(await ask(NAMES)) == []
    assert names(await ask(NAMES, user_email="' OR '1'='1")) == []


async def test_a_role_in_doubt_closes_what_it_limits(start, shop_url):
    ask = await start(f'[roles."slack:SFR"]\n{FRENCH}', DATABASE_URL=shop_url)

    closed = await ask(NAMES, unknown_roles=("slack:*",))
    spared = await ask("/query SELECT COUNT(*) FROM payment", unknown_roles=("slack:*",))

    assert "could not read the groups" in closed.run.error
    assert rows_of(spared) == [[3]]


async def test_no_other_row_reaches_the_model_or_the_reply(start, shop_url, model, tmp_path):
    (tmp_path / "shop.yaml").write_text(
        "verified:\n- questions: ['customers in {city}']\n  slots: {city: customer.city}\n"
        "  query: SELECT name FROM customer WHERE city = :city\n"
    )
    ask = await start(REP, model=model, DATABASE_URL=shop_url, SCHEMA_CONTEXT_PATH="shop.yaml")
    await ask.app.services.sources["shop"].grounder.prepare()
    earlier = await ask(NAMES)
    looks = calls(
        ("describe_table", {"table": "customer"}),
        ("sample_values", {"table": "customer", "column": "city"}),
        ("search_schema", {"words": "halifx"}),
        ("run_query", {"query": "SELECT * FROM customer"}),
    )
    misspelt = sql("SELECT name FROM customer WHERE city = 'Halifx'")
    model.says(looks, misspelt, misspelt)

    answers = [
        await ask(text, user="slack:UREP")
        for text in (
            "Who is in halifax?",
            "customers in halifax",
            "/schema customer",
            "/validate shop",
            "/health",
            f"/runs {earlier.run.id}",
        )
    ]
    answers.append(await ask("", user="slack:UREP", press=Press("csv", earlier.run.id)))

    seen = " ".join([*model.prompts, *map(text_of, answers)])
    assert "Lyon" in seen
    assert [
        word for word in ("Alder", "Birch", "Halifax", "Québec", "Canada") if word in seen
    ] == []
    assert "limit this to part of customer" in text_of(answers[4])


async def test_a_schedule_runs_under_its_owners_rule(start, shop_url):
    ask = await start(REP, DATABASE_URL=shop_url)
    await ask("/schedule SELECT name FROM customer daily at 9:00", **DIRECT)
    [made] = await ask.app.services.schedules.entries()

    post = await ask(f"/schedule run {made}", unprompted=True, **DIRECT)

    assert names(post) == ["Cedar"]
    assert "limit this answer" in text_of(post)


async def test_a_record_search_has_its_own_index(knowing, tmp_path):
    (tmp_path / "shop.yaml").write_text(
        "search:\n  customers: {query: 'SELECT id, name, city FROM customer'}"
    )
    ask = await knowing(REP, SCHEMA_CONTEXT_PATH="shop.yaml")

    assert "Alder" in text_of(await ask("/search Halifax"))
    assert "Alder" not in text_of(await ask("/search Halifax", **DIRECT))
    assert "Cedar" in text_of(await ask("/search Lyon", **DIRECT))


async def test_the_model_is_told_who_asks(start, shop_url, model):
    ask = await start(model=model, DATABASE_URL=shop_url)

    await ask("my payments", user_name="Ann Alder", user_email="alder@mail.example")

    system, question = model.requests[0]["messages"]
    assert '["Ann Alder", "alder@mail.example", "slack:U1"]' in question["content"]
    assert "Ann" not in system["content"]


async def test_a_rule_for_no_table_closes_the_source(start, shop_url):
    typo = '[people."slack:UREP"]\nrows = {"shop.custmer" = "id = 1"}'
    ask = await start(typo, DATABASE_URL=shop_url)

    assert "custmer" in (await ask(NAMES, **DIRECT)).run.error


async def test_a_rule_on_a_graph_stops_the_start(start):
    with pytest.raises(SettingsError, match="which is a graph"):
        await start('[people."slack:U1"]\nrows = {"demo_graph.Customer" = "id = 1"}')


async def test_hidden_takes_patterns(start, hr_url):
    ask = await start(
        f'[sources.hr]\nurl = "{hr_url}"\nhidden = ["off*", "tmp_*"]\n'
        '[channels."slack:C1"]\nhidden = ["hr.*.sal*"]'
    )

    assert "hidden" in (await ask("/query SELECT * FROM office")).run.error
    for place in ("slack:C1", "slack:C2"):
        assert rows_of(await ask("/query SELECT * FROM employee", channel=place))[0] == [1, "Rowan"]


async def test_a_table_that_depends_on_the_asker_through_another_is_private_too(start, shop_url):
    rules = """[channels."slack:C1".rows]
    "shop.customer" = "email = :asker_email"
    "shop.payment" = "customer_id IN (SELECT id FROM customer)"
    """
    ask = await start(rules, DATABASE_URL=shop_url)

    answer = await ask("/query SELECT amount FROM payment", user_email="cedar@mail.example")

    assert (rows_of(answer), answer.reply.private) == ([[7.25]], True)
