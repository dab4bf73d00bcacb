"""The sets of questions that accuracy is measured on, each with the databases that it asks."""

import json
import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psycopg

from tests.support.servers import SHARED
from tests.support.sql_databases import Database, new_database

SAMPLE_SIZE = 60
UNANSWERABLE_SIZE = 20
SQLITE_FILES = {
    "sakila": SHARED / "data/sakila/sakila.sqlite",
    **{path.stem: path for path in sorted((SHARED / "data/spider/databases").glob("*.sqlite"))},
}


@dataclass
class QuestionSet:
    """Cases for `threadquery eval`, and the settings of each source by its name."""

    cases: list[dict]
    sources: dict[str, dict[str, str]] = field(default_factory=dict)


def _lines(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def _sample(cases: list[dict], size: int) -> list[dict]:
    return [cases[index] for index in sorted(random.Random(0).sample(range(len(cases)), size))]


@contextmanager
def question_set(name: str, home: Path) -> Iterator[QuestionSet]:
    """The sets `warehouse`, `defog` and `unanswerable` need a PostgreSQL test server."""
    files = {db: {"url": f"sqlite:///{path}"} for db, path in SQLITE_FILES.items()}
    with ExitStack() as stack:

        def loaded(script: Path) -> Database:
            database = stack.enter_context(new_database("postgres", None))
            database.run(script.read_text(encoding="utf-8"), "ANALYZE")
            return database

        if name == "northwind":
            yield QuestionSet(_lines(SHARED / "questions/northwind.jsonl"))
        elif name == "sakila":
            yield QuestionSet(_lines(SHARED / "questions/sakila.jsonl"), files)
        elif name == "held_out":
            # Model-written questions on Sakila, which no prompt or rule was tuned on.
            yield QuestionSet(_lines(Path(__file__).with_name("held_out.jsonl")), files)
        elif name == "spider":
            yield QuestionSet(_sample(_lines(SHARED / "data/spider/dev.jsonl"), SAMPLE_SIZE), files)
        elif name == "warehouse":
            folder = SHARED / "data/warehouse"
            # A question about a cause has no one right table.
            cases = [c for c in _lines(folder / "questions.jsonl") if c["question"][:3] != "Why"]
            url = loaded(folder / "warehouse.sql").url
            yield QuestionSet(cases, {name: {"url": url, "context": f"{folder}/context.yaml"}})
        else:
            dumps = sorted((SHARED / "data/defog/postgres").glob("*.sql"))
            yield _defog(name, {dump.stem: loaded(dump) for dump in dumps}, home)


def _defog(name: str, databases: dict[str, Database], home: Path) -> QuestionSet:
    sources = {
        db: {"url": database.url, "context": str(_defog_context(db, home))}
        for db, database in databases.items()
    }
    if name == "unanswerable":
        cases = _lines(SHARED / "data/defog/unanswerable.jsonl")
        return QuestionSet(_sample(cases, UNANSWERABLE_SIZE), sources)
    cases = [c for c in _lines(SHARED / "data/defog/questions.jsonl") if c["query_postgres"]]
    return QuestionSet([_defog_case(c, databases) for c in _sample(cases, SAMPLE_SIZE)], sources)


def _defog_case(case: dict, databases: dict[str, Database]) -> dict:
    """The accepted SQLite answers count too, where they run: they lack the optional columns."""
    others = [case["query"], *case["alternatives"]]
    return {
        "id": case["id"],
        "db": case["db"],
        "question": " ".join(filter(None, [case["question"], case["instructions"]])),
        "query": case["query_postgres"],
        "alternatives": [query for query in others if _runs(databases[case["db"]], query)],
    }


def _runs(database: Database, query: str) -> bool:
    try:
        return bool(database.run(query))
    except psycopg.Error:
        return False


def _defog_context(db: str, home: Path) -> Path:
    """Defog's own column descriptions and glossary, as a context file."""
    metadata = json.loads((SHARED / f"data/defog/metadata/{db}.json").read_text(encoding="utf-8"))
    tables = {
        table: {"columns": {c["column_name"]: c.get("column_description", "") for c in columns}}
        for table, columns in metadata["table_metadata"].items()
    }
    path = home / f"{db}.json"
    path.write_text(json.dumps({"description": metadata.get("glossary", ""), "tables": tables}))
    return path
