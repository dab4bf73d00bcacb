"""A CSV or TSV file of facts: a subject, a relation and an object to a row."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from core.documents.passages import ParsedDocument, Passage, Triple
from core.documents.readers.text import Unreadable, numbered
from core.types.text import bare, shorten

ROLES = ("subject", "relation", "object", "subject_type", "object_type")
ADVICE = (
    "Give it the columns subject, relation and object; or save it as .txt to search it as text; "
    "or load it into a database to query it."
)
TOP_ROWS = 30

# An earlier name wins, so `source` beside `subject` is a further column.
_SUBJECTS = ("subject", "head", "source", "from")
_OBJECTS = ("object", "tail", "target", "to")
_NAMES = (
    _SUBJECTS,
    ("relation", "predicate", "relationship", "relationtype", "relationshiptype", "type"),
    _OBJECTS,
    tuple(f"{name}type" for name in _SUBJECTS),
    tuple(f"{name}type" for name in _OBJECTS),
)
_ABSENT = -1

_DELIMITERS = "\t,;|"
_DECLARED = re.compile(r'"?sep=([^\w\n"])"?[,;\t ]*\n', re.IGNORECASE)

_ROWS = 20
_LONGEST_VALUE = 1_000
# In fewer rows than this, every relation may well be different.
_ROWS_TO_JUDGE = 50


class CsvRow(NamedTuple):
    """One row of a file of triples, with its place for error messages."""

    number: int
    """The row, as a spreadsheet counts them."""
    line: int
    cells: list[str]
    """With no empty ones at the end."""


@dataclass(frozen=True)
class Columns:
    """Which columns hold the subject, the relation and the object."""

    places: tuple[int, ...]
    """Of each role, or -1."""
    start: int
    indent: int
    width: int
    header: list[str]
    named: bool
    """Whether the header names all three parts of a fact."""
    omissions: tuple[str, ...]


def names_roles(cells: list[str]) -> bool:
    return _ABSENT not in _places(cells)[:3]


def find_columns(rows: list[CsvRow]) -> Columns:
    top = rows[:TOP_ROWS]
    for index, row in enumerate(top):
        if names_roles(row.cells):
            return _under_header(rows, index, _places(row.cells), named=True)

    # A title fills one cell.
    index = next((index for index, row in enumerate(top) if len(_filled(row)) > 1), 0)
    first = rows[index]
    widths = [len(_filled(row)) for row in top[index:]]
    if len(_filled(first)) != 3 and widths.count(3) * 2 < len(widths):
        count = len(_filled(first))
        raise Unreadable(
            f" is not a table of triples: it has {count} column{'s' * (count != 1)}, and no "
            f"header that names a subject, a relation and an object. {ADVICE}"
        )
    places = _places(first.cells)
    spare = [place for place in _filled(first) if place not in places]
    if len(spare) == 1 and places[:3].count(_ABSENT) == 1:
        places[places.index(_ABSENT)] = spare[0]
        return _under_header(rows, index, places, named=False)
    indent = min(_filled(row)[0] for row in top[index:])
    order = (indent, indent + 1, indent + 2, _ABSENT, _ABSENT)
    return Columns(order, index, indent, indent + 3, [], False, _titles(rows[:index]))


def _under_header(rows: list[CsvRow], index: int, places: list[int], *, named: bool) -> Columns:
    header = rows[index]
    names = list(map(bare, header.cells))
    for place in places:
        if place != _ABSENT and names.count(names[place]) > 1:
            raise Unreadable(
                f", line {header.line}: the header has {header.cells[place]} twice. Remove one."
            )
    omissions = _titles(rows[:index])
    if not named:
        taken = ", ".join(
            f"“{shorten(header.cells[place], 40)}” as the {role}"
            for role, place in zip(ROLES[:3], places, strict=False)
        )
        omissions += (f"Line {header.line} was read as a header, with {taken}.",)
    if further := [header.cells[place] for place in _filled(header) if place not in places]:
        omissions += (f"These columns were left out: {shorten(', '.join(further), 200)}.",)
    return Columns(tuple(places), index + 1, 0, len(names), header.cells, named, omissions)


def _titles(rows: list[CsvRow]) -> tuple[str, ...]:
    text = shorten(" ".join(cell for row in rows for cell in row.cells), 100)
    return (f"The text above the table was left out: “{text}”.",) if rows else ()


def _places(cells: list[str]) -> list[int]:
    names = list(map(bare, cells))
    return [next((names.index(n) for n in role if n in names), _ABSENT) for role in _NAMES]


def _filled(row: CsvRow) -> list[int]:
    return [place for place, cell in enumerate(row.cells) if cell]


def records(text: str) -> list[CsvRow]:
    """Without the blank rows."""
    if declared := _DECLARED.match(text):
        text, delimiter = "\n" + text[declared.end() :], declared[1]
    else:
        delimiter = max(_DELIMITERS, key=lambda delimiter: _fit(text, delimiter))
    try:
        return list(_split(text, delimiter))
    except Unreadable:
        if delimiter != "\t":
            raise
        # Spreadsheets quote the values of a TSV. In one from a program, a quote is only text.
        return list(_split(text, delimiter, quoted=False))


def _fit(text: str, delimiter: str) -> tuple[bool, int, int]:
    """Best is a header, then rows that split at all, then rows of three."""
    top: list[list[str]] = []
    for line in text[:20_000].lstrip("\n").split("\n")[:TOP_ROWS]:
        with suppress(csv.Error):
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            top.append([cell for cell in cells if cell.strip()])
    widths = list(map(len, top))
    return any(map(names_roles, top)), sum(width > 1 for width in widths), widths.count(3)


def _split(text: str, delimiter: str, *, quoted: bool = True) -> Iterator[CsvRow]:
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=delimiter != " ",
        strict=True,
    )
    line = 1
    try:
        for number, row in enumerate(reader, 1):
            if reader.line_num > line:
                _check_no_row_swallowed(row, delimiter)
            cells = [" ".join(cell.split()) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield CsvRow(number, line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise Unreadable(
            f", line {line}: the row is not valid CSV ({error}). Check its double quotes. "
            "Nothing was read."
        ) from error


def _check_no_row_swallowed(row: list[str], delimiter: str) -> None:
    """Two stray quotes on different lines make one value of the rows between them."""
    for cell in row:
        lines = cell.split("\n")
        cut = re.compile(rf"{re.escape(delimiter)}\S")
        if len(lines) > 1 and len(cut.findall(cell)) >= 2 * (len(lines) - 1):
            raise csv.Error("a quoted value runs on into the next row")


def read_triples(text: str) -> ParsedDocument:
    rows = records(text)
    if not rows:
        return ParsedDocument(())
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
    return ParsedDocument(tuple(_passages(body, triples)), tuple(omissions))


def _triple(row: CsvRow, columns: Columns) -> Triple:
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


def _bad(row: CsvRow, fault: str) -> Unreadable:
    return Unreadable(f", line {row.line}: the row {_shown(row)} {fault}. Nothing was read.")


def _shown(row: CsvRow) -> str:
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


def _passages(rows: list[CsvRow], triples: list[Triple]) -> Iterator[Passage]:
    for start in range(0, len(rows), _ROWS):
        batch = tuple(triples[start : start + _ROWS])
        yield Passage(
            "\n".join(f"{triple.subject} {triple.relation} {triple.object}" for triple in batch),
            numbered("row", rows[start].number, rows[start + len(batch) - 1].number),
            triples=batch,
        )
