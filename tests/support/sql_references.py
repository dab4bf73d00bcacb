"""The reference queries of Spider, Defog and Sakila, and the databases that they run on."""

import json
from collections import defaultdict
from contextlib import ExitStack, contextmanager

from tests.support.servers import shared_path
from tests.support.sql_databases import new_database

_QUESTIONS = {
    "data/spider/dev.jsonl": "data/spider/databases",
    "data/defog/questions.jsonl": "data/defog/databases",
    "data/sakila/spider-questions.jsonl": "data/sakila",
    "questions/sakila.jsonl": "data/sakila",
}


def _rows(relative):
    return map(json.loads, shared_path(relative).read_text(encoding="utf-8").splitlines())


def sqlite_references():
    """Queries by the URL of their database."""
    queries = defaultdict(list)
    for questions, folder in _QUESTIONS.items():
        for row in _rows(questions):
            url = f"sqlite:///{shared_path(folder)}/{row['db']}.sqlite"
            queries[url] += filter(None, [row["query"], *row.get("alternatives", ())])
    return queries


def sakila_references():
    files = (name for name, folder in _QUESTIONS.items() if folder == "data/sakila")
    return [row["query"] for name in files for row in _rows(name) if row["query"]]


@contextmanager
def postgres_references():
    """Loads Defog's dumps, and gives queries by the URL of their database."""
    queries = defaultdict(list)
    for row in _rows("data/defog/questions.jsonl"):
        if row["query_postgres"]:
            queries[row["db"]].append(row["query_postgres"])
    with ExitStack() as stack:
        by_url = {}
        for name, texts in queries.items():
            database = stack.enter_context(new_database("postgres", None))
            database.run(shared_path(f"data/defog/postgres/{name}.sql").read_text(encoding="utf-8"))
            by_url[database.url] = texts
        yield by_url
