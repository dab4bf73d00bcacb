"""Which tables a question is about, and which others join them."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from itertools import chain

from core.analysis.words import terms
from core.sources.schema import Schema, Table

_MOST_MATCHED = 8


def coverage(schema: Schema, question: str) -> float:
    """How well a source's names account for a question's words."""
    names = {term for table in schema.tables for term in terms(table.name)}
    details = {term for table in schema.tables for term in _details(table)}
    return sum(1 if term in names else 0.5 * (term in details) for term in terms(question))


def relevant_tables(schema: Schema, question: str, earlier: Iterable[str] = ()) -> dict[str, str]:
    """The reason for each table, best first. `earlier` are the tables of the last query."""
    asked = terms(question)
    details = {table.name: _details(table) for table in schema.tables}
    spread = Counter(chain.from_iterable(details.values()))
    scores, reasons = {}, {}
    for table in schema.tables:
        name = terms(table.bare_name)
        if named := [asked[term] for term in name if term in asked]:
            reasons[table.name] = f'its name matches "{" ".join(named)}"'
        elif held := [term for term in details[table.name] if term in asked]:
            reasons[table.name] = f'its columns or comments match "{asked[held[0]]}"'
        else:
            continue
        rarity = sum(1 / spread[term] for term in details[table.name] if term in asked)
        scores[table.name] = 3 * len(named) / max(len(name), 1) + rarity - (table.kind == "view")
    chosen = dict.fromkeys(earlier, "the last query used it")
    for best in sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_MATCHED]:
        chosen.setdefault(best, reasons[best])
    return _connected(schema, chosen)


def _details(table: Table) -> dict[str, str]:
    texts = (f"{c.name} {c.comment} {' '.join(c.choices)}" for c in table.columns)
    return terms(" ".join([table.comment, *texts]))


def _connected(schema: Schema, chosen: dict[str, str]) -> dict[str, str]:
    neighbours = defaultdict(list)
    for link in schema.links:
        neighbours[link.start].append(link.end)
        neighbours[link.end].append(link.start)
    connected: dict[str, str] = {}
    for name, reason in chosen.items():
        paths, seen = deque([[name]]), {name}
        while paths and paths[0][-1] not in connected:
            path = paths.popleft()
            paths += [[*path, step] for step in neighbours[path[-1]] if step not in seen]
            seen.update(neighbours[path[-1]])
        connected[name] = reason
        for step in paths[0][1:-1] if paths else ():
            connected[step] = f"it joins {name} to {paths[0][-1]}"
    return connected
