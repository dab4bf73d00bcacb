from collections import Counter
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.reports.charts.choice import chart_for
from core.reports.charts.networks import network_for
from core.types.formatting import for_people
from core.types.reply import Edge, Overflow, Table


def table(columns, *rows):
    return Table(tuple(columns.split(",")), rows)


def chart(columns, *rows, **options):
    return chart_for(table(columns, *rows), "Title", **options)


def values(drawn):
    return {series.name: list(series.values) for series in drawn.series}


@pytest.mark.parametrize(
    ("columns", "spell"),
    [
        ("month", lambda m: [f"1997-{m:02}"]),
        ("d", lambda m: [date(1997, m, 1)]),
        ("d", lambda m: [datetime(1997, m, 1)]),
        ("d", lambda m: [f"1997-{m:02}-01 00:00:00.000"]),
        ("payment_month", lambda m: [199700 + m]),
        ("year,month", lambda m: [1997, m]),
        ("month,year", lambda m: [f"{m:02}", "1997"]),
        ("YEAR(payment_date),MONTH(payment_date)", lambda m: [Decimal(1997), Decimal(m)]),
        ("year,month", lambda m: [1997, ["January", "February", "March", "April"][m - 1]]),
    ],
)
def test_time_is_a_line_in_order_with_its_gaps(columns, spell):
    drawn = chart(f"{columns},revenue", (*spell(2), 9), (*spell(4), 5), (*spell(1), 7))
    assert (drawn.kind, drawn.categories) == ("line", ("1997-01", "1997-02", "1997-03", "1997-04"))
    assert values(drawn) == {"revenue": [7, 9, None, 5]}


def test_uneven_times_keep_their_distances_and_a_row_without_one_is_owned_up_to():
    days = [date(2024, 1, 2), date(2024, 1, 3), date(2024, 2, 2), None]
    drawn = chart("day,n", *zip(days, [1, 5, 2, 9], strict=True))
    assert [place - drawn.positions[0] for place in drawn.positions] == [0, 1, 31]
    assert drawn.note == "Leaves out 1 row with no day."


def test_the_hour_that_clocks_repeat_is_two_points():
    summer, winter = (timezone(timedelta(hours=hours)) for hours in (2, 1))
    times = [
        datetime(2024, 10, 27, h, tzinfo=z) for h, z in [(1, summer), (2, summer), (2, winter)]
    ]
    assert values(chart("at,n", *zip(times, [4, 6, 5], strict=True))) == {"n": [4, 6, 5]}


def test_the_best_days_are_a_ranking():
    drawn = chart("day,n", ("2024-03-09", 9), ("2024-01-05", 8), ("2024-12-24", 7))
    assert (drawn.kind, drawn.categories[0], drawn.positions) == ("bar", "2024-03-09", ())


def test_two_dimensions_are_lines_over_time_and_otherwise_groups():
    rows = [("a", 1997, 1), ("b", 1997, 2), ("a", 1998, 3), ("a", 1999, 4), ("b", 1999, 5)]
    lines = chart("shop,year,n", *rows)
    groups = chart("shop,city,n", *((shop, f"c{city}", n) for shop, city, n in rows))
    assert (lines.kind, groups.kind) == ("line", "grouped")
    assert values(lines) == values(groups) == {"a": [1, 3, 4], "b": [2, None, 5]}
    assert lines.description == "A line chart of n by year and shop, from 1997 to 1999."
    assert chart("shop,year,n", *rows, kind="bar").kind == "grouped"


def test_namesakes_stay_separate_bars():
    rows = [(101, "Susan", "Davis", 33), (7, "Al", "Li", 30), (110, "Susan", "Davis", 21)]
    drawn = chart("id,first_name,last_name,films", *rows)
    assert drawn.categories == ("Susan Davis (id 101)", "Al Li", "Susan Davis (id 110)")
    drawn = chart("a.firstName,a.lastName,films", *(row[1:] for row in rows))
    assert drawn.categories == ("Susan Davis (1 of 2)", "Al Li", "Susan Davis (2 of 2)")


def test_only_like_measures_share_an_axis():
    drawn = chart("c,orders,revenue,cost", ("a", 3, 900, 700), ("b", 5, 800, 750), ("c", 4, 10, 9))
    assert (list(values(drawn)), drawn.note) == (["revenue", "cost"], "Not drawn: orders.")


def test_a_number_can_be_the_category():
    assert chart("stars,count", (1, 40), (2, 7), (5, 90)).categories == ("1", "2", "5")
    assert chart("store_id,revenue", (1, 40), (2, 7), (5, 90)).categories == ("1", "2", "5")


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        ("name,n", []),
        ("name,n", [("a", 1)]),
        ("name,city", [("a", "x"), ("b", "y")]),
        ("name,customer_id,year", [("a", 1, 1997), ("b", 2, 1998)]),
        ("name,n", [("a", None), ("b", float("nan"))]),
        ("country,freight", [("UK", 1), ("UK", 2), ("US", 3)]),
    ],
)
def test_what_cannot_be_a_chart(columns, rows):
    assert chart(columns, *rows, asked=True) is None


