import wcwidth
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.render.grid import grid
from core.types.reply import Table


def lines(columns, *rows, width=40, max_characters=1000):
    return grid(Table(columns, rows), width=width, max_characters=max_characters).text.split("\n")


def test_numbers_are_right_aligned_and_text_left():
    assert lines(("name", "total"), ("Al", 3), ("Beatrix", None), ("Cy", 1200)) == [
        "name     total",
        "-------  -----",
        "Al           3",
        "Beatrix      ∅",
        "Cy       1,200",
    ]


def test_wide_characters_keep_the_columns_aligned():
    shown = lines(("city", "n"), ("東京", 1), ("Zu\u0308rich", 2), ("🙂", 3))
    assert {wcwidth.width(line) for line in shown} == {9}


def test_newlines_fences_and_escapes_stay_inside_their_cell():
    *_, row = lines(("note",), ("a\nb ``` \x1b[31m",))
    assert row == "a↵b `\u200b`\u200b` \\x1b[31m"


def test_text_wraps_in_its_column_and_numbers_never_do():
    assert lines(("title", "n"), ("The long way home", 1234567), ("Up", 2), width=20) == [
        "title              n",
        "---------  ---------",
        "The long   1,234,567",
        "way home",
        "",
        "Up                 2",
    ]


def test_one_wide_record_reads_as_names_and_values():
    assert lines(("id", "title"), (1, "A rather long title"), width=20) == [
        "id     1",
        "title  A rather long",
        "       title",
    ]


def test_columns_that_cannot_stand_side_by_side_become_records():
    columns = ("first_name", "last_name", "email")
    assert lines(columns, ("Al", "Bo", "a@b.c"), ("Cy", "Do", "d@e.f"), width=22) == [
        "first_name  Al",
        "last_name   Bo",
        "email       a@b.c",
        "",
        "first_name  Cy",
        "last_name   Do",
        "email       d@e.f",
    ]


def test_rows_that_do_not_fit_are_counted_out():
    shown = grid(Table(("n",), tuple((n,) for n in range(10_000))), width=40, max_characters=20)
    assert shown.text.split() == ["n", "--", *"01234"]
    assert (shown.shown_rows, shown.complete) == (5, False)


def test_a_cut_cell_is_marked_and_makes_the_grid_incomplete():
    shown = grid(Table(("text",), (("word " * 99,), ("b",))), width=20, max_characters=1000)
    assert "…" in shown.text
    assert (shown.shown_rows, shown.complete) == (2, False)


def test_a_record_too_long_for_the_room_shows_its_start():
    table = Table(tuple(f"column_{n}" for n in range(99)), (tuple(range(99)),))
    shown = grid(table, width=30, max_characters=30)
    assert shown.text == "column_0   0\ncolumn_1   1"
    assert (shown.shown_rows, shown.complete) == (1, False)


TEXTS = st.text("ab `\n\t東🙂\u0301\x1b", max_size=60)
CELLS = st.none() | st.integers() | TEXTS
TABLES = st.lists(TEXTS, min_size=1, max_size=6).flatmap(
    lambda names: st.builds(
        Table,
        st.just(tuple(names)),
        st.lists(st.tuples(*[CELLS] * len(names)), max_size=8).map(tuple),
    )
)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(TABLES, st.integers(16, 80), st.integers(0, 2000))
def test_any_table_keeps_to_its_room_and_owns_up_to_what_is_missing(table, width, room):
    shown = grid(table, width=width, max_characters=room)
    assert len(shown.text) <= room
    assert all(wcwidth.width(line) <= width for line in shown.text.split("\n"))
    assert "```" not in shown.text
    if shown.complete:
        assert shown.shown_rows == len(table.rows)
        in_cells = sum(str(cell).count("東") for row in table.rows for cell in row)
        assert shown.text.count("東") >= in_cells
