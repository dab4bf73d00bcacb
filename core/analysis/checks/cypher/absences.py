"""Mistakes about what OPTIONAL MATCH does when it finds nothing."""

from core.analysis.checks.cypher.graph import Graph
from core.analysis.checks.cypher.outline import Entity, Outline, Stage, name_in
from core.analysis.checks.cypher.repeats import identified_keys
from core.analysis.checks.cypher.rows import same_rows
from core.analysis.checks.cypher.text import Edit, insert
from core.analysis.checks.cypher.walking import conjuncts, parts
from core.analysis.checks.inspection import Finding
from core.sources.cypher import syntax
from core.sources.result import Result


async def futile_null_tests(graph: Graph) -> list[Finding]:
    """A WHERE belongs to its MATCH, inside which that clause's own nodes are never null."""
    outline, findings = graph.outline, []
    for entity in outline.entities:
        clause, name = entity.clause, entity.variable
        if clause is None or clause.where is None or name is None:
            continue
        test = syntax.Operation(("IS NULL",), (syntax.Variable(name),))
        where, mend = clause.where, None
        if test not in conjuncts(where):
            continue
        if test == where and outline.is_optional(clause):
            change = f"Tested {name} IS NULL after the OPTIONAL MATCH, not as a part of it."
            mend = outline.text.mend(change, insert(outline.span(where).start - 1, " WITH *"))
        message = (
            f"{name} IS NULL is never true in the WHERE of the MATCH that finds {name}. To keep "
            "what has no match, use WHERE NOT EXISTS { MATCH … }."
        )
        findings.append(Finding("null-logic", message, mend))
    return findings


async def counted_absences(graph: Graph, result: Result) -> list[Finding]:
    outline, findings = graph.outline, []
    for stage in outline.stages:
        stars = [part for part in parts(stage.projection) if part == syntax.Call("count", ())]
        optional = _optional(outline, stage)
        required = [one for one in stage.rows if one not in optional]
        names = [name for one in optional if (name := name_in(stage.scope, one))]
        if not stars or not names or len({one.clause for one in optional}) > 1:
            continue
        # Only a group that is one node can mean nothing but the number of its matches.
        keys = identified_keys(graph, stage)
        if not keys.issuperset(required) or keys.intersection(optional):
            continue
        edits = (Edit(outline.span(star), f"count({names[0]})") for star in stars)
        mend = outline.text.mend("Counted 0, not 1, where nothing matches.", *edits)
        other = await graph.probe(mend.query)
        if other is not None and not same_rows(other.rows, result.rows):
            message = f"count(*) gives 1 where OPTIONAL MATCH finds nothing. Use count({names[0]})."
            findings.append(Finding("null-logic", message, mend))
    return findings


def _optional(outline: Outline, stage: Stage) -> list[Entity]:
    return [one for one in stage.rows if one and one.clause and outline.is_optional(one.clause)]
