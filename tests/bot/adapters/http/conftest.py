from contextlib import AsyncExitStack

import pytest

from core.types.reply import Text
from tests.support.http_api import served


@pytest.fixture
async def serve(make_settings, shop_url):
    """Takes what `make_settings` takes, and serves the small shop."""
    async with AsyncExitStack() as stack:

        async def start(toml="", *, routers=(), apart=False, clock=None, **variables):
            source = {} if "[sources" in toml else {"DATABASE_URL": shop_url}
            settings = make_settings(toml, **source, **variables)
            return await stack.enter_async_context(
                served(settings, routers, apart=apart, clock=clock)
            )

        yield start


@pytest.fixture
def ingested(monkeypatch):
    """The files that reach `/ingest`, by name. The knowledge graph has tests of its own."""
    files = {}

    async def ingest(call, _):
        for each in call.request.attachments:
            files[each.name] = await call.download(each, call.services.knowledge_options.file_bytes)
        return (Text(f"Read {', '.join(files)}"),)

    monkeypatch.setattr("core.commands.ask.ingest", ingest)
    return files
