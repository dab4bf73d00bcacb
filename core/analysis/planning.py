"""A question as a few steps, each on one source, and the values that pass between them."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from core.catalog import Clearance
from core.cells import Cell, to_json
from core.errors import Refused
from core.models.prompts import prompt
from core.sources.result import Result
from core.sources.source import Language
from core.text import shorten

MOST_STEPS = 3
_MOST_PASSED_VALUES = 500
_SAMPLE_ROWS = 3
_STEP_LINE = re.compile(r"^\W*\d+[.)]\W*([\w-]+)[`*]*:\W*(\w.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Step:
    clearance: Clearance
    task: str


def steps_in(reply: str, question: str, clearances: Sequence[Clearance]) -> list[Step]:
    """A model's numbered plan or, failing that, the first source that it names."""
    by_name = {clearance.name.casefold(): clearance for clearance in clearances}
    lines = _STEP_LINE.findall(reply)
    if len(lines) > 1 and all(name.casefold() in by_name for name, _ in lines):
        if len(lines) > MOST_STEPS:
            raise Refused(f"That takes {len(lines)} steps, and I take {MOST_STEPS}. Ask in parts.")
        return [Step(by_name[name.casefold()], task.strip()) for name, task in lines]
    named = (by_name[word] for word in re.findall(r"[\w-]+", reply.casefold()) if word in by_name)
    return [Step(clearance, question) for clearance in named][:1]


def passed_values(results: Sequence[Result]) -> dict[str, Cell]:
    """Each column of the earlier steps as a list, under a parameter's name."""
    return {
        _parameter(number, column): list(
            {repr(row[index]): row[index] for row in result.rows if row[index] is not None}.values()
        )
        for number, result in enumerate(results, start=1)
        for index, column in enumerate(result.columns)
    }


def check_passable(result: Result) -> None:
    if result.truncated or len(result.rows) > _MOST_PASSED_VALUES:
        raise Refused(
            f"A step found more than the {_MOST_PASSED_VALUES} rows that I can carry to the next "
            "source. Narrow that part of the question."
        )


def step_request(
    task: str, results: Sequence[Result], language: Language, *, share_rows: bool
) -> str:
    """The model names the earlier rows and does not retype them, so none is lost or misspelt."""
    lists = []
    for number, result in enumerate(results, start=1):
        for index, column in enumerate(result.columns):
            name = _parameter(number, column)
            sample = [to_json(row[index]) for row in result.rows[:_SAMPLE_ROWS]]
            like = f" (values like {shorten(json.dumps(sample), 120)})" if share_rows else ""
            lists.append(f"IN ${name}{like}" if language == "cypher" else f"IN (:{name}){like}")
    return prompt("later_step", task=task, lists="\n".join(lists))


def _parameter(step: int, column: str) -> str:
    return f"step{step}_{re.sub(r'[^A-Za-z0-9]+', '_', column).strip('_')}"
