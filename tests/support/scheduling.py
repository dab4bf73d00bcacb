"""A scheduler under a controlled clock, with a platform that records what is posted."""

import pytest

from bot.render.markdown import to_markdown
from bot.scheduler import Scheduler
from core.types.request import Request
from tests.support.harness import rows_of


class Platform:
    def __init__(self):
        self.posts, self.faults, self.request_ids = [], {}, []

    async def request_in(self, channel, user):
        return Request(text="", channel=channel, user=user, unprompted=True)

    def sender(self, request):
        platform = self

        class Outlet:
            async def deliver(self, reply):
                if fault := platform.faults.get(request.channel):
                    raise fault
                platform.posts.append((request.channel, to_markdown(reply).replace("\\", "")))
                platform.request_ids.append(request.id)
                return ()

        return Outlet()

    def taken(self, channel="slack:C1"):
        found = [text for place, text in self.posts if place == channel]
        self.posts = [post for post in self.posts if post[0] != channel]
        return found


@pytest.fixture
def platform():
    return Platform()


@pytest.fixture
def serving(start, shop_url, clock, platform):
    """`await ask.at(moment)` moves the clock and lets the scheduler work."""

    async def start_app(toml="", **variables):
        ask = await start(toml, clock=clock, DATABASE_URL=shop_url, **variables)
        scheduler = Scheduler(ask.app, {"slack": platform}, lease_seconds=0.5)

        async def at(moment):
            clock.set(moment)
            await scheduler.tick()
            await scheduler.drain()

        ask.at = at
        return ask

    return start_app


async def only_id(ask, **where):
    [[schedule_id, *_]] = rows_of(await ask("/schedule", **where))
    return schedule_id
