"""Chooses the joined tables that account for most of a question, and others that it may need."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

from core.grounding.lexicon import Mention
from core.types.schema import Schema

_LONGEST_PATH = 5
_PATHS_COMPARED = 30
_TABLES_REMEMBERED = 500

_SEEDS = 24
# A table that this many sets already hold would only grow one of them again.
_RETRIES = 2
_CANDIDATES = 120
_MOST_TABLES = 10
_TABLE_COST = 0.2
_STEP_COST = 0.08
_UNJOINED_COST = 0.55

_MOST = 40
# A set that falls short of the best by this much is discarded. The more tables a schema has,
# the more often a wrong set wins by chance, so the margin grows with the logarithm of their number.
_RIVAL_MARGIN = 0.35
_CLOSE_SECOND = 0.3
_EXPLAINED = 0.45
_DOUBT_WHEN_SPLIT = 0.5
_NAMED = 0.75
_FEW = 4
# The odds that a table needs, where the chosen ones explain every word and where they explain none.
_BAR_WHEN_SURE = 0.45
_BAR_WHEN_LOST = 0.05


class Paths:
    """The shortest ways between tables, along a schema's links."""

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


@dataclass
class TableChoice:
    """A set of joined tables, and how much of a question it accounts for."""

    tables: dict[str, str] = field(default_factory=dict)
    """With the reason for each."""
    strengths: dict[int, float] = field(default_factory=dict)
    """How well each mention is explained, by its position."""
    worth: float = 0
    is_split: bool = False
    """Some of its tables cannot be joined to the others."""
    other_ways: list[str] = field(default_factory=list)
    """Tables on paths that are as short as those taken."""


class TableChooser:
    """Chooses the few joined tables that account for most of a question.

    It grows a set from each of the likeliest tables, for as long as another table explains more
    than it and its path cost. The best set is the choice, and close rivals show where it is unsure.
    """

    def __init__(self, mentions: Sequence[Mention], paths: Paths, closeness: Mapping[str, float]):
        """`closeness` is a bonus for tables whose meaning is near that of the whole question."""
        self._mentions = mentions
        self._paths = paths
        self._closeness = closeness
        self._clues: dict[str, dict[int, float]] = defaultdict(dict)
        appeal: dict[str, float] = defaultdict(float, closeness)
        for position, mention in enumerate(mentions):
            for table, clue in mention.clues.items():
                self._clues[table][position] = clue.strength
                appeal[table] += mention.weight * clue.strength
        ranked = sorted(appeal, key=lambda table: (-appeal[table], table))
        self.appeal = {table: appeal[table] for table in ranked}
        """What each table would explain alone, best first."""
        self._candidates = ranked[:_CANDIDATES]

    def choices(self) -> list[TableChoice]:
        """Best first."""
        grown: list[TableChoice] = []
        for seed in self._candidates[:_SEEDS]:
            if sum(seed in choice.tables for choice in grown) < _RETRIES:
                grown.append(self._grow(seed))
        grown.sort(key=lambda choice: -round(choice.worth, 6))
        return grown[:1] + [choice for choice in grown[1:] if self._needs_its_seed(choice)]

    def _needs_its_seed(self, choice: TableChoice) -> bool:
        """Otherwise it is only another choice with a table too many."""
        seed, *others = choice.tables
        return not others or any(
            all(strength > self._clues[other].get(position, 0) for other in others)
            for position, strength in self._clues[seed].items()
            if self._mentions[position].is_telling
        )

    def _grow(self, seed: str) -> TableChoice:
        choice = TableChoice()
        self._add(choice, seed, self._reason(seed, choice))
        gains = {table: self.appeal[table] for table in self._candidates}
        while len(choice.tables) < _MOST_TABLES and (best := self._next(choice, gains)):
            self._join(choice, best)
        choice.worth += max(self._closeness.get(table, 0) for table in choice.tables)
        return choice

    def _next(self, choice: TableChoice, gains: dict[str, float]) -> str | None:
        """The table that profits the set most. Of equals, the more appealing."""
        reach = [self._paths.distances(table) for table in choice.tables]
        profits: dict[str, float] = {}
        most = 0.0
        # A table's gain only shrinks as the set grows, so its last one tells if it can still win.
        for table in sorted(gains, key=gains.__getitem__, reverse=True):
            if gains[table] - _TABLE_COST < most:
                break
            gains[table] = self._gain(table, choice)
            if gains[table] > _TABLE_COST:
                profits[table] = gains[table] - _cost([d[table] for d in reach if table in d])
                most = max(most, profits[table])
        best = (table for table, profit in profits.items() if profit == most > 0)
        return min(best, key=self._candidates.index, default=None)

    def _join(self, choice: TableChoice, table: str) -> None:
        ways = self._paths.between(table, list(choice.tables), self.appeal)
        choice.worth -= _cost([len(way) - 1 for way in ways])
        choice.is_split |= not ways
        self._add(choice, table, self._reason(table, choice))
        for step in ways[0][1:-1] if ways else ():
            self._add(choice, step, f"it joins {table} to {ways[0][-1]}")
        steps = Counter(step for way in ways[1:] for step in way[1:-1])
        choice.other_ways += [step for step, _ in steps.most_common(3)]

    def _add(self, choice: TableChoice, table: str, reason: str) -> None:
        choice.worth += self._gain(table, choice)
        choice.tables[table] = reason
        for position, strength in self._clues[table].items():
            choice.strengths[position] = max(strength, choice.strengths.get(position, 0))

    def _gain(self, table: str, choice: TableChoice) -> float:
        known, gain = choice.strengths, 0.0
        for position, strength in self._clues[table].items():
            if (more := strength - known.get(position, 0)) > 0:
                gain += self._mentions[position].weight * more
        return gain

    def _reason(self, table: str, choice: TableChoice) -> str:
        gains = {
            position: self._mentions[position].weight * more
            for position, strength in self._clues[table].items()
            if (more := strength - choice.strengths.get(position, 0)) > 0
        }
        best = sorted(gains, key=gains.__getitem__, reverse=True)
        telling = best[:1] + [position for position in best[1:] if gains[position] > _TABLE_COST]
        reasons = dict.fromkeys(self._mentions[p].clues[table].reason for p in telling)
        return ", and ".join(list(reasons)[:2]) or "it is close to the question in meaning"


