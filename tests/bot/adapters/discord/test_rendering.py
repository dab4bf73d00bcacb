import csv
import io
from dataclasses import replace
from decimal import Decimal

import pytest

from bot.adapters.discord.render.pages import close_files, escape
from bot.adapters.discord.render.reply import MAX_MESSAGES, render, render_preview
from core.types.reply import (
    Choices,
    File,
    Heading,
    Network,
    Overflow,
    Query,
    Quote,
    Reply,
    Table,
    Text,
)

QUERY = Query("SELECT 1", "sql", "shop", row_count=2, seconds=0.012)
LONG_TABLE = Table(("id", "name"), tuple((n, f"name {n}") for n in range(500)))


@pytest.fixture
def pages():
    made = []

    def make(*parts, **fields):
        made.append(render(Reply(parts, **fields)))
        return made[-1]

    yield make
    close_files(page for reply in made for page in reply)


def test_a_picture_that_cannot_be_drawn_costs_no_rows(pages, monkeypatch):
    monkeypatch.setattr("bot.adapters.discord.render.pages.to_png", lambda _: 1 / 0)
    [page] = pages(Text("Two rows."), Network("", ("a", "b"), ()))
    assert page.content.startswith("Two rows.")
    assert "could not draw" in page.content


def data(page):
    [upload] = page.files
    return upload.file.read()


def test_an_answer_is_one_message_of_sentence_table_query_and_caption(pages):
    table = Table(("city", "total"), (("Oslo", Decimal("0.30")), ("Lima", Decimal("12.00"))))
    [page] = pages(Text("Lima leads."), table, QUERY)
    assert page.files == ()
    assert page.content.split("\n") == [
        "Lima leads.",
        "```",
        "city  total",
        "----  -----",
        "Oslo   0.30",
        "Lima  12.00",
        "```",
        "```sql",
        "SELECT 1",
        "```",
        "-# shop · 2 rows · 12 ms",
    ]


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("@everyone <@1> <@&2>", "@\u200beveryone \\<@1> \\<@&2>"),
        ("[pay](https://example.com)", "\\[pay](https\\://example.com)"),
        ("discord.gg/abc", "discord\u200b.gg/abc"),
        ("# a\n > b\n-# c\n1. d", "\\# a\n \\> b\n\\-# c\n1\\. d"),
        ("||a|| `b` *c* d_e \\", "\\|\\|a\\|\\| \\`b\\` \\*c\\* d\\_e \\\\"),
        ("done :tada: \x1b[0m", "done \\:tada: \\\\x1b\\[0m"),
        ("1.5 - 2 > 0: yes", "1.5 - 2 > 0: yes"),
    ],
)
def test_text_stays_text(text, escaped):
    assert escape(text) == escaped


def test_a_long_result_is_a_preview_and_a_csv_and_says_so(pages):
    [page] = pages(LONG_TABLE, QUERY)
    shown = page.content.count("name ")
    assert f"Showing {shown} of 500 rows. All of it is in result.csv." in page.content
    assert f"Showing {shown} of 500 rows. Discord would not take" in page.content_without_files
    assert len(list(csv.reader(io.StringIO(data(page).decode())))) == 501


def test_a_shortened_cell_comes_whole_in_the_csv(pages):
    [page] = pages(Table(("note",), (("word " * 200,), ("short",))), QUERY)
    assert "Showing 2 rows, shortened." in page.content
    assert b"word " * 200 in data(page)


def test_a_csv_over_the_file_limit_is_cut_at_a_whole_row_and_says_so(pages, monkeypatch):
    monkeypatch.setattr("bot.adapters.discord.render.pages.FILE_BYTES", 1000)
    [page] = pages(LONG_TABLE, QUERY)
    _, *rows = csv.reader(io.StringIO(data(page).decode()))
    assert rows == [[str(n), f"name {n}"] for n in range(len(rows))]
    assert f"of 500 rows. result.csv has the first {len(rows)} rows," in page.content

    [page] = pages(Table(("note",), (("x" * 2000,),) * 2), QUERY)
    assert page.files == ()
    assert "too large for a Discord file" in page.content


