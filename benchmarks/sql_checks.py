"""How often the SQL checks raise an alarm on reference queries, and what they cost.

Run as `python -m benchmarks.sql_checks SHARED`, the folder that holds `data` and `questions`.
Some references are truly at fault. `sql_checks.model-labelled.json` has a verdict on each alarm;
one that it does not list counts as false.
"""

import asyncio
import json
import statistics
import sys
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from core.checks.check import Finding, Inspection
from core.checks.registry import check_after, check_before
from core.grounding.grounder import Grounder
from core.sources.result import Result
from core.sources.sql.source import SqlSource
from core.types.errors import QueryError
from core.types.options import Limits
from core.types.visibility import Visibility

_FALSE_ALARM_RATE = 0.03
_VERDICTS = Path(__file__).with_name("sql_checks.model-labelled.json")
_DATABASE_FOLDERS = {
    "data/spider/dev.jsonl": "data/spider/databases",
    "data/defog/questions.jsonl": "data/defog/databases",
    "data/sakila/spider-questions.jsonl": "data/sakila",
    "questions/sakila.jsonl": "data/sakila",
}


class CountingInspection(Inspection):
    probes = 0

    async def probe(self, query: str) -> Result | None:
        self.probes += 1
        return await super().probe(query)


@dataclass(frozen=True)
class Outcome:
    id: str
    query: str
    findings: list[Finding]
    probes: int
    names_ms: float
    meaning_ms: float


async def inspect(database: Path, references: list[dict[str, str]]) -> list[Outcome]:
    source = SqlSource(database.stem, f"sqlite:///{database}", Limits())
    grounder, everything, outcomes = Grounder(source), Visibility(), []
    await grounder.prepare()
    schema, values = await grounder.schema(everything), await grounder.values(everything)
    for reference in references:
        query = reference["query"]
        try:
            result = await source.query(query, everything)
        except QueryError as error:
            print(f"left out: {reference['id']}: {error}")
            continue
        inspection = CountingInspection(
            source=source,
            visibility=everything,
            schema=schema,
            values=values,
            by_model=True,
        )
        started = time.perf_counter()
        findings = await check_before(query, inspection, reference["question"])
        between = time.perf_counter()
        findings += await check_after(query, result, inspection, reference["question"])
        times = (between - started) * 1000, (time.perf_counter() - between) * 1000
        outcomes.append(Outcome(reference["id"], query, findings, inspection.probes, *times))
    await grounder.close()
    await source.close()
    return outcomes


def references_by_database(shared: Path) -> dict[Path, list[dict[str, str]]]:
    found = defaultdict(list)
    for questions, folder in _DATABASE_FOLDERS.items():
        for line in (shared / questions).read_text(encoding="utf-8").splitlines():
            reference = json.loads(line)
            found[shared / folder / f"{reference['db']}.sqlite"].append(reference)
    return found


def report(outcomes: list[Outcome]) -> bool:
    verdicts = json.loads(_VERDICTS.read_text(encoding="utf-8"))
    known = {(name, v["kind"]): v["true_alarm"] for v in verdicts for name in v["ids"]}
    alarmed = [outcome for outcome in outcomes if outcome.findings]
    false = [o for o in alarmed if not all(known.get((o.id, f.kind)) for f in o.findings)]
    for outcome in alarmed:
        for finding in outcome.findings:
            if (outcome.id, finding.kind) not in known:
                print(f"no verdict: {outcome.id} {finding.kind}: {finding.message}")
    total = len(outcomes)
    kinds = Counter(kind for o in alarmed for kind in {finding.kind for finding in o.findings})
    print(f"alarms: {len(alarmed)} of {total} ({len(alarmed) / total:.1%}): {dict(kinds)}")
    print(f"false: {len(false)} ({len(false) / total:.1%}; target {_FALSE_ALARM_RATE:.0%})")
    quiet = [outcome.probes for outcome in outcomes if not outcome.findings]
    print(f"probes without an alarm: none for {quiet.count(0) / len(quiet):.0%}, most {max(quiet)}")
    # A repeat finds its parse tree in the cache.
    firsts = {outcome.query: outcome for outcome in reversed(outcomes)}.values()
    for name, times in (
        ("before running", [outcome.names_ms for outcome in firsts]),
        ("after running", [outcome.meaning_ms for outcome in firsts]),
    ):
        slow = statistics.quantiles(times, n=20)[-1]
        print(f"{name}: median {statistics.median(times):.2f} ms, 95th percentile {slow:.1f} ms")
    return len(false) / total <= _FALSE_ALARM_RATE


def main(shared: Path) -> bool:
    work = references_by_database(shared.resolve()).items()
    return report([outcome for job in work for outcome in asyncio.run(inspect(*job))])


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1])) else 1)
