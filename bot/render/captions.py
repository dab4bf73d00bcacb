"""Wording that every surface shares."""

import re
from dataclasses import dataclass

from core.types.cells import to_text
from core.types.formatting import column_for_people, value_for_people
from core.types.reply import Chart, File, Network, Part, Query, Reply, Table, Text
from core.types.request import Action
from core.types.text import counted, duration

SENT_PRIVATELY = "I sent you the answer privately, because it holds more than this channel may see."
NOTHING_TO_SHOW = "I have nothing to show."
NOTICE_MARKS = {"info": "", "warning": "⚠️ ", "error": "❌ "}

LABELS: dict[Action, str] = {
    "query": "Query",
    "steps": "Steps",
    "why": "Why?",
    "chart": "Chart",
    "csv": "CSV",
    "good": "👍",
    "bad": "👎",
    "schedule": "Schedule",
    "delete": "Delete",
}


def picture_caption(picture: Chart | Network) -> str:
    """What stands for a picture where there are none."""
    title = picture.title.strip()
    title += "." if title and title[-1] not in ".?!" else ""
    return " ".join(filter(None, [title, picture.description, picture.note]))


def chart_values(chart: Chart) -> list[list[str]]:
    """Each series' values for people. Series that come from one column are formatted as one."""
    if not chart.series_label:
        return [column_for_people(series.name, series.values) for series in chart.series]
    cells = [value for series in chart.series for value in series.values]
    shown = iter(column_for_people(chart.value_label, cells))
    return [[next(shown) for _ in series.values] for series in chart.series]


def file_caption(file: File) -> str:
    return f"{file.stem}.csv" if file.is_csv else f"In full, as files: {file.title}"


def rows_caption(table: Table, most: int) -> str:
    """For a surface that shows at most so many of the rows in memory. Empty if that is all."""
    shown = min(most, len(table.rows))
    return f"Showing {shown:,} of {table.row_count:,} rows." if shown < table.row_count else ""


def query_caption(query: Query) -> str:
    """The line under a query, such as `sakila · 3 rows · 12 ms · verified`."""
    facts = [query.source]
    if query.row_count is not None:
        facts.append(counted(query.row_count, "row"))
    if query.seconds is not None:
        facts.append(duration(query.seconds))
    facts += [f"{name} = {to_text(value)}" for name, value in query.parameters]
    if query.verified:
        facts.append("verified")
    return " · ".join(facts)


def folds_queries(reply: Reply) -> bool:
    """Whether a button shows its queries, so that `folded_caption` can stand for each."""
    return bool(reply.run_id) and "query" in reply.buttons


def folded_caption(query: Query) -> str:
    return f"{query_caption(query)} · press {LABELS['query']} to read it"


def is_said(part: Part, before: Part) -> bool:
    """Whether it is a lone value that the sentence before it gives, and not within a longer one."""
    if not (isinstance(part, Table) and isinstance(before, Text)):
        return False
    if (part.row_count, len(part.rows), len(part.columns)) != (1, 1, 1):
        return False
    [column], [[cell]] = part.columns, part.rows
    return any(
        re.search(rf"(?<![\w.,:/−-]){re.escape(form)}(?!\w|[.,:/-]\d)", before.text)
        for form in (value_for_people(column, cell), to_text(cell))
        if form.strip() and form in before.text
    )


@dataclass(frozen=True)
class Dialog:
    """The form that a button opens."""

    title: str
    label: str
    example: str
    required: bool


DIALOGS: dict[Action, Dialog] = {
    "bad": Dialog(
        "What was wrong?",
        "The right query, or a note for an admin",
        "Revenue should leave out refunds",
        required=False,
    ),
    "schedule": Dialog(
        "Schedule this answer", "When should I post it here?", "weekdays at 9:00", required=True
    ),
}
