"""Asking one case's question, and grading what comes back."""

from typing import Literal
from uuid import uuid4
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from core.assistant import Answer, Assistant
from core.checks.registry import checks
from core.errors import IncompleteReply, ModelError, SourceUnavailable, ThreadqueryError
from core.evaluation.cases import Case
from core.evaluation.scoring import Rows, same_rows
from core.request import Request
from core.sources.source import Source
from core.sources.visibility import Visibility

Verdict = Literal[
    "right", "wrong with a warning", "wrong without one", "declined", "failed", "bad reference"
]
# A note on memory or on the summary does not warn anyone that the rows may be wrong.
_DOUBTS = {*(check.kind for check in checks()), "unused-step"}


class Grade(BaseModel):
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
    case: Case, assistant: Assistant, source: Source, timezone: ZoneInfo | None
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
    doubts = [caution.message for caution in run.warnings if caution.kind in _DOUBTS]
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


async def reference_rows(case: Case, source: Source, timezone: ZoneInfo | None) -> list[Rows]:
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
    _, result = answer.results[-1]
    if any(same_rows(result.rows, reference) for reference in references):
        return "right"
    return "wrong with a warning" if warned else "wrong without one"
