"""`threadquery serve` in a scratch folder, with a stand-in model and no question twice."""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from pathlib import Path

import psutil

from benchmarks.peers_threadquery import link_models
from bot.app.environment import Environment

REDIS = Path(__file__).resolve().parents[1] / ".ci/servers/redis"
# Model-written. Each is asked for every customer and every amount.
TEMPLATES = (
    (
        "How much did customer {customer} pay in payments above {amount}?",
        "SELECT SUM(amount) AS paid FROM payment WHERE customer_id = {customer} "
        "AND amount > {amount}",
    ),
    (
        "Which films with a rental rate above {amount} did customer {customer} rent?",
        "SELECT DISTINCT f.film_id, f.title FROM rental r "
        "JOIN inventory i ON i.inventory_id = r.inventory_id JOIN film f ON f.film_id = i.film_id "
        "WHERE r.customer_id = {customer} AND f.rental_rate > {amount} ORDER BY f.title",
    ),
    (
        "How many payments above {amount} has customer {customer} made, and what is their name?",
        "SELECT c.first_name, c.last_name, COUNT(*) AS payments FROM customer c "
        "JOIN payment p ON p.customer_id = c.customer_id WHERE c.customer_id = {customer} "
        "AND p.amount > {amount} GROUP BY c.customer_id, c.first_name, c.last_name",
    ),
)
CASES = [
    {"question": question.format(**values), "query": query.format(**values)}
    for amount in (0.5, 1, 1.5, 2, 2.25, 2.5)
    for customer in range(1, 600)
    for values in [{"customer": customer, "amount": amount}]
    for question, query in TEMPLATES
]


class Service:
    def __init__(self, process: subprocess.Popen, url: str) -> None:
        self._process = psutil.Process(process.pid)
        self._cases = iter(CASES)
        self.url = url

    def next_question(self) -> str:
        return next(self._cases)["question"]

    def megabytes(self) -> int:
        return round(sum(each.memory_info().rss for each in self._family()) / 1e6)

    def cpu_seconds(self) -> tuple[float, float]:
        """Its own, and that of the child processes for SQLite and for embeddings."""
        own, *children = (sum(each.cpu_times()[:2]) for each in self._family())
        return own, sum(children)

    def _family(self) -> list[psutil.Process]:
        return [self._process, *self._process.children(recursive=True)]


@contextmanager
def _python(*arguments: object, **options) -> Iterator[subprocess.Popen]:
    with subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@asynccontextmanager
async def running_service(
    shared: Path, store: str, model_seconds: float, variables: dict[str, str], workers: int = 0
) -> AsyncIterator[Service]:
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        link_models(home)
        (cases := home / "cases.jsonl").write_text("\n".join(map(json.dumps, CASES)))
        stand_in = ("benchmarks.stand_in_model", "--seconds", model_seconds, cases)
        model = stack.enter_context(_python(*stand_in, stdout=subprocess.PIPE, text=True))
        variables = {
            # The rest may be needed to download the embedding model.
            **{n: v for n, v in os.environ.items() if n.lower() not in Environment.model_fields},
            **variables,
            "EMBEDDING_MODEL": os.environ.get("EMBEDDING_MODEL", ""),
            "THREADQUERY_HOME": str(home),
            "OPENAI_BASE_URL": model.stdout.readline().strip(),
            "DATABASE_URL": f"sqlite:///{(shared / 'data/sakila/sakila.sqlite').resolve()}",
        }
        if store == "redis":
            started = subprocess.check_output([REDIS, "start", home / "redis"], text=True)
            stack.callback(subprocess.run, [REDIS, "stop", home / "redis"])
            variables["REDIS_URL"] = started.strip().partition("=")[2]
        log = home / "serve.log"
        options = {"env": variables, "cwd": home, "stderr": stack.enter_context(log.open("w"))}
        serve = stack.enter_context(_python("bot", "serve", "--port", 0, **options))
        for _ in range(workers):
            stack.enter_context(_python("bot", "worker", **options))
        while len(re.findall("Answering on|Working for", log.read_text())) <= workers:
            assert serve.poll() is None, log.read_text()
            await asyncio.sleep(0.1)
        try:
            yield Service(serve, "http://" + re.search(r'HTTP on ([^"]+)', log.read_text())[1])
        finally:
            # Here, since the Slack fake must be running to see its socket closed.
            serve.terminate()
            await asyncio.to_thread(serve.wait)
            print(*re.findall(r'.*"level": "[WEC].*\n', log.read_text())[:5], sep="", end="")
