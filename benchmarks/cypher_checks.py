"""How often the Cypher checks raise a false alarm on Northwind, and how long they take.

Run as `python -m benchmarks.cypher_checks SHARED [--url neo4j://…] [--show]`. SHARED holds the
public data. Without a URL, Northwind is loaded into an embedded graph in a temporary folder.
An alarm is false unless cypher_checks.model-labelled.tsv says otherwise.
"""

import argparse
import asyncio
import csv
import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from core.checks.check import Finding, Inspection
from core.checks.registry import check_after, check_before
from core.demo.builtin import NORTHWIND_DATABASE, load_northwind
from core.demo.northwind import read_northwind
from core.grounding.grounder import Grounder
from core.sources.bolt.address import BoltAddress
from core.sources.bolt.embedded import EmbeddedGraph
from core.sources.cypher.source import CypherSource
from core.sources.result import Result
from core.types.errors import ThreadqueryError
from core.types.options import Limits
from core.types.visibility import Visibility

_FALSE_ALARMS = 0.03
_ROUNDS = 6
_VERDICTS = Path(__file__).with_name("cypher_checks.model-labelled.tsv")
_ALL = Visibility()


@dataclass(kw_only=True)
class _Counting(Inspection):
    probes: int = 0

    async def probe(self, query: str) -> Result | None:
        self.probes += 1
        return await super().probe(query)


@dataclass
class _Review:
    findings: list[Finding]
    probes: int
    milliseconds: dict[str, float] = field(default_factory=dict)
    result: Result | None = None


async def _review(source: CypherSource, grounder: Grounder, query: str, question: str) -> _Review:
    inspection = _Counting(
        source=source,
        visibility=_ALL,
        schema=await grounder.schema(_ALL),
        values=await grounder.values(_ALL),
        by_model=True,
    )
    started = time.perf_counter()
    findings = await check_before(query, inspection, question)
    milliseconds = {"names": (time.perf_counter() - started) * 1000}
    if findings:
        return _Review(findings, inspection.probes, milliseconds)
    try:
        result = await source.query(query, _ALL)
    except ThreadqueryError:
        return _Review([], inspection.probes, milliseconds)
    started = time.perf_counter()
    findings = await check_after(query, result, inspection, question)
    milliseconds["meaning"] = (time.perf_counter() - started) * 1000
    return _Review(findings, inspection.probes, milliseconds, result)


async def _measure(address: BoltAddress, rows: list[dict[str, str]], show: bool) -> bool:
    async def locate() -> BoltAddress:
        return address

    source = CypherSource("northwind", locate, Limits())
    grounder = Grounder(source)
    firsts: dict[str, _Review] = {}
    outcomes: Counter[str] = Counter()
    try:
        await grounder.prepare()
        for row in rows:
            query, question = row["query"], row["question"]
            review = first = firsts[row["id"]] = await _review(source, grounder, query, question)
            for _ in range(_ROUNDS):
                if fix := next((one.fix for one in review.findings if one.fix), None):
                    query = fix.query
                    review = await _review(source, grounder, query, question)
            if query != row["query"]:
                outcomes["fixed"] += 1
                outcomes["of which then gave rows"] += bool(review.result and review.result.rows)
            if show and first.findings:
                print(f"\n{row['id']}: {question}\n  {' '.join(row['query'].split())}")
                print(*(f"  {one.kind}: {one.message}" for one in first.findings), sep="\n")
                if query != row["query"]:
                    print(f"  fixed: {' '.join(query.split())}")
    finally:
        await grounder.close()
        await source.close()
    print(dict(outcomes))
    return _report(firsts)


def _report(reviews: dict[str, _Review]) -> bool:
    with _VERDICTS.open(encoding="utf-8") as file:
        lines = csv.DictReader((line for line in file if line[0] != "#"), delimiter="\t")
        true = {(line["id"], line["kind"]) for line in lines if line["verdict"] == "true"}
    alarms = {(name, one.kind) for name, review in reviews.items() for one in review.findings}
    false = sorted({name for name, _ in alarms - true})
    print(f"queries: {len(reviews)}, with an alarm: {len({name for name, _ in alarms})}")
    print(f"alarms: {dict(Counter(kind for _, kind in alarms).most_common())}")
    rate = len(false) / len(reviews)
    print(f"false or unjudged: {len(false)} ({rate:.1%}; target {_FALSE_ALARMS:.0%})", *false)
    probes = Counter(review.probes for review in reviews.values() if not review.findings)
    print(f"queries without an alarm, by probes: {dict(sorted(probes.items()))}")
    for check in ("names", "meaning"):
        times = [one.milliseconds[check] for one in reviews.values() if check in one.milliseconds]
        slow = statistics.quantiles(times, n=20)[-1]
        print(f"{check}: median {statistics.median(times):.1f} ms, 95th percentile {slow:.0f} ms")
    return rate <= _FALSE_ALARMS


def _queries(shared: Path) -> list[dict[str, str]]:
    references, written = (
        [json.loads(line) for line in (shared / name).read_text(encoding="utf-8").splitlines()]
        for name in ("questions/northwind.jsonl", "data/cypher/northwind.jsonl")
    )
    faults = ("syntax_error", "timeout", "false_schema")
    return references + [r for r in written if r["returns_results"] and not any(map(r.get, faults))]


async def main(shared: Path, url: str | None, show: bool) -> bool:
    if url:
        return await _measure(BoltAddress.from_url(url), _queries(shared), show)
    with tempfile.TemporaryDirectory() as folder:
        embedded = EmbeddedGraph(Path(folder), Limits().query_seconds)
        try:
            await load_northwind(read_northwind(shared / "data/northwind"), embedded)
            return await _measure(await embedded.reader(NORTHWIND_DATABASE), _queries(shared), show)
        finally:
            await embedded.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--url", help="a Neo4j server that holds Northwind already")
    parser.add_argument("--show", action="store_true", help="print each alarm and its fix")
    sys.exit(0 if asyncio.run(main(**vars(parser.parse_args()))) else 1)
