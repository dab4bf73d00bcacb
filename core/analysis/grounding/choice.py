"""Chooses the few joined tables that account for the most of a question.

From each of the likeliest tables a set is grown, one table at a time, for as long as a table
explains more than it and its path cost. The best set is the choice. Its close rivals show where
the choice is unsure.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from core.analysis.grounding.lexicon import Mention
from core.analysis.grounding.paths import Paths

_SEEDS = 24
# A table that this many sets already hold would only grow one of them again.
_RETRIES = 2
_CANDIDATES = 120
_MOST_TABLES = 10
_TABLE_COST = 0.2
_STEP_COST = 0.08
_UNJOINED_COST = 0.55


@dataclass
class Choice:
    tables: dict[str, str] = field(default_factory=dict)
    """With the reason for each."""
    strengths: dict[int, float] = field(default_factory=dict)
    """How well each mention is explained, by its position."""
    worth: float = 0
    is_split: bool = False
    """Some of its tables cannot be joined to the others."""
    other_ways: list[str] = field(default_factory=list)
    """Tables on paths that are as short as those taken."""


class Chooser:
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

    def choices(self) -> list[Choice]:
        """Best first."""
        grown: list[Choice] = []
        for seed in self._candidates[:_SEEDS]:
            if sum(seed in choice.tables for choice in grown) < _RETRIES:
                grown.append(self._grow(seed))
        grown.sort(key=lambda choice: -round(choice.worth, 6))
        return grown[:1] + [choice for choice in grown[1:] if self._needs_its_seed(choice)]

    def _needs_its_seed(self, choice: Choice) -> bool:
        """Otherwise it is only another choice with a table too many."""
        seed, *others = choice.tables
        return not others or any(
            all(strength > self._clues[other].get(position, 0) for other in others)
            for position, strength in self._clues[seed].items()
            if self._mentions[position].is_telling
        )

    def _grow(self, seed: str) -> Choice:
        choice = Choice()
        self._add(choice, seed, self._reason(seed, choice))
        gains = {table: self.appeal[table] for table in self._candidates}
        while len(choice.tables) < _MOST_TABLES and (best := self._next(choice, gains)):
            self._join(choice, best)
        choice.worth += max(self._closeness.get(table, 0) for table in choice.tables)
        return choice

    def _next(self, choice: Choice, gains: dict[str, float]) -> str | None:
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

    def _join(self, choice: Choice, table: str) -> None:
        ways = self._paths.between(table, list(choice.tables), self.appeal)
        choice.worth -= _cost([len(way) - 1 for way in ways])
        choice.is_split |= not ways
        self._add(choice, table, self._reason(table, choice))
        for step in ways[0][1:-1] if ways else ():
            self._add(choice, step, f"it joins {table} to {ways[0][-1]}")
        steps = Counter(step for way in ways[1:] for step in way[1:-1])
        choice.other_ways += [step for step, _ in steps.most_common(3)]

    def _add(self, choice: Choice, table: str, reason: str) -> None:
        choice.worth += self._gain(table, choice)
        choice.tables[table] = reason
        for position, strength in self._clues[table].items():
            choice.strengths[position] = max(strength, choice.strengths.get(position, 0))

    def _gain(self, table: str, choice: Choice) -> float:
        known, gain = choice.strengths, 0.0
        for position, strength in self._clues[table].items():
            if (more := strength - known.get(position, 0)) > 0:
                gain += self._mentions[position].weight * more
        return gain

    def _reason(self, table: str, choice: Choice) -> str:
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
