"""Text that a query looks for and the graph does not hold."""

from core.analysis.checks.cypher.conditions import replaced, rewritten
from core.analysis.checks.cypher.expression_reader import TEXT_TESTS
from core.analysis.checks.cypher.graph import Graph
from core.analysis.checks.cypher.literals import moment_of, text_of
from core.analysis.checks.cypher.outline import Comparison
from core.analysis.checks.cypher.spelling import variants
from core.analysis.checks.cypher.text import Edit, at, string
from core.analysis.checks.inspection import Finding, Mend
from core.analysis.words import words
from core.sources.cypher.quoting import quote
from core.text import shorten

_OPERATORS = {"STARTS": "STARTS WITH", "ENDS": "ENDS WITH", "CONTAINS": "CONTAINS"}
_VERBS = {"STARTS": "starting with ", "ENDS": "ending with ", "CONTAINS": "containing "}
_CASES = {"tolower": str.lower, "lower": str.lower, "toupper": str.upper, "upper": str.upper}
# Among so few values a plural is the same thing; among people, William is not Williams.
_FEW_VALUES = 30


async def unknown_values(graph: Graph) -> list[Finding]:
    findings = []
    for one in graph.outline.comparisons:
        text = text_of(one.value)
        if not text or graph.type_of(one.read) != "STRING" or moment_of(one.value):
            continue
        if one.operator not in ("=", "<>", "IN", *TEXT_TESTS):
            continue
        if one.function and one.function not in _CASES:
            continue
        search = _Search(graph, one, text)
        if await search.is_in_vain() and (finding := await search.finding()):
            findings.append(finding)
    return findings


