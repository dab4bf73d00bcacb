"""What a Cypher check is given: a parsed query, what the schema says of it, and probes."""

from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from typing import NamedTuple

from core.checks.check import Inspection, Row
from core.checks.cypher.parsing.outline import Element, Hop, PropertyRead
from core.checks.cypher.parsing.reader import read_outline
from core.checks.cypher.parsing.text import Edit, QueryText
from core.sources.cypher.footprint import Kind
from core.sources.cypher.syntax import arrow, every, one_of, quote
from core.sources.result import Result
from core.types.schema import Link

_LONGEST_ROUTE = 4
_ROUTES_TRIED = 5_000
_LINKS_SHOWN = 3


class RouteStep(NamedTuple):
    """A link of the schema, followed with its arrow or against it."""

    link: Link
    forward: bool

    @property
    def target(self) -> str:
        return self.link.end if self.forward else self.link.start

    def arrow(self) -> str:
        body = f"-[:{quote(self.link.relationship)}]-"
        return f"{body}>" if self.forward else f"<{body}"


Route = tuple[RouteStep, ...]


class AbsentHop(NamedTuple):
    """A hop that matches nothing, with the labels on either side."""

    hop: Hop
    pattern: str
    left: set[str]
    right: set[str]
    reverse: Link | None
    """The link that it would match if its arrow were turned."""


