"""Finds the rows that add up other rows, by their labels and by their figures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import combinations
from typing import Literal

import numpy as np
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from core.tables.column_types import TextColumn, is_mark
from core.tables.sheets import TYPED

Floats = NDArray[np.float64]
Verdict = Literal["data", "doubtful", "total"]

_WORDS = (
    "(?:grand|sub|sous)?[ -]?total(?:s|e|es|t| général)?|totaal|sum|summ?a|razem|toplam|celkem"
    "|(?:zwischen|gesamt)?summe|(?:ins)?gesamt|gesamtergebnis"
)
_WITHOUT_SPACES = "総?合計|小計|総計|合计|总计|итого"
_MOST_COLUMNS = 12
# In a longer table, only the first and the last row are tried without a label.
_ALL_ROWS_TRIED = 5_000
_MOST_COMPARED = 30
_ROUNDING, _ROUNDED_MEAN = 0.002, 0.02
_LEAST_SUSPECT = 20


class Label(IntEnum):
    """What a row's words say of it."""

    NONE = 0
    MAYBE = 1
    STATISTIC = 2
    HAS_TOTAL = 3
    TOTAL = 4


# The strongest first. Each is matched against a whole cell in lower case.
_LABELS = {
    Label.TOTAL: rf"\W*(?:{_WORDS}|{_WITHOUT_SPACES})(?: ?\d| ?\(.*\))?\W*",
    Label.HAS_TOTAL: rf".*(?:\b(?:{_WORDS})\d?\b|{_WITHOUT_SPACES}).*",
    Label.STATISTIC: r"\W*(?:average|avg|mean|median|mittelwert|durchschnitt)\W*",
    Label.MAYBE: r"(?:all|alle|overall|combined)\b.*|.*\bergebnis",
}


@dataclass
class Totals:
    """Rows by their numbers, each with its label."""

    sure: dict[int, str] = field(default_factory=dict)
    doubtful: dict[int, str] = field(default_factory=dict)
    """Named like a total but not adding up the others, or the other way round."""
    twice: tuple[int, ...] = ()
    """Two that state the same whole, each after rows of its own."""
    disagree: bool = False
    """The other rows do not come to what the totals state."""


def find_totals(database: DuckDBPyConnection, columns: Sequence[TextColumn]) -> Totals:
    if not any(column.kind in ("number", "percentage") for column in columns):
        return Totals()
    amounts = [column for column in columns if column.kind == "number"][-_MOST_COLUMNS:]
    worded = [column for column in columns if column.kind == "text" or column.odd][:_MOST_COLUMNS]
    details = [c for c in columns if c.kind in ("text", "date") and c.values][:_MOST_COLUMNS]
    items = [
        _label_of(worded),
        " + ".join(["0", *(f"coalesce(NOT {is_mark(c.raw)}, false)::INT" for c in details)]),
        *(f"coalesce(CAST({column.read} AS DOUBLE), 0)" for column in amounts),
    ]
    named = ", ".join(f"{item} AS item_{n}" for n, item in enumerate(items))
    found = database.execute(f"SELECT number, {named} FROM raw ORDER BY number").fetchnumpy()
    numbers, labels, filled, *figures = (np.asarray(each) for each in found.values())
    values = np.array(figures, dtype=float).reshape(len(figures), len(numbers)).T
    sure, doubtful = _search(values, labels, filled)
    words = ", ".join(["''", *(c.raw if c.kind == "text" else c.odd_text for c in worded)])

    def labelled(places: list[int]) -> dict[int, str]:
        query = f"SELECT number, trim(replace(concat_ws(' ', {words}), '{TYPED}', '')) FROM raw"
        query += " WHERE number IN (SELECT unnest(?)) ORDER BY 1"
        return (
            dict(database.execute(query, [numbers[places].tolist()]).fetchall()) if places else {}
        )

    sums = [row for row in sure if labels[row] != Label.STATISTIC]
    values[[row for row in sure if labels[row] == Label.STATISTIC]] = 0
    twice = tuple(numbers[_stated_twice(values, sums)].tolist())
    return Totals(labelled(sure), labelled(doubtful), twice, _disagree(values, sums))


def _label_of(columns: Sequence[TextColumn]) -> str:
    """As SQL. One pattern first passes over nearly all cells."""
    any_label = "|".join(_LABELS.values())
    each = []
    for text in (f"lower({column.raw})" for column in columns):
        cases = (f"WHEN regexp_full_match({text}, '{p}') THEN {int(k)}" for k, p in _LABELS.items())
        each.append(
            f"CASE WHEN regexp_full_match({text}, '{any_label}') THEN CASE {' '.join(cases)} "
            f"END END"
        )
    return f"greatest({', '.join(['0', *each])})"


