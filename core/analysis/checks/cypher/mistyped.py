"""A property compared with a value of another type, which silently matches nothing."""

import re
from collections import defaultdict

from core.analysis.checks.cypher.conditions import replaced, rewritten, wrapped
from core.analysis.checks.cypher.expression_reader import TEXT_TESTS
from core.analysis.checks.cypher.graph import Graph
from core.analysis.checks.cypher.literals import CLOCKS, moment_of, text_of, type_of
from core.analysis.checks.cypher.outline import Comparison, Entity, Outline
from core.analysis.checks.cypher.text import Edit, string
from core.analysis.checks.cypher.walking import parts
from core.analysis.checks.inspection import Finding
from core.sources.cypher import syntax
from core.sources.cypher.quoting import quote

_NOUNS = {
    "STRING": "text",
    "NUMBER": "a number",
    "BOOLEAN": "true or false",
    "DATE": "a date",
    "ZONED DATETIME": "a datetime",
    "LOCAL DATETIME": "a local datetime",
}
_TRUTHS = {
    **dict.fromkeys(("true", "yes", "y", "1"), "true"),
    **dict.fromkeys(("false", "no", "n", "0"), "false"),
}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?")
_YEAR = re.compile(r"[12][0-9]{3}")
_FIELDS = ("year", "quarter", "month", "week", "day", "hour")
_EQUALITIES = ("=", "<>", "IN")


async def mistyped_values(graph: Graph) -> list[Finding]:
    outline = graph.outline
    faulty: dict[tuple[Entity, str], list[Comparison]] = defaultdict(list)
    for one in outline.comparisons:
        stored, given = _stored_type(graph, one), type_of(one.value)
        if stored in _NOUNS and given and given != stored and not one.function:
            faulty[one.read.entity, one.read.key].append(one)
    findings = []
    for (entity, key), comparisons in faulty.items():
        first = comparisons[0]
        stored, given = _stored_type(graph, first), type_of(first.value)
        # The schema has its types from a sample.
        exact = ("INTEGER", "FLOAT") if given == "NUMBER" else (given,)
        tests = " OR ".join(f"n.{quote(key)} IS :: {name}" for name in exact)
        test = f"n.{quote(key)} IS NOT NULL AND ({tests})"
        if await graph.has(graph.pattern(entity) or "", test):
            continue
        name = f"{' or '.join(sorted(graph.candidates(entity)))}.{key}"
        value = outline.written(first.value)
        # Both ends of a range change together, unless they would both move the same text.
        together = [one for one in comparisons if not one.read.inline] or [first]
        fixes = [await _retyped(graph, one, stored) for one in together]
        change = f"Made {value} and {name} comparable: that is stored as {_NOUNS[stored]}."
        edits = [edit for fix in fixes for edit in fix or ()]
        findings.append(
            Finding(
                "unknown-value",
                f"{name} is {_NOUNS[stored]} and {value} is {_NOUNS[given]}, so comparing "
                "them says nothing about any row.",
                outline.text.mend(change, *edits) if all(fixes) else None,
            )
        )
    return findings


async def quoted_fields(graph: Graph) -> list[Finding]:
    """The year, month or day of a date is a number."""
    outline, findings = graph.outline, []
    dates = {read.tokens.stop for read in outline.reads if graph.type_of(read) in CLOCKS}
    for part in parts(outline.tree):
        match part:
            case syntax.Operation(
                _, (syntax.Property(day, field), syntax.Constant("string") as text)
            ):
                if outline.span(day).stop not in dates or field not in _FIELDS:
                    continue
                number, mend = text.value.lstrip("0"), None
                if _NUMBER.fullmatch(number):
                    change = f"Compared the {field} with {number} as a number."
                    mend = outline.text.mend(change, Edit(outline.span(text), number))
                message = f"The {field} of a date is a number, and {outline.written(text)} is text."
                findings.append(Finding("unknown-value", message, mend))
    return findings


def _stored_type(graph: Graph, one: Comparison) -> str:
    stored = graph.type_of(one.read)
    return "NUMBER" if stored in ("INTEGER", "FLOAT") else stored


async def _retyped(graph: Graph, one: Comparison, stored: str) -> list[Edit] | None:
    outline = graph.outline
    text = text_of(one.value) or outline.written(one.value)
    if one.operator in TEXT_TESTS:
        is_day = stored in CLOCKS and re.fullmatch(r"[0-9-]+", text)
        return wrapped(outline, one, "toString(", ")") if is_day else None
    if stored == "NUMBER":
        return replaced(outline, one, text) if _NUMBER.fullmatch(text) else None
    if stored == "BOOLEAN":
        truth = _TRUTHS.get(text.lower())
        return replaced(outline, one, truth) if truth else None
    if stored == "STRING":
        return await _against_text(graph, one)
    if _YEAR.fullmatch(text):
        return rewritten(outline, one, "", f".year {one.operator} {text}")
    return _against_clock(outline, one, stored)


async def _against_text(graph: Graph, one: Comparison) -> list[Edit] | None:
    outline, given = graph.outline, type_of(one.value)
    pattern, held = graph.pattern(one.read.entity) or "", f"n.{quote(one.read.key)}"
    if given == "NUMBER":
        if not await graph.lacks(pattern, f"{held} IS NOT NULL AND toFloat({held}) IS NULL"):
            return None
        text = string(outline.written(one.value))
        if one.operator in _EQUALITIES and await graph.has(pattern, f"{held} = {text}"):
            return replaced(outline, one, text)
        return wrapped(outline, one, "toFloat(", ")")
    if given == "DATE" and await graph.lacks(pattern, f"NOT {held} =~ '[0-9]{{4}}-..-..([ T].*)?'"):
        return wrapped(outline, one, "date(left(", ", 10))")
    return None


def _against_clock(outline: Outline, one: Comparison, stored: str) -> list[Edit] | None:
    moment = moment_of(one.value)
    if stored != "DATE" and type_of(one.value) == "DATE":
        return wrapped(outline, one, "date(", ")")
    if moment is None:
        return None
    day = f"date('{moment.day}')"
    if stored == "DATE":
        # The last second of a day closes a range just as the day does.
        closes = one.operator == "<=" and (moment.when.hour, moment.when.minute) == (23, 59)
        return replaced(outline, one, day) if moment.is_midnight or closes else None
    if moment.bare:
        return rewritten(outline, one, "date(", f") {one.operator} {day}")
    if moment.when.tzinfo and stored == "LOCAL DATETIME":
        return None
    return replaced(outline, one, f"{CLOCKS[stored]}('{moment.when.isoformat()}')")
