import csv
import io
from decimal import Decimal

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from bot.adapters.terminal import draw
from bot.render.csv_export import to_csv
from bot.render.markdown import to_markdown
from bot.render.report_files import report_html
from core.types.reply import Choices, File, Notice, Overflow, Query, Reply, Table, Text

HOSTILE = [
    "<script>alert(1)</script>",
    "[click](http://x.example) ![](http://x.example/a.png)",
    "a | b",
    "```\n# heading",
    "**bold** _slanted_ snake_case",
    "&lt; \\",
    "- item",
]


@pytest.mark.parametrize("formula", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "＝1"])
def test_a_formula_stays_text_in_a_spreadsheet(formula):
    text = to_csv(Table((formula, "n", "none"), ((formula, Decimal("-0.30"), None),)))
    header, row = csv.reader(io.StringIO(text.decode("utf-8-sig")))
    assert (header[0], row) == (f"'{formula}", [f"'{formula}", "-0.30", ""])


@pytest.mark.parametrize("text", HOSTILE)
def test_text_stays_text_in_markdown(text):
    parts = (Text(text), Table((text,), ((text,),)), Notice(text), Choices("Pick", (text,)))
    blocks = MarkdownIt("js-default", {"html": True}).parse(to_markdown(Reply(parts)))
    inlines = [block.children for block in blocks if block.type == "inline"]
    assert {token.type for tokens in inlines for token in tokens} <= {"text", "hardbreak"}
    shown = ["".join(token.content or " " for token in tokens) for tokens in inlines]
    assert shown.count(text.replace("\n", " ")) == 5


def test_a_query_cannot_close_its_fence():
    query = "SELECT '\n```\n<b>'"
    fence = MarkdownIt().parse(to_markdown(Reply((Query(query, "sql", "shop"),))))[0]
    assert fence.content == query + "\n"


@pytest.mark.parametrize(("in_memory", "shown"), [(2, "2 of 5"), (150, "100 of 153")])
def test_rows_on_disk_count_towards_the_whole(in_memory, shown):
    table = Table(("n",), ((1,),) * in_memory, Overflow([(1,)] * 3))
    assert to_markdown(Reply((table,))).endswith(f"Showing {shown} rows.")
    whole = f"Showing {in_memory} of {in_memory + 3} rows."
    assert whole in report_html(File("rows", "Rows", (table,)))
    console = Console(file=io.StringIO())
    console.print(draw(table, width=80, rows=1_000, colour=False))
    assert whole in console.file.getvalue()
