import base64
import os

import pytest
from bs4 import BeautifulSoup
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from bot.adapters import terminal
from bot.adapters.terminal import KEPT_FILES, Terminal, save_files
from bot.render import report_files
from bot.render.markdown import report_markdown
from bot.render.report_files import report_html
from core.types.reply import Chart, File, Heading, Notice, Query, Quote, Reply, Series, Table, Text

RUN = "0123456789ab"
ROWS = Table(("order_id", "profit"), ((10248, 1234.5), (10249, None)))
CHART = Chart("Profit", "bar", "shop", "profit", ("[b]a", "b"), (Series("profit", (3000, -1000)),))
REPORT = File("sales", "Sales", (ROWS, CHART))
PIECES = [*"<>&\"'`*_[]()!#|~\\-+=:\n\t a1.", "    ", "<b>", "&lt;", "$body", "\n\n", "1. ", "---"]
HOSTILE = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@pytest.fixture(autouse=True)
def _quick_pictures(monkeypatch):
    for module in (report_files, terminal):
        monkeypatch.setattr(module, "to_png", lambda picture: picture.title.encode())


def report_of(text):
    chart = Chart(text, "bar", text, text, (), (), text)
    parts = (Text(text), Heading(text), Quote(text, text), Notice(text), chart)
    return File("r", text, (*parts, Table((text,), ((text,),)), Query(text, "sql", text)))


def test_a_report_holds_its_pictures_and_formatted_rows():
    page = BeautifulSoup(report_html(REPORT), "html.parser")
    assert [cell.text for cell in page("td")] == ["10248", "1,234.50", "10249", "∅"]
    assert base64.b64decode(page.img["src"].removeprefix("data:image/png;base64,")) == b"Profit"
    assert page.img["alt"] == "Profit. A bar chart of profit by shop."
    assert f"| 10249 | ∅ |\n\n{page.img['alt']}" in report_markdown(REPORT)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(HOSTILE)
def test_text_stays_text_in_html(text):
    page, plain = (BeautifulSoup(report_html(report_of(t)), "html.parser") for t in (text, "a"))
    assert [(t.name, *t.attrs) for t in page()] == [(t.name, *t.attrs) for t in plain()]
    assert page.td.text.split() == text.split()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(HOSTILE)
@example("a #")
@example("-1\n\n    a")
def test_text_stays_text_in_markdown(text):
    blocks = MarkdownIt("js-default", {"html": True}).parse(report_markdown(report_of(text)))
    kinds = [block.tag for block in blocks if block.nesting >= 0 and block.tag not in ("", "p")]
    table = ["table", "thead", "tr", "th", "tbody", "tr", "td"]
    assert kinds == ["h1", "h2", "blockquote", "blockquote", *table, "code"]
    inlines = [token for block in blocks for token in block.children or ()]
    assert {token.type for token in inlines} <= {"text", "hardbreak", "softbreak"}
    assert "".join(token.content for token in blocks[1].children).split() == text.split()


def names(reply, folder):
    return [path.name for path in save_files(reply, RUN, folder).paths]


def test_reports_are_saved_and_a_picture_only_without_a_table(tmp_path):
    assert names(Reply((ROWS, CHART)), tmp_path) == []
    assert names(Reply((CHART, CHART)), tmp_path) == [f"chart-{RUN}.png", f"chart-2-{RUN}.png"]
    assert names(Reply((ROWS, REPORT)), tmp_path) == [f"sales-{RUN}.md", f"sales-{RUN}.html"]


def test_only_our_own_oldest_files_are_removed(tmp_path):
    for age, name in enumerate(["notes.md", *(f"old-{n:012}.md" for n in range(KEPT_FILES))]):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (age, age))
    before = set(os.listdir(tmp_path))  # noqa: PTH208
    names(Reply((CHART,)), tmp_path)
    assert before - {path.name for path in tmp_path.iterdir()} == {f"old-{0:012}.md"}


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "files").touch()
    saved = save_files(Reply((REPORT,)), RUN, tmp_path / "files")
    assert saved.paths == ()
    assert str(tmp_path / "files") in saved.failure


def test_the_terminal_shows_a_record_as_fields_and_a_chart_as_bars(tmp_path, capsys):
    terminal = Terminal(None, channel=None, source=None, folder=tmp_path)
    terminal.show(Reply((Table(ROWS.columns, ROWS.rows[:1]), CHART)))
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert lines[:2] == [["order_id", "10248"], ["profit", "1,234.50"]]
    assert lines[-2:] == [["[b]a", "3,000", "█" * 29 + "▎"], ["b", "-1,000", "█" * 10]]
