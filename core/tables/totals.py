"""Finds the rows that add up other rows, by their labels and by their figures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from core.tables.column_types import TextColumn, is_mark
from core.tables.sheets import TYPED

Floats = NDArray[np.float64]

_SUM = (
    r"(?:(?:grand|sub)[ "
    r"-]?)?totals?|(?:zwischen|gesamt)?summe|(?:ins)?gesamt|(?:sous-)?total(?:e|es| "
    r"général)?|totaal|sum|suma|summa"
)
_EASTERN = "総?合計|小計|総計|合计|总计|итого"
_ONLY_LABEL = rf"\W*(?:{_SUM}|{_EASTERN}|average|mean|median)(?: ?\d| ?\(.*\))?\W*"
_IN_LABEL = rf"\b(?:{_SUM})\d?\b|{_EASTERN}"
_MOST_COLUMNS = 12
# In a longer table, only the first and the last row are tried without a label.
_ALL_ROWS_TRIED = 5_000
_MOST_COMPARED = 30
_ROUNDING = 0.002


@dataclass
class Totals:
    """Rows by their numbers, each with its label."""

    sure: dict[int, str] = field(default_factory=dict)
    doubtful: dict[int, str] = field(default_factory=dict)
    """Named like a total, but they do not add up the others. "Total Wine" is a shop."""
    twice: tuple[int, ...] = ()
    """Two that state the same whole, each after rows of its own."""
    disagree: bool = False
    """The other rows do not come to what the totals state."""


def find_totals(database: DuckDBPyConnection, columns: Sequence[TextColumn]) -> Totals:
    amounts = [column for column in columns if column.kind == "number"][-_MOST_COLUMNS:]
    named = [column for column in columns if column.kind == "text" or column.odd][:_MOST_COLUMNS]
    others = [c for c in columns if c.kind in ("text", "date") and c.values][:_MOST_COLUMNS]
    if not any(column.kind in ("number", "percentage") for column in columns):
        return Totals()
    label = (
        f"concat_ws(' ', '', {', '.join(c.raw if c.kind == 'text' else c.odd_text for c in named)})"
    )
    only = " OR ".join(f"regexp_full_match(lower({c.raw}), '{_ONLY_LABEL}')" for c in named)
    texts = (
        " + ".join(f"coalesce(NOT {is_mark(column.raw)}, false)::INT" for column in others) or "0"
    )
    joined = f"lower(concat_ws(' ', '', {', '.join(column.raw for column in named)}))"
    strength = (
        f"CASE WHEN regexp_matches({joined}, '{_IN_LABEL}|average|mean|median') THEN CASE WHEN "
        f"{only or 'false'} THEN 2 WHEN regexp_matches({joined}, '{_IN_LABEL}') THEN 1 ELSE 0 "
        f"END ELSE 0 END"
    )
    values = "".join(f", coalesce(CAST({c.read} AS DOUBLE), 0) AS {c.raw}_v" for c in amounts)
    found = database.execute(
        f"SELECT number, {strength} AS strength, {texts} AS texts{values} FROM raw ORDER BY number"
    ).fetchnumpy()
    numbers, strengths, filled, *figures = (np.asarray(each) for each in found.values())
    grid = np.array(figures, dtype=float).reshape(len(figures), len(numbers)).T
    sure, doubtful = _search(grid, strengths, filled)

    def labelled(places: list[int]) -> dict[int, str]:
        query = (
            f"SELECT number, trim(replace({label}, '{TYPED}', '')) FROM raw WHERE number IN "
            f"(SELECT unnest(?)) ORDER BY 1"
        )
        return (
            dict(database.execute(query, [numbers[places].tolist()]).fetchall()) if places else {}
        )

    twice = tuple(numbers[_stated_twice(grid, sure)].tolist())
    return Totals(labelled(sure), labelled(doubtful), twice, _disagree(grid, sure))


def _stated_twice(values: Floats, totals: list[int]) -> list[int]:
    for one, other in combinations(totals[:_MOST_COMPARED], 2):
        if (values[one] == values[other]).all() and other - one > 2:
            between = np.setdiff1d(np.arange(one, other), totals)
            same = values[other][_matches(values[other], values[between].sum(axis=0), _ROUNDING)]
            if _telling(same) > (len(totals) > 2 and values.shape[1] == 1):
                return [one, other]
    return []


def _disagree(values: Floats, totals: list[int]) -> bool:
    stated = values[totals]
    kept = values.sum(axis=0) - stated.sum(axis=0)
    # Without a grand total, the subtotals together stand for it.
    wholes = [stated.sum(axis=0), *stated[:1], *stated[-3:]]
    return bool(stated.any()) and not any(_matches(each, kept, _ROUNDING).any() for each in wholes)


def _telling(values: Floats) -> int:
    """How many have three digits or more, and so are unlikely to match by chance."""
    return sum(len(f"{abs(value):.6f}".replace(".", "").strip("0")) > 2 for value in values)


def _search(values: Floats, strengths: Floats, texts: Floats) -> tuple[list[int], list[int]]:
    """`strengths` are 2 for a label that is just "Total", and 1 for one that has the word."""
    count = len(values)
    before = np.concatenate([np.zeros((1, values.shape[1])), values.cumsum(axis=0)])
    usual = np.median(texts)
    tried = (
        range(count)
        if count <= _ALL_ROWS_TRIED
        else sorted({0, count - 1, *np.flatnonzero(strengths).tolist()})
    )
    sure: list[int] = []
    doubtful, removed = [], np.zeros(values.shape[1])
    # What the rows that are kept had added up to at each earlier total, and how many they were.
    marks = [(before[0], 0)]
    for row in tried:
        kept, kept_rows = before[row] - removed, row - len(sure)
        sums = [(kept - mark, kept_rows - rows) for mark, rows in [marks[0], *marks[-3:]]]
        if not sure:
            sums += [(before[-1] - values[row], count - 1)] * (row == 0)
        is_sparse, strength = texts[row] < usual, strengths[row]
        if strength:
            is_total = (strength == 2 and (usual <= 1 or is_sparse)) or any(
                rows > 0 and _matches(values[row], each, _ROUNDING).any() for each, rows in sums
            )
        else:
            is_total = any(
                _is_unnamed_total(
                    values[row],
                    *each,
                    has_label=texts[row] > 0 or not usual,
                    is_last=row == count - 1,
                )
                for each in sums
            )
        if is_total:
            sure.append(row)
            removed += values[row]
            marks.append((kept, kept_rows))
        elif strength and (is_sparse or usual <= 1 or strength == 2):
            doubtful.append(row)
    return (sure, doubtful) if len(sure) < count else ([], [])


def _matches(row: Floats, sums: Floats, slack: float) -> NDArray[np.bool_]:
    matching: NDArray[np.bool_] = (row != 0) & (np.abs(row - sums) <= np.abs(row) * slack)
    return matching


def _is_unnamed_total(
    row: Floats, sums: Floats, rows: int, *, has_label: bool, is_last: bool
) -> bool:
    """Small or round numbers add up by chance, so a labelled row needs more than that."""
    matching = row[_matches(row, sums, 1e-9)]
    if not has_label:
        return rows > 1 and len(matching) > 0
    is_most = 2 * len(matching) >= np.count_nonzero(row) - 1
    return bool(rows > 2 and is_most and _telling(matching) >= (1 if is_last and rows > 4 else 2))
