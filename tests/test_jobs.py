import asyncio
from uuid import uuid4

import pytest

from bot.outlet import DeliveryError
from core.request import Request
from tests.support.model_fake import Held, sql
from tests.support.servers import server_url


class Recorder:
    def __init__(self, request, delivered):
        self.request, self.delivered = request, delivered

    async def open(self):
        return None

    async def progress(self, step):
        raise DeliveryError("progress is refused, and the answer must still arrive")

    preview = progress
    download = None

    async def deliver(self, reply):
        self.delivered.append(self.request.text)
        return ()


def recording(ask, delivered):
    ask.app.jobs.register("slack", lambda request: Recorder(request, delivered))
    return ask.app.jobs


def request(text, **fields):
    return Request(text=text, channel="slack:C1", user=f"slack:{uuid4().hex}", **fields)


@pytest.mark.parametrize("store", ["file", "redis"])
async def test_two_processes_answer_one_message_once(start, shop_url, store):
    variables = {"REDIS_URL": server_url("redis")} if store == "redis" else {}
    delivered, message = [], request("help")
    queues = [recording(await start(DATABASE_URL=shop_url, **variables), delivered) for _ in "ab"]
    for jobs in queues * 2:
        await jobs.submit(message)
    for jobs in queues:
        await jobs.drain()
    assert delivered == ["help"]


@pytest.mark.parametrize("threads", [("1", "1", "2"), (None, None, None)])
async def test_a_conversation_keeps_its_order_and_holds_up_no_other(
    start, model, shop_url, threads
):
    delivered = []
    jobs = recording(await start(model=model, DATABASE_URL=shop_url), delivered)
    model.says(held := Held(sql("SELECT 1")))
    for text, user, thread in zip(("slow", "help", "sources"), "AAB", threads, strict=True):
        await jobs.submit(Request(text=text, channel="slack:C1", user=user, thread=thread))
    async with asyncio.timeout(30):
        while not delivered:
            await asyncio.sleep(0.01)
    held.release.set()
    await jobs.drain()
    assert delivered == ["sources", "slow", "help"]
