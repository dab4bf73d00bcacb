"""A governed metric that the model computes by hand."""

from collections.abc import AsyncIterator

from sqlglot import exp

from core.checks.check import WHOLE_MESSAGE, Problem, QueryCheck
from core.checks.sql.parsing.blocks import Block
from core.checks.sql.parsing.nodes import columns_in, function_name
from core.checks.sql.query import SqlQuery, each_block
from core.grounding.metrics import Measure, Metric
from core.types.words import is_ordinary, stems, terms


@each_block
async def computed_by_hand(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    if not (query.inspection.by_model and query.inspection.metrics):
        return
    read = {r.table.name for each in query.parsed.blocks for r in each.relations if r.table}
    for item in block.select.expressions:
        calls = [call for call in block.aggregates if any(call is node for node in item.walk())]
        candidates = [m for m in query.inspection.metrics if m.measures[0].table in read]
        named = [m for m in candidates if calls and _is_named_after(item.alias, m)]
        alike = [m for m in candidates if any(_is_measure(block, call, m) for call in calls)]
        read_by = {o.place for call in calls for c in columns_in(call) if (o := block.origin(c))}
        near = [m for m in candidates if _shares_a_word(item.alias, m) and read_by & _places(m)]
        for metric in (named or alike or near)[:1]:
            yield Problem(
                f"This computes by hand what the governed metric {metric.name} defines "
                f"({metric.formula}), so it may differ from the governed number."
            )


def _is_named_after(alias: str, metric: Metric) -> bool:
    """Without a unit in brackets, as in "Revenue (USD)"."""
    said = tuple(word for word in stems(alias.partition("(")[0]) if word != "total")
    return said in (stems(metric.name), stems(metric.label))


def _shares_a_word(alias: str, metric: Metric) -> bool:
    shared = terms(alias).keys() & terms(f"{metric.name} {metric.label}").keys()
    return not all(map(is_ordinary, shared))


def _places(metric: Metric) -> set[tuple[str, str]]:
    return {(measure.table, column) for measure in metric.measures for column in measure.columns}


def _is_measure(block: Block, call: exp.Expr, metric: Metric) -> bool:
    """A count of rows names no column, and is too common to tell by."""
    origins = {origin.place for c in columns_in(call) if (origin := block.origin(c))}

    def fits(measure: Measure) -> bool:
        is_distinct = call.find(exp.Distinct) is not None
        return (
            bool(measure.columns)
            and function_name(call) + "_distinct" * is_distinct == measure.function
            and origins == {(measure.table, column) for column in measure.columns}
        )

    return metric.kind == "simple" and any(map(fits, metric.measures))


CHECK = QueryCheck("ungoverned-metric", after=[computed_by_hand], without_rows=WHOLE_MESSAGE)
