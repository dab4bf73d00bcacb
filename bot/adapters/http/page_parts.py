"""A reply's parts in the form in which the chat page draws them."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, assert_never

from bot.render.captions import DIALOGS, LABELS, picture_caption, query_caption, rows_caption
from bot.render.charts import to_png
from bot.render.csv_export import csv_file
from bot.render.report_files import report_files
from core.types.cells import is_number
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
    Table,
    Text,
)
from core.types.request import Action
from core.types.text import counted, printable

Shown = dict[str, Any]

_SHOWN_ROWS = 200
_SHOWN_CHARACTERS = 200_000
_CSV_BYTES = 10_000_000


class PageParts:
    """Blocking, since it draws and exports. A part names each of its downloads by number."""

    def __init__(self, parts: Sequence[Part], *, with_downloads: bool = False) -> None:
        self.downloads: list[bytes] = []
        self._with_downloads = with_downloads
        self._choices = 0
        self.shown: list[Any] = [self._part(part) for part in parts]

    def _part(self, part: Part) -> Shown:
        match part:
            case Text():
                return {"kind": "text", "text": printable(part.text)}
            case Heading():
                return {"kind": "heading", "text": printable(part.text)}
            case Quote():
                origin = printable(part.origin)
                return {"kind": "quote", "text": printable(part.text), "origin": origin}
            case Notice():
                return {"kind": "notice", "text": printable(part.text), "level": part.level}
            case Choices():
                return self._numbered(part)
            case Query():
                return {
                    "kind": "query",
                    "text": printable(part.text),
                    "language": "SQL" if part.language == "sql" else "Cypher",
                    "caption": printable(query_caption(part)),
                }
            case Table():
                csv = [self._csv(part.whole or part)] if self._with_downloads else []
                return _table(part) | {"downloads": csv}
            case Chart() | Network():
                png = b64encode(to_png(part)).decode()
                return {"kind": "picture", "text": printable(picture_caption(part)), "png": png}
            case File():
                files = [self._file(name, name, data) for name, data in report_files(part).items()]
                return {"kind": "files", "text": printable(part.title), "downloads": files}
            case _:
                assert_never(part)

    def _numbered(self, choices: Choices) -> Shown:
        """The run's record numbers the options of all its parts from 1."""
        first, options = self._choices + 1, [printable(option) for option in choices.options]
        self._choices += len(options)
        prompt = printable(choices.prompt)
        return {"kind": "choices", "text": prompt, "options": options, "first": first}

    def _csv(self, table: Table) -> Shown:
        csv = csv_file(table, _CSV_BYTES)
        is_whole = csv.rows == table.row_count
        label = "CSV" if is_whole else f"CSV of the first {counted(csv.rows, 'row')}"
        with csv.file:
            return self._file(label, "rows.csv", csv.file.read())

    def _file(self, label: str, name: str, data: bytes) -> Shown:
        self.downloads.append(data)
        return {"label": label, "name": name, "number": len(self.downloads) - 1}


def page_buttons(actions: Sequence[Action], *, may_verify: bool = False) -> tuple[Shown, ...]:
    buttons: list[Shown] = []
    for action in actions:
        if action == "good" and may_verify:
            buttons.append({"action": "verify", "label": "Verify"})
        # Each table has its CSV already.
        if action != "csv":
            dialog = asdict(DIALOGS[action]) if action in DIALOGS else None
            buttons.append({"action": action, "label": LABELS[action], "dialog": dialog})
    return tuple(buttons)


def _table(table: Table) -> Shown:
    rows: list[list[str]] = []
    room, first = _SHOWN_CHARACTERS, table.rows[:_SHOWN_ROWS]
    for row in for_people(table.columns, first):
        room -= sum(map(len, row))
        if rows and room < 0:
            break
        rows.append([printable(cell) for cell in row])
    return {
        "kind": "table",
        "columns": [printable(column) for column in table.columns],
        "numeric": [any(is_number(row[i]) for row in first) for i in range(len(table.columns))],
        "rows": rows,
        "caption": rows_caption(table.whole or table, len(rows)) or counted(table.row_count, "row"),
    }
