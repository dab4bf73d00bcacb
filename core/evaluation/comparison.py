"""What an evaluation fixed and broke, beside an earlier one's report."""

import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from core.evaluation.grading import Grade, Verdict
from core.types.errors import SettingsError
from core.types.operator_files import read_text, syntax_error, validated
from core.types.text import counted, shorten


class _Report(BaseModel):
    grades: list[Grade]


class Change(BaseModel):
    """One question whose verdict is no longer the same."""

    id: str
    question: str
    before: Verdict
    after: Verdict
    query_before: str
    query_after: str

    def __str__(self) -> str:
        queries = (("before", self.query_before), ("after", self.query_after))
        lines = [f"    {when}: {shorten(query, 400)}" for when, query in queries if query]
        return "\n".join([f"{self.id}, {self.before} → {self.after}: {self.question}", *lines])


class Changes(BaseModel):
    """The differences between two evaluations."""

    fixed: list[Change] = []
    broke: list[Change] = []
    """It was right and is not, or it has become wrong without a warning."""
    other: list[Change] = []
    new: list[str] = []
    gone: list[str] = []

    @property
    def text(self) -> str:
        kinds = {"Fixed": self.fixed, "Broke": self.broke, "Still not right": self.other}
        lines = [f"{kind} {change}" for kind, changes in kinds.items() for change in changes]
        lines.append(f"Since the earlier report: {len(self.fixed)} fixed, {len(self.broke)} broke.")
        if self.new or self.gone:
            new = counted(len(self.new), "new question")
            lines.append(f"Not compared: {new}, and {len(self.gone)} that only that report has.")
        return "\n".join(lines)


def read_report(path: Path) -> list[Grade]:
    text = read_text(path)
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        advice = "It should be what eval FILE --json printed"
        raise syntax_error(path, "JSON", text, error.lineno, error.msg, advice) from error
    if not isinstance(content, dict) or "grades" not in content:
        raise SettingsError(f"{path} has no grades. It should be what eval FILE --json printed.")
    return validated(_Report, content, str(path)).grades


def compare(earlier: Sequence[Grade], later: Sequence[Grade]) -> Changes:
    """Questions are paired by their words, since an id such as "line 7" moves with an edit."""
    changes, unpaired = Changes(), list(earlier)
    for new in later:
        alike = [old for old in unpaired if old.question == new.question]
        if not alike:
            changes.new.append(new.id)
            continue
        old = max(alike, key=lambda each: each.id == new.id)
        unpaired.remove(old)
        if old.verdict != new.verdict:
            is_worse = old.verdict == "right" or new.verdict == "wrong without one"
            kind = changes.broke if is_worse else changes.other
            (changes.fixed if new.verdict == "right" else kind).append(
                Change(
                    id=new.id,
                    question=new.question,
                    before=old.verdict,
                    after=new.verdict,
                    query_before=old.query,
                    query_after=new.query,
                )
            )
    changes.gone = [old.id for old in unpaired]
    return changes