def test_long_text_is_split_between_words(pages):
    text = " ".join(f"word{n}" for n in range(500))
    split = pages(Text(text))
    assert len(split) > 1
    assert " ".join(page.content for page in split).split() == text.split()


def test_text_too_long_for_a_few_messages_is_attached(pages):
    text = "line\n" * 10_000
    split = pages(Text(text))
    assert len(split) == MAX_MESSAGES
    assert data(split[-1]).decode() == text


def test_a_wide_listing_is_a_list_that_flows(pages):
    rows = (("film", 1000, "A film that the stores can rent out"), ("actor", 200, ""))
    [page] = pages(Table(("table", "rows", "about"), rows))
    assert page.content.split("\n") == [
        "- **film** rows: 1,000",
        "  about: A film that the stores can rent out",
        "- **actor** rows: 200",
    ]


def test_a_preview_promises_no_file():
    preview = render_preview(Reply((LONG_TABLE, QUERY)))
    assert "of 500 rows." in preview
    assert "result.csv" not in preview


@pytest.mark.parametrize(
    ("sentence", "value", "repeated"),
    [
        ("There are 1,204 orders.", 1204, False),
        ("There are 1204.", 1204, False),
        ("There are 1,204 orders.", 204, True),
        ("It is 4.5, up from -4.", 4, True),
        ("Oslo leads.", "", True),
    ],
)
def test_one_value_is_left_out_only_if_the_sentence_shows_it(pages, sentence, value, repeated):
    [page] = pages(Text(sentence), Table(("orders",), ((value,),)))
    assert ("**orders:**" in page.content) == repeated


def test_one_record_is_fields(pages):
    [page] = pages(Table(("id", "city", "orders"), ((10248, "Oslo", 12000),)), QUERY)
    assert page.content.startswith("**id:** 10248\n**city:** Oslo\n**orders:** 12,000\n```sql")


def test_a_heading_and_a_quote_keep_their_marks_on_every_line(pages):
    [page] = pages(Heading("Refunds"), Quote("Five days.\n\n# No more", "memo.pdf, page 2"))
    assert page.content == "### Refunds\n> Five days.\n> \n> \\# No more\n-# memo.pdf, page 2"


def test_a_runs_plan_is_listed_whole_while_its_rows_come_with_their_csv(pages):
    plan = Table(("agent", "action", "status"), (("analyst", "step " * 60, "done"),) * 2)
    rendered = pages(plan, QUERY, Table(("note",), (("word " * 200,), ("short",))))
    assert "".join(page.content for page in rendered).count("step") == 120
    assert [data(page)[:7] for page in rendered if page.files] == [b"\xef\xbb\xbfnote"]


def test_each_csv_has_its_own_name_and_rows_on_disk_are_counted(pages):
    longer = replace(LONG_TABLE, overflow=Overflow((n, "more") for n in range(1000)))
    [page] = pages(LONG_TABLE, QUERY, longer, QUERY)
    assert "Showing 15 of 500 rows. All of it is in result.csv." in page.content
    assert "Showing 15 of 1,500 rows. All of it is in result-2.csv." in page.content
    assert [len(upload.file.readlines()) for upload in page.files] == [501, 1501]


def test_files_survive_a_reply_that_is_too_long_to_post(pages):
    *_, last = pages(Text("line\n" * 10_000), LONG_TABLE, QUERY, File("r", "R", ()))
    assert [each.name for each in last.files] == ["reply.txt", "result.csv", "r.md", "r.html"]


def test_options_are_numbered_across_the_reply_and_long_ones_are_readable_in_full(pages):
    long = "Which customers in Canada have paid the most since March?"
    parts = (Choices("Try:", (long,)), Choices("Or:", ("/help",)))
    [page] = pages(*parts, run_id="a1")
    assert page.content == f"Try:\n**1.** {long}\nOr:\n**2.** /help"
    assert [(button.label, button.press.text) for button in page.buttons[0]] == [
        ("1. Which customers in Canada have pa…", "1"),
        ("2. /help", "2"),
    ]
    [page] = pages(*parts)
    assert (page.content, page.buttons) == (f"Try:\n- {long}\nOr:\n- /help", ())
