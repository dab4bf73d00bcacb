"""What a tool is given, and what it returns."""

import json
from dataclasses import dataclass
from typing import Annotated

from pydantic import BeforeValidator

from core.context.run import RunContext
from core.context.sources import SourceAccess
from core.sources.result import Result
from core.tools.execution import Candidate
from core.types.cells import to_text
from core.types.errors import BadInput
from core.types.reply import Part, Quote
from core.types.text import shorten_value

_CELL_CHARACTERS = 200


def _split(names: object) -> object:
    return [n.strip() for n in names.split(",") if n.strip()] if isinstance(names, str) else names


Names = Annotated[tuple[str, ...], BeforeValidator(_split)]
"""A tool's list of names. Models often write one as a single text."""


@dataclass(frozen=True)
class ToolContext:
    """A tool's first argument. The asker's rights come from here, and never from the model."""

    run: RunContext
    default: SourceAccess
    question: str
    characters: int
    """The most text that one call may return."""
    is_alone: bool = False
    """Another program's model calls it, which has had no prompt of ours, and gets no reply."""

    def access(self, source: str) -> SourceAccess:
        access = self.run.access_to(source) if source else self.default
        # The uploads can be joined with any source.
        is_for_join = access.configured.channel or self.default.configured.channel
        if not is_for_join and access not in self.run.candidates():
            raise BadInput(f"This question is for {self.default.name} alone.")
        self.run.look_as_asker(access)
        return access


@dataclass(frozen=True)
class Explanation:
    """What accounts for a change. The reply leads with it, whatever the model goes on to do."""

    parts: tuple[Part, ...]
    summary: str
    """For the model."""
    series: Candidate


@dataclass(frozen=True)
class ToolResult:
    """What one call found. Only the model reads `text`."""

    text: str
    candidate: Candidate | None = None
    """The query that ran, if the tool was `run_query`."""
    show: bool = False
    """The model wants the candidate's table in the reply."""
    quotes: tuple[Quote, ...] = ()
    explanation: Explanation | None = None
    failed: bool = False
    may_repeat: bool = False
    """The same call is carried out again, and not answered from this result."""


def first_rows(result: Result, most: int, characters: int) -> list[list[str]]:
    """As many rows as a model may be sent, with each cell as text."""
    rows: list[list[str]] = []
    for row in result.rows[:most]:
        cells = [shorten_value(to_text(cell), _CELL_CHARACTERS) for cell in row]
        characters -= sum(len(cell) + 4 for cell in cells)
        if characters < 0 and rows:
            break
        rows.append(cells)
    return rows


def rows_text(result: Result, rows: list[list[str]]) -> str:
    lines = (json.dumps(row, ensure_ascii=False) for row in [result.columns, *rows])
    part = part_shown(result, len(rows))
    return "\n".join([f"Only the {part}:" if part else "Rows:", *lines])


def part_shown(result: Result, shown: int) -> str:
    """Such as "first 20 of 45 rows". Empty if those are all the rows."""
    is_partial = result.truncated or shown < len(result.rows)
    return f"first {shown} of {at_least(result)}{result.row_count:,} rows" if is_partial else ""


def at_least(result: Result) -> str:
    if not result.cut_off:
        return ""
    return "at least " if result.cap == "query_seconds" else "more than "
