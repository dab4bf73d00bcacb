"""A watch for the unusual: its judgement of a series, and what it says when made and when run."""

import asyncio
import math
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Self

from core.context.run import RunContext
from core.reports.series import TimeSeries, series_of
from core.reports.unusual import Judgement, judge, periods_needed
from core.sources.result import Result
from core.tools.change import explain
from core.tools.execution import Candidate
from core.types.errors import BadInput, QueryError, QueryTimeout
from core.types.formatting import name_in_words, value_for_people
from core.types.reply import Chart, Notice, Part, Series, Table, Text
from core.types.text import counted, listed
from memory.records import Unusual

_CHARTED = 60
_PAST_ALERTS = 6
# In the morning, when last night's load should be in.
_CRONS = {"hour": "15 * * * *", "day": "0 9 * * *", "month": "0 9 1 * *"}
_CRONS |= {"quarter": "0 9 1 * *", "year": "0 9 1 * *", "week": "0 9 * * *"}


@dataclass(frozen=True)
class JudgedSeries:
    """Each period of a series up to the last that is over, judged from those before it."""

    series: TimeSeries
    periods: list[Judgement]
    alerts: list[bool]
    """Whether each was unusual in the watch's direction."""

    @classmethod
    async def of(cls, ctx: RunContext, result: Result, settings: Unusual) -> Self:
        series = series_of(result)
        step, last = series.step, series.period_of(ctx.wall_clock) - 1
        known, needed = (
            sum(period <= last for period in series.values),
            periods_needed(step.seasons),
        )
        if last + 1 < needed or known < needed // 2:
            raise BadInput(
                f"To learn what is usual I need {counted(needed, step.noun)} that are over, "
                f"and this "
                f"series has {known:,}. Ask for a longer one, or watch it with a threshold for now."
            )
        # A series that ended long ago is as missing after a thousand periods as after a million.
        values = series.until(min(last, max(series.cells) + 1_000))
        periods = await asyncio.to_thread(judge, values, step.seasons, settings.sensitivity)
        alerts = [
            each.is_unusual and not (each.value - each.expected) * settings.direction < 0
            for each in periods
        ]
        return cls(series, periods, alerts)

    @property
    def is_tripped(self) -> bool:
        return self.alerts[-1]

    @property
    def cron(self) -> str:
        step = self.series.step
        minutes = max(5, step.span // timedelta(minutes=1))
        short = f"*/{minutes} * * * *" if minutes < 60 else _CRONS["hour"]
        return _CRONS.get(step.noun, short if step.span < timedelta(days=1) else _CRONS["day"])

    @property
    def state(self) -> str:
        """Of the last period, to follow the watch's name."""
        last, name = self.periods[-1], self.series.name_of(len(self.periods) - 1)
        usual = f"I expected {self._number(last.low)} to {self._number(last.high)}"
        if math.isnan(last.value):
            newest = self.series.name_of(
                max(p for p in self.series.values if p < len(self.periods))
            )
            cause = (
                f"{usual}, so its data may not have arrived"
                if self.is_tripped
                else "That is not unusual"
            )
            return f"has no value for {name}, and was last seen for {newest}. {cause}."
        side = "below" if last.value < last.expected else "above"
        how = f", {side} its usual range" if self.is_tripped else ""
        return f"is {self._number(last.value, exact=True)} for {name}{how}. {usual}."

    @property
    def new_normal(self) -> list[Part]:
        """If an incident has ended because the range has moved, and not the values."""
        if self.is_tripped or not self.alerts[-2]:
            return []
        start = len(self.alerts) - 2
        while self.alerts[start - 1]:
            start -= 1
        # Against the same time of the last cycle before it.
        end, cycle = len(self.alerts) - 1, self._cycle
        before, last = (
            self.periods[end - math.ceil((end - start + 1) / cycle) * cycle],
            self.periods[end],
        )
        has_stayed = end - start > 2 and abs(last.value - before.value) > before.high - before.low
        return [Notice("It has stayed at its new level, so I now take that as usual.")] * has_stayed

    @property
    def past(self) -> Notice:
        starts = [n for n, alert in enumerate(self.alerts) if alert and not self.alerts[n - 1]]
        span = counted(sum(each.is_judged for each in self.periods), self.series.step.noun)
        if not starts:
            return Notice(f"Over the last {span}, it would not have alerted.")
        newest = listed([self.series.name_of(n) for n in reversed(starts)], _PAST_ALERTS, "; ")
        return Notice(
            f"Over the last {span}, it would have alerted {counted(len(starts), 'time')}: {newest}."
        )

    def chart(self, title: str, most: int = _CHARTED) -> Chart:
        series, first = self.series, max(0, len(self.periods) - most)
        shown, name = self.periods[first:], name_in_words(series.name)
        return Chart(
            title=title,
            kind="line",
            category_label=series.step.noun,
            value_label=name,
            categories=tuple(
                series.step.label(series.start_of(n)) for n in range(first, len(self.periods))
            ),
            series=(Series(name, tuple(None if math.isnan(p.value) else p.value for p in shown)),),
            positions=tuple(range(len(shown))),
            band=tuple((self._floor(each.low), each.high) for each in shown),
            marked=tuple(n for n, alert in enumerate(self.alerts[first:]) if alert),
        )

    async def why(self, ctx: RunContext, candidate: Candidate) -> list[Part]:
        """Against the same time of the cycle before. Nothing, if the query cannot be split."""
        after, stride = len(self.periods) - 1, self._cycle
        usual = (
            p
            for p in range(after - stride, -1, -stride)
            if p in self.series.values and not self.alerts[p]
        )
        with suppress(BadInput, StopIteration, QueryError, QueryTimeout):
            explanation = await explain(ctx, candidate, "", (next(usual), after))
            return [part for part in explanation.parts if isinstance(part, Text | Table)]
        return []

    @property
    def _cycle(self) -> int:
        step = self.series.step
        return step.seasons[0] if step.seasons and not step.months else 1

    def _floor(self, low: float) -> float:
        """A series that has never been negative is not expected to be."""
        return 0 if low < 0 <= min(self.series.values.values()) else low

    def _number(self, value: float, *, exact: bool = False) -> str:
        is_whole = all(each.is_integer() for each in self.series.values.values())
        value = value if exact else self._floor(value)
        rounded = round(value) if is_whole else value if exact else Decimal(f"{value:.4g}")
        return value_for_people(self.series.name, rounded)
