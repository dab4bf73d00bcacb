"""What the validator found, and its scores. docs/quality.md gives the formula."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from core.types.schema import Dialect, Language

EXAMPLES = 3
# These make joins lose or multiply rows, so totals come out wrong.
_WEIGHTS = {"broken-references": 2, "duplicate-keys": 2}

# Well inside the guard's limit on a query, and short enough to paste from a chat.
_CHARACTERS = 2_500


@dataclass(frozen=True)
class Defect:
    """One kind of fault in one place, with examples and a query that lists the offenders."""

    kind: str
    where: str
    """The table, column, label or relation, as a person reads it."""
    count: int
    of: int
    """How many were examined for it."""
    examples: tuple[str, ...]
    query: str
    """Lists the offenders."""


@dataclass(frozen=True)
class Assessment:
    """The defects and scores of one source, or of one namespace of the knowledge graph."""

    language: Language
    examined: str
    """Such as "16 tables, 46,273 rows"."""
    defects: tuple[Defect, ...]
    """The worst first."""
    scores: Mapping[str, float]
    """By kind, for the kinds that applied. Empty if nothing could be checked."""
    overall_health: float
    """From 0 to 1. It means nothing where `scores` is empty."""
    sampled: str = ""
    """A sentence that says what was sampled, if anything was."""
    skipped: tuple[str, ...] = ()
    """Sentences that say what could not be checked, and why."""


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


def naming(groups: Sequence[str], query: Callable[[Sequence[str]], str], dialect: Dialect) -> str:
    """`query` of as many groups as fit, with a comment on top if some do not."""
    size = fitting = 0
    for group in groups:
        size += len(group) + len(" OR ")
        if size > _CHARACTERS and fitting:
            break
        fitting += 1
    text = query(groups[:fitting])
    if fitting == len(groups):
        return text
    comment = f"The first {fitting:,} of {len(groups):,} groups"
    return f"// {comment}\n{text}" if dialect == "cypher" else f"-- {comment}\n{text}"
