import shutil

import pytest

from core.grounding.dbt import RelationName, match_tables
from core.types.errors import SettingsError
from core.types.schema import Column, Schema, TableSchema
from tests.support.harness import text_of
from tests.support.jaffle_shop import WAREHOUSE_TARGET, fill_jaffle_shop, jaffle_target
from tests.support.model_fake import sql
from tests.support.sql_databases import new_database


@pytest.fixture
def jaffle(tmp_path):
    with new_database("sqlite", tmp_path) as database:
        fill_jaffle_shop(database)
        target = jaffle_target(tmp_path, metrics=False)
        yield f'[sources.shop]\nurl = "{database.url}"\ndbt = "{target}"\n'


async def prompt_for(ask, model):
    await ask("orders by status")
    return model.prompts[-1]


async def test_the_model_gets_what_dbt_knows(start, model, jaffle):
    prompt = await prompt_for(await start(jaffle, model=model), model)

    assert "This table has basic information about orders" in prompt
    assert "order_id INTEGER UNIQUE" in prompt
    assert "Values: 'placed', 'shipped', 'completed', 'return_pending', 'returned'" in prompt
    assert "orders.customer_id = customers.customer_id" in prompt
    staging = [line.split()[1] for line in prompt.splitlines() if "[staging]" in line]
    assert staging == ["raw_orders", "stg_orders"]


async def test_the_context_file_wins(start, model, jaffle, tmp_path):
    (tmp_path / "shop.yaml").write_text(
        "tables:\n  Orders:\n    columns: {amount: In cents.}\n  stg_orders: {status: current}"
    )

    prompt = await prompt_for(await start(jaffle + 'context = "shop.yaml"', model=model), model)

    assert "In cents." in prompt
    assert "Total amount (AUD) of the order" not in prompt
    assert "This table has basic information about orders" in prompt
    assert prompt.count("[staging]") == 1


async def test_a_new_manifest_needs_no_restart_and_half_of_one_is_ignored(
    start, model, jaffle, tmp_path
):
    ask, path = await start(jaffle, model=model), tmp_path / "target/manifest.json"
    whole = path.read_text()
    await prompt_for(ask, model)

    path.write_text(whole[:5000])
    assert "basic information about orders" in await prompt_for(ask, model)
    path.write_text(whole.replace("basic information about orders", "all there is about orders"))
    assert "all there is about orders" in await prompt_for(ask, model)


async def test_an_answer_says_so_if_no_manifest_could_ever_be_read(start, model, jaffle, tmp_path):
    (tmp_path / "target/manifest.json").write_text("[]")
    ask = await start(jaffle, model=model)
    model.says(sql("SELECT COUNT(*) FROM orders"))

    assert "cannot read the dbt manifest" in text_of(await ask("How many orders?"))


async def test_a_folder_without_a_manifest_stops_the_start(start, jaffle, tmp_path):
    shutil.rmtree(tmp_path / "target")

    with pytest.raises(SettingsError, match="Run dbt parse"):
        await start(jaffle)


async def test_a_description_that_names_something_hidden_is_left_out(start, model, jaffle):
    ask = await start(jaffle + 'hidden = ["orders.coupon_*"]', model=model)

    assert "coupon" not in await prompt_for(ask, model)


def test_doctor_lists_the_relations_that_match_no_table(shell, jaffle):
    report = " ".join(shell("doctor", toml=jaffle).stdout.split())

    assert "dbt describes 8 relations. These match no table" in report
    assert "main.stg_payments" in report
    assert "main.orders" not in report


@pytest.mark.parametrize(
    ("theirs", "ours", "expected"),
    [
        (["dbt_ann_marts.a"], ["marts.a", "raw.a"], ["marts.a"]),
        (["dev.a", "dev.b"], ["prod.a", "prod.b", "raw.a"], ["prod.a", "prod.b"]),
        (["raw.a", "dev.a"], ["raw.a", "a"], ["raw.a", "a"]),
        (["raw.a", "raw.x", "dev.a", "dev.b"], ["a", "b"], [None, None, "a", "b"]),
    ],
)
def test_relations_are_matched_across_targets(theirs, ours, expected):
    tables = [TableSchema(n, (Column("c", ""),), namespace=n.rpartition(".")[0]) for n in ours]
    names = [RelationName(*name.split(".")) for name in theirs]

    matched = match_tables(names, Schema("postgres", tuple(tables)))

    assert [matched[name].name if name in matched else None for name in names] == expected


@pytest.mark.parametrize("engine", ["postgres"])
async def test_schemas_narrow_a_source_and_keep_its_views(start, model, engine):
    with new_database(engine, None) as database:
        database.run(
            "CREATE SCHEMA marts; CREATE SCHEMA raw",
            "CREATE TABLE raw.accounts AS SELECT 1 AS account_id, 'a' AS domain",
            "CREATE VIEW marts.dim_accounts AS SELECT * FROM raw.accounts",
            "CREATE TABLE marts.dim_customers (id int)",
        )
        source = f'[sources.w]\nurl = "{database.url}"\ndbt = "{WAREHOUSE_TARGET}"\n'
        ask = await start(source + 'schemas = ["marts"]', model=model)

        prompt = await prompt_for(ask, model)
        assert "raw." not in prompt
        assert "account_id integer UNIQUE, domain text)" in prompt
        assert "marts.dim_customers (id integer) -- [deprecated]" in prompt
        assert (await ask("/query SELECT * FROM marts.dim_accounts")).results
        assert (await ask("/query SELECT * FROM raw.accounts")).run.error
        typo = await start(source + 'schemas = ["mart"]')
        assert "It has tables in: marts, raw" in (await typo("/query SELECT 1")).run.error
