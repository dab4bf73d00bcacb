"""The tables that a question may need beyond the chosen ones."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from core.analysis.grounding.choice import Choice
from core.analysis.grounding.lexicon import Mention
from core.analysis.grounding.paths import Paths
from core.sources.schema import Schema

_MOST = 40
_RIVAL_MARGIN = 0.6
_EXPLAINED = 0.45
# The odds that a table needs, where the chosen ones explain every word and where they explain none.
_BAR_WHEN_SURE = 0.45
_BAR_WHEN_LOST = 0.05


def doubt(mentions: Sequence[Mention], choice: Choice) -> float:
    """The share of the question's telling words that the chosen tables leave unexplained."""
    telling = [position for position, mention in enumerate(mentions) if mention.weight == 1]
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
    unsure = doubt(mentions, best)
    odds: dict[str, float] = defaultdict(float)
    for rival in choices:
        for table in rival.tables:
            odds[table] = max(odds[table], 1 - (best.worth - rival.worth) / (2 * _RIVAL_MARGIN))
    for table in best.other_ways:
        odds[table] = max(odds[table], 0.5)
    for table, bonus in closeness.items():
        odds[table] += bonus
    for table, share in _neighbour_odds(paths, mentions, best).items():
        odds[table] += share
    if unsure == 1:
        # With nothing to go by, the tables that others refer to say the most about a source.
        for name in schema.by_name:
            odds[name] += _BAR_WHEN_LOST + min(len(paths.neighbours(name)), 10) / 100
    bar = _BAR_WHEN_SURE - (_BAR_WHEN_SURE - _BAR_WHEN_LOST) * unsure**0.5
    likely = [table for table in odds if round(odds[table] - bar, 6) >= 0]
    return sorted((t for t in likely if t not in best.tables), key=lambda t: -odds[t])[:_MOST]


def _neighbour_odds(paths: Paths, mentions: Sequence[Mention], best: Choice) -> dict[str, float]:
    odds: dict[str, float] = defaultdict(float)
    for table in best.tables:
        neighbours = paths.neighbours(table)
        for neighbour in neighbours:
            # One of two neighbours is likelier than one of twenty.
            odds[neighbour] = max(odds[neighbour], 0.1 + 0.3 / len(neighbours))
    for neighbour in odds:
        odds[neighbour] += 0.5 * max(
            (m.weight * m.clues[neighbour].strength for m in mentions if neighbour in m.clues),
            default=0,
        )
    return odds
