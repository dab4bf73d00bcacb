"""The service under load, with a stand-in model.

Run as `python -m benchmarks.load ../shared [slack] [http] [long] [workers]`. It starts
`threadquery serve` on Sakila, embedded and then on a Redis of its own, which needs redis-server.
No question or query comes twice, but they have three forms and differ in their numbers. The
stand-in, the Slack fake and the callers share the cores with it.
"""

import argparse
import asyncio
import statistics
import time
from pathlib import Path

import aiohttp
import psutil

from benchmarks.load_service import Service, running_service
from tests.support.slack_fake import SlackFake

CONVERSATIONS, CHANNELS, CALLERS = 200, 10, 100
STEADY_CALLERS = 32


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


async def ask(session: aiohttp.ClientSession, service: Service, thread: str | None = None) -> dict:
    body = {"request": service.next_question(), "thread_id": thread}
    async with session.post(f"{service.url}/agents/run", json=body) as response:
        answer = await response.json()
    assert answer["error"] is None, answer
    assert answer["results"], answer
    return answer


async def warm_up(session: aiohttp.ClientSession, service: Service) -> None:
    """Until the values are indexed and the embedding model is loaded."""
    async with asyncio.timeout(600):
        while any(w["kind"] == "grounding" for w in (await ask(session, service))["warnings"]):
            await asyncio.sleep(1)


async def timed(work) -> float:
    started = time.perf_counter()
    await work
    return time.perf_counter() - started


async def slack_rush(service: Service, slack: SlackFake) -> None:
    channels = [f"CLOAD{number}" for number in range(CHANNELS)]
    slack.channels |= dict.fromkeys(channels, slack.channels["CGENERAL"])

    def answered() -> list[str]:
        return [m.thread_ts for m in slack.messages if m.blocks[-1]["type"] == "actions"]

    slack.messages.clear()
    await slack.push(slack.mention(service.next_question()))
    await slack.until(answered)
    for name, gap in (("at once", 0), ("over 5 s", 5 / CONVERSATIONS)):
        slack.messages.clear()
        slack.calls.clear()
        slack.people |= {f"U{n}": slack.people["UANN"] for n in range(CONVERSATIONS)}
        events = [
            slack.mention(service.next_question(), channel=channels[n % CHANNELS], user=f"U{n}")
            for n in range(CONVERSATIONS)
        ]

        async def push(event: dict, delay: float) -> float:
            await asyncio.sleep(delay)
            return await timed(slack.push(event))

        started = time.perf_counter()
        acks = await asyncio.gather(*(push(event, n * gap) for n, event in enumerate(events)))
        while len(answered()) < CONVERSATIONS and time.perf_counter() - started < 120:
            await asyncio.sleep(0.25)
        seconds, p99 = time.perf_counter() - started, statistics.quantiles(acks, n=100)[-1]
        is_whole = sorted(answered()) == sorted(event["event"]["ts"] for event in events)
        print(
            f"  {CONVERSATIONS} Slack conversations {name}: {len(answered())} replies in "
            f"{seconds:.1f} s ({verdict(is_whole)}), {slack.calls.count('chat.update')} edits; "
            f"acknowledged in {statistics.median(acks) * 1000:.0f} ms, and {p99 * 1000:.0f} ms "
            f"at p99 ({verdict(p99 < 0.3)})"
        )


async def http_rush(session: aiohttp.ClientSession, service: Service) -> None:
    one = statistics.median([await timed(ask(session, service)) for _ in range(5)])
    rush = await timed(asyncio.gather(*(ask(session, service) for _ in range(CALLERS))))
    print(
        f"  {CALLERS} HTTP questions at once: {rush:.1f} s, which is {rush / one:.1f} times one "
        f"question's {one:.2f} s ({verdict(rush <= 6 * one)})"
    )


async def long_run(session: aiohttp.ClientSession, service: Service, questions: int) -> None:
    async def caller(numbers) -> None:
        for number in numbers:
            await ask(session, service, f"thread-{number % 1000}")

    await asyncio.gather(*(ask(session, service) for _ in range(STEADY_CALLERS)))
    tenth, seconds, megabytes, cpu = questions // 10, 0, [], service.cpu_seconds()
    for start in range(0, questions, tenth):
        numbers = iter(range(start, start + tenth))
        seconds += await timed(asyncio.gather(*(caller(numbers) for _ in range(STEADY_CALLERS))))
        megabytes.append(service.megabytes())
    rate = questions / seconds
    own, others = ((b - a) / questions for a, b in zip(cpu, service.cpu_seconds(), strict=True))
    print(
        f"  {questions:,} questions, instant model: {rate:.1f} a second ({verdict(rate > 7)}), "
        f"{own * 1000:.0f} ms of CPU each, and {others * 1000:.0f} in child processes\n"
        f"  MB after each tenth, child processes included: {' '.join(map(str, megabytes))} "
        f"(under 600: {verdict(max(megabytes) < 600)}; "
        f"within 5% of the second: {verdict(megabytes[-1] <= 1.05 * megabytes[1])})"
    )


async def second_worker(session: aiohttp.ClientSession, shared: Path, questions: int) -> None:
    """Also says how busy the machine was, since a second process needs a core to spare."""
    rates = []
    for workers in (0, 1):
        async with running_service(shared, "redis", 0, {}, workers) as service:

            async def caller(numbers) -> None:
                for _ in numbers:
                    await ask(session, service)

            async def rush(count: int) -> float:
                numbers = iter(range(count))
                return await timed(
                    asyncio.gather(*(caller(numbers) for _ in range(STEADY_CALLERS)))
                )

            await warm_up(session, service)
            await rush(4 * STEADY_CALLERS)
            psutil.cpu_percent()
            rates.append(questions / await rush(questions))
            busy = psutil.cpu_percent() * psutil.cpu_count() / 100
        print(
            f"  serve and {workers} workers: {rates[-1]:.1f} a second, with {busy:.2f} cores busy"
        )
    print(
        f"  the worker adds {rates[1] / rates[0] - 1:.0%} ({verdict(rates[1] >= 1.6 * rates[0])})"
    )


async def main(options: argparse.Namespace) -> None:
    parts = options.parts or ("slack", "http", "long", "workers")
    slack = SlackFake()
    connector = aiohttp.TCPConnector(limit=0)
    async with slack.server, aiohttp.ClientSession(connector=connector) as session:
        for store in options.store or ("embedded", "redis"):
            print(store, flush=True)
            if {"slack", "http"} & set(parts):
                async with running_service(
                    options.shared, store, 1, slack.environment()
                ) as service:
                    await warm_up(session, service)
                    if "http" in parts:
                        await http_rush(session, service)
                    if "slack" in parts:
                        await slack_rush(service, slack)
            if "long" in parts:
                async with running_service(
                    options.shared, store, 0, slack.environment()
                ) as service:
                    await warm_up(session, service)
                    await long_run(session, service, options.questions)
        if "workers" in parts:
            await second_worker(session, options.shared, options.questions // 10)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--store", action="append", choices=("embedded", "redis"))
    parser.add_argument("--questions", type=int, default=10_000)
    asyncio.run(main(parser.parse_intermixed_args()))
