import csv
import io
from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bot.adapters.slack.render.buttons import pressed
from bot.adapters.slack.render.messages import render, render_question, render_status
from bot.render.captions import LABELS
from core.types.formatting import NO_VALUE, for_people
from core.types.reply import (
    Chart,
    Choices,
    File,
    Heading,
    Network,
    Notice,
    Overflow,
    Query,
    Quote,
    Reply,
    Table,
    Text,
)
from core.types.request import Press
from core.types.text import printable
from tests.support.slack_limits import broken_limit, buttons, live_markup, texts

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
        ["name", "total", "Ann", "0.30", " ", NO_VALUE],
        ["SELECT *\nFROM t WHERE a < 1"],
        ["shop · 2 rows · 12 ms"],
    ]
    [plain] = message.plainer
    assert (message.blocks[1]["type"], texts(plain.blocks)) == ("data_table", texts(message.blocks))
    assert [column["align"] for column in plain.blocks[1]["column_settings"]] == ["left", "right"]
    assert message.files == ()


def test_a_long_result_says_how_much_is_shown_and_attaches_all_of_it():
    [message] = render(Reply((numbers(1_200),)))

    assert texts(message.blocks)[-1] == "Showing 100 of 1,200 rows. Everything is in result.csv."
    [file] = message.files
    with io.TextIOWrapper(file.open().file, encoding="utf-8-sig") as text:
        assert len(list(csv.reader(text))) == 1_201


def test_a_data_table_sorts_numbers_by_value_and_says_where_it_cannot():
    rows = (("a", Decimal("1200.5"), 9, 1.0), ("b", Decimal(30), None, float("nan")))
    [message] = render(Reply((Table(("name", "total", "gap", "odd"), rows),)))

    [table] = message.blocks
    assert table["rows"][1][:3] == [
        {"type": "raw_text", "text": "a"},
        {"type": "raw_number", "text": "1,200.5", "value": 1200.5},
        {"type": "raw_text", "text": "9"},
    ]
    assert table["caption"] == "2 rows. Sorts as text, not by value: gap, odd"


def test_a_data_table_says_when_sorting_covers_only_some_rows():
    query = Query("SELECT 1", "sql", "shop")
    [whole], [cut] = (render(Reply((numbers(count), query))) for count in (100, 101))

    assert (whole.blocks[0]["caption"], len(whole.blocks[0]["rows"])) == ("100 rows", 101)
    assert cut.blocks[0]["caption"].startswith("The first 100 of 101 rows. Sorting and filtering")
    assert [file.name for file in (*whole.files, *cut.files)] == ["result.csv"] * 2


def test_more_rows_do_not_cost_a_data_table_the_ends_of_its_cells():
    cells = ("x" * 200, *range(19))
    [message] = render(Reply((Table(tuple(f"c{n}" for n in range(20)), (cells,) * 100),)))

    assert {row[0]["text"] for row in message.blocks[0]["rows"][1:]} == {cells[0]}


def test_a_listing_is_whole_where_a_result_is_a_preview():
    listing = Table(("step", "note"), (("plan", "x" * 900), *[("run", "done")] * 60))
    [whole] = render(Reply((listing,)))[0].plainer
    [preview] = render(Reply((listing, Query("SELECT 1", "sql", "shop"))))[0].plainer

    assert (len(whole.blocks[0]["rows"]), whole.files) == (62, ())
    assert "x" * 900 in texts(whole.blocks)
    assert (len(preview.blocks[0]["rows"]), len(preview.files)) == (26, 1)


def test_a_csv_that_was_asked_for_is_the_file_alone_and_is_written_only_when_sent():
    [message] = render(Reply((File("squares", "Squares", (numbers(3),), is_csv=True),)))

    assert texts(message.blocks) == ["squares.csv: 3 rows"]
    assert [(file.name, file.content) for file in message.files] == [("squares.csv", numbers(3))]