@pytest.mark.parametrize(
    ("columns", "rows", "note"),
    [
        ("name,n", [(f"p{n}", 99 - n) for n in range(40)], "Shows the first 25 of 40 bars."),
        ("name,city,job,age", [("a", "x", "p", 1), ("b", "y", "q", 2)], ""),
        ("id,name,price", [(1, "a", 5), (2, "b", 9), (3, "c", 7)], ""),
        ("order_id,day,freight", [(n, date(2024, 1, n), n % 2) for n in (1, 2, 3)], ""),
        ("web,shop", [(3, 4)], ""),
        ("title,length", [("a", 185), ("b", 185)], ""),
        (
            "year,c,n",
            [(year, f"c{c}", c) for year in (1996, 1997, 1998) for c in range(9)],
            "Shows the first 7 of 9 series.",
        ),
    ],
)
def test_what_is_a_chart_only_on_request(columns, rows, note):
    assert chart(columns, *rows) is None
    assert chart(columns, *rows, asked=True).note == note


def test_a_path_keeps_its_directions_and_its_namesakes():
    one, other, boss = {"id": 1, "name": "Al"}, {"id": 2, "name": "Al"}, {"title": "Boss"}
    path = [one, "-[:HELPS]->", boss, "<-[:PAYS]-", other]
    drawn = network_for(table("p", (path,), (path,)), "")
    assert drawn.nodes == ("Al", "Boss", "Al")
    assert drawn.edges == (Edge(0, 1, "HELPS"), Edge(2, 1, "PAYS"))


@pytest.mark.parametrize("relation", [{":type": "KNOWS"}, "KNOWS"])
def test_a_relationship_beside_its_nodes_claims_no_direction(relation):
    al, bo = {"name": "Al"}, {"name": "Bo"}
    drawn = network_for(table("a,type(r),b", (al, relation, bo), (bo, relation, al)), "")
    assert drawn.edges == (Edge(0, 1, "KNOWS", directed=False),)


def test_names_make_a_network():
    triples = network_for(table("subject,relation,object", ("b", "owns", "a")), "")
    assert (triples.nodes, triples.edges) == (("b", "a"), (Edge(0, 1, "owns"),))
    columns = "e.firstName,e.lastName,m.firstName,m.lastName"
    pairs = network_for(table(columns, ("A", "B", "C", "D"), ("E", "F", None, None)), "")
    assert (pairs.nodes, len(pairs.edges)) == (("A B", "C D", "E F"), 1)
    assert network_for(table("first_name,last_name", ("A", "B")), "") is None


def test_a_large_network_says_what_it_shows():
    drawn = network_for(table("a,b", *(("hub", f"n{n}") for n in range(99))), "")
    assert drawn.note == "Shows 30 of 100 nodes and 29 of 99 links."


NAMES = ["name", "first_name", "last_name", "id", "year", "month", "n", "revenue", "type", ""]
KINDS = [
    st.sampled_from(["a", "b", "c", "1997", "1997-01", "1997-03", "∅", "May"]),
    st.text(max_size=3),
    st.integers(0, 12),
    st.integers(1996, 1999),
    st.integers() | st.floats() | st.decimals(),
    st.dates() | st.datetimes(timezones=st.none() | st.just(timezone(timedelta(hours=9)))),
    st.booleans() | st.times() | st.lists(st.just("-[:R]->") | st.just({"name": "a"})),
    st.dictionaries(st.sampled_from(["name", ":type", "x"]), st.none() | st.integers(0, 2)),
]


@st.composite
def tables(draw):
    columns = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=4, unique=True))
    kinds = [draw(st.sampled_from(KINDS)) for _ in columns[1:]] + [KINDS[2] | KINDS[4]]
    row = st.tuples(*(st.one_of(kind, kind.map(lambda cell: cell), st.none()) for kind in kinds))
    return Table(tuple(columns), tuple(draw(st.lists(row, min_size=2, max_size=7))))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(tables())
def test_any_table_formats_and_no_picture_invents_anything(rows):
    assert [len(row) for row in for_people(rows.columns, rows.rows)] == [*map(len, rows.rows)]
    cells = Counter(repr(cell) for row in rows.rows for cell in row)
    for options in ({}, {"asked": True}, {"kind": "line"}, {"kind": "bar"}):
        if drawn := chart_for(rows, "", **options):
            points = [v for series in drawn.series for v in series.values if v is not None]
            assert Counter(map(repr, points)) <= cells
            assert {len(s.values) for s in drawn.series} == {len(set(drawn.categories))}
            assert list(drawn.positions) == sorted(set(drawn.positions))
    if network := network_for(rows, ""):
        assert all(max(edge.start, edge.end) < len(network.nodes) for edge in network.edges)


def test_a_chart_counts_the_rows_on_disk_too():
    rows = [(date(1990, 1, 1) + timedelta(days=n), n % 7) for n in range(12_001)]
    long = Table(("day", "sales"), tuple(rows[:10_000]), Overflow(rows[10_000:]))
    assert chart_for(long, "Sales", asked=True).note == "Shows the first 2,000 of 12,001 points."
