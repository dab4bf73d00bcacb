"""How many ordinary reads the Cypher guard lets through, and how long it takes.

Run as `python -m benchmarks.cypher_guard READS.jsonl`; each line holds a `query`.
"""

import json
import statistics
import sys
import time
from collections import Counter
from pathlib import Path

from core.sources.cypher.guard import CypherGuard
from core.sources.source import SourcePolicy
from core.types.errors import ThreadqueryError
from core.types.options import Limits

_PASS_RATE = 0.995
_MEDIAN_MS = 5


def main(path: Path) -> bool:
    guard = CypherGuard("benchmark", Limits(), SourcePolicy())
    failures: Counter[str] = Counter()
    milliseconds = []
    for line in path.read_text(encoding="utf-8").splitlines():
        query = json.loads(line)["query"]
        started = time.perf_counter()
        try:
            guard.admit(query)
        except ThreadqueryError as error:
            failures[type(error).__name__] += 1
        milliseconds.append((time.perf_counter() - started) * 1000)

    passed, total = len(milliseconds) - failures.total(), len(milliseconds)
    median = statistics.median(milliseconds)
    print(f"passed: {passed:,} of {total:,} ({passed / total:.2%}; target {_PASS_RATE:.1%})")
    print(f"failed: {dict(failures)}")
    print(f"median: {median:.2f} ms (target under {_MEDIAN_MS} ms)")
    print(f"99th percentile: {statistics.quantiles(milliseconds, n=100)[-1]:.2f} ms")
    return passed / total >= _PASS_RATE and median < _MEDIAN_MS


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1])) else 1)
