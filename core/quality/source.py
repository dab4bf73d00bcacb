"""Examines a source through its guard, with the checks for duplicates and for a graph's shape."""

import asyncio
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from core.documents.passages import SnapshotNode
from core.quality.assessment import EXAMPLES, Assessment, Defect, assessed, clean, naming
from core.quality.columns import check_columns, check_references, examples_of
from core.quality.examination import (
    NAMES_LISTED,
    Examination,
    GraphRecords,
    RecordQueries,
    TableRecords,
    Unchecked,
    number,
    shown,
)
from core.quality.spellings import (
    alike,
    caption,
    emails,
    is_usually_there,
    name_columns,
    natural_keys,
    own_ids,
    repeats_by_nature,
    usual_type,
)
from core.sources.quoting import literal, quoted
from core.sources.source import Source
from core.types.cells import Cell, to_text
from core.types.errors import BadInput
from core.types.options import KnowledgeOptions
from core.types.schema import Schema, TableSchema, language_of
from core.types.text import counted, listed, shorten
from core.types.visibility import Visibility

_MOST_PAGES = 50

_Name = tuple[str, ...]

_ENDS = {"a": "start", "b": "end"}


async def check_keys(examination: Examination, records: RecordQueries) -> None:
    table, links = records.table, examination.schema.links
    kind = "likely-duplicates" if records.dialect == "cypher" else "duplicate-keys"
    enforced = [set(key) for key in (table.primary_key, *table.unique_keys) if key]
    if enforced:
        examination.findings.append(clean(kind))
    # What is referred to must be unique. The others only look like keys.
    targets = [link.end_columns for link in links if link.end == table.name and link.end_columns]
    ids = [] if table.primary_key else own_ids(table)
    kinds = dict.fromkeys([*targets, *((name,) for name in ids + natural_keys(table))], kind)
    kinds |= {(name,): "likely-duplicates" for name in emails(table) if (name,) not in kinds}
    for key, key_kind in kinds.items():
        if not any(unique <= set(key) for unique in enforced):
            with examination.checking(f"the key {table.name}.{', '.join(key)}"):
                found = await _repeats(examination, records, key, key_kind)
                is_key = key in targets or list(key) == ids
                if is_key or not repeats_by_nature(found.count, found.of):
                    examination.findings.append(found)
    if table.kind == "table" and not (enforced or targets or ids):
        with examination.checking(f"repeated rows of {table.name}"):
            columns = [column.name for column in table.columns]
            found = await _repeats(examination, records, columns, kind, whole_rows=True)
            if found.count:
                await examination.require_whole(records.listing())
            examination.findings.append(found)


async def _repeats(
    examination: Examination,
    records: RecordQueries,
    key: Sequence[str],
    kind: str,
    *,
    whole_rows: bool = False,
) -> Defect:
    condition = "" if whole_rows else records.all_there(key)
    [count] = await examination.numbers(records.surplus(key, condition))
    if not count:
        return clean(kind)
    some = await examination.query(f"{records.repeats(key, condition)} LIMIT {EXAMPLES}")
    examples = tuple(f"{shorten(shown(row[:-1]), 120)} ({row[-1]} times)" for row in some.rows)
    where = records.table.name + (" (whole rows)" if whole_rows else f".{', '.join(key)}")
    query = records.repeats(key, condition, whole=True)
    return Defect(kind, where, count, records.size, examples, query)


async def check_names(examination: Examination, records: RecordQueries) -> None:
    if not (columns := name_columns(records.table)):
        return
    with examination.checking(f"likely duplicates in {records.table.name}"):
        tally = await _tally(examination, records, columns)
        named = sum(tally.values())
        if named and not repeats_by_nature(named - len(tally), named):
            found = await asyncio.to_thread(_likely_duplicates, records, columns, tally)
            examination.findings.append(found)


async def _tally(
    examination: Examination, records: RecordQueries, columns: list[str]
) -> dict[_Name, int]:
    tally: dict[_Name, int] = {}
    start = 0
    for _ in range(_MOST_PAGES):
        page = await examination.query(records.tally(columns, start))
        for *name, times in page.rows:
            if all(isinstance(part, str) and part.strip() for part in name):
                tally[tuple(map(str, name))] = number(times)
        if not page.truncated:
            return tally
        start += len(page.rows)
    raise Unchecked("the limit on rows is too low to read its names. Lower sample_rows")


