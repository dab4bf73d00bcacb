"""threadquery beside LangChain's SQL agent on Sakila, and its Cypher chain on Northwind.

Run as `python -m benchmarks.peers ../shared --python PEERS/bin/python`, where PEERS is an
environment with the dependency group `peers`. Northwind is merged into the throw-away Neo4j
in THREADQUERY_TEST_NEO4J_URL. If THREADQUERY_HOME is set, its embedding model is used.

Both sides get the same questions, database and stand-in model, which leads the agent along its
documented course with no wrong turn: that is the agent's best case. Every measurement starts a
new process and warms it up on other questions, so no cache has seen the ones that are timed.
"""

import argparse
import asyncio
import json
import os
import statistics
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.stand_in_model import read_questions
from core.demo.graph_writer import write_graph
from core.demo.northwind import read_northwind
from core.sources.bolt.address import BoltAddress

WARM_UP = 8
# At 1 s a call the questions overlap, to save time. The gap keeps their work from colliding.
APART_SECONDS = 0.27


@contextmanager
def stand_in(seconds, *questions):
    command = [sys.executable, "-m", "benchmarks.stand_in_model", "--seconds", str(seconds)]
    with subprocess.Popen([*command, *questions], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


@dataclass
class Contest:
    url: str
    questions: Path
    others: Path
    peers_python: str

    def ours(self, **job):
        return self._measure(sys.executable, "threadquery", **job)

    def theirs(self, **job):
        return self._measure(self.peers_python, "langchain", **job)

    def _measure(self, python, side, seconds=0, apart=None, passes=("new",), **options):
        with stand_in(seconds, self.questions, self.others) as model:
            job = {
                "url": self.url,
                "model": model,
                "cases": read_questions(self.questions),
                "warm_up": read_questions(self.others)[:WARM_UP],
                "apart": APART_SECONDS if seconds else apart,
                "passes": passes,
                "options": options,
            }
            command = [python, "-W", "ignore", "-m", f"benchmarks.peers_{side}"]
            return json.loads(subprocess.check_output(command, input=json.dumps(job), text=True))


def report(measure, ours, theirs=None, *, most=None):
    """`most` limits the ratio or, with no peer, our own figure."""
    figure = ours / theirs if theirs else ours
    beside = f"{theirs:>9,.1f}{figure:>7.2f}" if theirs else " " * 16
    verdict = "" if most is None else f"  {'met' if figure <= most else 'MISSED'} (at most {most})"
    print(f"{measure:<58}{ours:>9,.1f}{beside}{verdict}", flush=True)


def heading(title):
    print(f"\n{title:<58}{'ours':>9}{'theirs':>9}{'ratio':>7}")


def middle(rounds, name, figure):
    return statistics.median(passes[name][figure] for passes in rounds)


def on_sakila(contest, rounds):
    heading("Sakila, beside the SQL agent")
    ours, theirs = contest.ours(seconds=1)["new"], contest.theirs(seconds=1)["new"]
    report("Time to the table at 1 s a call, ms", ours["table"], theirs["table"], most=0.25)
    report("  to the sentence too", ours["whole"], theirs["whole"])
    report("Characters sent", ours["characters"], theirs["characters"], most=0.6)
    report(
        "  of which in a prefix that questions share, %", 100 * ours["shared"] / ours["characters"]
    )
    report("Model calls", ours["calls"], theirs["calls"])

    # In turns, so that other load on the machine falls on both.
    passes = ("new", "repeat")
    turns = [(contest.ours(passes=passes), contest.theirs(passes=passes)) for _ in range(rounds)]
    ours, theirs = zip(*turns, strict=True)

    def both(name, figure):
        return middle(ours, name, figure), middle(theirs, name, figure)

    report("Own time with an instant model, ms", *both("new", "whole"))
    report("  against its target", middle(ours, "new", "whole"), most=150)
    report("  CPU of the main process, without our children", middle(ours, "new", "cpu"))
    report("  asked again", *both("repeat", "whole"))
    plain = contest.ours(EMBEDDING_MODEL="none")["new"]
    report("  with EMBEDDING_MODEL=none", plain["whole"], middle(theirs, "new", "whole"))
    report("CPU of the main process, all asked at once, ms", contest.ours(apart=0)["new"]["cpu"])

    verified = contest.ours(verified=True)["new"]
    report("A verified question beyond its query, ms", verified["table"])
    report("  model calls", verified["calls"], most=0)


def on_northwind(contest):
    heading("Northwind, beside the Cypher chain")
    ours, theirs = contest.ours(seconds=1)["new"], contest.theirs(seconds=1)["new"]
    report("Time to the table at 1 s a call, ms", ours["table"], theirs["table"], most=1)
    direct = contest.theirs(seconds=1, return_direct=True)["new"]
    report("  if the chain writes no sentence (return_direct)", ours["table"], direct["table"])
    report("  to the sentence too", ours["whole"], theirs["whole"])
    report("Characters sent", ours["characters"], theirs["characters"])
    ours, theirs = contest.ours()["new"], contest.theirs()["new"]
    report("Own time with an instant model, ms", ours["whole"], theirs["whole"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--python", default=sys.executable, help="that of the peers' environment")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    data, questions = options.shared.resolve() / "data", options.shared / "questions"
    sakila = f"sqlite:///{data}/sakila/sakila.sqlite"
    others = Path(__file__).with_name("held_out.jsonl")
    on_sakila(Contest(sakila, questions / "sakila.jsonl", others, options.python), options.rounds)
    if url := os.environ.get("THREADQUERY_TEST_NEO4J_URL"):
        asyncio.run(write_graph(read_northwind(data / "northwind"), BoltAddress.from_url(url)))
        others = data / "cypher/northwind.jsonl"
        on_northwind(Contest(url, questions / "northwind.jsonl", others, options.python))
    else:
        print("\nNorthwind was not measured: it needs a Neo4j in THREADQUERY_TEST_NEO4J_URL.")


if __name__ == "__main__":
    main()
