"""A node's value that is summed or averaged once for each path through the node."""

from core.analysis.checks.cypher.graph import Graph
from core.analysis.checks.cypher.outline import Stage, value_of
from core.analysis.checks.cypher.repeats import may_repeat
from core.analysis.checks.cypher.walking import parts, variables
from core.analysis.checks.inspection import Finding
from core.sources.cypher import syntax
from core.sources.cypher.quoting import quote


async def inflated_sums(graph: Graph) -> list[Finding]:
    """There is no mend: a price summed once for each sale has the same shape, and is meant."""
    return [
        finding
        for stage in graph.outline.stages
        for call in stage.aggregates
        if call.name in ("sum", "avg") and not graph.outline.is_distinct(call)
        if (finding := await _summed(graph, stage, call))
    ]


async def _summed(graph: Graph, stage: Stage, call: syntax.Call) -> Finding | None:
    outline, subjects = graph.outline, value_of(call, stage.scope).origins
    # What a CASE or a list adds to a sum belongs to the row, not to one node.
    loose = any(
        name not in stage.scope or not stage.scope[name].origins for name in variables(call)
    )
    counts = any(isinstance(part, syntax.Case) for part in parts(call))
    if not subjects or loose or counts or stage.lead is None:
        return None
    if not may_repeat(graph, stage, subjects):
        return None
    ordered = sorted(subjects, key=lambda entity: entity.tokens.start)
    reached = [found for entity in ordered if (found := outline.reach(stage, entity))]
    if len(reached) < len(subjects):
        return None
    keys = [*(outline.written(item.expression) for item in stage.keys), *map(quote, stage.imports)]
    columns = [*keys, *(name for name, _ in reached), outline.written(call.arguments[0])]
    items = ", ".join(f"{column} AS _{index}" for index, column in enumerate(columns))
    lead = outline.lead(stage, [edit for _, edits in reached for edit in edits])
    repeated = await graph.probe(
        f"{lead} WITH {items}, count(*) AS paths WHERE paths > 1 AND _{len(columns) - 1} <> 0 "
        "RETURN count(*) AS repeated, max(paths) AS most"
    )
    match repeated.rows if repeated else ():
        case [(int(count), int(most))] if count:
            name = graph.name_of(ordered[0]) or "node"
            kept = sorted(variables(tuple(stage.keys)) | variables(call))
            return Finding(
                "fan-out",
                f"{outline.written(call)} takes the same {name} once for each path to it: "
                f"{count:,} of them more than once, and one {most:,} times. To take each once, "
                f"put WITH DISTINCT {', '.join(kept)} before it.",
            )
    return None
