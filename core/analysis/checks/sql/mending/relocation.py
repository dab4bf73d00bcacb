"""Moving a comparison to the column, or the two columns, where its value is stored."""

import re

from sqlglot import exp

from core.analysis.checks.inspection import Mend
from core.analysis.checks.row_names import name_columns
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.mending.joining import bring, table_names
from core.analysis.checks.sql.mending.paths import paths
from core.analysis.checks.sql.reading.blocks import Block, Field
from core.analysis.checks.sql.reading.joins import conditions
from core.analysis.checks.sql.reading.keys import Origin
from core.analysis.checks.sql.reading.variants import plain
from core.sources.schema import Table

Stored = tuple[Origin, str]
# These tell values apart, as in C++ and C#, A+ and A-, or 1.5 and 15.
_TELLING_MARKS = re.compile(r"[+#<>%$]|^-|-$|(?<=\d)[.,/:-](?=\d)")
# A shorter value, such as a code of one letter, turns up in other columns by chance.
_MIN_LETTERS = 3
_MAX_NAME_WORDS = 5


def stored_as(case: Case, text: str) -> list[Stored]:
    """Where a text is stored, and how it is spelled there."""
    marks = _TELLING_MARKS.findall(text)
    return [
        (origin, stored.value)
        for stored in case.inspection.values.spelled_like(text)
        if _TELLING_MARKS.findall(stored.value) == marks
        and (origin := case.statement.keys.origin(stored.table, stored.column))
    ]


async def relocate(
    case: Case, block: Block, comparison: exp.Expr, text: str, meant: Table | None
) -> Mend | None:
    """Mend `something = text`. `meant` is the table that the comparison points at, if any."""
    if not isinstance(comparison, exp.EQ) or sum(map(str.isalpha, text)) < _MIN_LETTERS:
        return None
    # A value that the model made up says nothing by being stored somewhere.
    if case.question and plain(text) not in plain(case.question):
        return None
    homes = [[stored] for stored in stored_as(case, text)] + await _split_homes(case, block, text)
    homes = [home for home in homes if _is_reachable(block, home[0][0].table)]
    if len(homes) > 1:
        homes = [home for home in homes if home[0][0].table is meant]
    if len(homes) != 1:
        return None
    table, draft = homes[0][0][0].table, case.draft()
    # An actor who is not there is not the customer of that name.
    if meant and meant is not table and block.keys.origin(meant.name, homes[0][0][0].column.name):
        return None
    # Under NOT or OR, a new join would drop or repeat rows that the comparison is not about.
    joined = table.name in table_names(block.relations)
    if not joined and not any(comparison is part for part in conditions(block)):
        return None
    relation = bring(case, draft, block, table, comparison, None)
    if relation is None:
        return None
    tests = [
        block.write(Field(relation, origin.column.name)).eq(exp.Literal.string(value))
        for origin, value in homes[0]
    ]
    where = " and ".join(str(origin) for origin, _ in homes[0])
    change = f"Looked for '{text}' in {where}, where it is stored."
    return draft.replace(comparison, exp.and_(*tests)).mend(change)


def _is_reachable(block: Block, table: Table) -> bool:
    present = table_names(block.relations)
    return table.name in present or bool(paths(block.keys, present, [table.name]))


async def _split_homes(case: Case, block: Block, text: str) -> list[list[Stored]]:
    """Rows that hold a full name as two columns."""
    parts = text.split()
    homes = []
    for cut in range(1, len(parts) if len(parts) <= _MAX_NAME_WORDS else 0):
        firsts, lasts = (stored_as(case, " ".join(half)) for half in (parts[:cut], parts[cut:]))
        for home in ([first, last] for first in firsts for last in lasts):
            table = home[0][0].table
            columns = {origin.column.name for origin, _ in home if origin.table is table}
            if len(columns) == 2 and columns <= name_columns(table):
                tests = [
                    block.unqualified(origin.column.name).eq(exp.Literal.string(value))
                    for origin, value in home
                ]
                if await case.exists(block, table, exp.and_(*tests)):
                    homes.append(home)
    return homes
