"""Reads one CSV file into rows and values, as published or as a spreadsheet saved it."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from core.types.errors import BadInput
from core.types.text import bare, storable

_DELIMITERS = ",;\t|"

_WHOLE = re.compile(r"([0-9]{1,15})(?:[.,]0{1,2})?")
# A comma before exactly three digits may as well be a thousands separator.
_DECIMAL = re.compile(r"[0-9]{1,15}(?:\.[0-9]+|,(?![0-9]{3}$)[0-9]+)?|\.[0-9]+")
_FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


@dataclass(frozen=True)
class Line:
    """One row of a CSV file, with its line number for error messages."""

    number: int
    cells: list[str]


class CsvTable:
    """Columns are found by name, whatever their order, letter case and spacing."""

    def __init__(self, path: Path, required: Collection[str], optional: Collection[str]) -> None:
        self._file = path.name
        text = _read(path)
        wanted = {bare(name): name for name in (*required, *optional)}
        header_number, delimiter = self._find_header(text, wanted)
        header, *self.lines = self._split(text, header_number, delimiter)
        self.rejoined = 0

        names = [wanted.get(bare(cell)) for cell in header.cells]
        self._positions = {name: place for place, name in enumerate(names) if name}
        self._width = max(place for place, cell in enumerate(header.cells, 1) if cell.strip())
        # A spreadsheet pads every row, the header too, to the length of the longest.
        self._padding = len(header.cells) - self._width
        self._added = [cell for cell in header.cells[1 : self._width] if bare(cell) not in wanted]
        where = f"{self._file}, line {header.number}"
        if missing := [name for name in required if name not in self._positions]:
            raise BadInput(f"{where}: the header has no column {', '.join(missing)}. Add it.")
        if twice := [name for name in self._positions if names.count(name) > 1]:
            raise BadInput(f"{where}: the header has {', '.join(twice)} twice. Remove one.")

    def cells(self, line: Line, unquoted: Collection[str]) -> dict[str, str]:
        """By column. Raises ValueError if the row does not fit the header.

        `unquoted` are the columns in which the published file leaves commas unquoted.
        """
        cells = list(line.cells)
        for _ in range(self._padding):
            if len(cells) > self._width and not cells[-1].strip():
                cells.pop()
        if len(cells) > self._width and len(rejoined := _rejoin(cells)) == self._width:
            if self._added:
                # A spreadsheet adds the column across the split row, in among its shifted values.
                raise ValueError(
                    f"the row {','.join(cells)[:120]!r} has an unquoted comma, and cannot be "
                    f"rejoined beside the added column {self._added[0]!r}. Remove that column"
                )
            cells = rejoined
            self.rejoined += 1
        if len(cells) != self._width:
            raise ValueError(
                f"the row {','.join(cells)[:120]!r} has {len(cells)} fields and the header "
                f"{self._width}. Give each column one value, in double quotes if it holds a comma"
            )
        for name in unquoted:
            _check_not_shifted(name, cells, self._positions[name])
        return {name: cells[place].strip() for name, place in self._positions.items()}

    def _find_header(self, text: str, wanted: Collection[str]) -> tuple[int, str]:
        """The first line that names two of the columns, which passes over any title above it."""
        for number, line in enumerate(io.StringIO(text, newline=""), 1):
            for delimiter in _DELIMITERS:
                if sum(bare(cell) in wanted for cell in line.split(delimiter)) > 1:
                    return number, delimiter
        raise BadInput(
            f"{self._file} has no header. Its first line must name the columns, "
            "separated by commas, as in the published file."
        )

    def _split(self, text: str, first: int, delimiter: str) -> Iterator[Line]:
        lines = io.StringIO(text, newline="").readlines()
        reader = csv.reader(lines[first - 1 :], delimiter=delimiter, strict=True)
        number = first
        try:
            for cells in reader:
                if any(cell.strip() for cell in cells):
                    yield Line(number, cells)
                number = first + reader.line_num
        except csv.Error as error:
            raise BadInput(
                f"{self._file}, line {number}: {lines[number - 1].strip()[:120]!r} is not valid "
                f"CSV ({error}). Check its double quotes."
            ) from error


def _read(path: Path) -> str:
    try:
        return storable(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(
            f"{path.name}, line {line}: the byte 0x{error.object[error.start]:02x} is not UTF-8. "
            'Save the file as "CSV UTF-8".'
        ) from error
    except OSError as error:
        raise BadInput(
            f"Cannot read {path}: {error.strerror}. Name the folder of the Northwind CSV files."
        ) from error


def _check_not_shifted(column: str, cells: list[str], place: int) -> None:
    """A split row fits the header once a spreadsheet has cut or overwritten its last field."""
    spaced_throughout = all(cell.startswith(" ") for cell in cells[1:] if cell)
    if place + 1 < len(cells) and cells[place + 1].startswith(" ") and not spaced_throughout:
        raise ValueError(
            f"{column} {','.join(cells[place : place + 2])!r} seems split at its comma, with the "
            "later values one column too far right. Move them back, or remove the stray space"
        )


def _rejoin(cells: list[str]) -> list[str]:
    """The published files leave `Rua do Paço, 67` unquoted. The space gives the comma away."""
    rejoined = cells[:1]
    for cell in cells[1:]:
        if cell.startswith(" "):
            rejoined[-1] += f",{cell}"
        else:
            rejoined.append(cell)
    return rejoined


def whole_number(text: str) -> int:
    if match := _WHOLE.fullmatch(text):
        return int(match[1])
    raise ValueError("is not a whole number of 0 or more. Write digits only, such as 1200")


def identifier(text: str) -> str:
    """A program that took the column for numbers writes 10248 as 10248.0."""
    return match[1] if (match := _WHOLE.fullmatch(text)) else text


def amount(text: str) -> float:
    if _DECIMAL.fullmatch(text):
        return float(text.replace(",", "."))
    raise ValueError(
        "is not a plain number of 0 or more. "
        "Write it like 1234.50, with no thousands separator, currency or percent sign"
    )


def fraction(text: str) -> float:
    if (value := amount(text)) <= 1:
        return value
    raise ValueError("is more than 1. Write 15% as 0.15")


def flag(text: str) -> bool:
    if (value := _FLAGS.get(identifier(text).lower())) is not None:
        return value
    raise ValueError("is neither true nor false. Write 1 or 0")


def day(text: str) -> date:
    # Only with the year first: 7/4/1996 is two different days.
    with suppress(ValueError):
        return datetime.fromisoformat(text.replace("/", "-")).date()
    raise ValueError(
        "is not a date written as year-month-day, such as 1996-07-04. "
        "If a spreadsheet saved the file, format the column as yyyy-mm-dd or use the original"
    )
