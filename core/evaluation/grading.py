"""Reads a file of questions with reference queries, asks each one, and grades the answer."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation
from pathlib import Path
from typing import Annotated, Literal
from uuid import uuid4
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StringConstraints

from core.assistant import Answer, Assistant
from core.checks.registry import checks
from core.sources.source import Source
from core.types.cells import to_cell, to_text
from core.types.errors import (
    IncompleteReply,
    ModelError,
    SettingsError,
    SourceUnavailable,
    ThreadqueryError,
)
from core.types.operator_files import read_text, syntax_error, validated
from core.types.request import Request
from core.types.visibility import Visibility

_FORM = "Write one whole object on each line, with no [ ] around them"

Rows = Sequence[Sequence[object]]

# Reference rows may be copied from `--json`, which writes a time with a T before it.
_BEFORE_TIME = re.compile(r"(?<=^\d{4}-\d\d-\d\d)T(?=\d\d:)")
# DATE_TRUNC gives a timestamp where a cast gives the same day.
_MIDNIGHT = re.compile(r"(?<=^\d{4}-\d\d-\d\d) 00:00:00(?:[+-]\d\d:\d\d)?$")

Verdict = Literal[
    "right", "wrong with a warning", "wrong without one", "declined", "failed", "bad reference"
]
# A note on memory or on the summary does not warn anyone that the rows may be wrong.
_DOUBTS = {*(check.kind for check in checks()), "unused-step"}


class EvalCase(BaseModel):
    """One line of an evaluation file: a question and its right answer."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str
    question: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    query: str | None
    """Null for a question that the data cannot answer."""
    db: Annotated[str, StringConstraints(strip_whitespace=True)] | None = None
    alternatives: tuple[str, ...] = ()
    rows: list[Annotated[list[JsonValue], Field(min_length=1)]] | None = None
    """The right rows, where they are known without running `query`."""


def read_cases(path: Path) -> list[EvalCase]:
    text, cases = read_text(path), []
    # Not splitlines(): a JSON string may hold the other line separators.
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
        except json.JSONDecodeError as error:
            raise syntax_error(path, "JSON", text, number, error.msg, _FORM) from error
        place = f"{path}, line {number}"
        if not isinstance(fields, dict):
            raise SettingsError(f"{place}, is no object. {_FORM}.")
        cases.append(validated(EvalCase, {"id": f"line {number}", **fields}, place))
    if not cases:
        raise SettingsError(f"{path} holds no questions.")
    return cases


def same_rows(answer: Rows, reference: Rows) -> bool:
    """As many rows, and each reference row's values in a row of its own.

    Order, extra columns and letter case do not count. Numbers count to two decimals, and a
    timestamp at midnight counts as its day.
    """
    if len(answer) != len(reference):
        return False
    given = [set(map(_comparable, row)) for row in answer]
    holders = defaultdict(set)
    for index, row in enumerate(given):
        for value in row:
            holders[value].add(index)
    wanted = Counter(frozenset(map(_comparable, row)) for row in reference)
    fitting = {row: set.intersection(*(holders[value] for value in row)) for row in wanted}
    taken: set[int] = set()
    # Rows with the fewest fits choose first, so that a looser row does not take their only one.
    for values in sorted(wanted, key=lambda row: len(fitting[row])):
        free = sorted(fitting[values] - taken)[: wanted[values]]
        if len(free) < wanted[values]:
            return False
        taken.update(free)
    return True


def _comparable(value: object) -> str:
    text = to_text(to_cell(int(value) if isinstance(value, bool) else value))
    try:
        return f"{Decimal(text).quantize(Decimal('0.01'), ROUND_HALF_UP) + 0:f}"
    except InvalidOperation:
        return _MIDNIGHT.sub("", _BEFORE_TIME.sub(" ", text)).casefold()


class Grade(BaseModel):
    """How one case was answered, and what that cost."""

    id: str
    question: str
    verdict: Verdict
    query: str = ""
    note: str = ""
    model_calls: int = 0
    characters_sent: int = 0
    tokens: int = 0
    milliseconds: int = 0


async def grade(
    case: EvalCase, assistant: Assistant, source: Source, timezone: ZoneInfo | None
) -> Grade:
    """Raises if the model or the source is down, since that says nothing of accuracy."""
    try:
        references = await reference_rows(case, source, timezone)
    except SourceUnavailable:
        raise
    except ThreadqueryError as error:
        return Grade(id=case.id, question=case.question, verdict="bad reference", note=str(error))
    # A conversation of its own, so that no question is taken for a follow-up.
    asker = f"terminal:eval-{uuid4().hex}"
    answer = await assistant.answer(
        Request(
            text=f"/ask {case.question}",
            channel=asker,
            user=asker,
            source=source.name,
            operator=True,
        )
    )
    failure, run = answer.failure, answer.run
    if isinstance(failure, ModelError | SourceUnavailable) and not isinstance(
        failure, IncompleteReply
    ):
        raise failure
    doubts = [warning.message for warning in run.warnings if warning.kind in _DOUBTS]
    shown = [query.text for query, _ in answer.results] or [q.text for q in run.queries]
    return Grade(
        id=case.id,
        question=case.question,
        verdict=_verdict(answer, references, warned=bool(doubts)),
        query=shown[-1] if shown else "",
        note=run.error or " ".join(doubts),
        model_calls=run.model_calls,
        characters_sent=run.characters_sent,
        tokens=run.input_tokens + run.output_tokens,
        milliseconds=run.milliseconds,
    )


async def reference_rows(case: EvalCase, source: Source, timezone: ZoneInfo | None) -> list[Rows]:
    """Each result that counts as right. Empty for a question that should be declined."""
    if case.rows is not None:
        return [case.rows]
    queries = [] if case.query is None else [case.query, *case.alternatives]
    return [(await source.query(query, Visibility(), timezone=timezone)).rows for query in queries]


def _verdict(answer: Answer, references: list[Rows], *, warned: bool) -> Verdict:
    if answer.failure is not None:
        return "failed"
    if not answer.results:
        return "declined" if references else "right"
    if any(same_rows(r.rows, reference) for _, r in answer.results for reference in references):
        return "right"
    return "wrong with a warning" if warned else "wrong without one"
