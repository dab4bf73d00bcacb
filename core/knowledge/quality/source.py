"""Examines a source, one query at a time, through its guard and its access rules."""

from collections.abc import Collection

from core.errors import BadInput
from core.knowledge.options import KnowledgeOptions
from core.knowledge.quality.assessment import Assessment
from core.knowledge.quality.columns import check_columns
from core.knowledge.quality.duplicates import check_keys, check_names
from core.knowledge.quality.examination import NAMES_LISTED, Examination
from core.knowledge.quality.records import Elements, Records, Rows
from core.knowledge.quality.references import check_references
from core.knowledge.quality.relationships import check_orphans, check_relationships
from core.knowledge.quality.scoring import assessed
from core.sources.schema import Schema, Table
from core.sources.source import Source, language_of
from core.sources.visibility import Visibility
from core.text import counted, listed, shorten


async def assess_source(
    source: Source,
    schema: Schema,
    visibility: Visibility,
    options: KnowledgeOptions,
    tables: Collection[str] = (),
) -> Assessment:
    examination = Examination(source, schema, visibility, options)
    reader: type[Records] = Elements if schema.dialect == "cypher" else Rows
    examined: list[Records] = []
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


async def _check(examination: Examination, records: Records) -> None:
    await check_columns(examination, records)
    if records.table.kind != "relationship":
        await check_keys(examination, records)
    if isinstance(records, Rows):
        await check_references(examination, records)
    elif isinstance(records, Elements):
        check = check_orphans if records.table.kind == "label" else check_relationships
        await check(examination, records)


def _chosen(schema: Schema, names: Collection[str], source: str) -> list[Table]:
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


def _extent(examined: list[Records], schema: Schema) -> str:
    edges = sum(each.size for each in examined if each.table.kind == "relationship")
    sizes = [each.size for each in examined if each.table.kind != "relationship"]
    if schema.dialect != "cypher":
        return f"{counted(len(sizes), 'table')}, {counted(sum(sizes), 'row')}"
    nodes = counted(sum(sizes), "node")
    return f"{counted(len(sizes), 'label')}, {nodes}, {counted(edges, 'relationship')}"


def _sampling(examined: list[Records]) -> str:
    if not (large := [records for records in examined if records.sampled]):
        return ""
    return (
        f"Sampled: only the first {counted(large[0].most, 'record')} of "
        f"{listed([records.table.name for records in large], NAMES_LISTED)} were examined, "
        "and the counts are of those."
    )
