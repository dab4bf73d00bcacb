"""Nodes and edges, read from a graph's values or from rows that name two ends."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from core.reports.charts.shape import merge_names, node_name
from core.types.cells import Cell, to_text
from core.types.formatting import is_label, value_for_people, words_of
from core.types.reply import Edge, Network, Table
from core.types.text import counted

MOST_NODES = 30
MOST_EDGES = 50
_ARROW = re.compile(r"(<?)-\[:(.*)\]->?", re.DOTALL)
_RELATION_WORDS = frozenset(
    {"predicate", "rel", "relation", "relationship", "type", "edge", "link"}
)
_RELATION_NAME = re.compile(r"[A-Z]+(_[A-Z]+)+")


@dataclass(frozen=True)
class _Node:
    identity: str
    """All of its properties, so that namesakes stay apart."""
    name: str


@dataclass(frozen=True)
class _Link:
    start: _Node
    end: _Node
    label: str = ""
    directed: bool = False


def network_for(table: Table, title: str) -> Network | None:
    table = table.in_memory()
    has_nodes = any(next(_nodes_in(cell), None) for row in table.rows for cell in row)
    found = (
        [item for row in table.rows for item in _of_graph(table.columns, row)]
        if has_nodes
        else _of_names(table)
    )
    links = list(dict.fromkeys(_one_way(item) for item in found if isinstance(item, _Link)))
    if not links:
        return None
    ends = [node for link in links for node in (link.start, link.end)]
    every_node = dict.fromkeys([*ends, *(item for item in found if isinstance(item, _Node))])
    places: dict[_Node, int] = {}
    edges: list[Edge] = []
    for link in links:
        new = {link.start, link.end}.difference(places)
        if len(places) + len(new) <= MOST_NODES and len(edges) < MOST_EDGES:
            start, end = (places.setdefault(node, len(places)) for node in (link.start, link.end))
            edges.append(Edge(start, end, link.label, link.directed))
    linked = set(ends)
    for node in every_node:
        if node not in linked and len(places) < MOST_NODES:
            places[node] = len(places)
    note = (
        f"Shows {len(places)} of {counted(len(every_node), 'node')} "
        f"and {len(edges)} of {counted(len(links), 'link')}."
    )
    is_whole = len(places) == len(every_node) and len(edges) == len(links)
    return Network(title, tuple(n.name for n in places), tuple(edges), "" if is_whole else note)


def _one_way(link: _Link) -> _Link:
    """An undirected match returns each link twice, once from either end."""
    if link.directed or link.start.identity <= link.end.identity:
        return link
    return _Link(link.end, link.start, link.label)


def _of_graph(columns: Sequence[str], row: Sequence[Cell]) -> Iterator[_Node | _Link]:
    paths = [path for cell in row for path in _paths_in(cell)]
    for path in paths:
        for before, arrow, after in zip(path[::2], path[1::2], path[2::2], strict=False):
            start, end = _node(before), _node(after)
            if found := _ARROW.fullmatch(str(arrow)):
                yield _Link(*((end, start) if found[1] else (start, end)), found[2], directed=True)
    groups = {index: nodes for index, cell in enumerate(row) if (nodes := list(_nodes_in(cell)))}
    yield from (node for nodes in groups.values() for node in nodes)
    if paths:
        return
    # A relationship on its own does not say which way it points, so these get no arrow.
    places = list(groups)
    types = {
        index: name for index, cell in enumerate(row) if (name := _type_of(columns[index], cell))
    }
    for left, right in pairwise(places):
        between = [name for index, name in types.items() if left < index < right]
        is_pair = len(places) == 2 and len(types) <= 1
        if (is_pair or len(between) == 1) and 1 in (len(groups[left]), len(groups[right])):
            label = next(iter(between or types.values()), "")
            yield from (_Link(one, other, label) for one in groups[left] for other in groups[right])


def _of_names(table: Table) -> list[_Node | _Link]:
    """Rows of subject, relation and object, or of two names. Amounts beside them are ignored."""
    columns = {name: [row[i] for row in table.rows] for i, name in enumerate(table.columns)}
    merge_names(columns)
    texts = [name for name, cells in columns.items() if any(isinstance(c, str) for c in cells)]
    relation = next((name for name in texts if _is_relation(name, columns[name])), None)
    if relation is None and len(texts) == 3 and texts[0] == "subject":
        relation = texts[1]
    ends = [name for name in texts if name != relation]
    ends = ends or [name for name, cells in columns.items() if is_label(name, cells)]
    if len(ends) < 2 or (len(ends) > 2 and relation is None):
        return []
    # Only names such as these say which end the relation starts at.
    directed = words_of(ends[0])[-1:] in (["subject"], ["source"], ["from"], ["start"], ["head"])
    found: list[_Node | _Link] = []
    for index in range(len(table.rows)):
        cells = [(name, columns[name][index]) for name in ends[:2]]
        nodes = [_Node(to_text(c), value_for_people(name, c)) for name, c in cells if c is not None]
        label = columns[relation][index] if relation else None
        text = "" if label is None else to_text(label)
        found += [_Link(nodes[0], nodes[1], text, directed)] if len(nodes) == 2 else nodes
    return found


def _is_relation(column: str, cells: Sequence[Cell]) -> bool:
    if _RELATION_WORDS.intersection(words_of(column)):
        return True
    return all(_RELATION_NAME.fullmatch(str(cell)) for cell in cells if cell is not None)


def _paths_in(cell: Cell) -> Iterator[list[Cell]]:
    if isinstance(cell, list):
        if len(cell) > 2 and isinstance(cell[0], dict) and _ARROW.fullmatch(str(cell[1])):
            yield cell
        else:
            yield from (path for item in cell for path in _paths_in(item))


def _nodes_in(cell: Cell) -> Iterator[_Node]:
    if isinstance(cell, list):
        yield from (node for item in cell for node in _nodes_in(item))
    elif isinstance(cell, dict) and ":type" not in cell:
        yield _node(cell)


def _type_of(column: str, cell: Cell) -> str | None:
    """Of a relationship, or as `type(r)` gives it."""
    if isinstance(cell, dict) and ":type" in cell:
        return to_text(cell[":type"])
    return cell if isinstance(cell, str) and _is_relation(column, [cell]) else None


def _node(cell: Cell) -> _Node:
    return _Node(to_text(cell), node_name(cell) if isinstance(cell, dict) else to_text(cell))
