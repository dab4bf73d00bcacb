"""A sum, average or count over rows that a join has repeated."""

import re
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from itertools import chain

from sqlglot import exp

from core.checks.check import ABOUT_OCCURRENCES, BROKEN_JOINS, Problem, QueryCheck, any_of, counting
from core.checks.sql.parsing.blocks import Block, Field, RelationRef
from core.checks.sql.parsing.joins import components, fixed_by, unique_keys
from core.checks.sql.parsing.nodes import as_operand, columns_in, function_name
from core.checks.sql.query import SqlQuery, each_block, joined_rows, standing_alone
from core.types.cells import to_text
from core.types.errors import ThreadqueryError

# Repeats usually show in the first rows, and such a join is slow to read in full.
_SAMPLE_ROWS = 2_000
_UNGROUPABLE = re.compile(r"json|xml|blob|bytea|geo|point|vector", re.IGNORECASE)


async def _fan_outs(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    seen: list[list[RelationRef]] = []
    for call in block.aggregates:
        name = function_name(call)
        if name not in ("sum", "avg", "total", "count") or call.find(exp.Distinct):
            continue
        home, argument = _where_rows_are_joined(block, call)
        if len(home.relations) < 2 or len(components(home)) > 1:
            continue
        if name == "count":
            problem = await _inflated_count(query, home, call, argument)
        elif (measured := _relations(home, argument)) and measured not in seen:
            seen.append(measured)
            problem = await _inflated_sum(query, home, call, measured)
        else:
            continue
        if problem:
            yield problem


def _where_rows_are_joined(block: Block, call: exp.Expr) -> tuple[Block, exp.Expr]:
    """The block with the join, and the aggregate's argument there. It may be a subquery."""
    inner = block.relations[0].inner if len(block.relations) == 1 else None
    if (
        inner is None
        or block.groups
        or block.select.args.get("where")
        or not inner.passes_every_row
    ):
        return block, call
    outputs = inner.outputs or {}
    passed = [outputs.get(block.key(column.this)) for column in columns_in(call)]
    return inner, exp.Tuple(expressions=[item.copy() for item in passed if item])


def _relations(block: Block, argument: exp.Expr) -> list[RelationRef]:
    """The relations whose values are added up, without those that only a CASE tests."""
    tests = {id(c) for test in argument.find_all(exp.If) for c in columns_in(test.this)}
    fields = [block.field(column) for column in columns_in(argument) if id(column) not in tests]
    return [r for r in block.relations if any(field and field.relation is r for field in fields)]


async def _inflated_sum(
    query: SqlQuery, block: Block, call: exp.Expr, measured: list[RelationRef]
) -> Problem | None:
    times = await _repeats(query, block, measured)
    if not times:
        return None
    return Problem(_explain(query, call, measured[0], times))


async def _inflated_count(
    query: SqlQuery, block: Block, call: exp.Expr, argument: exp.Expr
) -> Problem | None:
    own = _relations(block, argument)
    # Counting the joined rows is sound as long as they are the rows of some one table.
    reach = {r: fixed_by(block, [r], block.groups) for r in block.relations}
    finest = [r for r in block.relations if not any(reach[r] < other for other in reach.values())]
    field = block.field(columns_in(argument)[0]) if own else None
    counts_ids = field and (field.name,) in unique_keys(block, field.relation)
    # One count of a table's own key means the number of that table's rows.
    if counts_ids and not block.groups:
        finest = own
    for relation in sorted(finest, key=lambda relation: relation in own):
        times = await _repeats(query, block, [relation])
        if not times:
            return None
    others = [r.table.bare_name for r in block.relations if r.table and r not in own]
    unless = any_of(ABOUT_OCCURRENCES, *map(counting, others)) if finest is own else ""
    return Problem(_explain(query, call, relation, times), unless=unless)


def _explain(query: SqlQuery, call: exp.Expr, relation: RelationRef, times: int) -> str:
    return (
        f"The joins repeat rows of {relation}, some at least {times:,} times, "
        f"and {query.sql(call)} takes in every repeat."
    )


def _identity(block: Block, relation: RelationRef) -> list[Field]:
    keys = unique_keys(block, relation)
    if not keys and relation.table and relation.table.kind == "table":
        keys = [("rowid",)] if "rowid" in block.engine.row_ids else []
    return [Field(relation, name) for name in keys[0]] if keys else []


def _whole_row(relation: RelationRef) -> list[Field]:
    """For a table with no key, as a warehouse's are. Some types cannot be grouped by."""
    columns = relation.table.columns if relation.table else ()
    return [Field(relation, c.name) for c in columns if not _UNGROUPABLE.search(c.type)]


async def _has_distinct_rows(query: SqlQuery, block: Block, fields: list[Field]) -> bool:
    table = fields[0].relation.table
    assert table is not None, "only a stored table is told apart by its whole rows"
    twins = exp.select("1").from_(block.write_table(table)).having("COUNT(*) > 1").limit(1)
    return await query.rows(twins.group_by(*(block.unqualified(f.name) for f in fields))) == ()


async def _repeats(query: SqlQuery, block: Block, relations: list[RelationRef]) -> int:
    """How often one row is repeated within a group. 0 if none is, or if that cannot be told."""
    if fixed_by(block, relations, block.groups) >= set(block.relations):
        return 0
    keyless = [_whole_row(relation) for relation in relations if not _identity(block, relation)]
    if not all(keyless):
        return 0
    keys = [field for relation in relations for field in _identity(block, relation)]
    times = await _most_repeats(query, block, [*keys, *chain(*keyless)])
    # Rows that are alike in the table itself are not the join's doing.
    is_proved = times and all([await _has_distinct_rows(query, block, row) for row in keyless])
    return times if is_proved else 0


async def _most_repeats(query: SqlQuery, block: Block, identity: list[Field]) -> int:
    key = [block.write(field) for field in identity]
    terms = [*key, *(term.copy() for term in block.groups)]
    names = [f"term_{number}" for number in range(len(terms))]
    rows = joined_rows(block).select(*map(exp.alias_, terms, names))
    rows = rows.where(exp.Not(this=key[0].is_(exp.Null())))
    for source in (rows.limit(_SAMPLE_ROWS), rows):
        counts = exp.select("COUNT(*) AS n").from_(source.subquery("joined")).group_by(*names)
        probe = exp.select("MAX(n)", "SUM(n)").from_(counts.subquery("counts"))
        found = await query.rows(probe, block)
        if not found or found[0][0] is None:
            break
        most, total = (int(to_text(cell)) for cell in found[0])
        if most > 1 or total < _SAMPLE_ROWS:
            return most if most > 1 else 0
    return 0


@each_block
async def distant_fan_outs(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    """A total in a window, or outside the subquery with the join, is restated beside the join."""
    for probe, home in _restatements(block):
        with suppress(ThreadqueryError):
            restated = SqlQuery(query.sql(standing_alone(probe, home.select)), query.inspection)
            async for problem in _fan_outs(restated, restated.parsed.blocks[-1]):
                yield problem


def _restatements(block: Block) -> Iterator[tuple[exp.Select, Block]]:
    sums = [call for call in block.aggregates if _adds_up(call)]
    # Without a filter or groups, `_fan_outs` looks one subquery deep itself.
    is_plain = not (block.groups or block.select.args.get("where"))
    totals = [(sums, block.groups, 2 if is_plain else 1)] if sums else []
    for node in [] if block.groups or block.aggregates else block.nodes:
        if isinstance(node, exp.Window) and _adds_up(node.this):
            totals.append(([node.this], node.args.get("partition_by") or [], 0))
    for calls, groups, least_depth in totals:
        probe = joined_rows(block).select(*(call.copy() for call in calls))
        probe = probe.group_by(*(term.copy() for term in groups))
        home, depth = block, 0
        while inlined := _inlined(probe, home):
            (probe, home), depth = inlined, depth + 1
        if depth >= least_depth and len(home.relations) > 1:
            yield probe, home


def _adds_up(call: exp.Expr) -> bool:
    return function_name(call) in ("sum", "avg", "total")


def _inlined(probe: exp.Select, home: Block) -> tuple[exp.Select, Block] | None:
    """The probe with its one subquery merged in, if that subquery passes every row on."""
    inner = home.relations[0].inner if len(home.relations) == 1 else None
    if inner is None or inner.outputs is None or not inner.passes_every_row:
        return None
    where, group = probe.args.get("where"), probe.args.get("group")
    parts = [probe.expressions, [where.this] if where else [], group.expressions if group else []]
    calls, tests, groups = copies = [exp.Tuple(expressions=[n.copy() for n in p]) for p in parts]
    for column in [column for copy in copies for column in columns_in(copy)]:
        item = inner.outputs.get(home.key(column.this))
        if item is None or item.find(exp.Window):
            return None
        column.replace(as_operand(item))
    flat = joined_rows(inner).select(*calls.expressions).where(*tests.expressions)
    return flat.group_by(*groups.expressions), inner


CHECK = QueryCheck(
    "fan-out",
    after=[each_block(_fan_outs), distant_fan_outs],
    without_rows="A join repeats rows, which inflates a total.",
    skipped_after=BROKEN_JOINS,
)
