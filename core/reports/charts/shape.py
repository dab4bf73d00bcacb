"""A result's columns, sorted into those that say what a row is about and those that measure it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from core.cells import Cell, is_number, to_text
from core.column_roles import Number, finite, is_label, words_of
from core.formatting import NO_VALUE, column_for_people
from core.reply import Table
from core.reports.charts.times import Timeline, timeline, within_years

_FIRST_NAME = re.compile(r"(first|given|fore)name$")
_LAST_NAME = re.compile(r"(last|family|sur)name$")
_PROPERTY = re.compile(r"\w+\.(?=\w+$)")
# Beyond this a float cannot hold an axis around the value.
_LARGEST = 10**300


@dataclass(frozen=True)
class Dimension:
    name: str
    labels: Sequence[str]
    time: Timeline | None = None
    is_person: bool = False

    @property
    def distinct(self) -> list[str]:
        return list(dict.fromkeys(self.labels))

    @property
    def is_unique(self) -> bool:
        return len(self.distinct) == len(self.labels)


@dataclass(frozen=True)
class Measure:
    name: str
    values: Sequence[Number | None]

    @property
    def size(self) -> float:
        return max(abs(float(value)) for value in self.values if value is not None)

    @property
    def is_sorted(self) -> bool:
        known = [float(value) for value in self.values if value is not None]
        return known[0] != known[-1] and sorted(known) in (known, known[::-1])


@dataclass
class Shape:
    dimensions: list[Dimension] = field(default_factory=list)
    ids: list[Dimension] = field(default_factory=list)
    measures: list[Measure] = field(default_factory=list)


def shape_of(table: Table) -> Shape:
    shape = Shape()
    columns = {name: [row[i] for row in table.rows] for i, name in enumerate(table.columns)}
    names = merge_names(columns)
    while columns:
        column = next(iter(columns))
        cells = columns.pop(column)
        name = _PROPERTY.sub("", column) if _PROPERTY.match(column) else column
        if column in names:
            shape.dimensions.append(Dimension("name", labels_of(column, cells), is_person=True))
        elif time := timeline(column, cells):
            shape.dimensions.append(_timed(name, time, columns))
        elif is_label(column, cells) or _is_text_id(column, cells):
            shape.ids.append(Dimension(name, labels_of(column, cells)))
        elif all(cell is None or is_number(cell) for cell in cells):
            values = [finite(cell) for cell in cells]
            known = [value for value in values if value is not None]
            if known and all(-_LARGEST < value < _LARGEST for value in known):
                shape.measures.append(Measure(name, values))
        else:
            shape.dimensions.append(Dimension(name, labels_of(column, cells)))
    return shape


def labels_of(column: str, cells: Sequence[Cell]) -> list[str]:
    shown = column_for_people(column, cells)
    return [
        node_name(cell) if isinstance(cell, dict) else text
        for cell, text in zip(cells, shown, strict=True)
    ]


def node_name(properties: dict[str, Cell]) -> str:
    """What people would call a graph's node."""
    known = {"".join(words_of(key)): to_text(v) for key, v in properties.items() if v is not None}
    first, last = (next(filter(part.search, known), None) for part in (_FIRST_NAME, _LAST_NAME))
    if first and last:
        return f"{known[first]} {known[last]}"
    own = [key for key in known if not key.startswith(("ship", "contact", "bill"))]
    for wanted in ("^name$", "^title$", "name$", "title$|label$", "^id$", "id$", ""):
        if keys := [key for key in own if re.search(wanted, key)]:
            return known[keys[0]]
    return next(iter(known.values()), NO_VALUE)


def merge_names(columns: dict[str, list[Cell]]) -> list[str]:
    """Takes each last name's column out, and puts the whole name under the first name's."""
    firsts, lasts = (
        [column for column in columns if part.search("".join(words_of(column)))]
        for part in (_FIRST_NAME, _LAST_NAME)
    )
    for first, last in zip(firsts, lasts, strict=False):
        pairs = zip(columns[first], columns.pop(last), strict=True)
        columns[first] = [" ".join(to_text(p) for p in pair if p) or None for pair in pairs]
    return firsts[: len(lasts)]


def _timed(name: str, time: Timeline, later: dict[str, list[Cell]]) -> Dimension:
    """Takes the column that completes this one, a month after a year or the reverse, out."""
    for column, cells in later.items():
        other = timeline(column, cells)
        if other and (whole := within_years(time, other) or within_years(other, time)):
            del later[column]
            name, time = other.part if time.part == "year" else time.part, whole
            break
    return Dimension(name, [label or NO_VALUE for label in time.names()], time)


def _is_text_id(column: str, cells: Sequence[Cell]) -> bool:
    return words_of(column)[-1:] == ["id"] and any(isinstance(cell, str) for cell in cells)
