"""A context file laid over the schema that one audience sees."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from core.analysis.context_file import (
    SLOT_TYPES,
    ColumnNotes,
    Definition,
    SourceContext,
    join_sides,
)
from core.analysis.grounding.inferred_joins import inferred_links
from core.analysis.grounding.secrecy import Secrecy, all_names, dotted_names
from core.sources.schema import Link, Schema, Table
from core.sources.visibility import Visibility
from core.text import one_line

Place = tuple[str, str]
"""A table and one of its columns, or "" for the table itself."""


@dataclass(frozen=True)
class Annotated:
    schema: Schema
    synonyms: Mapping[Place, tuple[str, ...]]
    definitions: Mapping[str, Definition]
    description: str


def with_all_links(whole: Schema, context: SourceContext) -> Schema:
    """Inferred once from the whole schema, so that hiding a table cannot redirect a join."""
    if whole.dialect == "cypher":
        return whole
    links = dict.fromkeys([*whole.links, *_extra_links(whole, context)])
    declared = replace(whole, links=tuple(links))
    return replace(whole, links=declared.links + inferred_links(declared))


def annotate(visible: Schema, whole: Schema, context: SourceContext, secrecy: Secrecy) -> Annotated:
    names = all_names(visible)
    notes = {names[n.casefold()]: note for n, note in _notes(context) if n.casefold() in names}
    descriptions = {
        place: one_line(note.description)
        for place, note in notes.items()
        if note.description and secrecy.allows(note.description, place[0])
    }
    added = (
        link
        for link in whole.links
        if link.start_columns and all(name.casefold() in names for name in _columns_of(link))
    )
    return Annotated(
        schema=replace(
            visible,
            tables=tuple(_described(table, descriptions) for table in visible.tables),
            links=tuple(dict.fromkeys([*visible.links, *added])),
        ),
        synonyms={
            place: tuple(word for word in note.synonyms if secrecy.allows(word, place[0]))
            for place, note in notes.items()
        },
        definitions={
            term: definition
            for term, definition in context.definitions.items()
            if secrecy.allows(" ".join([term, definition.meaning, *definition.synonyms]))
        },
        description=context.description if secrecy.allows(context.description) else "",
    )


def stale_names(context: SourceContext, whole: Schema, visibility: Visibility) -> list[str]:
    """Only names that the audience could see if they existed: a hidden one is never told."""
    known = all_names(whole)
    tables = [*context.tables, *(s.table for join in context.joins for s in join_sides(join))]
    columns = [name for name, _ in _notes(context) if name not in context.tables]
    for side in (side for join in context.joins for side in join_sides(join)):
        columns += [f"{side.table}.{column}" for column in side.columns]
    for verified in context.verified:
        slots = [kind for kind in verified.slots.values() if kind not in SLOT_TYPES]
        columns += slots
        tables += [slot.rpartition(".")[0] for slot in slots]
    for definition in context.definitions.values():
        columns += dotted_names(definition.meaning)

    stale = [
        name for name in tables if name.casefold() not in known and visibility.sees_table(name)
    ]
    for name in columns:
        table, _, column = name.rpartition(".")
        is_gone = table.casefold() in known and name.casefold() not in known
        if is_gone and visibility.sees_table(table) and visibility.sees_column(table, column):
            stale.append(name)
    return list(dict.fromkeys(stale))


def _notes(context: SourceContext) -> Iterator[tuple[str, ColumnNotes]]:
    for table, notes in context.tables.items():
        yield table, notes
        yield from ((f"{table}.{column}", note) for column, note in notes.columns.items())


def _described(table: Table, descriptions: Mapping[Place, str]) -> Table:
    columns = tuple(
        replace(column, comment=text)
        if (text := descriptions.get((table.name, column.name)))
        else column
        for column in table.columns
    )
    comment = descriptions.get((table.name, ""), table.comment)
    return replace(table, columns=columns, comment=comment)


def _columns_of(link: Link) -> list[str]:
    starts = [f"{link.start}.{column}" for column in link.start_columns]
    return starts + [f"{link.end}.{column}" for column in link.end_columns]


def _extra_links(schema: Schema, context: SourceContext) -> Iterator[Link]:
    names = all_names(schema)
    for condition in context.joins:
        try:
            left, right = (
                [names[f"{side.table}.{column}".casefold()] for column in side.columns]
                for side in join_sides(condition)
            )
        except KeyError:
            continue
        # A link ends at the key, whichever side it was written on.
        if _is_key(left, schema) and not _is_key(right, schema):
            left, right = right, left
        yield Link(left[0][0], right[0][0], tuple(c for _, c in left), tuple(c for _, c in right))


def _is_key(places: list[Place], schema: Schema) -> bool:
    table = schema.by_name[places[0][0]]
    return {column for _, column in places} in map(set, (table.primary_key, *table.unique_keys))
