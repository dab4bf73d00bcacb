"""How often the prompt holds every table that a question needs, in very large schemas.

Run as `python -m benchmarks.grounding ../shared`. Tables of equal name all stay in the merged
schema, the later ones numbered (`city`, `city_2`), and only the question's own one counts.
Questions are halved by their reference query, so two wordings of one query stay together. Only
the first half was looked at in tuning. There is no context file, and no hint of the database.
"""

import argparse
import asyncio
import json
import re
import sqlite3
import statistics
import sys
import tempfile
import time
import zlib
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from benchmarks.grounding_schemas import Names, databases, merge, pad
from core.grounding.grounder import Grounder
from core.grounding.schema_text import schema_text
from core.models.embeddings import Embedder, LocalEmbedder
from core.sources.sql.source import SqlSource
from core.types.options import Limits
from core.types.schema import Link
from core.types.visibility import Visibility

# What fits a context of 4,000 tokens. The default budget holds several hundred tables.
SMALL_BUDGET = 5_000
_RECALL = 0.95
_MILLISECONDS = 100
_QUESTION_FILES = (
    "data/spider/dev.jsonl",
    "data/defog/questions.jsonl",
    "data/sakila/spider-questions.jsonl",
    "questions/sakila.jsonl",
)


@dataclass(frozen=True)
class Question:
    text: str
    database: str
    tables: frozenset[str]
    is_held_out: bool


@dataclass(frozen=True)
class Outcome:
    question: Question
    is_complete: bool
    milliseconds: float
    characters: int


def read_questions(shared: Path) -> list[Question]:
    files = {path.stem: path for path in databases(shared / "data")}
    questions = []
    for name in _QUESTION_FILES:
        for line in (shared / name).read_text(encoding="utf-8").splitlines():
            entry = json.loads(line)
            database = "sakila" if "sakila" in name else entry["db"]
            tables = tables_read(entry["query"], files[database])
            is_held_out = zlib.crc32(entry["query"].encode()) % 2 == 1
            questions.append(Question(entry["question"], database, tables, is_held_out))
    return questions


def tables_read(query: str, path: Path) -> frozenset[str]:
    """Those that SQLite opens to run it."""
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
        pages = dict(database.execute("SELECT rootpage, lower(tbl_name) FROM sqlite_master"))
        steps = database.execute(f"EXPLAIN {query}").fetchall()
    return frozenset(pages[page] for _, action, _, page, *_ in steps if action == "OpenRead")


@asynccontextmanager
async def grounder_of(path: Path, embedder: Embedder | None = None) -> AsyncIterator[Grounder]:
    source = SqlSource("benchmark", f"sqlite:///{path}", Limits(schema_seconds=3600))
    grounder = Grounder(source, embedder=embedder)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(source.close)
        stack.push_async_callback(grounder.close)
        yield grounder


async def measure(grounder: Grounder, names: Names, questions: Sequence[Question]) -> list[Outcome]:
    await grounder.prepare()
    outcomes = []
    for question in questions:
        started = time.perf_counter()
        grounding = await grounder.ground(question.text, Visibility())
        text = str(schema_text(grounding, SMALL_BUDGET, values=True))
        milliseconds = (time.perf_counter() - started) * 1000
        if grounding.notices:
            sys.exit(" ".join(grounding.notices))
        shown = set(re.findall(r'^TABLE "?(\w+)', text, re.MULTILINE))
        needed = {names[question.database, table] for table in question.tables}
        outcomes.append(Outcome(question, needed <= shown, milliseconds, len(text)))
    return outcomes


def report(label: str, outcomes: Sequence[Outcome]) -> bool:
    tuning, held_out = (
        statistics.mean(o.is_complete for o in outcomes if o.question.is_held_out == half)
        for half in (False, True)
    )
    times = statistics.quantiles([o.milliseconds for o in outcomes], n=20)
    sizes = statistics.quantiles([o.characters for o in outcomes], n=20)
    print(
        f"{label}: {tuning:.1%} of the tuning half, {held_out:.1%} of the held-out half; "
        f"{times[9]:.0f} ms (p95 {times[-1]:.0f}); "
        f"{sizes[9]:,.0f} characters (p95 {sizes[-1]:,.0f})",
        flush=True,
    )
    return held_out >= _RECALL and times[-1] < _MILLISECONDS


async def links_of(path: Path) -> tuple[Link, ...]:
    async with grounder_of(path) as grounder:
        return (await grounder.schema(Visibility())).links


async def report_inference(sources: list[Path], folder: Path) -> None:
    """Each database that declares foreign keys, with those keys taken away."""
    declared, inferred = set(), set()
    for source in sources:
        merge([source], bare := folder / source.name, keys=False)
        if keys := [link for link in await links_of(source) if not link.inferred]:
            declared |= {(source, k.start, k.start_columns, k.end) for k in keys}
            inferred |= {(source, k.start, k.start_columns, k.end) for k in await links_of(bare)}
    others = sorted(f"{start}.{on[0]} -> {end}" for _, start, on, end in inferred - declared)
    print(
        f"inferred: {len(inferred & declared)} of {len(declared)} foreign keys, and also {others}"
    )


async def main(shared: Path, models: Path) -> bool:
    questions, sources = read_questions(shared), databases(shared / "data")
    print(f"{len(questions)} questions; targets: {_RECALL:.0%}, under {_MILLISECONDS} ms; medians")
    passed = True
    with tempfile.TemporaryDirectory() as scratch:
        sakila, merged, padded = (Path(scratch, f"{name}.db") for name in ("one", "all", "padded"))
        own = merge(sources[:1], sakila)
        names = merge(sources, merged)
        merge(sources, padded)
        pad(padded, 1000)
        trials = [
            ("Sakila alone", sakila, own, [q for q in questions if q.database == "sakila"]),
            (f"{len(names)} tables", merged, names, questions),
            ("1,000 tables", padded, names, questions),
        ]
        async with AsyncExitStack() as stack:
            local = LocalEmbedder(models)
            stack.push_async_callback(local.close)
            for label, path, known, asked in trials:
                for embedder in (None, local):
                    async with grounder_of(path, embedder) as grounder:
                        outcomes = await measure(grounder, known, asked)
                    way = "with" if embedder else "without"
                    passed &= report(f"{label}, {way} embeddings", outcomes) or not embedder
        await report_inference(sources, Path(scratch))
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder that holds data/ and questions/")
    parser.add_argument("--models", type=Path, default=user_data_path("threadquery") / "models")
    arguments = parser.parse_args()
    sys.exit(0 if asyncio.run(main(arguments.shared, arguments.models)) else 1)
