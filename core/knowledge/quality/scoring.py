"""From what each check counted to the scores. docs/quality.md gives the formula in words."""

import math
from collections import defaultdict
from collections.abc import Sequence

from core.knowledge.quality.assessment import Assessment, Defect
from core.sources.source import Language

EXAMPLES = 3
# These make joins lose or multiply rows, so totals come out wrong.
_WEIGHTS = {"broken-references": 2, "duplicate-keys": 2}


def cost(defect: Defect) -> float:
    """The first term keeps one offender visible among millions, and the second weighs spread."""
    size = math.log2(1 + defect.count) / 100 + defect.count / defect.of / 4
    return _WEIGHTS.get(defect.kind, 1) * size


def clean(kind: str) -> Defect:
    """Records that a check applied and found nothing."""
    return Defect(kind, "", 0, 0, (), "")


def assessed(
    language: Language,
    examined: str,
    findings: Sequence[Defect],
    sampled: str = "",
    skipped: Sequence[str] = (),
) -> Assessment:
    defects = sorted((d for d in findings if d.count), key=lambda d: (-cost(d), d.kind, d.where))
    costs: dict[str, list[float]] = defaultdict(list)
    for defect in defects:
        costs[defect.kind].append(cost(defect))
    # Later ones count for less, or a source would sink by its number of tables alone.
    scores = {
        kind: 1 / (1 + sum(each / rank for rank, each in enumerate(costs[kind], 1)))
        for kind in sorted({finding.kind for finding in findings})
    }
    health = math.prod(scores.values(), start=1.0)
    return Assessment(language, examined, tuple(defects), scores, health, sampled, tuple(skipped))
