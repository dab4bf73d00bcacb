"""A label without its colon, or a property without its variable."""

from core.analysis.checks.cypher.graph import Graph
from core.analysis.checks.cypher.outline import name_in
from core.analysis.checks.cypher.text import Edit, insert
from core.analysis.checks.inspection import Finding
from core.sources.cypher.quoting import quote


async def bare_labels(graph: Graph) -> list[Finding]:
    outline, findings = graph.outline, []
    for entity in outline.entities:
        name = entity.variable or ""
        # In lower case it is as likely to be a variable and no more.
        if entity.names or entity.clause is None or name.islower():
            continue
        if name not in graph.names(entity.kind) or graph.candidates(entity) == {name}:
            continue
        token = next(index for index in entity.tokens if outline.text.tokens[index].is_name)
        if outline.text.key(token + 1) in (":", "IS"):
            continue
        change = f"Added the missing colon of :{name}."
        mend = outline.text.mend(change, insert(token + 1, f":{quote(name)}"))
        message = f"Without a colon, {name} is a variable that matches anything. Write :{name}."
        findings.append(Finding("unknown-name", message, mend))
    return findings


async def bare_properties(graph: Graph) -> list[Finding]:
    outline, findings = graph.outline, []
    # What a procedure yields with * is defined, but not known.
    if any(token.key == "YIELD" for token in outline.text.tokens):
        return []
    columns = [
        item.expression
        for stage in outline.stages
        for item in stage.projection.items
        if not item.aliased
    ]
    for variable, scope in outline.unbound:
        key, tokens = variable.name, outline.span(variable)
        owners = [one for one in outline.entities if name_in(scope, one) and key in graph.keys(one)]
        if not owners or not tokens:
            continue
        choices = [f"{name_in(scope, owner)}.{quote(key)}" for owner in owners]
        alias = f" AS {quote(key)}" * any(column is variable for column in columns)
        mend = outline.text.mend(f"Wrote {key} as {choices[0]}.", Edit(tokens, choices[0] + alias))
        message = f"{key} is a property, not a variable. Write {' or '.join(choices)}."
        findings.append(Finding("unknown-name", message, mend if len(choices) == 1 else None))
    return findings
