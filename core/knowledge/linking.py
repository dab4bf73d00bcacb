"""A document's triples as entities and facts, with the spellings of one entity merged."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

from core.knowledge.passages import Passage
from core.knowledge.spelling import digest, entity_key, indexed, relation_name, search_terms

_PASSAGES_KEPT = 10


@dataclass(frozen=True)
class Links:
    entities: list[dict[str, object]]
    facts: list[dict[str, object]]


@dataclass
class _Mentions:
    spellings: Counter[str] = field(default_factory=Counter)
    types: Counter[str] = field(default_factory=Counter)
    passages: list[str] = field(default_factory=list)

    def add(self, name: str, kind: str, passage: str) -> None:
        self.spellings[name] += 1
        if kind:
            self.types[kind.lower()] += 1
        if passage not in self.passages and len(self.passages) < _PASSAGES_KEPT:
            self.passages.append(passage)


def entity_id(space: str, name: str) -> str:
    return digest(space, entity_key(name))


def linked(space: str, passages: Sequence[Passage], passage_id: Callable[[int], str]) -> Links:
    mentions: defaultdict[str, _Mentions] = defaultdict(_Mentions)
    facts: list[dict[str, object]] = []
    id_of, named = cache(lambda name: entity_id(space, name)), cache(relation_name)
    for number, passage in enumerate(passages):
        origin = passage_id(number)
        for triple in passage.triples:
            start, end = id_of(triple.subject), id_of(triple.object)
            mentions[start].add(triple.subject, triple.subject_type, origin)
            mentions[end].add(triple.object, triple.object_type, origin)
            facts.append(
                {"start": start, "relation": named(triple.relation), "end": end, "passage": origin}
            )
    return Links([_entity(space, key, each) for key, each in mentions.items()], facts)


def _entity(space: str, key: str, mentions: _Mentions) -> dict[str, object]:
    [(name, _)] = mentions.spellings.most_common(1)
    return {
        "id": key,
        "name": name,
        "type": next((kind for kind, _ in mentions.types.most_common(1)), None),
        "terms": indexed(search_terms(name), space),
        "passages": mentions.passages,
    }
