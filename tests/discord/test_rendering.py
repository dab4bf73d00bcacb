import csv
import io
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.render.discord import MAX_MESSAGES, render, render_preview
from bot.render.discord.pages import FILE_BYTES
from bot.render.discord.text import escape
from core.reply import Choices, Notice, Query, Reply, Table, Text
from tests.support.discord_limits import assert_inert

QUERY = Query("SELECT 1", "sql", "shop", row_count=2, seconds=0.012)
LONG_TABLE = Table(("id", "name"), tuple((n, f"name {n}") for n in range(500)))


def pages(*parts):
    return render(Reply(parts))


def test_an_answer_is_one_message_of_sentence_table_query_and_caption():
    table = Table(("city", "total"), (("Oslo", Decimal("0.30")), ("Lima", Decimal("12.00"))))
    [page] = pages(Text("Lima leads."), table, QUERY)
    assert page.file is None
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


def test_a_long_result_is_a_preview_and_a_csv_and_says_so():
    [page] = pages(LONG_TABLE, QUERY)
    shown = page.content.count("name ")
    assert f"Showing {shown} of 500 rows. All of it is in result.csv." in page.content
    assert f"Showing {shown} of 500 rows. Discord would not take" in page.content_without_file
    assert len(list(csv.reader(io.StringIO(page.file.data.decode())))) == 501


def test_a_shortened_cell_comes_whole_in_the_csv():
    [page] = pages(Table(("note",), (("word " * 200,), ("short",))), QUERY)
    assert "Showing 2 rows, shortened." in page.content
    assert b"word " * 200 in page.file.data


def test_a_csv_over_the_file_limit_is_not_attached_and_that_is_said():
    [page] = pages(Table(("note",), (("x" * 10_000,),) * (FILE_BYTES // 10_000 + 1)), QUERY)
    assert page.file is None
    assert "too large for a Discord file" in page.content


def test_long_text_is_split_between_words():
    text = " ".join(f"word{n}" for n in range(500))
    split = pages(Text(text))
    assert len(split) > 1
    assert " ".join(page.content for page in split).split() == text.split()


def test_text_too_long_for_a_few_messages_is_attached():
    text = "line\n" * 10_000
    split = pages(Text(text))
    assert len(split) == MAX_MESSAGES
    assert split[-1].file.data.decode() == text


def test_a_wide_listing_is_a_list_that_flows():
    rows = (("film", 1000, "A film that the stores can rent out"), ("actor", 200, ""))
    [page] = pages(Table(("table", "rows", "about"), rows))
    assert page.content.split("\n") == [
        "- **film** rows: 1000 · about: A film that the stores can rent out",
        "- **actor** rows: 200",
    ]


def test_a_preview_promises_no_file():
    preview = render_preview(Reply((LONG_TABLE, QUERY)))
    assert "of 500 rows." in preview
    assert "result.csv" not in preview


SNIPPETS = ["`", "```", "\\", "\n", " ", "*", "東", "\x1b", "@everyone", "<@1>", "[a](http://b)"]
TEXTS = st.builds(
    lambda snippets, times: "".join(snippets) * times,
    st.lists(st.sampled_from(SNIPPETS), max_size=5),
    st.sampled_from([1, 1, 1, 30, 700]),
)
TABLES = st.lists(TEXTS, min_size=1, max_size=4).flatmap(
    lambda names: st.builds(
        lambda rows, times: Table(tuple(names), tuple(rows) * times),
        st.lists(st.tuples(*[st.none() | st.integers() | TEXTS] * len(names)), max_size=3),
        st.sampled_from([1, 12]),
    )
)
PARTS = st.one_of(
    st.builds(Text, TEXTS),
    st.builds(Notice, TEXTS, st.sampled_from(["info", "error"])),
    st.builds(Choices, TEXTS, st.tuples(TEXTS, TEXTS)),
    st.builds(Query, TEXTS, st.just("sql"), TEXTS, parameters=st.tuples(st.tuples(TEXTS, TEXTS))),
    TABLES,
)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(PARTS, max_size=5))
def test_any_reply_fits_and_does_nothing(parts):
    rendered = pages(*parts)
    assert 1 <= len(rendered) <= MAX_MESSAGES
    assert_inert(render_preview(Reply(tuple(parts))))
    for page in rendered:
        assert_inert(page.content)
        assert_inert(page.content_without_file)
    if not any(page.file for page in rendered):
        texts = [part.text for part in parts if isinstance(part, Text | Notice | Query)]
        assert sum(page.content.count("東") for page in rendered) >= "".join(texts).count("東")
