"""A report as a Markdown file, and as one HTML file that loads nothing from elsewhere."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import assert_never

from bot.render.captions import picture_caption, query_caption, rows_caption
from bot.render.charts import to_png
from bot.render.csv_export import to_csv
from bot.render.markdown import REPORT_ROWS, report_markdown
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
from core.types.text import printable


def report_files(report: File) -> dict[str, bytes]:
    """Draws the report's pictures, so call it in a thread."""
    if report.is_csv:
        tables = (part for part in report.parts if isinstance(part, Table))
        return {f"{report.stem}.csv": to_csv(table) for table in tables}
    return {
        f"{report.stem}.md": report_markdown(report).encode(),
        f"{report.stem}.html": report_html(report).encode(),
    }


def report_html(report: File) -> str:
    page = Template(files(__package__).joinpath("report.html").read_text(encoding="utf-8"))
    return page.substitute(title=_text(report.title), body="\n".join(map(_element, report.parts)))


def _element(part: Part) -> str:
    match part:
        case Text():
            return f"<p>{_text(part.text)}</p>"
        case Heading():
            return f"<h2>{_text(part.text)}</h2>"
        case Quote():
            return f"<blockquote>{_text(part.text)}<cite>{_text(part.origin)}</cite></blockquote>"
        case Notice():
            return f'<p class="{part.level}">{_text(part.text)}</p>'
        case Choices():
            options = "".join(f"<li>{_text(option)}</li>" for option in part.options)
            return f"<p>{_text(part.prompt)}</p><ul>{options}</ul>"
        case Query():
            caption = f"<summary>Query: {_text(query_caption(part))}</summary>"
            return f"<details>{caption}<pre>{_text(part.text)}</pre></details>"
        case Table():
            return _table(part)
        case Chart() | Network():
            source = f"data:image/png;base64,{b64encode(to_png(part)).decode()}"
            return f'<img src="{source}" alt="{_text(picture_caption(part))}">'
        case File():
            return "\n".join(map(_element, part.parts))
        case _:
            assert_never(part)


def _table(table: Table) -> str:
    rows = table.rows[:REPORT_ROWS]
    styles = [
        ' class="number"' if any(is_number(row[index]) for row in rows) else ""
        for index in range(len(table.columns))
    ]

    def line(tag: str, cells: Sequence[str]) -> str:
        styled = zip(styles, cells, strict=True)
        return (
            f"<tr>{''.join(f'<{tag}{style}>{_text(cell)}</{tag}>' for style, cell in styled)}</tr>"
        )

    shown = for_people(table.columns, rows)
    body = "\n".join([line("th", table.columns), *(line("td", row) for row in shown)])
    note = rows_caption(table, REPORT_ROWS)
    more = f'<p class="info">{note}</p>' if note else ""
    return f'<div class="rows"><table>{body}</table></div>{more}'


def _text(text: str) -> str:
    return escape(printable(text))