def test_one_record_is_fields_formatted_for_people():
    record = Table(("customer_id", "year", "films", "note"), ((10234, 2026, 10234, None),))
    [message] = render(Reply((record,)))

    lines = "".join(texts(message.blocks)).splitlines()
    assert lines == ["customer_id: 10234", "year: 2026", "films: 10,234", f"note: {NO_VALUE}"]


@pytest.mark.parametrize(
    ("sentence", "value", "repeated"),
    [
        ("There are 1,200.", 1200, False),
        ("There are 1200 (or so).", 1200, False),
        ("It is Ann, by far.", "Ann", False),
        ("It is Anna.", "Ann", True),
        ("There are 1,200.", 200, True),
        ("There are 1,200.", 1, True),
        ("It is 4.5.", 4, True),
        ("It is -4.", 4, True),
        ("On 2026-03-04.", 2026, True),
        ("It is blank.", "", True),
    ],
)
def test_a_lone_value_is_shown_unless_the_sentence_gives_it(sentence, value, repeated):
    [message] = render(Reply((Text(sentence), Table(("n",), ((value,),)))))

    assert len(message.blocks) == 1 + repeated


def test_choices_are_numbered_across_the_reply_and_long_ones_stay_readable():
    long = "Revenue after refunds, in the currency of each customer's country"
    parts = (Choices("Which?", ("Gross", "Net")), Choices("Or?", (long,)))
    [message] = render(Reply(parts, run_id="r"))
    [without_run] = render(Reply(parts))

    labels = [button["text"]["text"] for button in buttons(message.blocks)]
    assert labels == ["Gross", "Net", "3. Revenue after refunds, in …"]
    assert f"Or?\n3. {long}" in texts(message.blocks)
    assert (buttons(without_run.blocks), texts(without_run.blocks)[0]) == (
        [],
        "Which?\n• Gross\n• Net",
    )


def test_a_wide_result_and_a_long_cell_are_reported():
    wide = Table(tuple(f"c{n}" for n in range(30)), (tuple(range(30)),) * 2)
    first, second = render(Reply((wide, Table(("essay",), (("x" * 9_000,),) * 2))))

    assert "2 of 2 rows and 20 of 30 columns" in texts(first.blocks)[-1]
    assert "shortened to fit" in texts(second.blocks)[-1]


def test_each_table_gets_a_message_and_keeps_its_heading():
    messages = render(Reply((Text("actor"), numbers(3), Text("film"), numbers(2))))

    assert [texts(message.blocks)[0] for message in messages] == ["actor", "film"]


def test_a_very_long_query_is_attached_whole():
    query = "SELECT " + ", ".join(f"column_{n}" for n in range(1_500))
    [message] = render(Reply((Query(query, "sql", "shop"),)))

    assert [(file.name, file.content.decode()) for file in message.files] == [("query.sql", query)]
    assert "All of it is in query.sql" in texts(message.blocks)[1]


def test_hostile_text_is_shown_as_it_is_and_acts_nowhere():
    parts = (
        Text(HOSTILE),
        Table((HOSTILE,), ((HOSTILE,),) * 2),
        Table((HOSTILE, "b"), ((HOSTILE, HOSTILE),)),
        Heading(HOSTILE),
        Quote(HOSTILE, HOSTILE),
        Query(HOSTILE, "sql", HOSTILE, parameters=((HOSTILE, HOSTILE),)),
        Notice(HOSTILE),
        Choices(HOSTILE, (HOSTILE,)),
    )
    messages = (
        *render(Reply(parts, run_id="r")),
        render_status(HOSTILE),
        render_question("UANN", HOSTILE),
    )

    assert texts(messages[0].blocks)[:4] == [printable(HOSTILE)] * 4
    for message in every_form(messages):
        assert live_markup(message.text, message.blocks) == []


