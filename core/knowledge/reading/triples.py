"""A CSV or TSV file of facts: a subject, a relation and an object to a row."""

from collections.abc import Iterator

from core.knowledge.passages import Passage, Reading, Triple
from core.knowledge.reading.chunking import numbered
from core.knowledge.reading.columns import ADVICE, ROLES, Columns, Record, find_columns
from core.knowledge.reading.delimited import records
from core.knowledge.reading.refusals import Unreadable
from core.text import shorten

_ROWS = 20
_LONGEST_VALUE = 1_000
# In fewer rows than this, every relation may well be different.
_ROWS_TO_JUDGE = 50


def read_triples(text: str) -> Reading:
    rows = records(text)
    if not rows:
        return Reading(())
    columns = find_columns(rows)
    body = [row for row in rows[columns.start :] if row.cells != columns.header]
    if not body:
        raise Unreadable(" is empty but for its header. Add a row for each fact.")
    triples = [_triple(row, columns) for row in body]
    omissions = list(columns.omissions)
    if not columns.named:
        _check_relations(triples)
    if not columns.header and _stands_apart(triples):
        omissions.append(
            f"Line {body[0].line} ({_shown(body[0])}) was read as a fact. If it is a header, "
            "name the columns subject, relation and object, and send the file again."
        )
    return Reading(tuple(_passages(body, triples)), tuple(omissions))


def _triple(row: Record, columns: Columns) -> Triple:
    cells = row.cells
    if len(cells) > columns.width:
        raise _bad(
            row,
            f"has {len(cells) - columns.indent} values for {columns.width - columns.indent} "
            "columns. Put a value in double quotes if it holds the separator",
        )
    values = [cells[place] if 0 <= place < len(cells) else "" for place in columns.places]
    if not (values[0] and values[1] and values[2]):
        raise _bad(row, f"has no {ROLES[values.index('')]}. Fill it in, or remove the row")
    if any(cells[: columns.indent]):
        raise _bad(row, "has a value to the left of the table. Remove it")
    if max(map(len, values)) > _LONGEST_VALUE:
        raise _bad(row, f"has a value of over {_LONGEST_VALUE:,} characters. Shorten it")
    return Triple(*values)


def _bad(row: Record, fault: str) -> Unreadable:
    return Unreadable(f", line {row.line}: the row {_shown(row)} {fault}. Nothing was read.")


def _shown(row: Record) -> str:
    return f"“{shorten(', '.join(row.cells), 100)}”"


def _check_relations(triples: list[Triple]) -> None:
    """Relations are words, and they repeat. Prices, dates and addresses are neither."""
    worded = sum(any(map(str.isalpha, triple.relation)) for triple in triples[:_ROWS_TO_JUDGE])
    distinct = len({triple.relation for triple in triples})
    if worded * 2 <= min(len(triples), _ROWS_TO_JUDGE) or (
        len(triples) >= _ROWS_TO_JUDGE and distinct > 0.9 * len(triples)
    ):
        raise Unreadable(
            " is not a table of triples: where a relation should be, it has values such as "
            f"“{shorten(triples[-1].relation, 40)}”. {ADVICE}"
        )


def _stands_apart(triples: list[Triple]) -> bool:
    """No value of a header comes again in the rows below it."""
    first, *others = triples
    names = {first.subject, first.object}
    return bool(others) and not any(
        other.relation == first.relation or other.subject in names or other.object in names
        for other in others
    )


def _passages(rows: list[Record], triples: list[Triple]) -> Iterator[Passage]:
    for start in range(0, len(rows), _ROWS):
        batch = tuple(triples[start : start + _ROWS])
        yield Passage(
            "\n".join(f"{triple.subject} {triple.relation} {triple.object}" for triple in batch),
            numbered("row", rows[start].number, rows[start + len(batch) - 1].number),
            triples=batch,
        )
