"""A cut among rows that rank the same: by LIMIT, by ROW_NUMBER(), or by a column beside MAX."""

from collections import defaultdict
from collections.abc import AsyncIterator

from sqlglot import exp

from core.checks.check import BROKEN_JOINS, SETTLES_TIES, Problem, QueryCheck, comparable
from core.checks.names import name_columns
from core.checks.sql.parsing.blocks import Block
from core.checks.sql.parsing.joins import conditions, fixed_by
from core.checks.sql.parsing.nodes import bare, function_name, row_limit, whole_number
from core.checks.sql.query import SqlQuery, each_block, joined_rows
from core.types.cells import to_text
from core.types.text import shorten

_LOOK_PAST = 500
_VALUE_CHARACTERS = 60
_LOOK_AT = 500


@each_block
async def hidden_ties(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    order, limit = block.select.args.get("order"), row_limit(block.select)
    offset = block.select.args.get("offset")
    skipped = whole_number(offset.expression) if offset else 0
    if not order or not limit or skipped is None:
        return
    terms = [block.spelled_out(term.this, alias_first=True) for term in order.expressions]
    if message := await _tie(query, block, terms, skipped, limit):
        yield Problem(message)
        return
    # A model adds a name or an id to make the order stable, which hides a tie just as well.
    ranking = _without_tie_breakers(block, terms) if query.inspection.by_model else terms
    if ranking != terms and (message := await _tie(query, block, ranking, skipped, limit)):
        yield Problem(message, unless=SETTLES_TIES)


async def _tie(
    query: SqlQuery, block: Block, terms: list[exp.Expr], skipped: int, limit: int
) -> str | None:
    if not _could_tie(query, block, terms, limit):
        return None
    probe = block.select.copy()
    probe.set("offset", None)
    probe.set("limit", None)
    ranks = [exp.alias_(term.copy(), f"rank_{number}") for number, term in enumerate(terms)]
    end = skipped + limit
    rows = await query.rows(probe.select(*ranks).limit(end + _LOOK_PAST), block) or ()
    if len(rows) <= end:
        return None
    ranked = [comparable(row[-len(terms) :]) for row in rows]
    tied = [at for at, rank in enumerate(ranked) if rank == ranked[end - 1]]
    # Where the tied rows look alike, it does not matter which of them is shown.
    if tied[-1] < end or len({comparable(rows[at]) for at in tied}) == 1:
        return None
    count = f"{'At least ' if tied[-1] == end + _LOOK_PAST - 1 else ''}{len(tied):,}"
    value = shorten(", ".join(map(to_text, rows[end - 1][-len(terms) :])), _VALUE_CHARACTERS)
    kept = sum(skipped <= at < end for at in tied)
    return f"{count} rows tie at {value}, and the limit keeps an arbitrary {kept} of them."


def _without_tie_breakers(block: Block, terms: list[exp.Expr]) -> list[exp.Expr]:
    for at, term in enumerate(terms):
        origin = block.origin(term)
        if origin and (
            block.keys.is_key(origin) or origin.column.name in name_columns(origin.table)
        ):
            # Of two events on one day, the later id is the later one.
            by_time = at and (rank := block.origin(terms[0])) and rank.is_of("date", "time")
            return terms if by_time else terms[:at] or terms
    return terms


def _could_tie(query: SqlQuery, block: Block, terms: list[exp.Expr], limit: int) -> bool:
    if block.select is query.parsed.tree and query.result and len(query.result.rows) < limit:
        return False
    if any(function_name(term) in ("random", "rand") or term.is_star for term in terms):
        return False
    shown = [block.spelled_out(item) for item in block.select.expressions]
    if all(item in terms for item in shown) or (block.groups and set(block.groups) <= set(terms)):
        return False
    return not fixed_by(block, terms=terms) >= set(block.relations)


@each_block
async def numbered_ties(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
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
        if count := await _rows_cut(query, block, inner, window, last):
            yield Problem(
                f"{count:,} rows tie for place {last}, and ROW_NUMBER() orders them arbitrarily.",
            )


async def _rows_cut(
    query: SqlQuery, block: Block, inner: Block, window: exp.Window, last: int
) -> int:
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
    probe = exp.select(*(f"tie_{n}" for n in range(len(items)))).from_(ranked.subquery("ranked"))
    probe = probe.where(f"tie_0 <= {last} AND tie_0 + tie_1 > {last + 1}").limit(_LOOK_AT)
    ties = defaultdict(set)
    for row in map(comparable, await query.rows(probe, inner) or ()):
        ties[row[: len(terms) + 2]].add(row)
    return next((int(tie[1]) for tie, rows in ties.items() if len(rows) > 1), 0)


@each_block
async def extreme_ties(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    if not block.engine.habits.shows_extreme_row or block.groups or len(block.aggregates) != 1:
        return
    [call] = block.aggregates
    shown = [item.copy() for item in map(bare, block.select.expressions) if block.field(item)]
    if not shown or function_name(call) not in ("min", "max") or len(call.expressions) != 1:
        return
    extreme = joined_rows(block).select(call.copy()).subquery()
    probe = joined_rows(block).select(*shown).distinct().where(call.expressions[0].eq(extreme))
    rows = await query.rows(exp.select("COUNT(*)").from_(probe.subquery("tied")), block)
    if rows and isinstance(count := rows[0][0], int) and count > 1:
        message = f"{count:,} rows tie at {query.sql(call)}, and the query shows an arbitrary one."
        yield Problem(message)


CHECK = QueryCheck(
    "hidden-tie",
    after=[hidden_ties, numbered_ties, extreme_ties],
    # No other query settles a tie.
    sent_back=False,
    skipped_after=BROKEN_JOINS,
)
