"""An id that the model made up for a row which the question names."""

from collections.abc import AsyncIterator

from sqlglot import exp

from core.analysis.checks.inspection import Finding
from core.analysis.checks.row_names import name_columns
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.mending.relocation import stored_as
from core.analysis.checks.sql.reading.blocks import Block
from core.analysis.checks.sql.reading.joins import conditions
from core.analysis.checks.sql.reading.keys import Origin
from core.analysis.checks.sql.reading.nodes import sides, whole_number
from core.analysis.checks.sql.reading.variants import plain
from core.analysis.words import STOP_WORDS
from core.cells import to_text
from core.sources.schema import Table

_MAX_NAME_WORDS = 5
_MAX_QUESTION_WORDS = 60
_NAMESAKES = 50


async def guessed_ids(case: Case, block: Block) -> AsyncIterator[Finding]:
    tests = [part for part in conditions(block) if isinstance(part, exp.EQ) and case.question]
    for subject, value in (pair for test in tests for pair in sides(test)):
        if whole_number(value) is None or value.name in case.question.split():
            continue
        key = _identified(block, block.origin(subject))
        names = _names_in_question(case, key.table) if key else {}
        # A name that the query already uses has a part of its own in it.
        if not (key and names) or any(name in case.statement.text for name in names.values()):
            continue
        named = [block.unqualified(c).eq(exp.Literal.string(v)) for c, v in names.items()]
        query = exp.select(block.unqualified(key.column.name)).where(*named)
        rows = await case.rows(query.from_(block.write_table(key.table)).limit(_NAMESAKES))
        ids = [to_text(row[0]) for row in rows or ()]
        if not ids or value.name in ids:
            continue
        name, mend = " ".join(names.values()), None
        if len(ids) == 1 and ids[0].isdecimal():
            draft = case.draft().replace(value, exp.Literal.number(ids[0]))
            mend = draft.mend(f"Changed {value.name} to {ids[0]}, the {key} of {name}.")
        yield Finding("unknown-value", f"{value.name} is not the {key} of {name}.", mend)


def _identified(block: Block, origin: Origin | None) -> Origin | None:
    """The primary key whose values a column holds."""
    family = [origin, *block.keys.family(origin)] if origin else []
    return next((key for key in family if key.table.primary_key == (key.column.name,)), None)


def _names_in_question(case: Case, table: Table) -> dict[str, str]:
    """By column. Empty if the question names more than one row."""
    own = plain(table.bare_name)
    labels = name_columns(table) or {c.name for c in table.columns if plain(c.name) == own}
    asked = case.question.split()[:_MAX_QUESTION_WORDS] if labels else []
    phrases = {
        " ".join(asked[start : start + length])
        for start in range(len(asked))
        for length in range(1, _MAX_NAME_WORDS + 1)
    }
    found = {
        (origin.column.name, value)
        for phrase in phrases - STOP_WORDS
        for origin, value in stored_as(case, phrase)
        if origin.table is table and origin.column.name in labels
    }
    names = dict(sorted(found))
    return names if len(names) == len(found) else {}
