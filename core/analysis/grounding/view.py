"""A source as one audience sees it, arranged so that a question is grounded quickly."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from core.analysis.context_file import Definition
from core.analysis.grounding.annotation import Annotated
from core.analysis.grounding.choice import Choice, Chooser
from core.analysis.grounding.definitions import places_in, used_definitions
from core.analysis.grounding.grounding import Grounding, ValueMatch
from core.analysis.grounding.lexicon import Clue, Lexicon, Mention
from core.analysis.grounding.nearby import nearby_tables
from core.analysis.grounding.paths import Paths
from core.analysis.grounding.secrecy import all_names
from core.analysis.grounding.value_lookup import VisibleValues
from core.analysis.grounding.value_matching import Sighting, sightings
from core.analysis.words import terms
from core.sources.schema import Link

_MOST_VALUES = 12
_PLACES_PER_PHRASE = 2
# Enough to be chosen, but after the tables that the question itself names.
_EARLIER_WEIGHT = 0.6
# A mention that is this strong counts as a whole word in the score.
_FULLY_EXPLAINED = 0.75


@dataclass
class Evidence:
    """What a question's words point to, before any table is chosen."""

    words: dict[str, Mention]
    needs: list[Mention]
    """Tables that a definition or the last query brings in. They are not words of the question."""
    sightings: list[Sighting]
    definitions: dict[str, Definition]
    closeness: Mapping[str, float] = field(default_factory=dict)


class View:
    def __init__(self, annotated: Annotated, values: VisibleValues) -> None:
        self.schema = annotated.schema
        self.values = values
        self.description = annotated.description
        self._annotated = annotated
        self._names = all_names(self.schema)
        self._lexicon = Lexicon(annotated)
        self._paths = Paths(self.schema)

    def evidence(self, question: str, earlier: Iterable[str]) -> Evidence:
        words = self._lexicon.mentions(question)
        seen = sightings(question, self.values)
        for sighting in seen:
            _add_sighting(words, sighting)
        definitions = used_definitions(question, self._annotated.definitions)
        needs: dict[str, Clue] = {}
        for term, definition in definitions.items():
            for table, column in places_in(definition, self._names):
                clue = needs.setdefault(table, Clue(1, f'"{term}" is defined by it', column))
                for stem in terms(" ".join([term, *definition.synonyms])).keys() & words.keys():
                    words[stem].add(table, clue)
        needed = [Mention("", clues={table: clue}) for table, clue in needs.items()]
        needed += [
            Mention("", _EARLIER_WEIGHT, {table: Clue(1, "the last query used it")})
            for table in earlier
            if table in self.schema.by_name
        ]
        return Evidence(words, needed, seen, definitions)

    def ground(self, evidence: Evidence) -> Grounding:
        mentions = [*evidence.words.values(), *evidence.needs]
        choices = Chooser(mentions, self._paths, evidence.closeness).choices() or [Choice()]
        best = choices[0]
        tables = best.tables | dict(self._graph_parts(best.tables))
        nearby = nearby_tables(self.schema, self._paths, mentions, choices, evidence.closeness)
        values = _values(evidence, tables)
        touched = {(t, clue.column) for m in mentions for t, clue in m.clues.items() if clue.column}
        return Grounding(
            schema=self.schema,
            tables=tables,
            nearby=tuple(name for name in nearby if name not in tables),
            joins=tuple(self._links_among(tables)),
            columns=frozenset(touched | {(v.stored.table, v.stored.column) for v in values}),
            values=values,
            categories={(t, c): few for t in tables for c, few in self.values.categories(t)},
            definitions={term: entry.meaning for term, entry in evidence.definitions.items()},
            description=self.description,
            score=sum(
                mention.weight * min(1, best.strengths.get(position, 0) / _FULLY_EXPLAINED)
                for position, mention in enumerate(evidence.words.values())
            ),
        )

    def _links_among(self, tables: Collection[str]) -> list[Link]:
        return [link for link in self.schema.links if link.start in tables and link.end in tables]

    def _graph_parts(self, chosen: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        """A relationship is of no use without its labels, nor two labels without theirs."""
        present = set(chosen)
        for name in chosen:
            links = [link for link in self.schema.links if link.relationship == name]
            if links:
                link = max(links, key=lambda k: (k.start in present) + (k.end in present))
                for label in [end for end in (link.start, link.end) if end not in present]:
                    present.add(label)
                    yield label, f"{name} connects it"
        for link in self._links_among(present):
            if link.relationship and link.relationship not in chosen:
                yield link.relationship, f"it joins {link.start} to {link.end}"


def _add_sighting(words: dict[str, Mention], sighting: Sighting) -> None:
    typed, spelling = sighting.phrase.typed, sighting.spelling
    reason = f'it holds "{typed}" in {" and ".join(spelling.columns)}'
    for stem in _stems_of(sighting):
        mention = words.setdefault(stem, Mention(typed))
        mention.add(spelling.table, Clue(sighting.strength, reason, spelling.columns[0]))
        if len(_stems_of(sighting)) == 1:
            mention.weight = 1


def _stems_of(sighting: Sighting) -> Sequence[str]:
    return list(terms(sighting.phrase.typed)) or [sighting.phrase.typed]


def _values(evidence: Evidence, tables: Collection[str]) -> tuple[ValueMatch, ...]:
    """Those in the chosen tables, unless a name there explains the same words better."""
    by_phrase: dict[int, list[Sighting]] = {}
    for sighting in evidence.sightings:
        rivals = [evidence.words[stem].clues for stem in _stems_of(sighting)]
        is_best = sighting.phrase.is_marked or any(
            all(clues[table].strength <= sighting.strength for table in tables if table in clues)
            for clues in rivals
        )
        if is_best and sighting.spelling.table in tables:
            by_phrase.setdefault(sighting.phrase.start, []).append(sighting)
    kept = (s for found in by_phrase.values() for s in found[:_PLACES_PER_PHRASE])
    return tuple(dict.fromkeys(match for s in kept for match in s.matches))[:_MOST_VALUES]
