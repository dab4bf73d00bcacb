"""A governed metric as a measure. MetricFlow does the splitting, by the metric's own dimensions."""

from collections.abc import Awaitable, Callable, Sequence

from core.grounding.metrics import Metric
from core.reports.change.measure import Dimension, Periods, Reader, in_periods
from core.sources.sql.engine import Engine
from core.sources.sql.quoting import quote

Compiler = Callable[[Sequence[str], Sequence[str]], Awaitable[str]]
"""Gives the query for some metrics, grouped by some dimensions."""

_GUESSED_VALUES = 50


class GovernedMeasure:
    """`time` is the dimension that its series was grouped by."""

    day = None

    def __init__(self, metric: Metric, time: str, engine: Engine, compile_query: Compiler) -> None:
        self.engine = engine
        self.is_ratio = bool(metric.quotient)
        self._metric, self._time, self._compile = metric, time, compile_query

    async def dimensions(self, read: Reader) -> list[Dimension]:
        return [
            Dimension(each.name, _GUESSED_VALUES if each.kind == "categorical" else 0, each.name)
            for each in self._metric.dimensions
            if each.kind != "time" and each not in self._metric.filtered_by
        ]

    async def grouped(self, dimensions: Sequence[Dimension], periods: Periods) -> str:
        metrics, groups = (
            self._metric.quotient or (self._metric.name,),
            [d.name for d in dimensions],
        )
        names = [
            *(f"why_{n}" for n, _ in enumerate(groups, start=1)),
            "why_period",
            "why_value",
            "why_total",
        ]
        columns = [quote(name, self.engine.name) for name in (*groups, self._time, *metrics)]
        items = ", ".join(
            f"{column} AS {name}" for column, name in zip(columns, names, strict=False)
        )
        query = await self._compile(metrics, [*groups, self._time])
        return (
            f"SELECT {items} FROM ({query}) AS governed WHERE "
            f"{in_periods(self._time, periods, self.engine)}"
        )
