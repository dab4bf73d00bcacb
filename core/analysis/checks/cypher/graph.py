"""What the schema knows of a query's nodes and relationships, and probes to confirm it."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from core.analysis.checks.cypher.outline import Entity, Hop, Outline, Read
from core.analysis.checks.cypher.rows import same_rows
from core.analysis.checks.inspection import Inspection
from core.sources.cypher.places import Kind
from core.sources.cypher.quoting import every, quote
from core.sources.result import Result
from core.sources.schema import Link

_LONGEST_ROUTE = 4
_ROUTES_TRIED = 5_000


class Step(NamedTuple):
    link: Link
    forward: bool

    @property
    def target(self) -> str:
        return self.link.end if self.forward else self.link.start

    def arrow(self, variable: str = "", rest: str = "") -> str:
        body = f"-[{variable}:{quote(self.link.relationship)}{rest}]-"
        return f"{body}>" if self.forward else f"<{body}"


Route = tuple[Step, ...]


class Graph:
    def __init__(self, outline: Outline, inspection: Inspection) -> None:
        self.outline = outline
        self.inspection = inspection
        self.links = [link for link in inspection.schema.links if link.relationship]
        self._tables = {(table.kind, table.name): table for table in inspection.schema.tables}
        self._answers: dict[str, Result | None] = {}

    def names(self, kind: Kind) -> list[str]:
        return [name for its_kind, name in self._tables if its_kind == kind]

    def is_known(self, entity: Entity) -> bool:
        return all((entity.kind, name) in self._tables for name in entity.names)

    def types(self, kind: Kind, name: str) -> dict[str, str]:
        """The type of each property."""
        table = self._tables.get((kind, name))
        return {column.name: column.type for column in table.columns} if table else {}

    def unique_keys(self, label: str) -> tuple[tuple[str, ...], ...]:
        table = self._tables.get(("label", label))
        return table.unique_keys if table else ()

    def candidates(self, entity: Entity, without: Hop | None = None) -> set[str]:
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

    def name_of(self, entity: Entity) -> str | None:
        names = self.candidates(entity)
        return min(names) if len(names) == 1 and self.is_known(entity) else None

    def keys(self, entity: Entity) -> set[str]:
        return {key for name in self.candidates(entity) for key in self.types(entity.kind, name)}

    def type_of(self, read: Read) -> str:
        """Empty unless all that the entity may be agree."""
        entity = read.entity
        found = {self.types(entity.kind, name).get(read.key) for name in self.candidates(entity)}
        types = [name for name in found if name]
        return types[0] if len(types) == 1 else ""

    def steps(self, left: Collection[str], right: Collection[str] = ()) -> list[Step]:
        """Every way from one of some labels to one of others. No labels stand for any."""
        return [
            Step(link, forward)
            for link in self.links
            for forward, near, far in ((True, link.start, link.end), (False, link.end, link.start))
            if (not left or near in left) and (not right or far in right)
        ]

    def fitting(self, hop: Hop, left: Collection[str], right: Collection[str]) -> list[Step]:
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

    async def probe(self, query: str) -> Result | None:
        if query not in self._answers:
            self._answers[query] = await self.inspection.probe(query)
        return self._answers[query]

    async def has(self, pattern: str, condition: str = "") -> bool | None:
        """Whether anything matches. None if the probe failed, which proves nothing."""
        where = f" WHERE {condition}" if condition else ""
        found = await self.probe(f"MATCH {pattern}{where} RETURN 1 AS found LIMIT 1")
        return None if found is None else bool(found.rows)

    async def lacks(self, pattern: str, condition: str = "") -> bool:
        return await self.has(pattern, condition) is False

    async def gives(self, query: str, result: Result) -> bool:
        """Whether another query is known to give the same answer."""
        other = await self.probe(query)
        return other is not None and same_rows(other.rows, result.rows)

    def pattern(self, entity: Entity) -> str | None:
        """A pattern that binds `n` to all that an entity may be."""
        names = self.candidates(entity)
        return every(entity.kind, *names) if names else None

    def _walks(self, seen: tuple[str, ...], end: str, route: Route) -> Iterator[Route]:
        for step in self.steps(seen[-1:]):
            if step.target not in seen:
                yield (*route, step)
                if step.target != end and len(seen) < _LONGEST_ROUTE:
                    yield from self._walks((*seen, step.target), end, (*route, step))


def drawn(route: Route, arrows: Collection[str] = ()) -> str:
    """What stands between a route's first node and its last."""
    nodes = [f"(:{quote(step.target)})" for step in route[:-1]]
    pairs = zip(arrows or [step.arrow() for step in route], [*nodes, ""], strict=True)
    return "".join(arrow + node for arrow, node in pairs)


def shown(link: Link) -> str:
    return f"(:{quote(link.start)}){Step(link, True).arrow()}(:{quote(link.end)})"
