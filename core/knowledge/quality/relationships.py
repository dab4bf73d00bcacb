"""Checks on a graph's shape: lone nodes, loops, repeated edges and edges with an odd end."""

from collections import Counter
from collections.abc import Iterable

from core.analysis.schema_text import quoted
from core.cells import Cell, to_text
from core.knowledge.quality.assessment import Defect
from core.knowledge.quality.columns import examples_of
from core.knowledge.quality.conventions import caption, is_usually_there, usual_type
from core.knowledge.quality.examination import Examination, Unchecked, number, shown
from core.knowledge.quality.records import Elements
from core.knowledge.quality.scoring import EXAMPLES, clean

_ENDS = {"a": "start", "b": "end"}


async def check_orphans(examination: Examination, nodes: Elements) -> None:
    name = nodes.table.name
    with examination.checking(f"orphans of {name}"):
        # The label is repeated so that the access rules judge only this label's neighbours.
        condition = f"NOT (n:{nodes.name})--()"
        [count] = await examination.numbers(nodes.select(["count(*)"], condition))
        points = any(link.start == name for link in examination.schema.links)
        # A list of countries is there to be pointed at, and most of it may never be.
        if points or is_usually_there(count, nodes.size):
            examples = await examples_of(examination, nodes, condition) if count else ()
            query = nodes.listing(condition)
            examination.findings.append(Defect("orphans", name, count, nodes.size, examples, query))


async def check_relationships(examination: Examination, edges: Elements) -> None:
    name = edges.table.name
    with examination.checking(f"the ends of {name}"):
        await _check_ends(examination, edges)
    with examination.checking(f"parallel edges of {name}"):
        examination.findings.append(await _parallel(examination, edges))


async def _parallel(examination: Examination, edges: Elements) -> Defect:
    """Edges that differ in a property, such as two payments on two days, are two facts."""
    properties = [column.name for column in edges.table.columns]
    start, end = (_caption(examination, edges, variable) for variable in _ENDS)
    # Grouping is the costliest step, so one query gives the count and the examples.
    result = await examination.query(
        f"{edges.groups(properties, '')} WITH sum(occurrences - 1) AS extra, "
        f"collect([{start}, {end}]) AS pairs RETURN extra, pairs[0..{EXAMPLES}] AS some"
    )
    extra, pairs = result.rows[0]
    if not (count := number(extra)):
        return clean("parallel-edges")
    await examination.require_whole(f"{edges.match(whole=True)} RETURN n")
    examples = tuple(_arrow(_items(pair)) for pair in _items(pairs))
    query = f"{edges.groups(properties, '', whole=True)} RETURN a, b, occurrences"
    return Defect("parallel-edges", edges.table.name, count, edges.size, examples, query)


async def _check_ends(examination: Examination, edges: Elements) -> None:
    result = await examination.query(edges.select(["labels(a)", "labels(b)", "a = b", "count(*)"]))
    if result.truncated:
        raise Unchecked("they have more labels than the limit on rows")
    of = sum(number(times) for *_, times in result.rows)
    loops = sum(number(times) for *_, is_loop, times in result.rows if is_loop)
    examples = await _examples(examination, edges, "a = b") if loops else ()
    query = edges.listing("a = b")
    examination.findings.append(Defect("self-loops", edges.table.name, loops, of, examples, query))
    for place, variable in enumerate(_ENDS):
        labels: Counter[str] = Counter()
        for row in result.rows:
            labels.update({to_text(label): number(row[-1]) for label in _items(row[place])})
        await _check_labels(examination, edges, variable, labels, of)


async def _check_labels(
    examination: Examination, edges: Elements, variable: str, labels: Counter[str], of: int
) -> None:
    if not (usual := usual_type(labels, of)):
        return
    if not (count := of - labels[usual]):
        examination.findings.append(clean("mixed-types"))
        return
    condition = f"NOT {variable}:{quoted(usual, 'cypher')}"
    examples = await _examples(examination, edges, condition)
    where = f"the {_ENDS[variable]} of {edges.table.name}, usually {usual}"
    query = edges.listing(condition)
    examination.findings.append(Defect("mixed-types", where, count, of, examples, query))


async def _examples(examination: Examination, edges: Elements, condition: str) -> tuple[str, ...]:
    ends = [_caption(examination, edges, variable) for variable in _ENDS]
    result = await examination.query(f"{edges.select(ends, condition)} LIMIT {EXAMPLES}")
    return tuple(map(_arrow, result.rows))


def _arrow(ends: Iterable[Cell]) -> str:
    return " → ".join(shown([end]) for end in ends)


def _items(cell: Cell) -> list[Cell]:
    return cell if isinstance(cell, list) else []


def _caption(examination: Examination, edges: Elements, variable: str) -> str:
    """An end may have any of several labels, so only what all of them may show is used."""
    schema = examination.schema
    links = [link for link in schema.links if link.relationship == edges.table.name]
    labels = sorted({link.start if variable == "a" else link.end for link in links})
    tables = [schema.by_name[label] for label in labels if label in schema.by_name]
    values = [
        f"{variable}.{quoted(key, 'cypher')}"
        for key in dict.fromkeys(key for table in tables for key in caption(table)[-1:])
        if all(examination.visibility.sees_column(label, key) for label in labels)
    ]
    return f"coalesce({', '.join([*values, f'head(labels({variable}))'])})"
