"""A filter on text that the graph does not hold, or on a value of another type."""

from collections import defaultdict
from collections.abc import AsyncIterator

from core.checks.check import Problem, QueryCheck
from core.checks.cypher.parsing.outline import (
    CLOCKS,
    Comparison,
    Element,
    moment_of,
    parts,
    text_of,
    type_of,
)
from core.checks.cypher.parsing.reader import TEXT_TESTS
from core.checks.cypher.parsing.text import string
from core.checks.cypher.query import CypherQuery
from core.sources.cypher import syntax
from core.sources.cypher.syntax import quote
from core.types.cells import to_text
from core.types.text import shorten_value

_OPERATORS = {"STARTS": "STARTS WITH", "ENDS": "ENDS WITH", "CONTAINS": "CONTAINS"}
_VERBS = {"STARTS": "starting with ", "ENDS": "ending with ", "CONTAINS": "containing "}
_CASES = {"tolower": str.lower, "lower": str.lower, "toupper": str.upper, "upper": str.upper}
_NOUNS = {
    "STRING": "text",
    "NUMBER": "a number",
    "BOOLEAN": "true or false",
    "DATE": "a date",
    "ZONED DATETIME": "a datetime",
    "LOCAL DATETIME": "a local datetime",
}
_FIELDS = ("year", "quarter", "month", "week", "day", "hour")


async def unknown_texts(query: CypherQuery) -> AsyncIterator[Problem]:
    for one in query.outline.comparisons:
        text = text_of(one.value)
        if not text or query.type_of(one.read) != "STRING" or moment_of(one.value):
            continue
        if one.operator not in ("=", "<>", "IN", *TEXT_TESTS):
            continue
        if (not one.function or one.function in _CASES) and (
            problem := await _unknown_text(query, one, text)
        ):
            yield problem


async def _unknown_text(query: CypherQuery, one: Comparison, text: str) -> Problem | None:
    labels, key = sorted(query.candidates(one.read.entity)), one.read.key
    pattern, held = query.pattern(one.read.entity) or "", f"n.{quote(key)}"
    operator, values = _OPERATORS.get(one.operator, "="), query.inspection.values
    homes = values.spelled_like(text)
    spellings = sorted(
        {home.value for home in homes if home.table in labels and home.column == key}
    )
    if text in map(_CASES.get(one.function, str), spellings):
        return None
    compared = f"{one.function}({held})" if one.function else held
    if not await query.lacks(pattern, f"{compared} {operator} {string(text)}"):
        return None
    if not spellings:
        # The index is bounded, so the graph is asked too.
        found = await query.inspection.probe(
            f"MATCH {pattern} WHERE toLower({held}) {operator} {string(text.lower())} "
            f"RETURN DISTINCT {held} AS held LIMIT 2"
        )
        spellings = [to_text(value) for (value,) in found.rows] if found else []
    message = f"No {' or '.join(labels)} has {key} {_VERBS.get(one.operator, '')}{_shown(text)}."
    if text.lower() == "null":
        return Problem(f"{message} To find missing values, use IS NULL.")
    if homes and not spellings:
        places = list(dict.fromkeys(f"{home.table}.{home.column}" for home in homes))
        return Problem(f"{message} It is a value of {', '.join(places[:3])}.")
    if near := spellings or values.nearest(text, labels[0], key):
        return Problem(f"{message} The nearest: {', '.join(map(_shown, near))}.")
    # Leaving out what is not there changes nothing.
    return None if one.operator == "<>" else Problem(message)


def _shown(value: str) -> str:
    return f"'{shorten_value(value, 60)}'"


async def mistyped_values(query: CypherQuery) -> AsyncIterator[Problem]:
    outline = query.outline
    faulty: dict[tuple[Element, str], list[Comparison]] = defaultdict(list)
    for one in outline.comparisons:
        stored, given = _stored_type(query, one), type_of(one.value)
        if stored in _NOUNS and given and given != stored and not one.function:
            faulty[one.read.entity, one.read.key].append(one)
    for (entity, key), comparisons in faulty.items():
        first = comparisons[0]
        stored, given = _stored_type(query, first), type_of(first.value)
        # The schema has its types from a sample.
        exact = ("INTEGER", "FLOAT") if given == "NUMBER" else (given,)
        tests = " OR ".join(f"n.{quote(key)} IS :: {name}" for name in exact)
        test = f"n.{quote(key)} IS NOT NULL AND ({tests})"
        if await query.has(query.pattern(entity) or "", test):
            continue
        name = f"{' or '.join(sorted(query.candidates(entity)))}.{key}"
        value = outline.written(first.value)
        yield Problem(
            f"{name} is {_NOUNS[stored]} and {value} is {_NOUNS[given]}, so comparing "
            "them says nothing about any row."
        )


async def quoted_fields(query: CypherQuery) -> AsyncIterator[Problem]:
    """The year, month or day of a date is a number."""
    outline = query.outline
    dates = {read.tokens.stop for read in outline.reads if query.type_of(read) in CLOCKS}
    for part in parts(outline.tree):
        match part:
            case syntax.Operation(
                _, (syntax.Property(day, field), syntax.Constant("string") as text)
            ):
                if outline.span(day).stop not in dates or field not in _FIELDS:
                    continue
                written = outline.written(text)
                yield Problem(f"The {field} of a date is a number, and {written} is text.")


def _stored_type(query: CypherQuery, one: Comparison) -> str:
    stored = query.type_of(one.read)
    return "NUMBER" if stored in ("INTEGER", "FLOAT") else stored


CHECK = QueryCheck(
    "unknown-value",
    after=[mistyped_values, quoted_fields, unknown_texts],
    without_rows="It filters on a value that the property does not hold, or of another type.",
)
