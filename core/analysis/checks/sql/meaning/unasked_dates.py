"""A date that the model filters on, although nobody spoke of a time."""

import re
from collections.abc import AsyncIterator

from sqlglot import exp

from core.analysis.checks.inspection import Finding
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.reading.blocks import Block
from core.analysis.checks.sql.reading.joins import conditions
from core.analysis.words import MONTHS, stems

_DATE = re.compile(r"(\d{4})-\d\d")
_OF_TIME = re.compile(
    r"\b(\d+|ago|after|before|since|until|during|century|decade|years?|old|older|young|younger"
    rf"|{'|'.join(MONTHS)})\b"
)
_OF_BOOKKEEPING = frozenset(stems("update modified changed edited synced"))
_OF_RECENCY = _OF_BOOKKEEPING | frozenset(
    stems("new recent latest last today yesterday week month quarter stale fresh active touched")
)


async def unasked_dates(case: Case, block: Block) -> AsyncIterator[Finding]:
    if not case.question or _OF_TIME.search(case.question):
        return
    # No word stands for the day on which a row was last saved. "Adults" can stand for a birthday.
    is_timeless = case.inspection.stands_alone and _OF_RECENCY.isdisjoint(stems(case.question))
    certain = [part for part in conditions(block) if is_timeless and _is_bookkeeping(part)]
    invented = certain or [part for part in conditions(block) if _has_foreign_year(case, part)]
    if not invented:
        return
    draft, filters = case.draft(), " AND ".join(map(case.sql, invented))
    for condition in invented:
        draft.drop(condition)
    mend = draft.mend(f"Left out {filters}, which the question does not ask for.")
    if mend and await case.difference(mend):
        message = f"The question names no date, but the query has {filters}."
        yield Finding("unasked-filter", message, mend if certain else None)


def _is_bookkeeping(condition: exp.Expr) -> bool:
    columns = list(condition.find_all(exp.Column))
    has_date = any(_DATE.match(literal.name) for literal in condition.find_all(exp.Literal))
    return has_date and len(columns) == 1 and bool(_OF_BOOKKEEPING & set(stems(columns[0].name)))


def _has_foreign_year(case: Case, condition: exp.Expr) -> bool:
    if condition.find(exp.Select):
        return False
    dates = (_DATE.match(literal.name) for literal in condition.find_all(exp.Literal))
    return any(date and date[1] not in case.inspection.told for date in dates)
