"""The validator's findings as a reply, and as the `quality` of a run."""

from collections import Counter
from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from core.quality.assessment import Assessment, Defect
from core.types.reply import File, Heading, Notice, Part, Query, Table, Text, report_file
from core.types.text import counted, shorten

KNOWLEDGE_GRAPH = "the knowledge graph"
_LISTED = 15
_QUERIES_SHOWN = 3


def quality_verdict(name: str, assessment: Assessment) -> str:
    if not assessment.scores:
        return f"There was nothing to check in {name} ({assessment.examined})."
    found = counted(len(assessment.defects), "finding") if assessment.defects else "No findings"
    return (
        f"The health of {name} is {rounded_down(assessment.overall_health):.2f} of 1. "
        f"{found} in {assessment.examined}."
    )


def quality_report(assessments: Mapping[str, Assessment]) -> list[Part]:
    """The worst findings, and a file if there are more than a message should hold."""
    brief = [p for name, each in assessments.items() for p in _parts(name, each, whole=False)]
    if all(len(assessment.defects) <= _QUERIES_SHOWN for assessment in assessments.values()):
        return brief
    return [*brief, Text("The report has every finding, with its query."), _whole(assessments)]


def quality_record(assessments: Mapping[str, Assessment]) -> dict[str, JsonValue]:
    """Of several subjects, the worst speaks for all."""
    each = {name: _record(assessment) for name, assessment in assessments.items()}
    checked = [name for name, assessment in assessments.items() if assessment.scores]
    worst = min(checked or each, key=lambda name: assessments[name].overall_health)
    others: dict[str, JsonValue] = {"subjects": dict(each)} if len(each) > 1 else {}
    return {"subject": worst, **each[worst], **others}


def _record(assessment: Assessment) -> dict[str, JsonValue]:
    counts = Counter[str]()
    for defect in assessment.defects:
        counts[defect.kind] += defect.count
    # An empty graph has no defect. One that could not be checked has no score.
    is_unknown = not assessment.scores and bool(assessment.skipped)
    return {
        "overall_health": None if is_unknown else round(assessment.overall_health, 4),
        "scores": {kind: round(score, 4) for kind, score in assessment.scores.items()},
        "counts": dict(counts),
        "examined": assessment.examined,
        "sampled": bool(assessment.sampled),
        "skipped": len(assessment.skipped),
    }


def rounded_down(health: float) -> float:
    """So that only data with no defect reads 1.00."""
    return int(health * 100 + 1e-9) / 100


def _whole(assessments: Mapping[str, Assessment]) -> File:
    parts = [p for name, each in assessments.items() for p in _parts(name, each, whole=True)]
    return report_file(f"Quality of {' and '.join(assessments)}", parts)


def _parts(name: str, assessment: Assessment, *, whole: bool) -> list[Part]:
    defects = assessment.defects
    parts: list[Part] = [Text(quality_verdict(name, assessment))]
    if defects:
        parts.append(_table(defects if whole else defects[:_LISTED]))
    if assessment.sampled:
        parts.append(Notice(assessment.sampled, "warning"))
    skipped = assessment.skipped if whole else assessment.skipped[:_QUERIES_SHOWN]
    parts += [Notice(sentence, "warning") for sentence in skipped]
    if more := len(assessment.skipped) - len(skipped):
        parts.append(Notice(f"I skipped {counted(more, 'further check')}.", "warning"))
    for defect in defects if whole else defects[:_QUERIES_SHOWN]:
        title = f"{defect.kind}: {defect.where}"
        parts += [Heading(title) if whole else Text(title)]
        parts += [Query(defect.query, assessment.language, name)]
    return parts


def _table(defects: Sequence[Defect]) -> Table:
    rows = tuple(
        (d.kind, d.where, d.count, d.of, "; ".join(shorten(e, 80) for e in d.examples[:3]))
        for d in defects
    )
    return Table(("finding", "where", "count", "of", "examples"), rows)
