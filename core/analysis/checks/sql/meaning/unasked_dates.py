"""A date that the model filters on, although nobody spoke of a time."""

import re
from collections.abc import AsyncIterator

from sqlglot import exp

from core.analysis.checks.inspection import Finding
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.reading.blocks import Block
from core.analysis.checks.sql.reading.joins import conditions

_DATE = re.compile(r"(\d{4})-\d\d")
_OF_TIME = re.compile(
    r"\b(\d+|ago|after|before|since|until|during|century|decade|years?|old|older|young|younger"
    r"|january|february|march|april|may|june|july|august|september|october|november|december)\b"
)


async def unasked_dates(case: Case, block: Block) -> AsyncIterator[Finding]:
    if not case.question or _OF_TIME.search(case.question):
        return
    invented = [part for part in conditions(block) if _has_foreign_year(case, part)]
    draft = case.draft()
    for condition in invented:
        draft.drop(condition)
    # It is no mend, since a word such as "adults" can stand for a date.
    if invented and await case.difference(draft.mend("")):
        filters = " AND ".join(map(case.sql, invented))
        yield Finding("unasked-filter", f"The question names no date, but the query has {filters}.")


def _has_foreign_year(case: Case, condition: exp.Expr) -> bool:
    if condition.find(exp.Select):
        return False
    dates = (_DATE.match(literal.name) for literal in condition.find_all(exp.Literal))
    return any(date and date[1] not in case.inspection.told for date in dates)
