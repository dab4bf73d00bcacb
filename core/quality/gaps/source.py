"""Reads a Cypher source into a snapshot, and writes the statement that would add a proposal."""

import re
from collections import deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from core.documents.passages import GraphSnapshot, SnapshotEdge, SnapshotNode
from core.sources.cypher.syntax import quote
from core.sources.quoting import literal
from core.sources.source import Source
from core.types.cells import Cell, to_text
from core.types.errors import AccessDenied, Refused
from core.types.schema import Link, Schema, TableSchema
from core.types.text import bare
from core.types.visibility import Visibility

if TYPE_CHECKING:
    from core.quality.gaps.ranking import Proposal

_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|key|code|number))$|[a-z](ID|Id|UUID|Key|Code|Number)$")

_PAGE = 10_000
_NAME_SAMPLE = 1_000
_DISTINCT_SHARE = 0.9

_KEYS_TRIED = 5
_KEY_CHARACTERS = 200


def plain_names(label: TableSchema) -> list[str]:
    """Those such as `name` or `productName`, which are a node's name even if several share it."""
    own = bare(label.name)
    wanted = ("name", f"{own}name", "title", f"{own}title", "displayname", "fullname")
    return [key for name in wanted for key in _simple(label) if bare(key) == name]


def other_names(label: TableSchema) -> list[str]:
    """Those such as `companyName` or `shipName`, which may belong to something else."""
    return [key for key in _simple(label) if bare(key).endswith("name")]


def likely_keys(label: TableSchema) -> list[str]:
    """Every text or whole number, the likeliest to be the label's key first."""
    own = ("id", f"{bare(label.name)}id")
    names = plain_names(label)
    return sorted(
        _simple(label),
        key=lambda key: (
            (key,) not in label.unique_keys,
            bare(key) not in own,
            key not in names,
            not _ID.search(key),
        ),
    )


def _simple(label: TableSchema) -> list[str]:
    return [c.name for c in label.columns if set(c.type.split(" | ")) <= {"STRING", "INTEGER"}]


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
) -> GraphSnapshot:
    """The schema's patterns take turns, so that a sample has some of each.

    Ids are the server's own, and good for this run only. A pattern that the access rules refuse,
    because some of its nodes also have a hidden label, is left out and makes this a sample.
    """
    reader = _GraphReader(source, schema, visibility)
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
    return GraphSnapshot(nodes, edges, sampled)


class _GraphReader:
    def __init__(self, source: Source, schema: Schema, visibility: Visibility) -> None:
        self._source = source
        self._visibility = visibility
        self._labels = {table.name: table for table in schema.tables if table.kind == "label"}
        self._naming: dict[str, tuple[str | None, str | None]] = {}
        self.nodes: dict[str, SnapshotNode] = {}
        self.edges: dict[SnapshotEdge, None] = {}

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
            self.edges[SnapshotEdge(start, link.relationship, end)] = None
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
            self.nodes[node] = SnapshotNode(unnamed if name in (None, "") else to_text(name), label)

    async def _shown(self, variable: str, label: str) -> list[str]:
        if label not in self._naming:
            table = self._labels.get(label, TableSchema(label, ()))
            self._naming[label] = await self._name_of(table), next(iter(likely_keys(table)), None)
        return [
            f"{f'{variable}.{quote(key)}' if key else 'null'} AS {variable}_{part}"
            for part, key in zip(("name", "key"), self._naming[label], strict=True)
        ]

    async def _name_of(self, label: TableSchema) -> str | None:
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


async def creating_cypher(
    proposal: "Proposal",
    graph: GraphSnapshot,
    source: Source,
    schema: Schema,
    visibility: Visibility,
) -> str:
    """`graph` is what `read_graph` gave. Each MATCH is checked to find its node and no other."""
    matches = []
    for variable, node in (("a", proposal.start), ("b", proposal.end)):
        name = graph.nodes[node].type
        label = next(
            (table for table in schema.tables if (table.kind, table.name) == ("label", name)),
            TableSchema(name, ()),
        )
        matches.append(await _match(variable, node, label, source, visibility))
    return "\n".join([*matches, f"MERGE (a)-[:{quote(proposal.relation)}]->(b)"])


async def is_stated(
    proposal: "Proposal", graph: GraphSnapshot, source: Source, visibility: Visibility
) -> bool:
    """Whether the source has it after all, which can happen when `graph` is a sample."""
    start, end = (quote(graph.nodes[node].type) for node in (proposal.start, proposal.end))
    result = await source.query(
        f"MATCH (a:{start})-[:{quote(proposal.relation)}]->(b:{end}) "
        "WHERE elementId(a) = $a AND elementId(b) = $b RETURN 1 LIMIT 1",
        visibility,
        {"a": proposal.start, "b": proposal.end},
    )
    return bool(result.rows)


async def _match(
    variable: str, node: str, label: TableSchema, source: Source, visibility: Visibility
) -> str:
    head = f"MATCH ({variable}:{quote(label.name)}"
    by_id = f"{head}) WHERE elementId({variable}) = {literal(node, 'cypher')}"
    for key in map(quote, likely_keys(label)[:_KEYS_TRIED]):
        try:
            values = await source.query(f"{by_id} RETURN {variable}.{key}", visibility)
            value = values.rows[0][0] if values.rows else None
            if not isinstance(value, str | int) or len(str(value)) > _KEY_CHARACTERS:
                continue
            by_key = f"{head} {{{key}: {literal(value, 'cypher')}}})"
            found = await source.query(f"{by_key} RETURN elementId({variable}) LIMIT 2", visibility)
        except Refused:
            # Another label of these nodes hides the property, or the guard declines its text.
            continue
        if found.rows == ((node,),) and not found.truncated:
            return by_key
    return by_id
