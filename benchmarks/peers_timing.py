"""The stopwatch that both sides of `benchmarks.peers` use, each in a process of its own.

A job comes on standard input, and the figures of each pass go to standard output, as JSON.
"""

import asyncio
import json
import statistics
import sys
import time
from urllib.request import urlopen

# The SQL agent's tutorial uses the library's own prompt, with two more sentences to this effect.
AGENT_COURSE = "First list the tables. Then read the schema of the relevant ones."


def serve(open_side) -> None:
    """`open_side(job)` gives `ask(question)`, which returns the moment that the rows were shown."""

    async def work(job):
        async with open_side(job) as ask:
            await asyncio.gather(*(ask(case["question"]) for case in job["warm_up"]))
            return {name: await one_pass(ask, job) for name in job["passes"]}

    print(json.dumps(asyncio.run(work(json.load(sys.stdin)))))


async def one_pass(ask, job) -> dict[str, float]:
    """Milliseconds are medians. CPU time, calls and characters are means."""

    async def timed(case, delay=0):
        await asyncio.sleep(delay)
        started = time.perf_counter()
        shown = await ask(case["question"])
        return shown - started, time.perf_counter() - started

    cases, before, cpu = job["cases"], received(job["model"]), time.process_time()
    if job["apart"] is None:
        times = [await timed(case) for case in cases]
    else:
        times = await asyncio.gather(*(timed(c, n * job["apart"]) for n, c in enumerate(cases)))
    cpu = time.process_time() - cpu
    table, whole = (1000 * statistics.median(column) for column in zip(*times, strict=True))
    sent = {name: (n - before[name]) / len(cases) for name, n in received(job["model"]).items()}
    return {"table": table, "whole": whole, "cpu": 1000 * cpu / len(cases), **sent}


def received(model: str) -> dict[str, int]:
    with urlopen(f"{model}/received") as response:
        return json.load(response)
