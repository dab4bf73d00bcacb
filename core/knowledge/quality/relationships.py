"""Checks on a graph's shape: lone nodes, loops, repeated edges and edges with an odd end."""

from collections import Counter

from core.analysis.schema_text import quoted
from core.cells import to_text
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
    with examination.checking(f"self-loops of {name}"):
        [count] = await examination.numbers(edges.select(["count(*)"], "a = b"))
        examples = await _examples(examination, edges, f"{edges.match()} WHERE a = b", count)
        query = edges.listing("a = b")
        examination.findings.append(Defect("self-loops", name, count, edges.size, examples, query))
    with examination.checking(f"parallel edges of {name}"):
        examination.findings.append(await _parallel(examination, edges))
    with examination.checking(f"the ends of {name}"):
        for variable in _ENDS:
            await _check_end(examination, edges, variable)


async def _parallel(examination: Examination, edges: Elements) -> Defect:
    """Edges that differ in a property, such as two payments on two days, are two facts."""
    properties = [column.name for column in edges.table.columns]
    [count] = await examination.numbers(edges.surplus(properties, ""))
    if count:
        await examination.require_whole(f"{edges.match(whole=True)} RETURN n")
    examples = await _examples(examination, edges, edges.groups(properties, ""), count)
    query = f"{edges.groups(properties, '', whole=True)} RETURN a, b, occurrences"
    return Defect("parallel-edges", edges.table.name, count, edges.size, examples, query)


async def _check_end(examination: Examination, edges: Elements, variable: str) -> None:
    result = await examination.query(edges.select([f"labels({variable})", "count(*)"]))
    if result.truncated:
        raise Unchecked("they have more labels than the limit on rows")
    labels: Counter[str] = Counter()
    for names, times in result.rows:
        for label in names if isinstance(names, list) else ():
            labels[to_text(label)] += number(times)
    of = sum(number(times) for _, times in result.rows)
    if not (usual := usual_type(labels, of)):
        return
    if not (count := of - labels[usual]):
        examination.findings.append(clean("mixed-types"))
        return
    condition = f"NOT {variable}:{quoted(usual, 'cypher')}"
    examples = await _examples(examination, edges, f"{edges.match()} WHERE {condition}", count)
    where = f"the {_ENDS[variable]} of {edges.table.name}, usually {usual}"
    query = edges.listing(condition)
    examination.findings.append(Defect("mixed-types", where, count, of, examples, query))


async def _examples(
    examination: Examination, edges: Elements, finding: str, count: int
) -> tuple[str, ...]:
    if not count:
        return ()
    ends = ", ".join(f"{_caption(examination, edges, end)} AS {end}_shown" for end in _ENDS)
    result = await examination.query(f"{finding} RETURN {ends} LIMIT {EXAMPLES}")
    return tuple(f"{shown([start])} → {shown([end])}" for start, end in result.rows)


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
