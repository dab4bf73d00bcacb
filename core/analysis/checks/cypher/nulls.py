"""Comparisons with null, which are never true."""

from core.analysis.checks.cypher.conditions import rewritten
from core.analysis.checks.cypher.graph import Graph
from core.analysis.checks.cypher.text import Edit
from core.analysis.checks.cypher.walking import parts
from core.analysis.checks.inspection import Finding
from core.sources.cypher import syntax

_NULL = syntax.Constant("word", "NULL")
_TESTS = {"=": "IS NULL", "<>": "IS NOT NULL", "!=": "IS NOT NULL"}


async def null_comparisons(graph: Graph) -> list[Finding]:
    outline, findings = graph.outline, []
    for part in parts(outline.tree):
        match part:
            case syntax.Operation((operator,), operands) if operator in _TESTS:
                others = [one for one in operands if one != _NULL]
                # `WHEN = null` has no left side of its own.
                if len(others) == 1 and outline.span(others[0]):
                    edit = Edit(
                        outline.span(part), f"{outline.written(others[0])} {_TESTS[operator]}"
                    )
                    findings.append(
                        _finding(graph, outline.written(part), _TESTS[operator], [edit])
                    )
            case syntax.Operation(("IN",), (_, syntax.ListOf(items))) if _NULL in items:
                message = (
                    f"In {outline.written(part)} the null matches nothing, and under NOT it "
                    "drops every row. Test for it with IS NULL."
                )
                findings.append(Finding("null-logic", message))
    for one in outline.comparisons:
        if one.read.inline and one.value == _NULL:
            edits = rewritten(outline, one, "", " IS NULL")
            findings.append(_finding(graph, f"{{{one.read.key}: null}}", "IS NULL", edits))
    return findings


def _finding(graph: Graph, written: str, test: str, edits: list[Edit] | None) -> Finding:
    change = f"Changed {written} to {test}, since nothing equals or differs from null."
    return Finding(
        "null-logic",
        f"{written} is never true, not even where the value is missing. Use {test}.",
        graph.outline.text.mend(change, *edits) if edits else None,
    )
