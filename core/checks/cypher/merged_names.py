"""Grouping by a name that two nodes share, which adds them up as one."""

from collections.abc import AsyncIterator

from core.checks.check import ABOUT_NAMES, BROKEN_JOINS, Problem, QueryCheck, differing_rows
from core.checks.cypher.parsing.outline import Element, Stage, parts, value_of
from core.checks.cypher.parsing.text import insert
from core.checks.cypher.query import CypherQuery
from core.checks.names import is_id_of, is_name, is_own_name, is_part_of_name
from core.sources.cypher import syntax
from core.sources.cypher.syntax import quote
from core.types.cells import to_text
from core.types.text import shorten

# If fewer than this share of the names are distinct, they are categories, such as job titles.
_OWN_NAME, _OTHER_NAME = 0.5, 0.9


async def merged_names(query: CypherQuery) -> AsyncIterator[Problem]:
    for stage in query.outline.stages if query.rows else ():
        if not stage.aggregates or stage.projection.star:
            continue
        for node, keys in _grouped(stage).items():
            label = query.name_of(node)
            if label is None or not _stands_for_node(query, stage, node, label, keys):
                continue
            name = await _shared_name(query, label, keys)
            if name and await _changes_the_answer(query, stage, node):
                message = (
                    f"Grouping by {' and '.join(keys)} adds up different {label} nodes that "
                    f"share a name, such as {name}. Group by the node itself."
                )
                yield Problem(message, unless=ABOUT_NAMES)


def _grouped(stage: Stage) -> dict[Element, list[str]]:
    """The nodes that are grouped by some of their properties, and not as themselves."""
    keys: dict[Element, list[str]] = {}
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


def _stands_for_node(
    query: CypherQuery, stage: Stage, node: Element, label: str, keys: list[str]
) -> bool:
    names = [key for key in keys if is_name(key)]
    if not names or (len(names) == 1 and is_part_of_name(names[0])):
        return False
    if any(set(keys).issuperset(unique) for unique in query.unique_keys(label)):
        return False
    return not (any(is_id_of(key, label) for key in keys) or stage.rows == (node,))


async def _shared_name(query: CypherQuery, label: str, keys: list[str]) -> str | None:
    """A name that several nodes have, if most have their own."""
    columns = ", ".join(f"n.{quote(key)} AS k{index}" for index, key in enumerate(keys))
    named = " AND ".join(f"n.{quote(key)} IS NOT NULL" for key in keys if is_name(key))
    shown = ", ".join(f"k{index}" for index, key in enumerate(keys) if is_name(key))
    found = await query.inspection.probe(
        f"MATCH (n:{quote(label)}) WHERE {named} WITH {columns}, count(*) AS nodes "
        "RETURN count(*) AS names, sum(nodes) AS total, "
        f"collect(CASE WHEN nodes > 1 THEN [{shown}] END)[..1] AS shared"
    )
    own = any(is_own_name(key, label) for key in keys)
    match found.rows if found else ():
        case [(int(names), int(total), [list(name)])]:
            if names >= total * (_OWN_NAME if own else _OTHER_NAME):
                return shorten(" ".join(map(to_text, name)), 60)
    return None


async def _changes_the_answer(query: CypherQuery, stage: Stage, node: Element) -> bool:
    """Whether grouping by the node as well gives other rows."""
    reached = query.outline.reach(stage, node)
    if reached is None:
        return False
    variable, edits = reached
    name = query.outline.text.fresh_name("node")
    key = f"elementId({variable}) AS {name}" if stage.projection.returns else variable
    apart = await query.rows_with(
        *edits, insert(stage.projection.items[-1].tokens.stop, f", {key}")
    )
    width = len(query.rows[0])
    return apart is not None and bool(differing_rows((row[:width] for row in apart), query.rows))


CHECK = QueryCheck(
    "merged-names",
    after=[merged_names],
    without_rows="It groups by a name that different nodes share. Group by the node itself.",
    skipped_after=BROKEN_JOINS,
)
