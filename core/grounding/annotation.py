"""Lays a context file over the schema that one audience sees, without what names hidden things."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from core.grounding.context_file import (
    SLOT_TYPES,
    ColumnNotes,
    Definition,
    SourceContext,
    TableNotes,
    join_sides,
)
from core.grounding.inferred_joins import inferred_links
from core.types.schema import Link, Schema, TableSchema
from core.types.secret_names import looks_secret
from core.types.text import one_line
from core.types.visibility import Visibility, matches
from core.types.words import stems, terms

_DOTTED = re.compile(r"[^\W\d]\w*(?:\.[^\W\d]\w*)+")
_AFTER_FROM = re.compile(r"\b(?:FROM|JOIN)\s+(\w+)(?![\w.])")
# A large dbt project has millions of words in its descriptions, and few different ones.
_looks_secret = lru_cache(maxsize=50_000)(looks_secret)

Place = tuple[str, str]
"""A table and one of its columns, or "" for the table itself."""


def dotted_names(text: str) -> list[str]:
    return _DOTTED.findall(re.sub(r'["`]', "", text))


def all_names(schema: Schema) -> dict[str, tuple[str, str]]:
    """Each `table` and `table.column` in lower case, with its real table and column."""
    names = {f"{t.name}.{c.name}": (t.name, c.name) for t in schema.tables for c in t.columns}
    names |= {table.name: (table.name, "") for table in schema.tables}
    return {name.casefold(): place for name, place in names.items()}


class HiddenNameFilter:
    """Tells whether a text names something that an audience may not see.

    A qualified name is resolved exactly. A plain word errs towards silence, so "salaries" counts
    as the hidden column `salary`, unless a visible name or a business term has that word too.
    """

    def __init__(
        self,
        visible: Schema,
        whole: Schema,
        hidden_from_all: Collection[str],
        definitions: Mapping[str, Definition],
    ) -> None:
        self._visible = all_names(visible)
        hidden = [place for name, place in all_names(whole).items() if name not in self._visible]
        self._patterns = [name for name in hidden_from_all if "*" in name]
        for name in set(hidden_from_all).difference(self._patterns):
            table, _, column = name.rpartition(".")
            hidden.append((table, column) if table else (name, ""))
        self._hidden = {".".join(filter(None, place)).casefold() for place in hidden}
        self._hidden -= self._visible.keys()
        self._shown = {_phrase(c or t.rpartition(".")[2]) for t, c in self._visible.values()}
        self._vocabulary = "|".join(self._shown)
        # Each hidden name, with the visible tables that it is a column of.
        self._owners: dict[str, set[str]] = {}
        for table, column in hidden:
            bare = table.rpartition(".")[2]
            owners = self._owners.setdefault(_phrase(column or bare), set())
            if column and table.casefold() in self._visible:
                owners.add(_phrase(bare))
        for term, definition in definitions.items():
            if any(places_in(definition, self._visible)) and self.allows(definition.meaning):
                self._vocabulary += f"|{_phrase(term)}"

    def allows(self, text: str, table: str = "") -> bool:
        """`table` is the one that the text describes."""
        if not text:
            return True
        named = [*dotted_names(text), *_AFTER_FROM.findall(text)]
        # A column's name also names its table, whose columns may be unknown here.
        named += [name.rpartition(".")[0] for name in named]
        if any(name.casefold() in self._hidden for name in named):
            return False
        if any(matches(pattern, name) for pattern in self._patterns for name in named):
            return False
        if any(
            _looks_secret(w) and _phrase(w) not in self._shown for w in re.findall(r"\w+", text)
        ):
            return False
        said = _phrase(text) if self._owners else ""
        subject = said and said + _phrase(table)
        # A word that is also visible means the hidden column only beside that column's table.
        return not any(
            name not in self._vocabulary or any(owner in subject for owner in owners)
            for name, owners in self._owners.items()
            if name in said
        )


def _phrase(text: str) -> str:
    return f" {' '.join(stems(text))} "


@dataclass(frozen=True)
class AnnotatedSchema:
    """A schema with the descriptions, synonyms and definitions that its audience may see."""

    schema: Schema
    synonyms: Mapping[Place, tuple[str, ...]]
    definitions: Mapping[str, Definition]
    description: str
    rules: tuple[str, ...]
    withheld: tuple[str, ...]
    """The entries that were left out because they name something hidden."""


def with_all_links(whole: Schema, context: SourceContext) -> Schema:
    """Inferred once from the whole schema, so that hiding a table cannot redirect a join."""
    if whole.dialect == "cypher":
        return whole
    notes = {name.casefold(): entry for name, entry in context.tables.items()}
    keyed = (_with_keys(table, notes.get(table.name.casefold())) for table in whole.tables)
    whole = replace(whole, tables=tuple(keyed))
    links = dict.fromkeys([*whole.links, *_extra_links(whole, context)])
    declared = replace(whole, links=tuple(links))
    return replace(whole, links=declared.links + inferred_links(declared))


def _with_keys(table: TableSchema, notes: TableNotes | None) -> TableSchema:
    """With the status and the keys of its notes, as far as it has their columns."""
    if notes is None or not (notes.unique or notes.status):
        return table
    columns = {column.name.casefold(): column.name for column in table.columns}
    keys = (tuple(columns.get(name.casefold(), "") for name in key) for key in notes.unique)
    added = (key for key in keys if key and all(key) and key != table.primary_key)
    unique = tuple(dict.fromkeys([*table.unique_keys, *added]))
    return replace(table, unique_keys=unique, status=notes.status)


def annotate(
    visible: Schema, whole: Schema, context: SourceContext, name_filter: HiddenNameFilter
) -> AnnotatedSchema:
    names = all_names(visible)
    of_table = {name.casefold(): entry for name, entry in context.tables.items()}
    notes = {names[n.casefold()]: note for n, note in _notes(context) if n.casefold() in names}
    withheld = []

    def allowed(entry: str, text: str, table: str = "") -> bool:
        if not (is_allowed := name_filter.allows(text, table)):
            withheld.append(entry)
        return is_allowed

    descriptions = {
        place: one_line(note.description)
        for place, note in notes.items()
        if note.description
        and allowed(
            f"the description of {'.'.join(filter(None, place))}", note.description, place[0]
        )
    }
    added = (
        link
        for link in whole.links
        if link.start_columns and all(name.casefold() in names for name in _columns_of(link))
    )
    return AnnotatedSchema(
        schema=replace(
            visible,
            tables=tuple(
                _described(_with_keys(table, of_table.get(table.name.casefold())), descriptions)
                for table in visible.tables
            ),
            links=tuple(dict.fromkeys([*visible.links, *added])),
        ),
        synonyms={
            place: tuple(
                word for word in note.synonyms if allowed(f"the synonym {word}", word, place[0])
            )
            for place, note in notes.items()
        },
        definitions={
            term: definition
            for term, definition in context.definitions.items()
            if allowed(
                f"the definition of {term}",
                " ".join([term, definition.meaning, *definition.synonyms]),
            )
        },
        description=context.description if allowed("the description", context.description) else "",
        rules=tuple(
            rule
            for number, rule in enumerate(context.rules, start=1)
            if allowed(f"rule {number}", rule)
        ),
        withheld=tuple(withheld),
    )


def stale_names(context: SourceContext, whole: Schema, visibility: Visibility) -> list[str]:
    """Only names that the audience could see if they existed: a hidden one is never told."""
    known = all_names(whole)
    tables = [*context.tables, *(s.table for join in context.joins for s in join_sides(join))]
    columns = [name for name, _ in _notes(context) if name not in context.tables]
    for side in (side for join in context.joins for side in join_sides(join)):
        columns += [f"{side.table}.{column}" for column in side.columns]
    for table, notes in context.tables.items():
        columns += [f"{table}.{column}" for key in notes.unique for column in key]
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


def _described(table: TableSchema, descriptions: Mapping[Place, str]) -> TableSchema:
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


def used_definitions(question: str, definitions: Mapping[str, Definition]) -> dict[str, Definition]:
    """With those that they build on, as "profit is revenue less cost" builds on two."""
    asked = set(stems(question))
    used = {
        term: definition
        for term, definition in definitions.items()
        if any(_is_said(name, asked) for name in (term, *definition.synonyms))
    }
    pending = list(used.values())
    while pending:
        meaning = pending.pop().meaning
        for term, definition in definitions.items():
            if term not in used and re.search(
                rf"(?i)(?<![\w.]){re.escape(term)}(?![\w.]\w)\b", meaning
            ):
                used[term] = definition
                pending.append(definition)
    return used


def places_in(definition: Definition, names: Mapping[str, Place]) -> Iterator[Place]:
    for name in dotted_names(definition.meaning) + re.findall(r"\w+", definition.meaning):
        if name.casefold() in names:
            yield names[name.casefold()]


def _is_said(name: str, asked: set[str]) -> bool:
    wanted = set(terms(name) or stems(name))
    return bool(wanted) and wanted <= asked
