"""The whole application on Trino: a change explained, governed metrics, checks and health."""

import pytest

from core.evaluation.grading import same_rows
from tests.core.reports import test_why
from tests.core.tools import test_metrics
from tests.support.harness import rows_of, text_of

pytestmark = [pytest.mark.integration, pytest.mark.slow]

sales, asking, shop = test_why.sales, test_why.asking, test_metrics.shop


@pytest.fixture
def engine():
    return "trino"


async def test_why_health_and_a_check(asking, sales):
    await test_why.test_the_reseller_is_named_and_not_its_region(asking, sales)
    ask = await asking("[limits]\nprobe_seconds = 60")
    [(rows,)] = sales.run("SELECT count(*) + 105 FROM sale")

    assert f"3 tables, {rows:,} rows" in text_of(await ask("/health"))
    answer = await ask("/query SELECT id FROM account WHERE tier = 'golden'")
    assert "'gold'" in " ".join(warning.message for warning in answer.run.warnings)


async def test_governed_metrics(start, model, shop):
    ask = await start(shop + "[limits]\nrequests_per_minute = 99", model=model)

    await test_metrics.governed(ask, model, ["median_order"])
    assert "not supported for Trino" in " ".join(model.prompts[-2:])
    for name, arguments, expected, _ in test_metrics.cases():
        if name not in ("buyers", "revenue_change", "orders_7_days"):
            continue
        where = arguments.get("where", "").replace("= '", "= DATE '")
        answer = await test_metrics.governed(ask, model, [name], **arguments | {"where": where})

        assert same_rows(rows_of(answer), expected), (name, arguments, text_of(answer))
