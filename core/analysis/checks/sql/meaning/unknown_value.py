"""A filter on a value that the column does not hold."""

import re
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from sqlglot import exp

from core.analysis.checks.inspection import Finding, Mend
from core.analysis.checks.row_names import name_columns, name_halves
from core.analysis.checks.sql.case import Case
from core.analysis.checks.sql.mending.relocation import relocate, stored_as
from core.analysis.checks.sql.reading.blocks import Block
from core.analysis.checks.sql.reading.keys import Origin
from core.analysis.checks.sql.reading.nodes import bare, columns_in, function_name, sides
from core.analysis.checks.sql.reading.variants import plain
from core.analysis.words import squash, stems, words
from core.sources.schema import Table

_CASE_FUNCTIONS = {"lower": str.lower, "upper": str.upper}
# A day or a number that no row has is an honest "none", not a slip of spelling.
_FIGURES = re.compile(r"[\d\s.,:/%_+T-]*")


@dataclass(frozen=True)
class _Filter:
    comparison: exp.Expr
    subject: exp.Expr
    literal: exp.Expr
    text: str
    origin: Origin

    @property
    def is_pattern(self) -> bool:
        return isinstance(self.comparison, exp.Like | exp.ILike)

    @property
    def core(self) -> str:
        return self.text.strip("%") if self.is_pattern else self.text


async def unknown_values(case: Case, block: Block) -> AsyncIterator[Finding]:
    for found in _filters(block):
        if await _matches_nothing(case, block, found):
            yield await _finding(case, block, found)


async def rejected_values(case: Case, block: Block) -> AsyncIterator[Finding]:
    """PostgreSQL fails on a stranger to an enum, or a word beside a number, before any rows."""
    for found in _filters(block) if block.rules.name == "postgres" else ():
        choices = found.origin.column.choices
        stranger = found.text not in choices if choices else found.origin.is_number
        if stranger and isinstance(found.subject, exp.Column) and not found.is_pattern:
            yield await _finding(case, block, found)


def _filters(block: Block) -> Iterator[_Filter]:
    for node in block.nodes:
        if isinstance(node, exp.EQ | exp.NEQ):
            pairs = sides(node)
        elif isinstance(node, exp.Like | exp.ILike) and not isinstance(node.parent, exp.Escape):
            pairs = sides(node)[:1]
        elif isinstance(node, exp.In):
            pairs = [(bare(node.this), item) for item in node.expressions]
        # With more branches it is a lookup, as of all months, which no column need exhaust.
        elif isinstance(node, exp.Case) and node.this and len(node.args["ifs"]) == 1:
            pairs = [(bare(node.this), node.args["ifs"][0].this)]
        else:
            continue
        for subject, literal in pairs:
            text = block.text(literal)
            if text is None or _FIGURES.fullmatch(text) or not _is_plain(subject):
                continue
            # COALESCE may supply the very text that is looked for.
            if any(plain(given.name) == plain(text) for given in subject.find_all(exp.Literal)):
                continue
            columns = columns_in(subject)
            origin = block.origin(columns[0]) if columns else None
            fields = [block.field(column) for column in columns]
            one_table = len({field and field.relation for field in fields}) == 1
            if origin and one_table and (origin.is_text or origin.is_number or text == "NULL"):
                yield _Filter(node, subject, literal, text, origin)


def _is_plain(subject: exp.Expr) -> bool:
    """A column, perhaps trimmed, with a default, in one letter case or joined to others."""
    return all(
        isinstance(
            node, exp.Column | exp.Identifier | exp.Literal | exp.DPipe | exp.Paren | exp.Trim
        )
        or function_name(node) in ("concat", "trim", "coalesce", "ifnull", *_CASE_FUNCTIONS)
        for node in subject.walk()
    )


def _on_the_table(block: Block, subject: exp.Expr) -> exp.Expr:
    """The subject in the stored table's own column names."""
    copy = exp.Paren(this=subject.copy())
    for column in columns_in(copy):
        if origin := block.origin(column):
            column.replace(block.unqualified(origin.column.name))
    return copy


