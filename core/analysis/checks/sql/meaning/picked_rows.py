"""Ties that are cut without LIMIT: by ROW_NUMBER(), or by SQLite's column beside MAX."""

from collections import defaultdict
from collections.abc import AsyncIterator

from sqlglot import exp

from core.analysis.checks.inspection import Finding
from core.analysis.checks.sql.case import Case, comparable, joined_rows
from core.analysis.checks.sql.reading.blocks import Block
from core.analysis.checks.sql.reading.joins import conditions, fixed_by
from core.analysis.checks.sql.reading.nodes import bare, function_name, whole_number

_LOOK_AT = 500


async def numbered_ties(case: Case, block: Block) -> AsyncIterator[Finding]:
    for test in conditions(block):
        if not isinstance(test, exp.EQ | exp.LTE | exp.LT):
            continue
        field, last = block.field(test.this), whole_number(test.expression)
        inner = field.relation.inner if field else None
        window = (inner.outputs or {}).get(field.name) if field and inner else None
        if not (inner and last and isinstance(window, exp.Window) and window.args.get("order")):
            continue
        if function_name(window.this) != "row_number" or inner.select.args.get("limit"):
            continue
        last -= isinstance(test, exp.LT)
        if count := await _rows_cut(case, block, inner, window, last):
            yield Finding(
                "hidden-tie",
                f"{count:,} rows tie for place {last}, and ROW_NUMBER() orders them arbitrarily.",
            )


async def _rows_cut(case: Case, block: Block, inner: Block, window: exp.Window, last: int) -> int:
    """The size of a tie across the cut, among rows that differ in what the query reads of them."""
    terms = [
        *(window.args.get("partition_by") or ()),
        *(ordered.this for ordered in window.args["order"].expressions),
    ]
    if fixed_by(inner, terms=terms) >= set(inner.relations):
        return 0
    read = {f.name for c in block.columns if (f := block.field(c)) and f.relation.inner is inner}
    shown = [
        item
        for name, item in (inner.outputs or {}).items()
        if item is not window and (name in read or block.select.is_star)
    ]
    place = window.copy()
    place.set("this", exp.Anonymous(this="RANK"))
    peers = exp.Window(this=exp.Count(this=exp.Star()), partition_by=[t.copy() for t in terms])
    items = [item.copy() for item in (place, peers, *terms, *shown)]
    ranked = inner.select.select(*(exp.alias_(item, f"tie_{n}") for n, item in enumerate(items)))
    ranked.set("with_", None)
    query = exp.select(*(f"tie_{n}" for n in range(len(items)))).from_(ranked.subquery("ranked"))
    query = query.where(f"tie_0 <= {last} AND tie_0 + tie_1 > {last + 1}").limit(_LOOK_AT)
    ties = defaultdict(set)
    for row in map(comparable, await case.rows(query, inner) or ()):
        ties[row[: len(terms) + 2]].add(row)
    return next((int(tie[1]) for tie, rows in ties.items() if len(rows) > 1), 0)


async def extreme_ties(case: Case, block: Block) -> AsyncIterator[Finding]:
    if block.rules.name != "sqlite" or block.groups or len(block.aggregates) != 1:
        return
    [call] = block.aggregates
    shown = [item.copy() for item in map(bare, block.select.expressions) if block.field(item)]
    if not shown or function_name(call) not in ("min", "max") or len(call.expressions) != 1:
        return
    extreme = joined_rows(block).select(call.copy()).subquery()
    query = joined_rows(block).select(*shown).distinct().where(call.expressions[0].eq(extreme))
    rows = await case.rows(exp.select("COUNT(*)").from_(query.subquery("tied")), block)
    if rows and isinstance(count := rows[0][0], int) and count > 1:
        message = f"{count:,} rows tie at {case.sql(call)}, and the query shows an arbitrary one."
        yield Finding("hidden-tie", message)
