"""What the checks say of GPT-4's published queries for Spider, wrong ones and right ones.

Run as `python -m benchmarks.spider_checks SHARED [--show]`. Each question goes through the whole
application. A scripted model replies with the published query, and keeps it when it is sent back.
"""

import argparse
import asyncio
import json
import sqlite3
import tempfile
import threading
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

from bot.app.settings import load_settings
from bot.app.wiring import open_app
from core.evaluation.grading import same_rows
from core.types.request import Request
from tests.support.model_fake import ScriptedModel, sql

_SETTINGS = "[limits]\nprobe_seconds = 20"
_NO_FINDINGS = {"truncated", "shortened", "partial-summary", "no-sentence", "grounding"}


async def _replay(
    database: Path, cases: list[dict[str, str]], model: ScriptedModel, show: bool
) -> Counter[str]:
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as home:
        Path(home, "threadquery.toml").write_text(_SETTINGS, encoding="utf-8")
        environment = {
            "THREADQUERY_HOME": home,
            "THREADQUERY_CONFIG": f"{home}/threadquery.toml",
            "EMBEDDING_MODEL": "none",
            "OPENAI_BASE_URL": model.url,
            "DATABASE_URL": f"sqlite:///{database}",
        }
        async with open_app(load_settings(environment, Path(home))) as app:
            for case in cases:
                model.script.clear()
                model.says(*[sql(case["prediction"])] * 3)
                request = Request(text=case["question"], channel=case["id"], user=case["id"])
                answer = await app.assistant.answer(request)
                if not answer.results:
                    counts["failed"] += 1
                    continue
                rows = answer.results[-1][1].rows
                verdict = "right" if same_rows(rows, _rows(database, case["query"])) else "wrong"
                found = [one for one in answer.run.warnings if one.kind not in _NO_FINDINGS]
                counts[f"{verdict} {'with' if found else 'without'} a warning"] += 1
                counts["rewritten"] += answer.results[-1][0].text != case["prediction"]
                for one in found if show else ():
                    print(verdict, case["id"], case["question"], case["prediction"], one, sep=" | ")
    return counts


def _rows(database: Path, query: str) -> list[tuple[object, ...]]:
    with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as connection:
        return connection.execute(query).fetchall()


def main(shared: Path, show: bool) -> None:
    spider = shared.resolve() / "data/spider"
    references, published = (
        [json.loads(line) for line in (spider / name).read_text(encoding="utf-8").splitlines()]
        for name in ("dev.jsonl", "gpt-4.jsonl")
    )
    predictions = {one["id"]: one for one in published}
    cases = defaultdict(list)
    for one in references:
        cases[spider / f"databases/{one['db']}.sqlite"].append(one | predictions[one["id"]])
    counts: Counter[str] = Counter()
    with ScriptedModel() as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        for database, its_cases in cases.items():
            counts += asyncio.run(_replay(database, its_cases, model, show))
        model.shutdown()
    print(dict(sorted(counts.items())))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--show", action="store_true", help="print each warning")
    main(**vars(parser.parse_args()))
