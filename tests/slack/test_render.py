import csv
import io
from decimal import Decimal

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bot.render.slack.messages import render, render_question, render_status
from core.cells import to_text
from core.reply import Choices, Notice, Query, Reply, Table, Text
from core.text import printable
from tests.support.slack_limits import broken_limit, live_markup, texts

HOSTILE = "@here <!channel> <@U1> <https://evil.test|x> https://evil.test ``` *b* \x1b[31m &lt;"


def every_form(messages):
    for message in messages:
        yield message
        yield from every_form(message.plainer)


def plainest(messages):
    return [message for message in every_form(messages) if not message.plainer]


def numbers(count):
    return Table(("n", "square"), tuple((n, n * n) for n in range(count)))


def test_an_answer_is_one_message_with_sentence_table_query_and_caption():
    table = Table(("name", "total"), (("Ann", Decimal("0.30")), ("", None)))
    query = Query("SELECT *\nFROM t WHERE a < 1", "sql", "shop", row_count=2, seconds=0.012)

    [message] = render(Reply((Text("Ann leads."), table, query)))

    assert message.text == "Ann leads."
    assert [texts([block]) for block in message.blocks] == [
        ["Ann leads."],
        ["name", "total", "Ann", "0.30", " ", "NULL"],
        ["SELECT *\nFROM t WHERE a < 1"],
        ["shop · 2 rows · 12 ms"],
    ]
    assert [column["align"] for column in message.blocks[1]["column_settings"]] == ["left", "right"]
    assert message.files == ()


def test_a_long_result_says_how_much_is_shown_and_attaches_all_of_it():
    [message] = render(Reply((numbers(1_200),)))

    assert texts(message.blocks)[-1] == "Showing 25 of 1,200 rows. Everything is in result.csv."
    [file] = message.files
    assert len(list(csv.reader(io.StringIO(file.encode().decode("utf-8-sig"))))) == 1_201


def test_a_wide_result_and_a_long_cell_are_reported():
    wide = Table(tuple(f"c{n}" for n in range(30)), (tuple(range(30)),))
    first, second = render(Reply((wide, Table(("essay",), (("x" * 900,),)))))

    assert "1 of 1 row and 20 of 30 columns" in texts(first.blocks)[-1]
    assert "shortened to fit" in texts(second.blocks)[-1]


def test_each_table_gets_a_message_and_keeps_its_heading():
    messages = render(Reply((Text("actor"), numbers(1), Text("film"), numbers(2))))

    assert [texts(message.blocks)[0] for message in messages] == ["actor", "film"]


def test_a_very_long_query_is_attached_whole():
    query = "SELECT " + ", ".join(f"column_{n}" for n in range(1_500))
    [message] = render(Reply((Query(query, "sql", "shop"),)))

    assert [(file.name, file.encode().decode()) for file in message.files] == [("query.sql", query)]
    assert "All of it is in query.sql" in texts(message.blocks)[1]


def test_hostile_text_is_shown_as_it_is_and_acts_nowhere():
    parts = (
        Text(HOSTILE),
        Table((HOSTILE,), ((HOSTILE,),)),
        Query(HOSTILE, "sql", HOSTILE, parameters=((HOSTILE, HOSTILE),)),
        Notice(HOSTILE),
        Choices(HOSTILE, (HOSTILE,)),
    )
    messages = (*render(Reply(parts)), render_status(HOSTILE), render_question("UANN", HOSTILE))

    assert texts(messages[0].blocks)[:4] == [printable(HOSTILE)] * 4
    for message in every_form(messages):
        assert live_markup(message.text, message.blocks) == []


fragments = st.sampled_from([HOSTILE, "&", "`", "\n", " ", "漢", "🙂", "word ", "\ud800", "\0"])
short = st.text(max_size=12) | fragments
strings = short | st.builds(lambda text, n: (text * n)[:12_000], short, st.integers(0, 4_000))
cells = st.none() | st.integers() | st.floats() | st.dates() | strings


@st.composite
def tables(draw):
    width, height = draw(st.integers(0, 24)), draw(st.sampled_from([0, 1, 2, 25, 26, 120]))
    header, pool = draw(strings), draw(st.lists(cells, min_size=1, max_size=3))
    rows = (tuple(pool[(x + y) % len(pool)] for x in range(width)) for y in range(height))
    return Table(tuple(f"{header}{x or ''}" for x in range(width)), tuple(rows))


parts = st.one_of(
    st.builds(Text, strings),
    st.builds(Notice, strings, st.sampled_from(["info", "warning", "error"])),
    st.builds(Query, strings, st.just("sql"), strings),
    st.builds(Choices, strings, st.lists(short, max_size=5).map(tuple)),
    tables(),
)
replies = st.lists(parts, max_size=5) | st.lists(st.builds(Text, short), min_size=55, max_size=70)


def letters(text):
    return "".join(text.replace("\u200b", "").split())


@settings(derandomize=True, max_examples=30, deadline=None, suppress_health_check=list(HealthCheck))
@given(replies)
def test_any_reply_fits_and_loses_nothing(parts):
    messages = render(Reply(tuple(parts)))

    assert messages
    for message in every_form(messages):
        assert broken_limit(message.text, message.blocks) is None
        assert live_markup(message.text, message.blocks) == []

    shown = [text for message in messages for text in texts(message.blocks)]
    attached = [file.content for message in messages for file in message.files]
    bare = "".join(message.text.strip("`") for message in plainest(messages))
    bare = bare.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    for part in parts:
        if isinstance(part, Text | Query) and printable(part.text).encode() not in attached:
            assert letters(printable(part.text)) in letters("".join(shown))
            assert letters(printable(part.text)) in letters(bare)
        if isinstance(part, Table) and part not in attached:
            assert {printable(to_text(c)) or " " for row in part.rows for c in row} <= set(shown)
