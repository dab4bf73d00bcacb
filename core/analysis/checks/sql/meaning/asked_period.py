"""A range that starts with the month or year asked about, and ends somewhere else."""

import re
from collections.abc import AsyncIterator
from datetime import date, timedelta

from sqlglot import exp

from core.analysis.checks.inspection import Finding
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.reading.blocks import Block
from core.analysis.checks.sql.reading.joins import conditions
from core.analysis.words import MONTHS

_PERIOD = re.compile(rf"\b(?:in|during) (?:({'|'.join(MONTHS)}) )?((?:19|20)\d\d)\b")
# With any of these, the period may be only a part of what is asked about.
_WIDER = re.compile(
    rf"\b(?:\d+|{'|'.join(MONTHS)}|after|before|since|until|from|onwards?|later|beyond|start\w*"
    r"|begin\w*|half|quarter|q|weeks?|days?|months?|first|last|early|late|fiscal|financial|season"
    r"|spring|summer|autumn|fall|winter|christmas|easter|date|far)\b"
)


async def misread_periods(case: Case, block: Block) -> AsyncIterator[Finding]:
    found = _PERIOD.search(case.question)
    if not found or _WIDER.search(case.question.replace(found[0], " ")):
        return
    month = MONTHS.index(found[1]) + 1 if found[1] else None
    start = date(int(found[2]), month or 1, 1)
    end = (start + timedelta(days=31 if month else 366)).replace(day=1)
    tests = conditions(block)
    opened = [t.this for t in tests if isinstance(t, exp.GTE) and t.expression.name == str(start)]
    for test in tests:
        limit = test.expression if isinstance(test, exp.LT) and test.this in opened else None
        # An end on the period's own last day is the other check's, for a day cut off.
        if isinstance(limit, exp.Literal) and limit.name[:10] not in map(str, _around(end)):
            change = (
                f"Changed {limit.name} to {end}, where {found[0].partition(' ')[2].title()} ends."
            )
            mend = case.draft().replace(limit, exp.Literal.string(str(end))).mend(change)
            if await case.difference(mend) != []:
                message = (
                    f"The range ends at {limit.name}, but the period asked about ends at {end}."
                )
                yield Finding("wrong-period", message, mend)


def _around(end: date) -> tuple[date, date]:
    return end - timedelta(days=1), end
