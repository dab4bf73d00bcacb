"""A pie is drawn only of the parts of a whole."""

import pytest

from core.agent.pictures import picture_of, split_chart_request
from core.types.reply import Table


def drawn(columns, rows):
    request, _ = split_chart_request("as a pie chart")
    return picture_of(Table(columns, tuple(rows)), "", "sql", request)


@pytest.mark.parametrize(("measure", "values"), [("orders", (2, 1, 1)), ("share", (50, 30, 20))])
def test_parts_of_a_whole_make_a_pie(measure, values):
    chart = drawn(("region", measure), zip("abc", values, strict=True))
    assert (chart.kind, chart.series[0].values) == ("pie", values)
    assert chart.note == "The whole is these 3 rows together."


@pytest.mark.parametrize(
    ("columns", "rows", "reason"),
    [
        (("region", "profit"), [("a", 5), ("b", -1)], "below zero"),
        (("region", "profit"), [("a", 5), ("b", None), ("c", 1)], "needs a value"),
        (("region", "avg_amount"), [("a", 5), ("b", 1)], "do not add up"),
        (("region", "unit_price"), [("a", 5), ("b", 1)], "do not add up"),
        (("region", "churn_rate"), [("a", 0.1), ("b", 0.2)], "do not add up"),
        (("region", "orders"), [("a", 5), ("b", 1), ("Total", 6)], "total of the others"),
        (("region", "orders"), [("a", 5), ("b", 1), (None, 6)], "total of the others"),
        (("region", "orders"), [(name, 5) for name in "abcdefgh"], "more than 7"),
        (("region", "revenue", "cost"), [("a", 5, 4), ("b", 3, 2)], "one measure"),
        (("revenue", "cost"), [(5, 4)], "one measure"),
    ],
)
def test_otherwise_the_bars_say_why(columns, rows, reason):
    chart = drawn(columns, rows)
    assert chart.kind in ("bar", "grouped")
    assert reason in chart.note
