import asyncio
from contextlib import ExitStack
from functools import cache

import pytest

from core.sources.source import SourcePolicy
from core.sources.sql.source import SqlSource
from core.types.options import Limits
from tests.support.sql_cases import POLICY, fill_shop
from tests.support.sql_databases import ENGINES, new_database


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(scope="session")
def shops(tmp_path_factory):
    """Databases that many tests share, and so must not change."""
    with ExitStack() as stack:

        @cache
        def shop_on(engine, secret):
            database = stack.enter_context(new_database(engine, tmp_path_factory.mktemp("shop")))
            return fill_shop(database, secret)

        yield shop_on


@pytest.fixture
def shop(engine, shops):
    return shops(engine, "alpha")


@pytest.fixture
def database(engine, tmp_path):
    with new_database(engine, tmp_path) as empty:
        yield empty


@pytest.fixture
async def connect():
    sources = []

    def open_source(url, policy=None, **limits):
        sources.append(SqlSource("shop", url, Limits(**limits), policy or SourcePolicy()))
        return sources[-1]

    yield open_source
    for source in sources:
        await source.close()


@pytest.fixture(scope="session")
def shop_sources(shops):
    """Shared, to read each catalog once."""
    sources = []

    @cache
    def source_on(engine, secret):
        sources.append(SqlSource("shop", shops(engine, secret).url, Limits(), POLICY))
        return sources[-1]

    yield source_on
    for source in sources:
        asyncio.run(source.close())


@pytest.fixture
def source(engine, shop_sources):
    return shop_sources(engine, "alpha")
