"""A LIMIT that falls among rows which rank the same."""

import re
from collections.abc import AsyncIterator

from sqlglot import exp

from core.analysis.checks.inspection import Finding
from core.analysis.checks.row_names import name_columns
from core.analysis.checks.sql.case import Case, comparable
from core.analysis.checks.sql.reading.blocks import Block
from core.analysis.checks.sql.reading.joins import fixed_by
from core.analysis.checks.sql.reading.nodes import function_name, row_limit, whole_number
from core.cells import to_text
from core.text import shorten

_LOOK_PAST = 500
_VALUE_CHARACTERS = 60
_SETTLES_TIES = re.compile(
    r"\b(ties?|tied|tiebreak\w*|alphabetical\w*|then by|sort\w*|ordered by)\b"
)


async def hidden_ties(case: Case, block: Block) -> AsyncIterator[Finding]:
    order, limit = block.select.args.get("order"), row_limit(block.select)
    offset = block.select.args.get("offset")
    skipped = whole_number(offset.expression) if offset else 0
    if not order or not limit or skipped is None:
        return
    terms = [block.spelled_out(term.this, alias_first=True) for term in order.expressions]
    # A model adds a name or an id to make the order stable, which hides a tie just as well.
    if case.question and not _SETTLES_TIES.search(case.question):
        terms = _without_tie_breakers(block, terms)
    if not _could_tie(case, block, terms, limit):
        return
    query = block.select.copy()
    query.set("offset", None)
    query.set("limit", None)
    ranks = [exp.alias_(term.copy(), f"rank_{number}") for number, term in enumerate(terms)]
    end = skipped + limit
    rows = await case.rows(query.select(*ranks).limit(end + _LOOK_PAST), block) or ()
    if len(rows) <= end:
        return
    ranked = [comparable(row[-len(terms) :]) for row in rows]
    tied = [at for at, rank in enumerate(ranked) if rank == ranked[end - 1]]
    # Where the tied rows look alike, it does not matter which of them is shown.
    if tied[-1] < end or len({comparable(rows[at]) for at in tied}) == 1:
        return
    count = f"{'At least ' if tied[-1] == end + _LOOK_PAST - 1 else ''}{len(tied):,}"
    value = shorten(", ".join(map(to_text, rows[end - 1][-len(terms) :])), _VALUE_CHARACTERS)
    kept = sum(skipped <= at < end for at in tied)
    message = f"{count} rows tie at {value}, and the limit keeps an arbitrary {kept} of them."
    yield Finding("hidden-tie", message)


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


def _could_tie(case: Case, block: Block, terms: list[exp.Expr], limit: int) -> bool:
    if block.select is case.statement.tree and case.result and len(case.result.rows) < limit:
        return False
    if any(function_name(term) in ("random", "rand") or term.is_star for term in terms):
        return False
    shown = [block.spelled_out(item) for item in block.select.expressions]
    if all(item in terms for item in shown) or (block.groups and set(block.groups) <= set(terms)):
        return False
    return not fixed_by(block, terms=terms) >= set(block.relations)