class _Search:
    def __init__(self, graph: Graph, one: Comparison, text: str) -> None:
        self._graph, self._one, self._text = graph, one, text
        self._outline = graph.outline
        self._names = sorted(graph.candidates(one.read.entity))
        self._pattern = graph.pattern(one.read.entity) or ""
        self._held = f"n.{quote(one.read.key)}"
        self._operator = _OPERATORS.get(one.operator, "=")
        stored = graph.inspection.values.spelled_like(text)
        self._alike = [value for value in stored if value.table in self._names]
        self._spellings = {v.value for v in self._alike if v.column == one.read.key}

    async def is_in_vain(self) -> bool:
        function = self._one.function
        if self._text in map(_CASES.get(function, str), self._spellings):
            return False
        held = f"{function}({self._held})" if function else self._held
        return await self._graph.lacks(self._pattern, self._test(held, self._text))

    async def finding(self) -> Finding | None:
        one, values = self._one, self._graph.inspection.values
        near = sorted(self._spellings) or values.nearest(self._text, self._names[0], one.read.key)
        mend = await (
            self._recased() if one.function or one.operator in _VERBS else self._mend(near)
        )
        if mend is None and one.operator == "<>" and not near:
            # Leaving out what is not there changes nothing.
            return None
        wanted = f"{_VERBS.get(one.operator, '')}{_shown(self._text)}"
        message = f"No {' or '.join(self._names)} has {one.read.key} {wanted}."
        if near:
            message += f" The nearest: {', '.join(map(_shown, near))}."
        elif stored := values.spelled_like(self._text):
            homes = dict.fromkeys(f"{value.table}.{value.column}" for value in stored)
            message += f" It is a value of {', '.join(list(homes)[:3])}."
        return Finding("unknown-value", message, mend)

    def _test(self, held: str, text: str) -> str:
        return f"{held} {self._operator} {string(text)}"

    async def _recased(self) -> Mend | None:
        one = self._one
        case = _CASES.get(one.function, str.lower)
        held = f"{one.function or 'toLower'}({self._held})"
        if await self._graph.has(self._pattern, self._test(held, case(self._text))):
            if one.function:
                return self._respelt(case(self._text))
            test = self._test(")", case(self._text))
            edits = rewritten(self._outline, one, "toLower(", test)
            change = f"Looked for {_shown(self._text)} in any letter case."
            return self._outline.text.mend(change, *edits) if edits else None
        if len(self._spellings) == 1 and _same_signs(self._text, min(self._spellings)):
            return self._respelt(_CASES.get(one.function, str)(min(self._spellings)))
        return None

    async def _mend(self, near: list[str]) -> Mend | None:
        spellings = self._spellings or await self._in_any_case()
        if spellings:
            sure = len(spellings) == 1 and _same_signs(self._text, min(spellings))
            return self._respelt(min(spellings)) if sure else None
        if self._text.lower() == "null" and self._one.operator != "IN":
            test = "IS NULL" if self._one.operator == "=" else "IS NOT NULL"
            edits = rewritten(self._outline, self._one, "", f" {test}")
            change = f"Changed {_shown(self._text)} to {test}: a missing value is not text."
            return self._outline.text.mend(change, *edits) if edits else None
        if homes := await self._homes():
            return self._moved(homes)
        meant = [
            value for value in near if self._is_asked(value) and not self._is_asked(self._text)
        ]
        if not meant and (plurals := variants(self._text, near)) and await self._has_few_values():
            meant = [value for value in plurals if _same_signs(self._text, value)]
        used = {text_of(other.value) for other in self._outline.comparisons}
        return self._respelt(meant[0]) if len(meant) == 1 and meant[0] not in used else None

    async def _in_any_case(self) -> set[str]:
        """The index is bounded, so the graph has the last word."""
        test = self._test(f"toLower({self._held})", self._text.lower())
        found = await self._graph.probe(
            f"MATCH {self._pattern} WHERE {test} RETURN DISTINCT {self._held} AS held LIMIT 2"
        )
        return {str(value) for (value,) in found.rows} if found else set()

    async def _homes(self) -> set[tuple[str, str]]:
        """The other properties of the same label that hold the text, each with its spelling."""
        homes = {(value.column, value.value) for value in self._alike}
        kind = self._one.read.entity.kind
        keys = [
            key for key, of in self._graph.types(kind, self._names[0]).items() if of == "STRING"
        ]
        counts = ", ".join(
            f"count(CASE WHEN n.{quote(key)} = {string(self._text)} THEN 1 END) AS c{index}"
            for index, key in enumerate(keys)
        )
        found = await self._graph.probe(f"MATCH {self._pattern} RETURN {counts}")
        if found is None or not found.rows:
            return set()
        return homes | {(key, self._text) for key, n in zip(keys, found.rows[0], strict=True) if n}

    def _moved(self, homes: set[tuple[str, str]]) -> Mend | None:
        one, (key, value) = self._one, min(homes)
        # A number or a letter is in some other property by chance.
        if len(homes) > 1 or one.read.aliased or sum(map(str.isalpha, value)) < 2:
            return None
        # So is a value that the same property has on another label, such as a city.
        stored = self._graph.inspection.values.spelled_like(self._text)
        if any(other.column == one.read.key for other in stored):
            return None
        if sum(other.read.tokens == one.read.tokens for other in self._outline.comparisons) > 1:
            return None
        edits = [
            Edit(at(one.read.tokens[-1]), quote(key)),
            *replaced(self._outline, one, string(value)),
        ]
        change = f"Looked for {_shown(value)} in {key}, where it is stored, not in {one.read.key}."
        return self._outline.text.mend(change, *edits)

    def _is_asked(self, value: str) -> bool:
        return (
            f" {' '.join(words(value))} " in f" {' '.join(words(self._graph.inspection.question))} "
        )

    async def _has_few_values(self) -> bool:
        found = await self._graph.probe(
            f"MATCH {self._pattern} RETURN DISTINCT {self._held} AS held LIMIT {_FEW_VALUES}"
        )
        return found is not None and len(found.rows) < _FEW_VALUES

    def _respelt(self, value: str) -> Mend | None:
        if value == self._text:
            return None
        change = f"Changed {_shown(self._text)} to {_shown(value)}, as it is stored."
        return self._outline.text.mend(change, *replaced(self._outline, self._one, string(value)))


def _same_signs(one: str, other: str) -> bool:
    """Punctuation is spelling in PG-13, but not in 1.5, A+ or C#."""

    def signs(text: str) -> list[str]:
        numbers = [word for word in words(text) if word.isdigit()]
        return [*numbers, *(sign for sign in text if sign in "+#<>"), "-" * text.endswith("-")]

    return signs(one) == signs(other)


def _shown(value: str) -> str:
    return f"'{shorten(value, 60)}'"
