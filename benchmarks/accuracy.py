"""How often a real model's answers are right, with no context file and no verified questions.

Run as `python -m benchmarks.accuracy sakila held_out northwind spider peer`, with a model set in
the environment. It needs ../shared, and for `peer` the dependency group `peers`. `peer` is
LangChain's create_sql_query_chain on the same Spider sample.
"""

import asyncio
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from bot.app.settings import load_settings
from core.evaluation.grading import read_cases, reference_rows, same_rows
from core.models.extraction import find_query
from core.sources.sql.source import SqlSource
from core.types.errors import ThreadqueryError
from core.types.options import Limits
from core.types.visibility import Visibility
from tests.support.servers import SHARED

SAMPLE_SIZE = 60
# A small model sometimes repeats itself without end, and on a CPU that takes minutes.
OUTPUT_TOKENS = 300
MODEL_SECONDS = 1800
DATABASES = {
    "sakila": SHARED / "data/sakila/sakila.sqlite",
    **{path.stem: path for path in sorted((SHARED / "data/spider/databases").glob("*.sqlite"))},
}


def questions(name: str, home: Path) -> Path:
    if name in ("sakila", "northwind"):
        return SHARED / f"questions/{name}.jsonl"
    if name == "held_out":
        # Model-written questions on Sakila, which no prompt or rule was tuned on.
        return Path(__file__).with_name("held_out.jsonl")
    lines = (SHARED / "data/spider/dev.jsonl").read_text(encoding="utf-8").splitlines()
    sample = sorted(random.Random(0).sample(range(len(lines)), SAMPLE_SIZE))
    path = home / "spider.jsonl"
    path.write_text("\n".join(lines[index] for index in sample), encoding="utf-8")
    return path


def measure_threadquery(name: str, home: Path) -> None:
    config = home / "threadquery.toml"
    config.write_text(
        f"[limits]\nmodel_seconds = {MODEL_SECONDS}\n[model]\noutput_tokens = {OUTPUT_TOKENS}\n"
        + "".join(f"[sources.{db}]\nurl = 'sqlite:///{path}'\n" for db, path in DATABASES.items())
    )
    variables = {**os.environ, "THREADQUERY_HOME": str(home), "THREADQUERY_CONFIG": str(config)}

    def threadquery(*arguments: object) -> None:
        command = [sys.executable, "-m", "bot", *map(str, arguments)]
        subprocess.run(command, env=variables, check=True)

    if name == "northwind":
        threadquery("load", "northwind", SHARED / "data/northwind")
    threadquery("eval", questions(name, home))


async def measure_peer(home: Path) -> None:
    from langchain_classic.chains import create_sql_query_chain
    from langchain_community.utilities import SQLDatabase
    from langchain_openai import ChatOpenAI

    endpoint = load_settings().endpoint
    model = ChatOpenAI(
        model=endpoint.model,
        base_url=endpoint.base_url,
        api_key=endpoint.api_key or "unused",
        temperature=0,
        timeout=MODEL_SECONDS,
        extra_body={"max_tokens": OUTPUT_TOKENS} if endpoint.ollama else None,
    )
    verdicts = Counter()
    for case in read_cases(questions("spider", home)):
        url = f"sqlite:///{DATABASES[case.db]}"
        database = SQLDatabase.from_uri(f"sqlite:///file:{DATABASES[case.db]}?mode=ro&uri=true")
        # In the peer's favour: no limit of five rows, and fences or prose are cleaned away for it.
        chain = create_sql_query_chain(model, database, k=10_000)
        written = await chain.ainvoke({"question": case.question})
        source = SqlSource(case.db, url, Limits())
        try:
            [reference] = await reference_rows(case, source)
            result = await source.query(find_query(written) or written, Visibility())
            verdict = "right" if same_rows(result.rows, reference) else "wrong without a warning"
        except ThreadqueryError:
            verdict = "failed"
        await source.close()
        verdicts[verdict] += 1
        print(case.id, verdict, json.dumps(written), file=sys.stderr)
    for verdict, count in verdicts.most_common():
        print(f"{verdict:<24}{count:>3}{count / verdicts.total():>7.0%}")


def main() -> None:
    for name in sys.argv[1:]:
        print(f"\n== {name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            if name == "peer":
                asyncio.run(measure_peer(Path(folder)))
            else:
                measure_threadquery(name, Path(folder))


if __name__ == "__main__":
    main()
