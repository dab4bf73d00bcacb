"""A Cypher source as a snapshot, read through its guard and its access rules."""

from collections import deque
from dataclasses import dataclass, field

from core.cells import Cell, to_text
from core.errors import AccessDenied
from core.knowledge.gaps.properties import likely_keys, other_names, plain_names
from core.knowledge.snapshot import Edge, Node, Snapshot
from core.sources.cypher.quoting import quote
from core.sources.schema import Link, Schema, Table
from core.sources.source import Source
from core.sources.visibility import Visibility

_PAGE = 10_000
_NAME_SAMPLE = 1_000
_DISTINCT_SHARE = 0.9


@dataclass
class _Cursor:
    link: Link
    rows: int = 0
    pages: int = 0
    pairs: set[tuple[str, str]] = field(default_factory=set)

    @property
    def match(self) -> str:
        start, end = quote(self.link.start), quote(self.link.end)
        return f"MATCH (a:{start})-[:{quote(self.link.relationship)}]->(b:{end})"


async def read_graph(
    source: Source, schema: Schema, visibility: Visibility, most_edges: int
) -> Snapshot:
    """The schema's patterns take turns, so that a sample has some of each.

    Ids are the server's own, and good for this run only. A pattern that the access rules refuse,
    because some of its nodes also have a hidden label, is left out and makes this a sample.
    """
    reader = _Reader(source, schema, visibility)
    waiting = deque(_Cursor(link) for link in schema.links)
    refusals: list[AccessDenied] = []
    skipped = False
    # The one edge too many tells that there are more.
    while waiting and (room := most_edges + 1 - len(reader.edges)) > 0:
        size = min(_PAGE, max(room // len(waiting), most_edges // 100, 1), room)
        cursor = waiting.popleft()
        try:
            if await reader.read_page(cursor, size):
                waiting.append(cursor)
            elif cursor.pages > 1:
                skipped |= await reader.has_skipped(cursor)
        except AccessDenied as refusal:
            refusals.append(refusal)
    if refusals and not reader.edges:
        raise refusals[0]
    edges = list(reader.edges)[:most_edges]
    nodes = {node: reader.nodes[node] for edge in edges for node in (edge.start, edge.end)}
    sampled = skipped or bool(refusals) or len(reader.edges) > most_edges
    return Snapshot(nodes, edges, sampled)


class _Reader:
    def __init__(self, source: Source, schema: Schema, visibility: Visibility) -> None:
        self._source = source
        self._visibility = visibility
        self._labels = {table.name: table for table in schema.tables if table.kind == "label"}
        self._naming: dict[str, tuple[str | None, str | None]] = {}
        self.nodes: dict[str, Node] = {}
        self.edges: dict[Edge, None] = {}

    async def read_page(self, cursor: _Cursor, size: int) -> bool:
        """Whether there may be more. Pages are not sorted: that would cost a whole scan each."""
        link = cursor.link
        shown = [*await self._shown("a", link.start), *await self._shown("b", link.end)]
        result = await self._source.query(
            f"{cursor.match} WITH a, b SKIP $skip LIMIT $size "
            f"RETURN elementId(a) AS a_id, elementId(b) AS b_id, {', '.join(shown)}",
            self._visibility,
            {"skip": cursor.rows, "size": size},
        )
        for start_id, end_id, start_name, start_key, end_name, end_key in result.rows:
            start, end = str(start_id), str(end_id)
            cursor.pairs.add((start, end))
            self._keep(start, link.start, start_name, start_key)
            self._keep(end, link.end, end_name, end_key)
            self.edges[Edge(start, link.relationship, end)] = None
        cursor.rows += len(result.rows)
        cursor.pages += 1
        return result.truncated or len(result.rows) == size

    async def has_skipped(self, cursor: _Cursor) -> bool:
        """A write between two pages can shift them, so that an edge is in neither."""
        result = await self._source.query(
            f"{cursor.match} WITH DISTINCT a, b RETURN count(*)", self._visibility
        )
        return result.rows != ((len(cursor.pairs),),)

    def _keep(self, node: str, label: str, name: Cell, key: Cell) -> None:
        # A node with several labels goes by the first in the alphabet.
        if node not in self.nodes or label < self.nodes[node].type:
            unnamed = f"{label} {node if key is None else to_text(key)}"
            self.nodes[node] = Node(unnamed if name in (None, "") else to_text(name), label)

    async def _shown(self, variable: str, label: str) -> list[str]:
        if label not in self._naming:
            table = self._labels.get(label, Table(label, ()))
            self._naming[label] = await self._name_of(table), next(iter(likely_keys(table)), None)
        return [
            f"{f'{variable}.{quote(key)}' if key else 'null'} AS {variable}_{part}"
            for part, key in zip(("name", "key"), self._naming[label], strict=True)
        ]

    async def _name_of(self, label: Table) -> str | None:
        if names := plain_names(label):
            return names[0]
        for key in other_names(label):
            result = await self._source.query(
                f"MATCH (n:{quote(label.name)}) WITH n.{quote(key)} AS name LIMIT {_NAME_SAMPLE} "
                f"RETURN count(DISTINCT name) >= count(*) * {_DISTINCT_SHARE}",
                self._visibility,
            )
            if result.rows and result.rows[0][0]:
                return key
        return None
