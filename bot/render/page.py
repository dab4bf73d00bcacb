"""A reply as data for the chat page, which shows every string in it as text."""

from base64 import b64encode
from typing import assert_never

from bot.render.captions import picture_caption, query_caption, rows_caption
from bot.render.charts import to_png
from bot.render.csv_export import csv_file
from bot.render.report_files import report_files
from core.assistant import Answer
from core.cells import is_number
from core.formatting import for_people
from core.reply import (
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
from core.text import counted, duration, printable

Shown = dict[str, object]

_SHOWN_ROWS = 200
# A CSV travels with its answer, since only the process that ran the query has the rows.
_CSV_BYTES = 10_000_000


def page_answer(answer: Answer) -> Shown:
    """Draws and exports, so call it in a thread."""
    run = answer.run
    facts = [duration(run.milliseconds / 1000), counted(run.model_calls, "model call")]
    return {
        "parts": [_shown(part) | _export(part) for part in answer.reply.parts],
        "steps": [
            {"agent": step.agent, "action": printable(step.action), "status": step.status}
            for step in run.plan
        ],
        "facts": " · ".join([*facts, f"run {run.id}"]),
    }


def page_preview(reply: Reply) -> Shown:
    return {"parts": [_shown(part) for part in reply.parts]}


def _shown(part: Part) -> Shown:
    match part:
        case Text():
            return {"kind": "text", "text": printable(part.text)}
        case Heading():
            return {"kind": "heading", "text": printable(part.text)}
        case Quote():
            return {"kind": "quote", "text": printable(part.text), "origin": printable(part.origin)}
        case Notice():
            return {"kind": "notice", "text": printable(part.text), "level": part.level}
        case Choices():
            options = [printable(option) for option in part.options]
            return {"kind": "choices", "text": printable(part.prompt), "options": options}
        case Query():
            return {
                "kind": "query",
                "text": printable(part.text),
                "language": "SQL" if part.language == "sql" else "Cypher",
                "caption": printable(query_caption(part)),
            }
        case Table():
            return _table(part)
        case Chart() | Network():
            caption = printable(picture_caption(part))
            return {"kind": "picture", "text": caption, "png": b64encode(to_png(part)).decode()}
        case File():
            downloads = [_download(name, name, data) for name, data in report_files(part).items()]
            return {"kind": "files", "text": printable(part.title), "downloads": downloads}
        case _:
            assert_never(part)


def _table(table: Table) -> Shown:
    rows = table.rows[:_SHOWN_ROWS]
    return {
        "kind": "table",
        "columns": [printable(column) for column in table.columns],
        "numeric": [any(is_number(row[i]) for row in rows) for i in range(len(table.columns))],
        "rows": [[printable(cell) for cell in row] for row in for_people(table.columns, rows)],
        "caption": rows_caption(table, _SHOWN_ROWS) or counted(table.row_count, "row"),
    }


def _export(part: Part) -> Shown:
    if not isinstance(part, Table):
        return {}
    csv = csv_file(part, _CSV_BYTES)
    label = "CSV" if csv.rows == part.row_count else f"CSV of the first {counted(csv.rows, 'row')}"
    with csv.file:
        return {"downloads": [_download(label, "rows.csv", csv.file.read())]}


def _download(label: str, name: str, data: bytes) -> Shown:
    return {"label": label, "name": name, "base64": b64encode(data).decode()}
