"""A pie where its slices are the parts of one whole, and otherwise bars that say why."""

import re
from dataclasses import replace

from core.reports.charts.choice import MOST_SERIES, chart_for
from core.types.formatting import NO_VALUE, is_average, unit_of, words_of
from core.types.reply import Chart, Table

_NO_SUMS = frozenset(
    {"age", "highest", "lowest", "max", "maximum", "min", "minimum", "price", "rating", "score"}
)
_TOTAL = re.compile(rf"\b(?:total|all|overall|sum)\b|^{NO_VALUE}$", re.IGNORECASE)
_ROUNDING = 0.01


def pie_for(table: Table, title: str) -> Chart | None:
    if (bars := chart_for(table, title, kind="bar")) is None:
        return None
    if reason := _why_not(bars, table):
        return replace(bars, note=f"Bars in place of a pie: {reason}. {bars.note}".strip())
    # The query may have left rows out, as "top 5" does.
    whole = f"The whole is these {table.row_count} rows together."
    return replace(bars, kind="pie", positions=(), note=f"{whole} {bars.note}".strip())


def _why_not(bars: Chart, table: Table) -> str:
    if len(bars.series) > 1 or table.row_count == 1:
        return "a pie shows one measure, split in one way"
    if table.row_count > MOST_SERIES:
        return f"more than {MOST_SERIES} slices cannot be told apart"
    values = [float(value) for value in bars.series[0].values if value is not None]
    if len(values) != table.row_count or min(values) < 0 or not any(values):
        return "a slice needs a value, and none can be below zero"
    if not _adds_up(bars.value_label, sum(values)):
        return "these values do not add up to a whole"
    for name, value in zip(bars.categories, values, strict=True):
        if _TOTAL.search(name) and _is_near(2 * value, sum(values)):
            return "one row is the total of the others"
    return ""


def _adds_up(measure: str, total: float) -> bool:
    if unit_of(measure) == "share":
        return _is_near(total, 1) or _is_near(total, 100)
    return not (is_average(measure) or _NO_SUMS.intersection(words_of(measure)))


def _is_near(value: float, other: float) -> bool:
    return abs(value - other) <= _ROUNDING * other
