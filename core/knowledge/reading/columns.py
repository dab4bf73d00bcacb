"""Finds which columns of a table hold the subject, the relation and the object."""

from dataclasses import dataclass
from typing import NamedTuple

from core.knowledge.reading.refusals import Unreadable
from core.text import bare, shorten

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


class Record(NamedTuple):
    number: int
    """The row, as a spreadsheet counts them."""
    line: int
    cells: list[str]
    """With no empty ones at the end."""


@dataclass(frozen=True)
class Columns:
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


def find_columns(rows: list[Record]) -> Columns:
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


def _under_header(rows: list[Record], index: int, places: list[int], *, named: bool) -> Columns:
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


def _titles(rows: list[Record]) -> tuple[str, ...]:
    text = shorten(" ".join(cell for row in rows for cell in row.cells), 100)
    return (f"The text above the table was left out: “{text}”.",) if rows else ()


def _places(cells: list[str]) -> list[int]:
    names = list(map(bare, cells))
    return [next((names.index(n) for n in role if n in names), _ABSENT) for role in _NAMES]


def _filled(row: Record) -> list[int]:
    return [place for place, cell in enumerate(row.cells) if cell]