fragments = st.sampled_from([HOSTILE, "&", "`", "\n", " ", "漢", "🙂", "word ", "\ud800", "\0"])
short = st.text(max_size=12) | fragments
strings = short | st.builds(lambda text, n: (text * n)[:12_000], short, st.integers(0, 4_000))
cells = st.none() | st.integers() | st.floats() | st.dates() | strings


@st.composite
def tables(draw):
    width, height = draw(st.integers(0, 24)), draw(st.sampled_from([1, 0, 2, 25, 26, 99, 120]))
    header, pool = draw(strings), draw(st.lists(cells, min_size=1, max_size=3))
    rows = (tuple(pool[(x + y) % len(pool)] for x in range(width)) for y in range(height))
    overflow = Overflow([(1,) * width]) if draw(st.integers(0, 5)) == 5 else None
    return Table(tuple(f"{header}{x or ''}" for x in range(width)), tuple(rows), overflow)


parts = st.one_of(
    st.builds(Text, strings),
    st.builds(Notice, strings, st.sampled_from(["info", "warning", "error"])),
    st.builds(Query, strings, st.just("sql"), strings),
    st.builds(Choices, strings, st.lists(strings, max_size=3).map(tuple)),
    st.builds(Choices, short, st.lists(short, min_size=24, max_size=55).map(tuple)),
    st.builds(Heading, strings),
    st.builds(Quote, strings, strings),
    st.builds(Chart, strings, st.just("bar"), strings, strings, st.just(()), st.just(()), short),
    st.builds(Network, strings, st.just(()), st.just(()), short),
    st.builds(File, st.just("report"), short, st.tuples(st.builds(Text, strings))),
    tables(),
    tables(),
)
replies = st.lists(parts, max_size=5) | st.lists(st.builds(Text, short), min_size=55, max_size=70)


def words_of(part):
    match part:
        case Text() | Heading() | Notice() | Query():
            return [part.text]
        case Quote():
            return [part.text, part.origin]
        case Choices():
            return [part.prompt, *part.options]
        case Chart() | Network():
            return [part.note]
    return []


def letters(text):
    return "".join(text.replace("\u200b", "").split())


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(replies, st.sampled_from(["run1", ""]), st.lists(st.sampled_from(list(LABELS)), unique=True))
def test_any_reply_fits_and_loses_nothing(parts, run_id, actions):
    messages = render(Reply(tuple(parts), run_id=run_id, buttons=tuple(actions)))

    assert messages
    for message in every_form(messages):
        assert broken_limit(message.text, message.blocks) is None
        assert live_markup(message.text, message.blocks) == []

    options = [option for part in parts if isinstance(part, Choices) for option in part.options]
    wanted = [Press("choice", run_id, str(number + 1)) for number in range(len(options))]
    wanted += [Press(action, run_id) for action in actions]
    found = [pressed(button) for message in messages for button in buttons(message.blocks)]
    assert Counter(found) == Counter(wanted if run_id else [])
    assert len(buttons(messages[-1].blocks)) >= len(actions) * bool(run_id)

    shown = "".join(text for message in messages for text in texts(message.blocks))
    bare = "".join(message.text.strip("`") for message in plainest(messages))
    bare = bare.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    for form, text in ((messages, shown), (plainest(messages), bare)):
        files = [file for message in form for file in message.files]
        assert all(file.name in text for file in files)
        attached = [file.content for file in files]
        in_files = "".join(each.decode() for each in attached if isinstance(each, bytes))
        readable = letters(text) + letters(in_files)
        for part in parts:
            if isinstance(part, Query) and form is messages and run_id and "query" in actions:
                continue
            assert all(letters(printable(words)) in readable for words in words_of(part))
            if isinstance(part, Chart | Network):
                assert part in attached
            if isinstance(part, File):
                assert {"report.md", "report.html"} <= {file.name for file in files}
            if isinstance(part, Table) and part.columns and part not in attached:
                assert part.overflow is None
                if form is messages:
                    values = {cell for row in for_people(part.columns, part.rows) for cell in row}
                    assert all(letters(printable(value)) in readable for value in values)
