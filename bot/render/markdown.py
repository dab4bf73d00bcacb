"""A reply as Markdown, in which no text of a row, a query or a model becomes markup."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import assert_never

from bot.render.captions import file_caption, picture_caption, query_caption, rows_caption
from core.assistant import Answer
from core.types.cells import to_json
from core.types.formatting import for_people
from core.types.reply import (
    Chart,
    Choices,
    File,
    Heading,
    Network,
    Notice,
    Part,
    Query,
    Quote,
    Reply,
    Table,
    Text,
)
from core.types.text import printable
from memory.records import Run

_SHOWN_ROWS = 100
REPORT_ROWS = 1_000
# An underscore inside a word is no markup, and names are full of them.
_MARKUP = re.compile(
    r"[\\`*\[\]<|~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^[ \t]*[#>=+]|^[ \t]*-(?!\d)|:(?=//)"
    r"|^[ \t]*\d+[.)](?=\s|$)|#(?=[ \t]*$)",
    re.MULTILINE,
)


# Four spaces or a tab at the start of a paragraph would make it code.
_CODE_INDENT = re.compile(r"(\A|\n[ \t]*\n|\A[ \t]*\n)(?= {0,3}\t| {3})([ \t])")


def to_markdown(reply: Reply) -> str:
    return "\n\n".join(_block(part, _SHOWN_ROWS) for part in reply.parts)


def report_markdown(report: File) -> str:
    blocks = [_block(part, REPORT_ROWS) for part in report.parts]
    return "\n\n".join([f"# {_inline(report.title)}", *blocks]) + "\n"


def _block(part: Part, rows: int) -> str:
    match part:
        case Text():
            return _escaped(part.text).replace("\n", "  \n")
        case Heading():
            return f"## {_inline(part.text)}"
        case Quote():
            return "> " + _escaped(f"{part.text}\n— {part.origin}").replace("\n", "  \n> ")
        case File():
            return _inline(file_caption(part))
        case Notice():
            return "> " + _escaped(part.text).replace("\n", "  \n> ")
        case Choices():
            return "\n".join([_escaped(part.prompt), *(f"- {_inline(o)}" for o in part.options)])
        case Query():
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", part.text))])
            code = f"{fence}{part.language}\n{printable(part.text)}\n{fence}"
            return f"{code}\n{_inline(query_caption(part))}"
        case Table():
            return _table(part, rows)
        case Chart() | Network():
            return _inline(picture_caption(part))
        case _:
            assert_never(part)


def _table(table: Table, rows: int) -> str:
    cells = [
        [_inline(column) for column in table.columns],
        ["---"] * len(table.columns),
        *([_inline(cell) for cell in row] for row in for_people(table.columns, table.rows[:rows])),
    ]
    lines = [f"| {' | '.join(row)} |" for row in cells]
    if note := rows_caption(table, rows):
        lines.append(f"\n{note}")
    return "\n".join(lines)


def _inline(text: str) -> str:
    return _escaped(text.replace("\n", " "))


def _escaped(text: str) -> str:
    escaped = _MARKUP.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", printable(text))
    return _CODE_INDENT.sub(lambda found: f"{found[1]}&#{ord(found[2])};", escaped)


def summary(answer: Answer, files: Sequence[Path] = ()) -> dict[str, object]:
    results: list[dict[str, object]] = [
        {
            "source": query.source,
            "query": query.text,
            "columns": list(result.columns),
            "rows": [[to_json(cell) for cell in row] for row in result.rows],
            "truncated": result.truncated,
        }
        for query, result in answer.results
    ]
    results += [
        {
            "source": "",
            "query": "",
            "columns": list(table.columns),
            "rows": [[to_json(cell) for cell in row] for row in table.rows],
            "truncated": False,
        }
        for table in answer.listings
    ]
    return _shaped(answer.run, to_markdown(answer.reply), results, files)


def kept_summary(run: Run, output: str) -> dict[str, object]:
    """From the record, which keeps only the first rows."""
    results: list[dict[str, object]] = [
        {
            "source": record.source,
            "query": record.text,
            "columns": list(record.columns),
            "rows": [list(row) for row in record.rows],
            "truncated": record.truncated or len(record.rows) < record.row_count,
        }
        for record in run.queries
        if record.used and record.row_count is not None
    ]
    return _shaped(run, output, results, ())


def _shaped(
    run: Run, output: str, results: list[dict[str, object]], files: Sequence[Path]
) -> dict[str, object]:
    return {
        "run_id": run.id,
        "intent": run.intent,
        "output": output,
        "plan": [step.model_dump() for step in run.plan],
        "quality": run.quality,
        "duration_ms": run.milliseconds,
        "error": run.error,
        "results": results,
        "warnings": [warning.model_dump() for warning in run.warnings],
        "model_calls": run.model_calls,
        "verified": run.verified,
        "files": [str(path) for path in files],
        **run.extras,
    }
