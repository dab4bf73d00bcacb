"""Every name by which a question may refer to a table: its own, its columns', and synonyms."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from core.analysis.grounding.annotation import Annotated
from core.analysis.words import stems, terms, words
from core.sources.schema import Table

Kind = Literal["table", "short name", "column", "key", "comment"]


class Name(NamedTuple):
    table: Table
    column: str
    kind: Kind
    terms: tuple[str, ...]
    subject: str
    """What a reason calls it, such as "its column title"."""


def schema_names(annotated: Annotated) -> Iterator[Name]:
    schema = annotated.schema
    keys = {(link.start, name) for link in schema.links for name in link.start_columns}
    whole = {stems(table.bare_name) for table in schema.tables}
    prefixes = Counter(name[:length] for name in whole for length in range(1, len(name)))
    for table in schema.tables:
        texts = [*_own_texts(table, keys), *_synonyms(table, annotated)]
        own = stems(table.bare_name)
        # `crm_contact` is also `contact`, but `order_line` belongs to `order` and is no `line`.
        for length in range(1, len(own)):
            if prefixes[own[:length]] > 1 and own[:length] not in whole:
                rest = " ".join(words(table.bare_name)[length:])
                texts.append(("", "short name", rest, "its name"))
        for column, kind, text, subject in texts:
            if found := tuple(terms(text)):
                yield Name(table, column, kind, found, subject)


def _own_texts(table: Table, keys: set[tuple[str, str]]) -> Iterator[tuple[str, Kind, str, str]]:
    yield "", "table", table.bare_name, "its name"
    yield "", "comment", f"{table.namespace} {table.comment}", "its description"
    for column in table.columns:
        name = column.name
        subject = _subject(table, name)
        yield name, "key" if (table.name, name) in keys else "column", name, subject
        if column.comment:
            yield name, "comment", column.comment, f"the description of {subject}"


def _synonyms(table: Table, annotated: Annotated) -> Iterator[tuple[str, Kind, str, str]]:
    """The team chose these words, so even a column's counts as much as a table's name."""
    for name in ("", *(column.name for column in table.columns)):
        for word in annotated.synonyms.get((table.name, name), ()):
            yield name, "table", word, f"a synonym for {_subject(table, name) if name else 'it'}"


def _subject(table: Table, column: str) -> str:
    return f"its {'column' if table.kind in ('table', 'view') else 'property'} {column}"
