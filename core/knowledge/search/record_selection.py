"""The records that fit a description, as a query that selects them by key."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from core.analysis.literals import literal
from core.analysis.schema_text import quoted
from core.analysis.words import words
from core.call import Call
from core.catalog import Clearance
from core.cells import Cell
from core.errors import QueryError, SettingsError
from core.knowledge.search.declaration import VECTOR_PROCEDURE
from core.knowledge.search.record_index import record_index, record_key
from core.knowledge.search.retrieval import Strategy, retrieve

_SHOWN = 5
_SHOWN_PROPERTIES = 8
# A record is a few words, and seldom much like a whole question.
_LEAST_LIKENESS = 0.27
NEAREST_NODES = (
    f"CALL {VECTOR_PROCEDURE}($index, {_SHOWN}, $vector) YIELD node, score "
    "RETURN labels(node) AS labels, properties(node) AS properties, score ORDER BY score DESC"
)


@dataclass(frozen=True)
class Selection:
    keys: Sequence[str]
    """Of the query's first column, best first."""
    query: str


async def by_own_index(
    call: Call, clearance: Clearance, name: str, query: str, text: str, strategy: Strategy
) -> Selection | None:
    index = await record_index(call, clearance, name, query)
    found = await retrieve(call.services.knowledge.records, [index], text, strategy)
    for caution in found.cautions:
        call.trace.warn("search", caution)
    near = (hit for hit in found.hits if hit.fit or (hit.likeness or 0) >= _LEAST_LIKENESS)
    keys = list(dict.fromkeys(hit.passage.place for hit in near))[:_SHOWN]
    if not keys:
        return None
    dialect = clearance.source.dialect
    columns = [quoted(column, dialect) for column in index.columns]
    wanted = literal([json.loads(key) for key in keys], dialect)
    # A line break ends any comment that the declared query closes with.
    if dialect == "cypher":
        ending = f"WITH * WHERE {columns[0]} IN {wanted}\nRETURN {', '.join(columns)}"
        return Selection(keys, f"CALL {{\n{query}\n}}\n{ending}")
    return Selection(
        keys, f"SELECT * FROM (\n{query}\n) AS found\nWHERE {columns[0]} IN ({wanted})"
    )


async def by_source_index(
    call: Call, clearance: Clearance, index: str, text: str
) -> Selection | None:
    vectoriser = call.services.knowledge.records.vectoriser
    (vector,), floor = await vectoriser.embed([text]), (await vectoriser.current()).floor
    try:
        result = await clearance.source.query(
            NEAREST_NODES, clearance.asker, {"index": index, "vector": vector.tolist()}
        )
    except QueryError as error:
        raise SettingsError(
            f"Its vector index {index} must exist, and be made with my embedding model "
            f"({vectoriser.model_name}, {len(vector)} numbers). {error}"
        ) from error
    # The index scores a cosine from 0 to 1.
    least = (1 + floor + _LEAST_LIKENESS * (1 - floor)) / 2
    nodes = [
        (labels, properties)
        for labels, properties, score in result.rows
        if isinstance(labels, list) and isinstance(properties, dict)
        if isinstance(score, float) and score >= least
    ]
    if not nodes:
        return None
    label = next(str(name) for name in nodes[0][0] if all(name in labels for labels, _ in nodes))
    table = (await clearance.schema()).by_name.get(label)
    unique = [key[0] for key in (table.primary_key, *table.unique_keys) if key] if table else []
    records = [properties for _, properties in nodes]
    key = _identifying(records, unique, label)
    shown = list(dict.fromkeys([key, *sorted(records[0])]))[:_SHOWN_PROPERTIES]
    names = [quoted(name, "cypher") for name in shown]
    values = [record[key] for record in records]
    return Selection(
        list(map(record_key, values)),
        f"MATCH (n:{quoted(label, 'cypher')}) WHERE n.{names[0]} IN {literal(values, 'cypher')}\n"
        f"RETURN {', '.join(f'n.{name} AS {name}' for name in names)}",
    )


def _identifying(records: Sequence[dict[str, Cell]], unique: Sequence[str], label: str) -> str:
    def is_distinct(name: str) -> bool:
        values = [record.get(name) for record in records]
        return all(isinstance(v, str | int) for v in values) and len(set(values)) == len(values)

    def promise(name: str) -> tuple[bool, ...]:
        ending = words(name)[-1:]
        is_own_id = words(name) in (["id"], [*words(label), "id"])
        return name in unique, is_own_id, ending in (["name"], ["title"]), ending == ["id"]

    if not (candidates := sorted(filter(is_distinct, records[0]))):
        raise SettingsError(f"No property tells its {label} nodes apart, so I cannot list them.")
    return max(candidates, key=promise)
