"""The whole application on Trino: a change explained, governed metrics, checks and health."""

import pytest

from tests.core.reports import test_why
from tests.core.tools import test_metrics
from tests.support.harness import text_of

pytestmark = [pytest.mark.integration, pytest.mark.slow]

sales, asking, shop = test_why.sales, test_why.asking, test_metrics.shop


@pytest.fixture
def engine():
    return "trino"


async def test_why_health_and_a_check(asking, sales):
    await test_why.test_the_reseller_is_named_and_not_its_region(asking, sales)
    ask = await asking()

    assert "3 tables, 1,2" in text_of(await ask("/health"))
    assert "gold" in text_of(await ask("/query SELECT id FROM account WHERE tier = 'golden'"))


async def test_governed_metrics(start, model, shop, engine):
    await test_metrics.test_each_kind_of_metric_has_the_right_value(start, model, shop, engine)
