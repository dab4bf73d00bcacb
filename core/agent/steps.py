"""A question that spans sources: its plan, and how one step's rows reach the next.

A few rows are passed on as lists of values. More of them, or any that meet an uploaded table, are
joined in the source `files` by a last step.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from core.context.files import call_for
from core.context.sources import SourceAccess
from core.models.prompts import prompt
from core.sources.result import Result
from core.tools.execution import Candidate
from core.types.cells import Cell, to_json
from core.types.errors import Refused
from core.types.text import shorten

MOST_STEPS = 3
_MOST_PASSED_VALUES = 500
_SAMPLE_ROWS = 3
_WITH = re.compile(r"\s*WITH\s+(?:RECURSIVE\s+)?", re.IGNORECASE)
_STEP_LINE = re.compile(r"^\W*\d+[.)]\W*([\w-]+)[`*]*:\W*(\w.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Step:
    """One part of a question, to be answered on one source."""

    access: SourceAccess
    task: str


def steps_in(reply: str, question: str, usable_sources: Sequence[SourceAccess]) -> list[Step]:
    """A model's numbered plan or, failing that, the first source that it names."""
    by_name = {access.name.casefold(): access for access in usable_sources}
    lines = _STEP_LINE.findall(reply)
    if len(lines) > 1 and all(name.casefold() in by_name for name, _ in lines):
        if len(lines) > MOST_STEPS:
            raise Refused(f"That takes {len(lines)} steps, and I take {MOST_STEPS}. Ask in parts.")
        steps = [Step(by_name[name.casefold()], task.strip()) for name, task in lines]
        joining = [Step(step.access, question) for step in steps if step.access.configured.channel]
        return [step for step in steps if not step.access.configured.channel] + joining[:1]
    named = (by_name[word] for word in re.findall(r"[\w-]+", reply.casefold()) if word in by_name)
    return [Step(access, question) for access in named][:1]


def passed_values(results: Sequence[Result]) -> dict[str, Cell]:
    """Each column of the earlier steps as a list, under a parameter's name."""
    return {
        _parameter(number, column): list(
            {repr(row[index]): row[index] for row in result.rows if row[index] is not None}.values()
        )
        for number, result in enumerate(results, start=1)
        if is_passable(result)
        for index, column in enumerate(result.columns)
    }


def is_passable(result: Result) -> bool:
    return not result.truncated and len(result.rows) <= _MOST_PASSED_VALUES


def step_request(step: Step, results: Sequence[Result], *, share_rows: bool) -> str:
    """The model names the earlier rows and does not retype them, so none is lost or misspelt."""
    lists, tables = [], []
    for number, result in enumerate(results, start=1):
        columns = []
        for index, column in enumerate(result.columns):
            name = _parameter(number, column)
            sample = [to_json(row[index]) for row in result.rows[:_SAMPLE_ROWS]]
            like = f" (values like {shorten(json.dumps(sample), 120)})" if share_rows else ""
            listed = f"IN ${name}" if step.access.language == "cypher" else f"IN (:{name})"
            lists += [listed + like] * is_passable(result)
            columns.append(json.dumps(column, ensure_ascii=False) + like)
        tables.append(f"step{number}: {', '.join(columns)}")
    if step.access.configured.channel:
        return prompt("joining_step", task=step.task, tables="\n".join(tables))
    if not lists:
        return prompt("unfiltered_step", task=step.task, tables="\n".join(tables))
    return prompt("later_step", task=step.task, lists="\n".join(lists))


def with_steps(query: str, done: Sequence[Candidate]) -> str:
    """Defines `step1` and so on, so that the query stands alone and can be scheduled."""
    used = [
        f"step{number} AS (SELECT * FROM {call_for(each.access.name, each.draft.query.text)})"
        for number, each in enumerate(done, start=1)
        if re.search(rf"\bstep{number}\b", query, re.IGNORECASE)
        and not re.search(rf"\bstep{number}\s+AS\s*\(", query, re.IGNORECASE)
    ]
    if not used:
        return query
    if own := _WITH.match(query):
        return f"{own[0]}{', '.join(used)},\n{query[own.end() :]}"
    return f"WITH {', '.join(used)}\n{query}"


def _parameter(step: int, column: str) -> str:
    return f"step{step}_{re.sub(r'[^A-Za-z0-9]+', '_', column).strip('_')}"
