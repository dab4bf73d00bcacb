"""The application with an empty knowledge graph, for the benchmarks of the specialists."""

import os
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

from platformdirs import user_cache_path

from bot.app.settings import load_settings
from bot.app.wiring import open_app
from core.types.request import Attachment, Request

ENGINES = {"embedded graph": {}}
if url := os.environ.get("THREADQUERY_TEST_KNOWLEDGE_URL"):
    ENGINES["Neo4j"] = {"KNOWLEDGE_URL": url}


@asynccontextmanager
async def knowledge_app(**variables):
    """Gives `ask(text, files, channel)`. The throw-away Neo4j is emptied first."""
    with tempfile.TemporaryDirectory() as folder:
        models = user_cache_path("threadquery-benchmarks", ensure_exists=True)
        Path(folder, "models").symlink_to(models)
        settings = load_settings({"THREADQUERY_HOME": folder, **variables}, Path(folder))
        async with open_app(settings) as app:

            async def ask(text, files=None, channel="terminal:bench"):
                data = {name: content.encode() for name, content in (files or {}).items()}

                async def download(attachment, _):
                    return data[attachment.name]

                attached = tuple(Attachment(name, len(data[name]), name) for name in data)
                request = Request(
                    text=text, channel=channel, user=channel, operator=True, attachments=attached
                )
                answer = await app.assistant.answer(request, None, download)
                assert not answer.run.error, answer.run.error
                return answer

            ask.app, ask.library = app, app.services.knowledge.documents
            if "KNOWLEDGE_URL" in variables:
                await ask.library.graph.connection.define(
                    "MATCH (n:Document|Revision|Passage|Entity) "
                    "CALL (n) { DETACH DELETE n } IN TRANSACTIONS OF 500 ROWS"
                )
            yield ask