async def _matches_nothing(case: Case, block: Block, found: _Filter) -> bool:
    if isinstance(found.subject, exp.Column):
        if found.text in found.origin.column.choices or found.core in _spellings(case, found):
            return False
        # MySQL would read the word as 0, and might find that.
        if found.origin.is_number and block.rules.name == "mysql":
            return True
    # The database is asked, since only it knows whether its collation forgives the spelling.
    test = type(found.comparison) if found.is_pattern else exp.EQ
    subject = _on_the_table(block, found.subject)
    condition = test(this=subject, expression=exp.Literal.string(found.text))
    return await case.exists(block, found.origin.table, condition) is False


def _spellings(case: Case, found: _Filter) -> list[str]:
    stored = stored_as(case, found.core)
    return [value for origin, value in stored if origin.place == found.origin.place]


async def _finding(case: Case, block: Block, found: _Filter) -> Finding:
    origin = found.origin
    joined = len(columns_in(found.subject)) > 1
    subject = case.sql(found.subject) if joined else origin.column.name
    verb = "like " if found.is_pattern else ""
    message = f"No row of {origin.table.name} has {subject} {verb}'{found.text}'."
    near = case.inspection.values.nearest(found.core, *origin.place) or origin.column.choices
    if homes := stored_as(case, found.core):
        message += f" {homes[0][0]} has '{homes[0][1]}'."
    elif near:
        message += f" It has {', '.join(map(repr, near))}."
    spellings = await _respellings(case, block, found, list(near))
    # Roberts is not the plural of Robert.
    is_other_person = origin.column.name in name_halves(origin.table) and not any(
        squash(spelling) == squash(found.core) for spelling in spellings
    )
    if len(spellings) == 1 and not is_other_person:
        mend = _respell(case, found, spellings[0])
    elif found.text.lower() == "null" and isinstance(found.comparison, exp.EQ):
        test = exp.Is(this=found.subject.copy(), expression=exp.Null())
        mend = case.draft().replace(found.comparison, test).mend("Changed = 'NULL' to IS NULL.")
    elif spellings or _belongs_here(case, found, list(near)):
        mend = None
    else:
        mend = await relocate(case, block, found.comparison, found.text, _meant(block, origin))
    return Finding("unknown-value", message, mend)


def _belongs_here(case: Case, found: _Filter, near: list[str]) -> bool:
    """It is part of a value of this column, or the question says so: "the city of Georgia"."""
    text = " ".join(words(found.text))
    roles = "|".join(stems(found.origin.column.name))
    said = re.search(rf"\b(?:{roles})\w* (?:of |is |named |called )?{text}\b", case.question)
    if found.origin.column.name in name_columns(found.origin.table):
        things = "|".join(stems(found.origin.table.bare_name))
        said = said or re.search(
            rf"\b(?:{things})\w* (?:named|called|titled) {text}\b", case.question
        )
    return bool(said) or any(plain(found.text) in plain(value) for value in near)


def _meant(block: Block, origin: Origin) -> Table:
    """A name beside a foreign key is that of a row which the key refers to."""
    for step in block.keys.steps[origin.table.name]:
        if step.up and step.link.start_columns == (origin.column.name,):
            return block.keys.schema.by_name[step.target]
    return origin.table


async def _respellings(case: Case, block: Block, found: _Filter, near: list[str]) -> list[str]:
    """The subject's values that differ from the text only in form."""
    if not found.origin.is_text:
        return []
    if len(columns_in(found.subject)) == 1:
        plurals = [
            v for v in near if plain(v) == plain(found.core) and v.replace(" ", "").isalpha()
        ]
        if indexed := _spellings(case, found) or (plurals if found.core.isalpha() else []):
            recase = _CASE_FUNCTIONS.get(function_name(found.subject), str)
            return list(dict.fromkeys(map(recase, indexed)))
    if found.is_pattern:
        return []
    # The index is bounded, and holds no concatenations.
    subject = _on_the_table(block, found.subject)
    same = exp.Lower(this=subject.copy()).eq(exp.Lower(this=exp.Literal.string(found.text)))
    query = exp.select(subject).distinct().from_(block.write_table(found.origin.table))
    return [str(row[0]) for row in await case.rows(query.where(same).limit(2)) or ()]


def _respell(case: Case, found: _Filter, stored: str) -> Mend | None:
    spelled = found.text.replace(found.core, stored)
    draft = case.draft().replace(found.literal, exp.Literal.string(spelled))
    return draft.mend(f"Changed '{found.text}' to '{spelled}', as it is stored.")
