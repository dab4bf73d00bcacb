"""The real application behind a real HTTP server, on a loopback port of its own."""

import json
from contextlib import asynccontextmanager
from dataclasses import dataclass
from uuid import uuid4

import httpx2

from bot.adapters.http.adapter import HttpAdapter
from bot.adapters.http.api import build_api, listening_socket, serving
from bot.app.wiring import App, open_app
from core.types.request import Request

TOKEN = "a-token-for-tests"
CONVERSATION = "page-" + "0" * 32


@dataclass
class Served:
    app: App
    adapter: HttpAdapter
    url: str
    client: httpx2.AsyncClient

    async def run(self, text, thread_id="t", **context):
        body = {"request": text, "thread_id": thread_id, "context": context}
        response = await self.client.post("/agents/run", json=body)
        assert response.status_code == 200, response.text
        return response.json()

    async def on_page(self, text, files=(), entry=None):
        """Sends a message, with files as pairs of a name and bytes, as the chat page does."""
        message = json.dumps({"text": text, "file_names": [name for name, _ in files]})
        return await self.client.put(
            f"/chat/conversations/{CONVERSATION}/entries/{entry or uuid4().hex}",
            data={"message": message},
            files=[("files", ("file", data)) for _, data in files],
        )

    async def elsewhere(self, text, channel="slack:C1", user="slack:U1", **fields):
        request = Request(text=text, channel=channel, user=user, **fields)
        return await self.app.assistant.answer(request)


@asynccontextmanager
async def served(settings, routers=(), *, apart=False, clock=None):
    """`apart` has an adapter answer that knows of no waiting caller, as a worker's would."""
    async with open_app(settings, *[clock] if clock else []) as app:
        adapter = HttpAdapter(app, settings)
        sender = (HttpAdapter(app, settings) if apart else adapter).sender
        for platform in ("http", "token"):
            app.queue.register(platform, sender)
        listener = listening_socket("127.0.0.1", 0, settings)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        async with (
            serving(build_api(app, settings, adapter, routers), listener),
            httpx2.AsyncClient(base_url=url, trust_env=False, verify=False, timeout=60) as client,
        ):
            yield Served(app, adapter, url, client)
