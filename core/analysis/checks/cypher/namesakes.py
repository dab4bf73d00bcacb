"""Grouping by a name that two nodes share, which adds them up as one."""

from core.analysis.checks.cypher.graph import Graph
from core.analysis.checks.cypher.outline import Entity, Stage, value_of
from core.analysis.checks.cypher.rows import same_rows
from core.analysis.checks.cypher.spelling import is_id_of, is_name
from core.analysis.checks.cypher.text import insert
from core.analysis.checks.cypher.walking import parts
from core.analysis.checks.inspection import Finding
from core.analysis.words import stems
from core.cells import to_text
from core.sources.cypher import syntax
from core.sources.cypher.quoting import quote
from core.sources.result import Result
from core.text import shorten

_PARTS = frozenset(stems("first last given family middle"))
_WHOLE = frozenset(stems("name title full display fullname username"))
# The share of nodes with a name of their own, below which a name is a category like a job title.
_OWN_NAME, _OTHER_NAME = 0.5, 0.9
_ABOUT_NAMES = frozenset(stems("same common share duplicate namesake"))


async def merged_names(graph: Graph, result: Result) -> list[Finding]:
    findings = []
    for stage in graph.outline.stages:
        if not stage.aggregates or stage.projection.star:
            continue
        for node, keys in _grouped(stage).items():
            label = graph.name_of(node)
            if label is None or not _stands_for_node(graph, stage, node, label, keys):
                continue
            name = await _shared_name(graph, label, keys)
            if name and (finding := await _finding(graph, result, stage, node, keys, name)):
                findings.append(finding)
    return findings


def _grouped(stage: Stage) -> dict[Entity, list[str]]:
    """The nodes that are grouped by some of their properties, and not as themselves."""
    keys: dict[Entity, list[str]] = {}
    values = (value_of(item.expression, stage.scope) for item in stage.keys)
    whole = {value.entity for value in values if value.key is None}
    for part in parts(tuple(item.expression for item in stage.keys)):
        if isinstance(part, syntax.Call) and part.name in ("id", "elementid"):
            whole.update(value_of(part, stage.scope).origins)
        elif isinstance(part, syntax.Property | syntax.Variable):
            value = value_of(part, stage.scope)
            if value.entity and value.key and value.entity.kind == "label":
                keys.setdefault(value.entity, []).append(value.key)
    return {node: list(dict.fromkeys(found)) for node, found in keys.items() if node not in whole}


def _stands_for_node(graph: Graph, stage: Stage, node: Entity, label: str, keys: list[str]) -> bool:
    names = [key for key in keys if is_name(key)]
    if not names or (len(names) == 1 and _PARTS.intersection(stems(names[0]))):
        return False
    if any(set(keys).issuperset(unique) for unique in graph.unique_keys(label)):
        return False
    if any(is_id_of(key, label) for key in keys) or stage.rows == (node,):
        return False
    # Whoever asks how many share a name means to group by it.
    return not _ABOUT_NAMES.intersection(stems(graph.inspection.question))


async def _shared_name(graph: Graph, label: str, keys: list[str]) -> str | None:
    """A name that several nodes have, if most have their own."""
    columns = ", ".join(f"n.{quote(key)} AS k{index}" for index, key in enumerate(keys))
    named = " AND ".join(f"n.{quote(key)} IS NOT NULL" for key in keys if is_name(key))
    shown = ", ".join(f"k{index}" for index, key in enumerate(keys) if is_name(key))
    found = await graph.probe(
        f"MATCH (n:{quote(label)}) WHERE {named} WITH {columns}, count(*) AS nodes "
        "RETURN count(*) AS names, sum(nodes) AS total, "
        f"collect(CASE WHEN nodes > 1 THEN [{shown}] END)[..1] AS shared"
    )
    plain = _WHOLE | _PARTS | set(stems(label))
    own = any(plain.issuperset(stems(key)) for key in keys)
    match found.rows if found else ():
        case [(int(names), int(total), [list(name)])]:
            if names >= total * (_OWN_NAME if own else _OTHER_NAME):
                return shorten(" ".join(map(to_text, name)), 60)
    return None


async def _finding(
    graph: Graph, result: Result, stage: Stage, node: Entity, keys: list[str], name: str
) -> Finding | None:
    outline, label, projection = graph.outline, graph.name_of(node) or "", stage.projection
    reached = outline.reach(stage, node)
    if reached is None:
        return None
    variable, edits = reached
    key = variable
    if projection.returns:
        key = await _identity(graph, label, variable)
    change = f"Kept apart {label} nodes that share a name."
    mend = outline.text.mend(change, *edits, insert(projection.items[-1].tokens.stop, f", {key}"))
    apart = await graph.probe(mend.query)
    if apart is None:
        return None
    if same_rows([row[: len(result.columns)] for row in apart.rows], result.rows):
        return None
    message = (
        f"Grouping by {' and '.join(keys)} adds up different {label} nodes that share a name, "
        f"such as {name}. Group by the node itself."
    )
    return Finding("merged-names", message, mend)


async def _identity(graph: Graph, label: str, variable: str) -> str:
    """A column that tells the nodes apart, and a reader too if it can."""
    unique = [key[0] for key in graph.unique_keys(label) if len(key) == 1]
    for key in [*unique, *(key for key in graph.types("label", label) if is_id_of(key, label))]:
        found = await graph.probe(
            f"MATCH (n:{quote(label)}) RETURN count(n) AS nodes, "
            f"count(DISTINCT n.{quote(key)}) AS ids"
        )
        if found and len(set(found.rows[0])) == 1:
            return f"{variable}.{quote(key)} AS {graph.outline.text.fresh_name(key)}"
    return f"elementId({variable}) AS {graph.outline.text.fresh_name(f'{label.lower()}Node')}"
