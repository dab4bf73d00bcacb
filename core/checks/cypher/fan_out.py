"""A node that is counted, or whose value is added up, once for each path through it."""

from collections.abc import AsyncIterator, Sequence

from core.checks.check import (
    ABOUT_OCCURRENCES,
    BROKEN_JOINS,
    Problem,
    QueryCheck,
    Row,
    any_of,
    counting,
    differing_rows,
)
from core.checks.cypher.parsing.outline import Element, Stage, parts, value_of, variables
from core.checks.cypher.parsing.text import Edit
from core.checks.cypher.query import CypherQuery
from core.checks.names import is_id_of, is_name
from core.sources.cypher import syntax
from core.sources.cypher.syntax import quote
from core.types.cells import to_text
from core.types.words import stems, words

_OCCURRENCES = frozenset(stems("times frequency lines paths occurrences"))
_AMOUNTS = frozenset(stems("quantity qty amount units"))


async def inflated_totals(query: CypherQuery) -> AsyncIterator[Problem]:
    for stage in query.outline.stages if query.rows else ():
        for call in stage.aggregates:
            if call.name in ("count", "sum", "avg") and not query.outline.is_distinct(call):
                check = _counted if call.name == "count" else _summed
                if problem := await check(query, stage, call):
                    yield problem


async def _counted(query: CypherQuery, stage: Stage, call: syntax.Call) -> Problem | None:
    outline, node = query.outline, _counted_node(stage, call)
    if node is None or node in identified_keys(query, stage) or _is_line_item(query, stage, node):
        return None
    # Counting paths is often meant. The column's name may say so, or name the other end.
    alias = stems(next((i.name or "" for i in stage.projection.items if i.expression is call), ""))
    named = {one for one in stage.rows if one and _is_named(query, one, alias)}
    if _OCCURRENCES.intersection(alias) or (named and node not in named):
        return None
    reached = outline.reach(stage, node)
    if reached is None or not _may_repeat(query, stage, frozenset({node})):
        return None
    variable, edits = reached
    same = [other for other in parts(stage.projection) if other == call]
    edits += [Edit(outline.span(other), f"count(DISTINCT {variable})") for other in same]
    once = await query.rows_with(*edits)
    if once is None or not differing_rows(once, query.rows):
        return None
    label = query.name_of(node) or "node"
    message = (
        f"{outline.written(call)} counts the same {label} once for each path to it"
        f"{_difference(query.rows, once)}. count(DISTINCT {variable}) counts each once."
    )
    others = {query.name_of(one) or "" for one in stage.rows if one and one.kind == "label"}
    return Problem(
        message, unless=any_of(ABOUT_OCCURRENCES, *map(counting, sorted(others - {label})))
    )


def _counted_node(stage: Stage, call: syntax.Call) -> Element | None:
    """The node in `count(n)`, `count(n.id)` or `count(n.name)`."""
    value = value_of(call.arguments[0] if call.arguments else None, stage.scope)
    node, key = value.entity, value.key
    if node is None or node.kind != "label":
        return None
    return node if key is None or is_name(key) or words(key)[-1:] == ["id"] else None


def _is_named(query: CypherQuery, entity: Element, wording: tuple[str, ...]) -> bool:
    name = query.name_of(entity)
    return name is not None and set(wording).issuperset(stems(name))


def _is_line_item(query: CypherQuery, stage: Stage, node: Element) -> bool:
    """Whether each path is a line with a quantity, as in an order, and so is meant to count."""
    for hop in query.outline.hops:
        ends = {step.link.end for step in query.fitting(hop, hop.left.names, hop.right.names)}
        if hop.relationship in stage.rows and node in (hop.left, hop.right):
            keys = query.keys(hop.relationship)
            if ends & query.candidates(node) and any(_AMOUNTS & set(stems(key)) for key in keys):
                return True
    return False


def _difference(rows: Sequence[Row], once: Sequence[Row]) -> str:
    if len(rows) == len(once) == 1:
        for before, after in zip(rows[0], once[0], strict=False):
            if before != after and isinstance(before, int):
                return f": {before} instead of {to_text(after)}"
    return ", which changes this answer"


async def _summed(query: CypherQuery, stage: Stage, call: syntax.Call) -> Problem | None:
    outline, subjects = query.outline, value_of(call, stage.scope).origins
    # What a CASE or a list adds to a sum belongs to the row, not to one node.
    loose = any(
        name not in stage.scope or not stage.scope[name].origins for name in variables(call)
    )
    counts = any(isinstance(part, syntax.Case) for part in parts(call))
    if not subjects or loose or counts or stage.lead is None:
        return None
    if not _may_repeat(query, stage, subjects):
        return None
    ordered = sorted(subjects, key=lambda entity: entity.tokens.start)
    reached = [found for entity in ordered if (found := outline.reach(stage, entity))]
    if len(reached) < len(subjects):
        return None
    keys = [*(outline.written(item.expression) for item in stage.keys), *map(quote, stage.imports)]
    columns = [*keys, *(name for name, _ in reached), outline.written(call.arguments[0])]
    items = ", ".join(f"{column} AS _{index}" for index, column in enumerate(columns))
    lead = outline.lead(stage, [edit for _, edits in reached for edit in edits])
    repeated = await query.inspection.probe(
        f"{lead} WITH {items}, count(*) AS paths WHERE paths > 1 AND _{len(columns) - 1} <> 0 "
        "RETURN count(*) AS repeated, max(paths) AS most"
    )
    match repeated.rows if repeated else ():
        case [(int(count), int(most))] if count:
            name = query.name_of(ordered[0]) or "node"
            kept = sorted(variables(tuple(stage.keys)) | variables(call))
            return Problem(
                f"{outline.written(call)} takes the same {name} once for each path to it: "
                f"{count:,} of them more than once, and one {most:,} times. To take each once, "
                f"put WITH DISTINCT {', '.join(kept)} before it.",
            )
    return None


def identified_keys(query: CypherQuery, stage: Stage) -> set[Element]:
    """The nodes and relationships of which each group has just one."""
    values = [value_of(item.expression, stage.scope) for item in stage.keys]
    values += [stage.scope[name] for name in stage.imports if name in stage.scope]
    pairs = [(value.entity, value.key) for value in values if value.entity]
    pairs += [
        (one.read.entity, one.read.key)
        for one in query.outline.comparisons
        if one.read.inline and isinstance(one.value, syntax.Constant)
    ]
    return {
        entity
        for entity, key in pairs
        if key is None or is_name(key) or is_id_of(key, query.name_of(entity) or "")
    }


def _may_repeat(query: CypherQuery, stage: Stage, subjects: frozenset[Element]) -> bool:
    """Whether a group's rows can hold the same subjects more than once."""
    fixed = identified_keys(query, stage) | subjects
    for hop in query.outline.hops:
        if hop.relationship in fixed:
            fixed |= {hop.left, hop.right}
    for hop in query.outline.hops:
        # Several relationships between the same two nodes are events, and meant to be counted.
        if {hop.left, hop.right} <= fixed and not hop.pattern.repeated:
            fixed.add(hop.relationship)
    return not fixed.issuperset(stage.rows)


CHECK = QueryCheck(
    "fan-out",
    after=[inflated_totals],
    without_rows="It takes the same node once for each path to it, which inflates a total.",
    skipped_after=BROKEN_JOINS,
)