def _likely_duplicates(
    records: RecordQueries, columns: list[str], tally: dict[_Name, int]
) -> Defect:
    names = sorted(tally)
    # Turned round, a title is another title, but a name is the same name.
    found = alike(
        [SnapshotNode(" ".join(n)) for n in names], ordered=columns[0].casefold() == "title"
    )
    groups = [[names[at] for at in group] for group in found]
    grouped = {name for group in groups for name in group}
    groups += [[name] for name in names if tally[name] > 1 and name not in grouped]

    def condition(name: _Name) -> str:
        parts = zip(records.values(columns), name, strict=True)
        return " AND ".join(f"{value} = {literal(part, records.dialect)}" for value, part in parts)

    def example(name: _Name) -> str:
        return " ".join(name) + (f" ({tally[name]} times)" if tally[name] > 1 else "")

    return Defect(
        "likely-duplicates",
        f"{records.table.name}.{', '.join(columns)}",
        sum(tally[name] for group in groups for name in group) - len(groups),
        sum(tally.values()),
        tuple(shorten(" / ".join(map(example, group)), 160) for group in groups[:EXAMPLES]),
        naming(
            [" OR ".join(map(condition, group)) for group in groups],
            lambda some: records.listing(" OR ".join(some)),
            records.dialect,
        ),
    )


async def check_orphans(examination: Examination, nodes: GraphRecords) -> None:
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


async def check_relationships(examination: Examination, edges: GraphRecords) -> None:
    name = edges.table.name
    with examination.checking(f"the ends of {name}"):
        await _check_ends(examination, edges)
    with examination.checking(f"parallel edges of {name}"):
        examination.findings.append(await _parallel(examination, edges))


async def _parallel(examination: Examination, edges: GraphRecords) -> Defect:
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


async def _check_ends(examination: Examination, edges: GraphRecords) -> None:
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
    examination: Examination, edges: GraphRecords, variable: str, labels: Counter[str], of: int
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


async def _examples(
    examination: Examination, edges: GraphRecords, condition: str
) -> tuple[str, ...]:
    ends = [_caption(examination, edges, variable) for variable in _ENDS]
    result = await examination.query(f"{edges.select(ends, condition)} LIMIT {EXAMPLES}")
    return tuple(map(_arrow, result.rows))


def _arrow(ends: Iterable[Cell]) -> str:
    return " → ".join(shown([end]) for end in ends)


def _items(cell: Cell) -> list[Cell]:
    return cell if isinstance(cell, list) else []


def _caption(examination: Examination, edges: GraphRecords, variable: str) -> str:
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


async def assess_source(
    source: Source,
    schema: Schema,
    visibility: Visibility,
    options: KnowledgeOptions,
    tables: Collection[str] = (),
) -> Assessment:
    examination = Examination(source, schema, visibility, options)
    reader: type[RecordQueries] = GraphRecords if schema.dialect == "cypher" else TableRecords
    examined: list[RecordQueries] = []
    for table in _chosen(schema, tables, source.name):
        records = reader(table, schema.dialect, options.sample_rows)
        with examination.checking(table.name):
            [size] = await examination.numbers(records.counting())
            records.size, records.sampled = min(size, records.most), size > records.most
            examined.append(records)
            if size:
                await _check(examination, records)
    # Last, because reading names costs most: if time runs out, the surer checks are done.
    for records in examined:
        if records.size and records.table.kind != "relationship":
            await check_names(examination, records)
    return assessed(
        language_of(schema.dialect),
        _extent(examined, schema),
        examination.findings,
        _sampling(examined),
        examination.skipped,
    )


async def _check(examination: Examination, records: RecordQueries) -> None:
    await check_columns(examination, records)
    if records.table.kind != "relationship":
        await check_keys(examination, records)
    if isinstance(records, TableRecords):
        await check_references(examination, records)
    elif isinstance(records, GraphRecords):
        check = check_orphans if records.table.kind == "label" else check_relationships
        await check(examination, records)


def _chosen(schema: Schema, names: Collection[str], source: str) -> list[TableSchema]:
    """A view only repeats its tables' defects, so it must be named. A label brings its edges."""
    usable = [table for table in schema.tables if table.columns or schema.dialect == "cypher"]
    if not names:
        return [table for table in usable if table.kind != "view"]
    chosen: set[str] = set()
    for name in names:
        alike = {table.name for table in usable if table.name.casefold() == name.casefold()}
        if not alike:
            raise BadInput(
                f"{source} has nothing named {shorten(name, 80)} that is visible here. "
                "The schema command lists what it has."
            )
        chosen |= {name} if name in alike else alike
    chosen |= {link.relationship for link in schema.links if {link.start, link.end} & chosen}
    return [table for table in usable if table.name in chosen]


def _extent(examined: list[RecordQueries], schema: Schema) -> str:
    edges = sum(each.size for each in examined if each.table.kind == "relationship")
    sizes = [each.size for each in examined if each.table.kind != "relationship"]
    if schema.dialect != "cypher":
        return f"{counted(len(sizes), 'table')}, {counted(sum(sizes), 'row')}"
    nodes = counted(sum(sizes), "node")
    return f"{counted(len(sizes), 'label')}, {nodes}, {counted(edges, 'relationship')}"


def _sampling(examined: list[RecordQueries]) -> str:
    if not (large := [records for records in examined if records.sampled]):
        return ""
    return (
        f"Sampled: only the first {counted(large[0].most, 'record')} of "
        f"{listed([records.table.name for records in large], NAMES_LISTED)} were examined, "
        "and the counts are of those."
    )
