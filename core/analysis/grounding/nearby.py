"""The tables that a question may need beyond the chosen ones."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from core.analysis.grounding.choice import Choice
from core.analysis.grounding.lexicon import Mention
from core.analysis.grounding.paths import Paths
from core.sources.schema import Schema

_MOST = 40
# A set that falls short of the best by this much has no odds left. The more tables a schema has,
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


def _doubt(mentions: Sequence[Mention], choice: Choice) -> float:
    """The share of the question's telling words that the chosen tables leave unexplained."""
    telling = [position for position, mention in enumerate(mentions) if mention.is_telling]
    missed = sum(choice.strengths.get(position, 0) < _EXPLAINED for position in telling)
    return missed / len(telling) if telling else 1


def nearby_tables(
    schema: Schema,
    paths: Paths,
    mentions: Sequence[Mention],
    choices: Sequence[Choice],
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


def _neighbour_odds(paths: Paths, mentions: Sequence[Mention], best: Choice) -> dict[str, float]:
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
