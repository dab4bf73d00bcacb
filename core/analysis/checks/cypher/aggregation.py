"""Aggregates where SQL allows them and Cypher does not: in ORDER BY alone, or in a filter."""

from core.analysis.checks.cypher.graph import Graph
from core.analysis.checks.cypher.outline import Outline, Stage
from core.analysis.checks.cypher.text import Edit, at, insert
from core.analysis.checks.cypher.walking import aggregates, parts, variables
from core.analysis.checks.inspection import Finding, Mend
from core.sources.cypher import syntax
from core.sources.cypher.quoting import quote


async def misplaced_aggregates(graph: Graph) -> list[Finding]:
    outline, findings = graph.outline, []
    for stage in outline.stages:
        projection = stage.projection
        tests = [
            test
            for test in projection.conditions
            if outline.text.key(outline.span(test).start - 1) == "WHERE"
        ]
        unlisted = [
            call
            for call in aggregates(projection.order)
            if _spelling(outline, call) not in {_spelling(outline, c) for c in stage.aggregates}
        ]
        if tests and (projection.returns or aggregates(tests[0])):
            message = "To filter on an aggregate, name it in a WITH and test that name in WHERE."
            findings.append(Finding("unknown-name", message, _filtered(outline, stage, tests[0])))
        elif unlisted and projection.items:
            written = outline.written(unlisted[0])
            message = f"To sort by {written}, the clause must list it as a column too."
            findings.append(Finding("unknown-name", message, _listed(outline, stage, unlisted[0])))
    return findings


def _spelling(outline: Outline, part: object) -> tuple[object, ...]:
    """The tree alone does not tell count(a) from count(DISTINCT a)."""
    return part, *map(outline.is_distinct, aggregates(part))


def _listed(outline: Outline, stage: Stage, call: syntax.Call) -> Mend | None:
    if stage.projection.star or not stage.keys or not variables(call) <= set(stage.scope):
        return None
    written, name = outline.written(call), outline.text.fresh_name(f"{call.name}Value")
    return outline.text.mend(
        f"Added {written} as a column, to sort by it.",
        insert(stage.projection.items[-1].tokens.stop, f", {written} AS {name}"),
        Edit(outline.span(call), name),
    )


def _filtered(outline: Outline, stage: Stage, test: syntax.Expression) -> Mend | None:
    """Only a test of the clause's own columns, so that the groups stay as they are."""
    projection, text = stage.projection, outline.text
    if projection.star or projection.order or len(projection.conditions) > 1:
        return None
    edits, names = [], {}
    for index, item in enumerate(projection.items):
        key = item.expression.key if isinstance(item.expression, syntax.Property) else "total"
        name = quote(item.name) if item.name else text.fresh_name(f"{key}_{index + 1}")
        names[_spelling(outline, item.expression)] = name
        if item.name is None:
            edits.append(insert(item.tokens.stop, f" AS {name}"))
    covered: set[int] = set()
    for part in parts(test):
        tokens = outline.span(part)
        if not tokens or tokens.start in covered:
            continue
        if name := names.get(_spelling(outline, part), ""):
            edits.append(Edit(tokens, name))
            covered.update(tokens)
        elif aggregates(part) == [part] or (
            isinstance(part, syntax.Variable) and quote(part.name) not in names.values()
        ):
            return None
    if projection.returns:
        end = outline.span(projection).stop
        if text.key(end) == "ORDER" and not _sorts_by_columns(outline, end, set(names.values())):
            return None
        edits += [
            Edit(at(outline.span(projection).start), "WITH"),
            insert(end, f" RETURN {', '.join(names.values())}"),
        ]
    return text.mend("Filtered the totals with WITH and WHERE.", *edits)


def _sorts_by_columns(outline: Outline, start: int, names: set[str]) -> bool:
    """The parser reads an ORDER BY behind a WHERE as a clause of its own."""
    return all(
        not aggregates(part.order) and {quote(name) for name in variables(part.order)} <= names
        for part in parts(outline.tree)
        if isinstance(part, syntax.Projection) and outline.span(part).start == start
    )
