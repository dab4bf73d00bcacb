"""Which two periods a question compares."""

from datetime import date, datetime

import pytest

from core.reports.change.periods import compared_periods
from core.reports.series import read_series
from core.types.errors import BadInput

NOW = datetime(2026, 12, 25)
MONTHS = [date(year, month, 1) for year in (2025, 2026) for month in range(1, 13)]
SERIES = read_series(
    ("month", "revenue"),
    [(day, {"2026-03-01": 150, "2026-08-01": 20}.get(str(day), 100)) for day in MONTHS],
)


@pytest.mark.parametrize(
    ("question", "before", "after"),
    [
        ("why did it drop in November?", "October 2026", "November 2026"),
        ("why did it drop in Nov 2025", "October 2025", "November 2025"),
        ("why is June lower than February?", "February 2026", "June 2026"),
        ("what changed last month?", "October 2026", "November 2026"),
        ("why is 2026-05 down year over year", "May 2025", "May 2026"),
        ("why did it drop in may?", "April 2026", "May 2026"),
        ("why is Sept down compared to the previous month", "August 2026", "September 2026"),
        ("why has it dropped since August?", "August 2026", "November 2026"),
        ("why did it fall? It may be churn", "July 2026", "August 2026"),
    ],
)
def test_it_takes_the_named_periods_or_the_change_that_stands_out(question, before, after):
    assert [SERIES.name_of(p) for p in compared_periods(SERIES, question, NOW)] == [before, after]


@pytest.mark.parametrize(("when", "unit"), [("in Q3", "quarter"), ("this year", "year")])
def test_a_period_of_another_length_is_not_guessed(when, unit):
    with pytest.raises(BadInput, match=f"Ask for it by {unit}"):
        compared_periods(SERIES, f"why did it drop {when}?", NOW)
