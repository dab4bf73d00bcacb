"""A measure that can be split, and the query that splits it between two periods."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from typing import Protocol

from core.sources.quoting import literal, quoted
from core.sources.result import Result
from core.sources.sql.engine import Engine
from core.types.cells import Cell

AMOUNTS = ("before", "after", "before_total", "after_total")

Reader = Callable[[str], Awaitable[Result | None]]
"""Gives None for a query that fails, or that is past the cap on queries."""


@dataclass(frozen=True, eq=False)
class Dimension:
    """Something to split a measure by."""

    name: str
    values: int
    """About how many it has. 0 if there are too many to read them all."""
    group: object = None
    """Those of one group can share a query."""


@dataclass(frozen=True)
class Periods:
    """The two periods that are compared, as the series' own column has them."""

    before: Cell
    after: Cell
    days: Sequence[tuple[date, date]] = field(default=())
    """Spans that the rows must lie in, each without its last day. They let an index help."""


class Measure(Protocol):
    """A sum, a count or a ratio, over time."""

    @property
    def engine(self) -> Engine: ...

    @property
    def is_ratio(self) -> bool: ...

    @property
    def day(self) -> Dimension | None:
        """The day of each row, if the measure is made from dated rows."""

    async def dimensions(self, read: Reader) -> list[Dimension]: ...

    async def grouped(self, dimensions: Sequence[Dimension], periods: Periods) -> str:
        """A query for `why_1` and so on, `why_period`, `why_value` and, of a ratio, `why_total`."""


def period_literal(cell: Cell, engine: Engine) -> str:
    if isinstance(cell, datetime) and cell.time() != time():
        return engine.typed_literal.format(kind="TIMESTAMP", text=cell.replace(tzinfo=None))
    if isinstance(cell, date):
        return engine.typed_literal.format(kind="DATE", text=f"{cell:%Y-%m-%d}")
    return literal(cell, engine.name)


def in_periods(period: str, periods: Periods, engine: Engine) -> str:
    both = ", ".join(period_literal(cell, engine) for cell in (periods.before, periods.after))
    return f"{period} IN ({both})"


async def split_query(
    measure: Measure, dimensions: Sequence[Dimension], periods: Periods, largest: int = 0
) -> str:
    """In the form that `why QUERY` takes. With `largest`, only so many rows that changed most."""
    engine = measure.engine
    sums = [
        f"SUM(CASE WHEN why_period = {period_literal(cell, engine)} THEN {column} ELSE 0 END)"
        for column in ("why_value", "why_total")[: 1 + measure.is_ratio]
        for cell in (periods.before, periods.after)
    ]
    keys = [f"why_{number}" for number, _ in enumerate(dimensions, start=1)]
    names = [*(dimension.name for dimension in dimensions), *AMOUNTS]
    items = (
        f"{text} AS {quoted(name, engine.name)}"
        for text, name in zip([*keys, *sums], names, strict=False)
    )
    lines = [
        "SELECT " + ",\n  ".join(items),
        f"FROM ({await measure.grouped(dimensions, periods)}) AS grouped",
    ]
    lines += [f"GROUP BY {', '.join(keys)}"] * bool(keys)
    lines += [f"ORDER BY ABS({sums[1]} - {sums[0]}) DESC LIMIT {largest}"] * bool(largest)
    return "\n".join(lines)
