"""From a sheet's rows of text to typed columns, with a note on all that is changed on the way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from duckdb import DuckDBPyConnection

from core.documents.readers.text import Unreadable
from core.tables.column_types import TextColumn, converted, examine, settle
from core.tables.database import row_of
from core.tables.layout import Layout
from core.tables.sheets import Sheet
from core.tables.tasks import FRACTION, distinct_names
from core.tables.totals import Totals, find_totals
from core.types.text import counted, listed, shorten

_DATES = "the day or the month first. Send it again with ingest --dates day-first, or month-first"
_NUMBERS = "a decimal point or a decimal comma. Send it again with ingest --decimal point, or comma"
_FEW_VALUES = 1_000
_NAMED_ROWS = 4
_GROUP_COLUMNS = 4


@dataclass(frozen=True)
class Output:
    """A column of the finished table."""

    name: str
    sql: str
    comment: str = ""
    doubt: str = ""


class SheetTable:
    """Works on the table `raw`, which has a row's `number`, and its cells as `c0` and so on."""

    def __init__(
        self, database: DuckDBPyConnection, sheet: Sheet, layout: Layout, styles: Sequence[str]
    ) -> None:
        self._database, self._sheet, self._styles = database, sheet, styles
        self.notes, self.doubt = list(layout.notes), ""
        columns = [examine(database, f"c{n}", name) for n, name in enumerate(layout.names)]
        self._open_columns(columns)
        # What stands to the right of the header is a remark, and a heading is no row's own label.
        own = layout.names[: len(layout.names) - layout.has_sections]
        width = max((n + 1 for n, name in enumerate(own) if name), default=len(own))
        if self._leave_out(find_totals(database, columns[:width])):
            # A total's label may stand in a column of dates, and its figure may be the only one.
            columns = [
                examine(database, c.raw, c.name)
                if c.odd or c.values < _FEW_VALUES or not c.readings
                else c
                for c in columns
            ]
        for column in self._open_columns(columns):
            ways = _DATES if column.kind == "date" else _NUMBERS
            raise Unreadable(f": “{column.example}” in the column {column.name} could have {ways}.")
        self._columns = [
            c for c in columns if c.values or (c.name and layout.names.count(c.name) == 1)
        ]
        names = distinct_names([column.name for column in self._columns])
        for column, name in zip(self._columns, names, strict=True):
            column.name = name
        self._fill_groups()

    def outputs(self) -> list[Output]:
        missing = " + ".join(f"count(*) FILTER ({column.is_missing})" for column in self._columns)
        if count := self._one(f"SELECT {missing or 0} FROM raw"):
            self.notes.append(
                f"I read {counted(int(count), 'cell')} such as “n/a” or “-” as empty."
            )
        return [each for column in self._columns for each in self._outputs_of(column)]

    def _one(self, query: str) -> str:
        return str(row_of(self._database, query)[0] or "")

    def _open_columns(self, columns: Sequence[TextColumn]) -> list[TextColumn]:
        return list(settle(columns, self._styles, "point" if self._sheet.delimiter == "," else ""))

    def _leave_out(self, totals: Totals) -> bool:
        if totals.twice:
            first, second = totals.twice
            raise Unreadable(
                f" holds more than one table: {self._sheet.row_word}s {first} and {second} state "
                "the same total, so a sum would count everything twice. Put each table on a sheet "
                "of its own."
            )
        if totals.doubtful or totals.disagree:
            kept = f"I kept {self._named(totals.doubtful)}, which may be a total"
            cause = kept if totals.doubtful else "its rows do not add up to its own totals"
            self.doubt = f"Some rows may take in others, so check a sum over all of them: {cause}."
        if totals.sure:
            self._database.execute(
                "DELETE FROM raw WHERE number IN (SELECT unnest(?))", [list(totals.sure)]
            )
            self.notes.append(
                f"I left out {counted(len(totals.sure), 'row')} of totals: "
                f"{self._named(totals.sure)}."
            )
        return bool(totals.sure)

    def _named(self, rows: Mapping[int, str]) -> str:
        each = (
            f"{self._sheet.row_word} {number}" + f" (“{shorten(label, 40)}”)" * bool(label)
            for number, label in islice(rows.items(), _NAMED_ROWS)
        )
        return ", ".join(each) + " and more" * (len(rows) > _NAMED_ROWS)

    def _fill_groups(self) -> None:
        """A pivot table names each group only in its first row, and its members beside that."""
        for place, (column, beside) in enumerate(islice(pairwise(self._columns), _GROUP_COLUMNS)):
            label, member = column.raw, beside.raw
            is_group = column.kind == beside.kind == "text" and self._one(
                f"SELECT arg_min_null({label}, number) IS NOT NULL AND count({member}) > 0 "
                f"AND 3 * count({label}) <= 2 * count(*) "
                f"AND count(DISTINCT {member}) < count({member}) "
                f"AND (count(DISTINCT {label}) = count({label}) OR {place > 0}) FROM raw"
            )
            if not is_group:
                return
            above = f"last_value({label} IGNORE NULLS) OVER (ORDER BY number)"
            self._database.execute(
                f"CREATE OR REPLACE TABLE raw AS SELECT * REPLACE ({above} AS {label}) FROM "
                f"raw ORDER BY number"
            )
            self.notes.append(f"I filled each empty cell of {column.name} with the label above it.")

    def _outputs_of(self, column: TextColumn) -> Iterator[Output]:
        """The column, and any that keep what its type cannot."""
        name, sql = column.name, converted(self._database, column)
        comment, doubt, extras = FRACTION * (column.kind == "percentage"), "", []
        if column.kind == "number":
            has_more = rf"regexp_matches({column.raw}, '[^\d.,\x01-]')"
            found = self._database.execute(
                f"SELECT DISTINCT {column.currency} FROM raw WHERE {has_more}"
            )
            signs = sorted(sign for (sign,) in found.fetchall() if sign)
            comment = f"In {listed(signs, 5)}." if signs else ""
            if len(signs) > 1:
                extras.append(Output(f"{name} currency", column.currency))
                self.notes.append(
                    f"{name} has several currencies, which are in the column {name} currency."
                )
        is_short = f"{column.has_short_year} AND ({sql}) IS NOT NULL"
        reading = (
            f"SELECT (SELECT {column.raw} || ' as ' || CAST({sql} AS DATE) FROM raw WHERE "
            f"{is_short} LIMIT 1)"
        )
        if column.kind == "date" and (example := self._one(reading)):
            self.notes.append(f"The years of {name} have two digits, and I read {example}.")
        if column.odd:
            example = shorten(self._one(f"SELECT min({column.odd_text}) FROM raw"), 40)
            doubt = (
                f"{name} is empty where the file has something else, in "
                f"{counted(column.odd, 'row')}, "
                f"such as “{example}”. That text is in the column {name} (text)."
            )
            extras.append(Output(f"{name} (text)", column.odd_text))
            self.notes.append(doubt)
        yield Output(name, sql, f"{comment} {doubt}".strip(), doubt)
        yield from extras
