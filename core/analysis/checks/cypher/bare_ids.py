"""A node's id with no name beside it, which tells the asker nothing."""

from core.analysis.checks.cypher.graph import Graph
from core.analysis.checks.cypher.outline import name_in, value_of
from core.analysis.checks.cypher.spelling import is_id_of
from core.analysis.checks.cypher.text import insert
from core.analysis.checks.inspection import Finding
from core.analysis.checks.row_names import names_wanted
from core.sources.cypher.quoting import quote


def bare_ids(graph: Graph) -> list[Finding]:
    outline = graph.outline
    stage = next((stage for stage in outline.stages if stage.final), None)
    if stage is None or stage.projection.star or len(outline.tree.branches) > 1:
        return []
    shown = [value_of(item.expression, stage.scope) for item in stage.keys]
    findings = []
    for value in shown:
        node = value.entity
        if node is None or value.key is None or sum(node in v.origins for v in shown) > 1:
            continue
        label, variable = graph.name_of(node) or "", name_in(stage.scope, node)
        table = graph.inspection.schema.by_name.get(label)
        if not (table and variable and is_id_of(value.key, label)):
            continue
        if names := names_wanted(table, graph.inspection.question):
            added = "".join(f", {variable}.{quote(name)}" for name in names)
            listed = " and ".join(names)
            end = stage.projection.items[-1].tokens.stop
            mend = outline.text.mend(f"Added {listed} beside the id.", insert(end, added))
            findings.append(
                Finding("bare-id", f"It returns a {label}'s id, but not {listed}.", mend)
            )
    return findings
