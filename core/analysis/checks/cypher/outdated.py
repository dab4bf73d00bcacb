"""Forms that Neo4j 5 dropped, and that models still write."""

from core.analysis.checks.cypher.graph import Graph
from core.analysis.checks.cypher.text import Edit
from core.analysis.checks.cypher.walking import parts
from core.analysis.checks.inspection import Finding
from core.sources.cypher import syntax


async def outdated_forms(graph: Graph) -> list[Finding]:
    outline, findings = graph.outline, []
    for part in parts(outline.tree):
        match part:
            case syntax.Call("size", (syntax.PatternExpression(result=None) as pattern,)):
                current = f"COUNT {{ {outline.written(pattern)} }}"
            case syntax.Call("exists", (syntax.Property() as subject,)):
                current = f"({outline.written(subject)} IS NOT NULL)"
            case _:
                continue
        old = outline.written(part)
        mend = outline.text.mend(f"Wrote {old} as {current}.", Edit(outline.span(part), current))
        findings.append(Finding("unknown-name", f"Cypher has dropped {old}. Use {current}.", mend))
    return findings
