"""Ten times the tables, rows, history or channels: time and memory may grow no faster than the job.

Run as `python -m benchmarks.growth`. Each size gets a new process, a made-up SQLite database and
the instant stand-in model. Times are CPU times, SQLite's process included. Embeddings are off:
`benchmarks.grounding` times them on 1,000 tables. Each figure includes the application's fixed
costs, which pull its ratio towards 1.
"""

import asyncio
import json
import resource
import sqlite3
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path

import psutil

from benchmarks.peers import stand_in
from benchmarks.peers_threadquery import answer_to, ready_app

USUAL = {"tables": 10, "rows": 200, "history": 5, "channels": 1}
SMALL = {"tables": 100, "rows": 20_000, "history": 500, "channels": 100}
# Only more tables and rows make one question a larger job.
QUESTION_GROWTH = {"tables": 10, "rows": 10, "history": 1, "channels": 1}
NOISE = 1.25
WARM_UP = 10
CASES = [
    {
        "question": f"What is the total amount per region, for sales above {least}?",
        "query": "SELECT region.name, SUM(sale.amount) FROM sale JOIN region ON region.id = "
        f"sale.region_id WHERE sale.amount > {least} GROUP BY region.id, region.name",
    }
    for least in range(50)
]


def make_database(path: Path, tables: int, rows: int) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("BEGIN")
        database.execute("CREATE TABLE region (id INTEGER PRIMARY KEY, name TEXT)")
        database.executemany(
            "INSERT INTO region VALUES (?, ?)", enumerate(["North", "East", "South", "West"])
        )
        for number in range(tables - 1):
            name = f"ledger_{number}" if number else "sale"
            database.execute(
                f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, region_id INT REFERENCES region, "
                "amount INT, note TEXT)"
            )
            database.executemany(
                f"INSERT INTO {name} VALUES (?, ?, ?, ?)",
                ((n, n % 4, n % 97, f"{name} {n}") for n in range(20 if number else rows)),
            )


def cpu_seconds() -> float:
    children = psutil.Process().children()
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in children)


async def fill_memory(app, history: int, channels: int) -> None:
    """Copies of one real run and its turn, `history` of them in each channel."""
    run, services = (await answer_to(app, CASES[0]["question"], "0")).run, app.services
    [turn] = await services.conversations.history("http:0", None)
    for number in range(history * channels):
        channel = f"http:{number % channels}"
        await services.runs.record(run.model_copy(update={"id": f"run-{number}"}), channel)
        await services.conversations.remember(channel, None, turn)


async def measure(url: str, model: str, history: int, channels: int) -> dict[str, float]:

    # Only now, so that the libraries' own time and memory do not hide the growth.
    started, memory = cpu_seconds(), psutil.Process().memory_info().rss
    rules = "".join(f"[channels.'http:{n}']\nsources = ['data']\n" for n in range(channels))
    async with ready_app(url, model, config=rules, EMBEDDING_MODEL="none") as app:
        await fill_memory(app, history, channels)
        building = cpu_seconds() - started
        for number, case in enumerate(CASES):
            if number == WARM_UP:
                started = cpu_seconds()
            await answer_to(app, case["question"], str(number % channels))
        asking = (cpu_seconds() - started) / (len(CASES) - WARM_UP)
        children = sum(child.memory_info().rss for child in psutil.Process().children())
    grown = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss + children - memory
    return {"building, s": building, "a question, ms": 1000 * asking, "memory, MB": grown / 2**20}


def at_size(model: str, tables: int, rows: int, history: int, channels: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        make_database(path := Path(folder, "data.sqlite"), tables, rows)
        return asyncio.run(measure(f"sqlite:///{path}", model, history, channels))


def verdict(of_job: float) -> str:
    if of_job <= 1:
        return "met"
    return "over, by no more than runs differ" if of_job <= NOISE else "MISSED"


def main() -> None:
    with (
        tempfile.NamedTemporaryFile("w", suffix=".jsonl") as questions,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes,
    ):
        print(*map(json.dumps, CASES), sep="\n", file=questions, flush=True)
        with stand_in(0, questions.name) as model:
            for name, size in SMALL.items():
                small, large = (
                    processes.submit(at_size, model, **{**USUAL, name: count}).result()
                    for count in (size, 10 * size)
                )
                print(f"{name}: {size:,} and {10 * size:,}")
                for figure in small:
                    job = QUESTION_GROWTH[name] if figure.startswith("a question") else 10
                    ratio = large[figure] / small[figure]
                    print(
                        f"  {figure:<16}{small[figure]:>8.1f}{large[figure]:>8.1f}{ratio:>6.1f} "
                        f"times, for a job of {job}: {verdict(ratio / job)}",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
