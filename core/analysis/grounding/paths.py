"""The ways from one table to another along a schema's links."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice

from core.sources.schema import Schema

_LONGEST_PATH = 5
_PATHS_COMPARED = 30
_TABLES_REMEMBERED = 500


class Paths:
    def __init__(self, schema: Schema) -> None:
        self._points_to = {(link.start, link.end) for link in schema.links}
        self._relationships = {link.relationship for link in schema.links}
        neighbours: dict[str, dict[str, None]] = defaultdict(dict)
        for link in schema.links:
            pairs = [(link.start, link.end)]
            if link.relationship:
                pairs += [(link.relationship, link.start), (link.relationship, link.end)]
            for one, other in pairs:
                neighbours[one][other] = neighbours[other][one] = None
        self._neighbours = {name: tuple(found) for name, found in neighbours.items()}
        self.distances = lru_cache(_TABLES_REMEMBERED)(self._distances)

    def neighbours(self, table: str) -> tuple[str, ...]:
        return self._neighbours.get(table, ())

    def parents(self, table: str) -> list[str]:
        return [other for other in self.neighbours(table) if (table, other) in self._points_to]

    def between(self, start: str, ends: list[str], appeal: Mapping[str, float]) -> list[list[str]]:
        """The shortest paths to the nearest of `ends`, best first."""
        distances = self.distances(start)
        nearest = min((distances[end] for end in ends if end in distances), default=None)
        paths = [
            path
            for end in ends
            if nearest is not None and distances.get(end) == nearest
            for path in islice(self._back_from(end, distances), _PATHS_COMPARED)
        ]
        return sorted(paths, key=lambda p: (self._detours(p), -sum(appeal.get(t, 0) for t in p)))

    def _distances(self, start: str) -> dict[str, int]:
        distances, edge = {start: 0}, [start]
        for distance in range(1, _LONGEST_PATH + 1):
            edge = list({n for table in edge for n in self.neighbours(table) if n not in distances})
            distances |= dict.fromkeys(edge, distance)
        return distances

    def _back_from(self, table: str, distances: Mapping[str, int]) -> Iterator[list[str]]:
        if distances[table] == 0:
            yield [table]
            return
        for step in self.neighbours(table):
            if distances.get(step) == distances[table] - 1:
                yield from ([*path, table] for path in self._back_from(step, distances))

    def _detours(self, path: list[str]) -> int:
        """Two tables that merely point at a third, as at an address, are seldom related by it."""
        return sum(
            middle in self._relationships or {(before, middle), (after, middle)} <= self._points_to
            for before, middle, after in zip(path, path[1:], path[2:], strict=False)
        )
