"""An answer as an MCP result. A model reads it, so it is capped and obeys `share_rows`."""

import asyncio
from dataclasses import replace

from mcp import types
from pydantic import BaseModel, Field, JsonValue

from bot.render.markdown import report_markdown, to_markdown
from core.assistant import Answer
from core.context.services import Services
from core.sources.result import Result
from core.types.cells import to_json
from core.types.errors import Refused
from core.types.reply import File, Notice, Part, Query, Table, Text
from memory.records import RunWarning

_MOST_CHARACTERS = 40_000
_WITHHELD = "The settings let no model see stored values (model.share_rows)."
_FAILED = "It failed. A cause may quote stored values, so it is only in the record of run {run}."


class Rows(BaseModel):
    """One query, with its first rows."""

    source: str
    query: str
    columns: list[str]
    rows: list[list[JsonValue]] = Field(description="Decimals are strings, and dates ISO text.")
    truncated: bool = Field(description="The query has more rows than these.")


class ToolOutput(BaseModel):
    """What every tool returns."""

    run_id: str = ""
    output: str = Field(description="The result in words.")
    results: list[Rows] = []
    warnings: list[RunWarning] = Field([], description="Reasons why the rows may mislead.")
    causes: JsonValue = Field(None, description="The slices that account for a change.")
    error: str | None = None


def failure(cause: str) -> types.CallToolResult:
    return _result(ToolOutput(output=cause, error=cause))


async def result_of(answer: Answer, services: Services, *, is_tool: bool) -> types.CallToolResult:
    if not services.model_options.share_rows:
        return _result(_without_values(answer, is_tool=is_tool))
    return _result(
        await asyncio.to_thread(_whole, answer, services.limits.model_rows, is_tool=is_tool)
    )


def _whole(answer: Answer, most_rows: int, *, is_tool: bool) -> ToolOutput:
    run, reply = answer.run, answer.reply
    if is_tool:
        output = "".join(part.text for part in reply.parts if isinstance(part, Text))
        notices = [part.text for part in reply.parts if isinstance(part, Notice)]
        output = "\n".join([output, *(each for each in notices if each not in output)]).strip()
    else:
        parts: list[Part] = []
        for part in reply.parts:
            if isinstance(part, Table) and part.row_count > most_rows:
                cut = Notice(f"These are the first {most_rows} of {part.row_count:,} rows.")
                parts += [replace(part, rows=part.rows[:most_rows], overflow=None), cut]
            else:
                parts.append(part)
        # An agent gets no files, so a report follows in full.
        reports = [report_markdown(part) for part in parts if isinstance(part, File)]
        output = "\n\n".join([to_markdown(replace(reply, parts=tuple(parts))), *reports])
    return ToolOutput(
        run_id=run.id,
        output=output[:_MOST_CHARACTERS] + "… (cut off)" * (len(output) > _MOST_CHARACTERS),
        results=[_rows(query, result, most_rows) for query, result in answer.results],
        warnings=list(run.warnings),
        causes=run.extras.get("causes"),
        error=run.error,
    )


def _rows(query: Query, result: Result, most: int) -> Rows:
    rows, room = [], _MOST_CHARACTERS
    for row in result.rows[:most]:
        if (room := room - len(repr(row))) < 0:
            break
        rows.append([to_json(cell) for cell in row])
    is_cut = result.truncated or len(rows) < len(result.rows)
    return Rows(
        source=query.source,
        query=query.text,
        columns=list(result.columns),
        rows=rows,
        truncated=is_cut,
    )


def _without_values(answer: Answer, *, is_tool: bool) -> ToolOutput:
    """A tool's own text is made for a model. A reply, a warning and an error may quote a row."""
    run = answer.run
    may_tell = is_tool or isinstance(answer.failure, Refused)
    error = run.error and (run.error if may_tell else _FAILED.format(run=run.id))
    texts = (part.text for part in answer.reply.parts if isinstance(part, Text) and is_tool)
    return ToolOutput(
        run_id=run.id,
        output=error or next(texts, f"Its outcome: {run.outcome}. {_WITHHELD}"),
        warnings=[RunWarning(kind=each.kind, message=_WITHHELD) for each in run.warnings],
        error=error,
    )


def _result(output: ToolOutput) -> types.CallToolResult:
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=output.output)],
        structured_content=output.model_dump(mode="json"),
        is_error=output.error is not None,
    )
