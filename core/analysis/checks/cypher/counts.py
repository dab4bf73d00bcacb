"""A node that is counted once for each path through it.

Counting paths is often meant, as with the lines of an order, so the question has a say.
"""

import re
from itertools import takewhile

from core.analysis.checks.cypher.graph import Graph
from core.analysis.checks.cypher.outline import Entity, Stage, value_of
from core.analysis.checks.cypher.repeats import identified_keys, may_repeat
from core.analysis.checks.cypher.rows import same_rows
from core.analysis.checks.cypher.spelling import is_name
from core.analysis.checks.cypher.text import Edit
from core.analysis.checks.cypher.walking import parts
from core.analysis.checks.inspection import Finding
from core.analysis.words import stem, stems, words
from core.cells import to_text
from core.sources.cypher import syntax
from core.sources.result import Result

_COUNTING = re.compile(
    r"\b(?:how many|number of|count(?: of)?|most|fewest|least|than \w+) (?=((?:\S+ ?){1,3}))",
    re.IGNORECASE,
)
_NOUN_ENDS = frozenset(stems("of in for from by per with that who which have has did do does are"))
_OCCURRENCES = frozenset(stems("times often frequent frequently frequency lines paths occurrences"))
_ONCE_EACH = frozenset(stems("different distinct unique"))
_AMOUNTS = frozenset(stems("quantity qty amount units"))


async def inflated_counts(graph: Graph, result: Result) -> list[Finding]:
    return [
        finding
        for stage in graph.outline.stages
        for call in stage.aggregates
        if call.name == "count" and not graph.outline.is_distinct(call)
        if (finding := await _counted(graph, result, stage, call))
    ]


async def _counted(graph: Graph, result: Result, stage: Stage, call: syntax.Call) -> Finding | None:
    outline, question = graph.outline, graph.inspection.question
    alias = next((i.name or "" for i in stage.projection.items if i.expression is call), "")
    asked = _asked_for(graph, stage)
    node = _subject(stage, call, asked)
    if node is None or node.kind != "label" or node in identified_keys(graph, stage):
        return None
    hints = set(stems(f"{question} {alias}"))
    once_each = node in asked and bool(hints & _ONCE_EACH)
    if not once_each and (hints & _OCCURRENCES or _is_line_item(graph, stage, node)):
        return None
    label = graph.name_of(node) or "node"
    # The paths through this node may be just the other things that are asked for.
    named = {one for one in stage.rows if one and _is_named(graph, one, stems(alias))}
    if node not in asked and (asked or named - {node}) and node not in named:
        return None
    reached = outline.reach(stage, node)
    if reached is None or not may_repeat(graph, stage, frozenset({node})):
        return None
    variable, edits = reached
    same = [other for other in parts(stage.projection) if other == call]
    edits += [Edit(outline.span(other), f"count(DISTINCT {variable})") for other in same]
    mend = outline.text.mend(f"Counted each {label} once, not once for each path to it.", *edits)
    once = await graph.probe(mend.query)
    if once is None or same_rows(once.rows, result.rows):
        return None
    message = (
        f"{outline.written(call)} counts the same {label} once for each path to it"
        f"{_difference(result, once)}. count(DISTINCT {variable}) counts each once."
    )
    return Finding("fan-out", message, mend if node in asked else None)


def _subject(stage: Stage, call: syntax.Call, asked: list[Entity]) -> Entity | None:
    if not call.arguments:
        return asked[0] if len(asked) == 1 else None
    value = value_of(call.arguments[0], stage.scope)
    names_it = value.key is None or is_name(value.key) or stems(value.key)[-1:] == ("id",)
    return value.entity if names_it else None


def _asked_for(graph: Graph, stage: Stage) -> list[Entity]:
    """The nodes that the question wants the number of."""
    nodes = [one for one in stage.rows if one and one.kind == "label"]
    asked = []
    for phrase in _COUNTING.findall(graph.inspection.question):
        wording = list(takewhile(lambda word: stem(word) not in _NOUN_ENDS, words(phrase)))
        # The first plural is what is counted: "book loans" are not books.
        last = next((index for index, word in enumerate(wording) if word.endswith("s")), None)
        if last is not None:
            noun = tuple(map(stem, wording[: last + 1]))
            asked += [
                node
                for node in nodes
                if (name := stems(graph.name_of(node) or "")) and noun[-len(name) :] == name
            ]
    return list(dict.fromkeys(asked))


def _is_named(graph: Graph, entity: Entity, wording: tuple[str, ...]) -> bool:
    name = graph.name_of(entity)
    return name is not None and set(wording).issuperset(stems(name))


def _is_line_item(graph: Graph, stage: Stage, node: Entity) -> bool:
    """Whether each path is one line with an amount of this node, so that paths count as items."""
    for hop in graph.outline.hops:
        ends = {step.link.end for step in graph.fitting(hop, hop.left.names, hop.right.names)}
        if hop.relationship in stage.rows and node in (hop.left, hop.right):
            keys = graph.keys(hop.relationship)
            if ends & graph.candidates(node) and any(_AMOUNTS & set(stems(key)) for key in keys):
                return True
    return False


def _difference(result: Result, once: Result) -> str:
    if len(result.rows) == len(once.rows) == 1:
        for before, after in zip(result.rows[0], once.rows[0], strict=False):
            if before != after and isinstance(before, int):
                return f": {before} instead of {to_text(after)}"
    return ", which changes this answer"