class CypherQuery:
    """A Cypher query that is being checked."""

    language = "cypher"

    def __init__(self, text: str, inspection: Inspection, result: Result | None = None) -> None:
        self.outline = read_outline(QueryText(text))
        self.inspection = inspection
        self.result = result
        """None before the query has run."""
        self.links = [link for link in inspection.schema.links if link.relationship]
        self._tables = {(table.kind, table.name): table for table in inspection.schema.tables}

    @property
    def rows(self) -> Sequence[Row]:
        return self.result.rows if self.result else ()

    def names(self, kind: Kind) -> list[str]:
        return [name for its_kind, name in self._tables if its_kind == kind]

    def is_known(self, entity: Element) -> bool:
        return all((entity.kind, name) in self._tables for name in entity.names)

    def types(self, kind: Kind, name: str) -> dict[str, str]:
        """The type of each property."""
        table = self._tables.get((kind, name))
        return {column.name: column.type for column in table.columns} if table else {}

    def unique_keys(self, label: str) -> tuple[tuple[str, ...], ...]:
        table = self._tables.get(("label", label))
        return table.unique_keys if table else ()

    def candidates(self, entity: Element, without: Hop | None = None) -> set[str]:
        """Its labels or types: as given, or as its hops imply. Empty if nothing tells."""
        if entity.names:
            return entity.names
        implied = []
        for hop in self.outline.hops:
            members = (hop.left, hop.relationship, hop.right)
            if hop is without or hop.pattern.repeated or entity not in members:
                continue
            if without is not None and not (hop.left.names or hop.right.names):
                continue
            steps = self.fitting(hop, hop.left.names, hop.right.names)
            if entity is hop.relationship:
                implied.append({step.link.relationship for step in steps})
            else:
                far = entity is hop.right
                implied.append({s.link.end if s.forward == far else s.link.start for s in steps})
        return set.intersection(*implied) if implied else set()

    def name_of(self, entity: Element) -> str | None:
        names = self.candidates(entity)
        return min(names) if len(names) == 1 and self.is_known(entity) else None

    def keys(self, entity: Element) -> set[str]:
        return {key for name in self.candidates(entity) for key in self.types(entity.kind, name)}

    def type_of(self, read: PropertyRead) -> str:
        """A property's type. Empty unless all of the entity's possible labels agree on it."""
        entity = read.entity
        found = {self.types(entity.kind, name).get(read.key) for name in self.candidates(entity)}
        types = [name for name in found if name]
        return types[0] if len(types) == 1 else ""

    def steps(self, left: Collection[str], right: Collection[str] = ()) -> list[RouteStep]:
        """Every link from a label on the left to one on the right. An empty side means any."""
        return [
            RouteStep(link, forward)
            for link in self.links
            for forward, near, far in ((True, link.start, link.end), (False, link.end, link.start))
            if (not left or near in left) and (not right or far in right)
        ]

    def fitting(self, hop: Hop, left: Collection[str], right: Collection[str]) -> list[RouteStep]:
        types, direction = hop.relationship.names, hop.pattern.direction
        return [
            step
            for step in self.steps(left, right)
            if (not types or step.link.relationship in types)
            and direction in ("either", "right" if step.forward else "left")
        ]

    def routes(self, start: str, end: str) -> list[Route]:
        """The short ways between two labels that pass no label twice. Empty if too many."""
        found = []
        for tried, route in enumerate(self._walks((start,), end, ())):
            if tried == _ROUTES_TRIED:
                return []
            if route[-1].target == end:
                found.append(route)
        return found

    def connection(self, left: Collection[str], right: Collection[str]) -> str:
        """A sentence, after a space, on how the graph connects two labels. Empty if it does not."""
        if not (left and right):
            return ""
        if links := dict.fromkeys(shown(step.link) for step in self.steps(left, right)):
            return f" It has {', '.join(list(links)[:_LINKS_SHOWN])}."
        if not (routes := self.routes(min(left), min(right))):
            return ""
        steps = "".join(f"{s.arrow()}(:{quote(s.target)})" for s in min(routes, key=len))
        return f" They are connected by (:{quote(min(left))}){steps}."

    async def absent_hops(self) -> AsyncIterator[AbsentHop]:
        """The hops between real labels, with real types, that match nothing in the graph."""
        for hop in self.outline.hops:
            if hop.pattern.repeated or not all(
                map(self.is_known, (hop.left, hop.relationship, hop.right))
            ):
                continue
            left, right = self.candidates(hop.left, hop), self.candidates(hop.right, hop)
            types = hop.relationship.names
            pattern = (
                f"({one_of(left)}){arrow(one_of(types), hop.pattern.direction)}({one_of(right)})"
            )
            # The schema is read from a sample, so the graph is asked too.
            if not self.fitting(hop, left, right) and await self.lacks(pattern):
                links = (step.link for step in self.steps(left, right))
                reverse = next(
                    (one for one in links if not types or one.relationship in types), None
                )
                yield AbsentHop(hop, pattern, left, right, reverse)

    async def has(self, pattern: str, condition: str = "") -> bool | None:
        """Whether anything matches. None if the probe failed, which proves nothing."""
        where = f" WHERE {condition}" if condition else ""
        found = await self.inspection.probe(f"MATCH {pattern}{where} RETURN 1 AS found LIMIT 1")
        return None if found is None else bool(found.rows)

    async def lacks(self, pattern: str, condition: str = "") -> bool:
        return await self.has(pattern, condition) is False

    async def rows_with(self, *edits: Edit) -> Sequence[Row] | None:
        """The rows of the query with these edits. None if there is no answer.

        They show whether a fault affects the answer. The edited query is never the answer.
        """
        result = await self.inspection.probe(self.outline.text.edited(edits))
        return result.rows if result else None

    def pattern(self, entity: Element) -> str | None:
        """A pattern that binds `n` to all that an entity may be."""
        names = self.candidates(entity)
        return every(entity.kind, *names) if names else None

    def _walks(self, seen: tuple[str, ...], end: str, route: Route) -> Iterator[Route]:
        for step in self.steps(seen[-1:]):
            if step.target not in seen:
                yield (*route, step)
                if step.target != end and len(seen) < _LONGEST_ROUTE:
                    yield from self._walks((*seen, step.target), end, (*route, step))


def shown(link: Link) -> str:
    return f"(:{quote(link.start)}){RouteStep(link, True).arrow()}(:{quote(link.end)})"
