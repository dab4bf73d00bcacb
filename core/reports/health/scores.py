"""A quality score beside those of the reports before."""

from core.reports.health.findings import Findings
from core.reports.health.options import HealthOptions
from core.reports.quality import rounded_down

_KEPT = 5


def with_score(
    findings: Findings,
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
