"""What the checks of a health report note."""

from dataclasses import dataclass, field
from typing import Literal

from core.reports.quality import rounded_down
from core.types.options import HealthOptions

Level = Literal["down", "problem", "change", "note"]

_KEPT = 5


@dataclass(frozen=True)
class HealthFinding:
    """One line of a health report. `key` finds it again in the next report."""

    level: Level
    key: str
    """Names a lasting state, so that the next report can say when it is over. Else empty."""
    text: str


@dataclass
class HealthFindings:
    """Collects the findings and the status lines of a health report."""

    found: list[HealthFinding] = field(default_factory=list)
    status: list[tuple[str, str]] = field(default_factory=list)
    """A line for each part that was checked."""
    checked: set[str] = field(default_factory=set)
    """The keys that were looked at. Only those can be over."""

    def add(self, level: Level, text: str, key: str = "") -> None:
        self.found.append(HealthFinding(level, key, text))

    def check(self, key: str, problem: str, level: Level = "problem") -> None:
        """An empty `problem` says that this is in order."""
        self.checked.add(key)
        if problem:
            self.add(level, problem, key)

    def extend(self, other: "HealthFindings") -> None:
        self.found += other.found
        self.status += other.status
        self.checked |= other.checked


def with_score(
    findings: HealthFindings,
    name: str,
    earlier: tuple[float, ...],
    score: float,
    options: HealthOptions,
    validate: str,
) -> tuple[float, ...]:
    scores = (*earlier, score)[-_KEPT:]
    now = f"{rounded_down(score):.2f}"
    is_low = score < options.least_quality
    low = f"The quality of {name} is only {now} of 1. {validate} shows why."
    findings.check(f"quality {name}", low if is_low else "")
    if earlier and abs(score - earlier[-1]) >= options.quality_drop:
        was, fell = f"{rounded_down(earlier[-1]):.2f}", score < earlier[-1]
        text = f"The quality of {name} {'fell' if fell else 'rose'} from {was} to {now}."
        findings.add("problem" if fell else "change", text)
    trend = " → ".join(f"{rounded_down(each):.2f}" for each in scores)
    findings.status.append((f"{name.removeprefix('the ')} quality", trend))
    return scores