@dataclass(frozen=True)
class _Row:
    values: Floats
    label: int
    is_bare: bool
    """It has a label at most, or fewer details than other rows."""
    is_nameless: bool
    is_last: bool
    follows_total: bool

    def verdict(self, runs: Sequence[tuple[Floats, int]]) -> Verdict:
        """`runs` are the sums of the rows that it could add up, each with how many they are."""
        runs = [(sums, count) for sums, count in runs if count]
        if self.label == Label.STATISTIC:
            is_mean = any(
                _matching(self.values, s / n, _ROUNDED_MEAN).size for s, n in runs if n > 2
            )
            return "total" if is_mean or self.follows_total else "data"
        if self.label == Label.NONE:
            verdicts = {self._without_label(sums, count) for sums, count in runs if count > 1}
            return (
                "total" if "total" in verdicts else "doubtful" if "doubtful" in verdicts else "data"
            )
        if (self.label == Label.TOTAL and self.is_bare) or any(self._adds_up(*run) for run in runs):
            return "total"
        # "Total Wine" with a date and a town of its own is a shop.
        is_suspect = self.label == Label.TOTAL or (self.label == Label.HAS_TOTAL and self.is_bare)
        return "doubtful" if is_suspect else "data"

    def _adds_up(self, sums: Floats, count: int) -> bool:
        matching = _matching(self.values, sums, _ROUNDING)
        is_whole = 0 < len(matching) == np.count_nonzero(self.values)
        return (
            is_whole
            or bool(_telling(matching))
            or (self.is_bare and count > 1 and matching.size > 0)
        )

    def _without_label(self, sums: Floats, count: int) -> Verdict:
        """Small or round numbers add up by chance, and a card's payment adds up its charges."""
        matching = _matching(self.values, sums, 1e-9)
        if not matching.size or self.is_nameless:
            return "total" if matching.size else "data"
        if count < 3 or 2 * len(matching) < np.count_nonzero(self.values) - 1:
            return "data"
        if _telling(matching) >= (1 if self.is_last and self.is_bare and count > 4 else 2):
            return "total"
        return "doubtful" if self.is_bare and abs(matching).max() >= _LEAST_SUSPECT else "data"


def _search(values: Floats, labels: Floats, details: Floats) -> tuple[list[int], list[int]]:
    count, usual = len(values), float(np.median(details))
    before = np.concatenate([np.zeros((1, values.shape[1])), values.cumsum(axis=0)])
    tried = sorted({0, count - 1, *np.flatnonzero(labels).tolist()})
    found: dict[Verdict, list[int]] = {"data": [], "doubtful": [], "total": []}
    sure, removed = found["total"], np.zeros(values.shape[1])
    # What the rows that are kept had added up to at each earlier total, and how many they were.
    marks = [(before[0], 0)]
    for place in range(count) if count <= _ALL_ROWS_TRIED else tried:
        kept, rows = before[place] - removed, place - len(sure)
        runs = [(kept - sums, rows - earlier) for sums, earlier in [marks[0], *marks[-3:]]]
        row = _Row(
            values[place],
            int(labels[place]),
            is_bare=usual <= 1 or details[place] < usual,
            is_nameless=details[place] == 0 < usual,
            is_last=place == count - 1,
            follows_total=sure[-1:] == [place - 1],
        )
        verdict = row.verdict(runs if place else [(before[-1] - values[0], count - 1)])
        found[verdict].append(place)
        if verdict == "total":
            removed += values[place]
            marks.append((kept, rows))
    return (sure, found["doubtful"]) if len(sure) < count else ([], [])


def _stated_twice(values: Floats, totals: list[int]) -> list[int]:
    for one, other in combinations(totals[:_MOST_COMPARED], 2):
        if (values[one] == values[other]).all() and other - one > 2:
            between = values[np.setdiff1d(np.arange(one, other), totals)].sum(axis=0)
            # Among many subtotals of one column, two are often equal by chance.
            needed = 2 if len(totals) > 2 and values.shape[1] == 1 else 1
            if _telling(_matching(values[other], between, _ROUNDING)) >= needed:
                return [one, other]
    return []


def _disagree(values: Floats, totals: list[int]) -> bool:
    stated = values[totals]
    kept = values.sum(axis=0) - stated.sum(axis=0)
    # Without a grand total, the subtotals together stand for it.
    wholes = [stated.sum(axis=0), *stated[:1], *stated[-3:]]
    return bool(stated.any()) and not any(_matching(each, kept, _ROUNDING).size for each in wholes)


def _matching(row: Floats, sums: Floats, slack: float) -> Floats:
    """Those of the row's figures that equal the sums."""
    matching: Floats = row[(row != 0) & (np.abs(row - sums) <= np.abs(row) * slack)]
    return matching


def _telling(values: Floats) -> int:
    """How many have three digits or more, and so are unlikely to match by chance."""
    return sum(len(f"{abs(value):.6f}".replace(".", "").strip("0")) > 2 for value in values)