def _cost(distances: list[int]) -> float:
    return _TABLE_COST + _STEP_COST * (min(distances) - 1) if distances else _UNJOINED_COST


def _doubt(mentions: Sequence[Mention], choice: TableChoice) -> float:
    """The share of the question's telling words that the chosen tables leave unexplained."""
    telling = [position for position, mention in enumerate(mentions) if mention.is_telling]
    missed = sum(choice.strengths.get(position, 0) < _EXPLAINED for position in telling)
    return missed / len(telling) if telling else 1


def nearby_tables(
    schema: Schema,
    paths: Paths,
    mentions: Sequence[Mention],
    choices: Sequence[TableChoice],
    closeness: Mapping[str, float],
) -> list[str]:
    """Best first. `choices` starts with the one that was taken."""
    best = choices[0]
    unsure = max(_doubt(mentions, best), _DOUBT_WHEN_SPLIT * best.is_split)
    odds: dict[str, float] = defaultdict(float)
    margin = _RIVAL_MARGIN * math.log(len(schema.tables) + 2)
    for rival in choices:
        for table in rival.tables:
            odds[table] = max(odds[table], 1 - (best.worth - rival.worth) / margin)
    for table in best.other_ways:
        odds[table] = max(odds[table], 0.5)
    for table, bonus in closeness.items():
        odds[table] += bonus
    for table, share in _neighbour_odds(paths, mentions, best).items():
        odds[table] += share
    for mention in mentions:
        # A word may have been read as the wrong table, so those that it names outright stay near.
        named = [table for table, clue in mention.clues.items() if clue.strength >= _NAMED]
        for table in named if len(named) <= _FEW else ():
            odds[table] = max(odds[table], _BAR_WHEN_SURE)
    if unsure == 1:
        # With nothing to go by, the tables that others refer to say the most about a source.
        for name in schema.by_name:
            odds[name] += _BAR_WHEN_LOST + min(len(paths.neighbours(name)), 10) / 100
    bar = _BAR_WHEN_SURE - (_BAR_WHEN_SURE - _BAR_WHEN_LOST) * unsure**0.4
    likely = [table for table in odds if round(odds[table] - bar, 6) >= 0]
    return sorted((t for t in likely if t not in best.tables), key=lambda t: -odds[t])[:_MOST]


def _neighbour_odds(
    paths: Paths, mentions: Sequence[Mention], best: TableChoice
) -> dict[str, float]:
    odds: dict[str, float] = defaultdict(float)
    for table in best.tables:
        # One of two is likelier than one of twenty, and a parent has the name behind an id.
        for base, group in ((0.1, paths.neighbours(table)), (0.15, paths.parents(table))):
            for neighbour in group:
                odds[neighbour] = max(odds[neighbour], base + 0.3 / len(group))
    for neighbour in odds:
        rivalling = (
            mention.weight * clue.strength
            for position, mention in enumerate(mentions)
            if (clue := mention.clues.get(neighbour))
            and clue.strength > best.strengths.get(position, 0) - _CLOSE_SECOND
        )
        odds[neighbour] += 0.5 * max(rivalling, default=0)
        parents = paths.parents(neighbour)
        if len(parents) == 2 and all(parent in best.tables for parent in parents):
            # It is another way between two chosen tables.
            odds[neighbour] += 0.3
    return odds
