"""The numbers that an analyst would compute from a table: totals, differences, changes, shares.

Nearly any number can be computed from twenty rows. So only the rows that the text speaks of are
compared, and the few that any summary would compare: the ends, the largest and the smallest.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import permutations

from core.sources.result import Result
from core.types.cells import to_text
from core.types.formatting import finite, is_label
from core.types.numbers import stated_numbers
from core.types.reply import Row
from core.types.words import MONTHS

_MONTH_OF_DAY = re.compile(r"\d{4}-(0[1-9]|1[0-2])\b")
_FALLING = re.compile(
    r"\b(?:fell|fall|drop|down|los[st]|less|lower|below|decreas|declin|shr[aiu]nk|refund|negative"
    r"|minus|deficit|churn|contraction|verlust|rückgang|sank|weniger|perte|baisse|pérdida|caída)",
    re.IGNORECASE,
)
_FEW_ROWS = 3
_LARGEST_FRACTION = 2


@dataclass
class Derived:
    """What a clause may state although no cell holds it."""

    amounts: set[Decimal] = field(default_factory=set)
    ratios: set[Decimal] = field(default_factory=set)
    """Quotients, shares and relative changes. A percentage is a hundred times one of them."""

    def compare(self, before: Decimal, after: Decimal) -> None:
        self.amounts |= {abs(after - before), -abs(after - before)}
        if before:
            change = (after - before) / abs(before)
            self.ratios |= {after / before, change, abs(change)}


def is_named(row: Row, text: str) -> bool:
    names = (cell for cell in row if isinstance(cell, str) and 1 < len(cell) <= len(text))
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.I) for name in names)


def derive(clause: str, text: str, tables: Sequence[tuple[Result, int]]) -> Derived:
    """`text` is all that was written, and each result comes with the number of rows seen."""
    derived = Derived()
    lone: list[Decimal] = []
    for result, shown in tables:
        columns = _measures(result)
        rows = result.rows[:shown]
        subjects = {place for place, row in enumerate(rows) if is_named(row, clause)}
        mentioned = subjects | _mentioned(text, rows, columns)
        for values in columns:
            _add_column(derived, clause, values, shown, subjects, mentioned, result.truncated)
        for place in subjects or (mentioned if len(rows) > 1 else range(len(rows))):
            across = [values[place] for values in columns if place in values]
            lone += across if len(rows) == 1 else []
            _compare_all(derived, across)
    _compare_all(derived, lone)
    return derived


def _measures(result: Result) -> list[dict[int, Decimal]]:
    """The numbers of each column that is no id or year, by their row."""
    found = []
    for place, name in enumerate(result.columns):
        cells = [row[place] for row in result.rows]
        values = {n: Decimal(to_text(c)) for n, c in enumerate(cells) if finite(c) is not None}
        if values and not is_label(name, cells):
            found.append(values)
    return found


def _mentioned(text: str, rows: Sequence[Row], columns: list[dict[int, Decimal]]) -> set[int]:
    """The rows whose name, month or value the text gives."""
    stated, folded = list(stated_numbers(text)), text.casefold()
    found = set()
    for place, row in enumerate(rows):
        days = filter(None, (_MONTH_OF_DAY.match(to_text(cell)) for cell in row))
        values = [values[place] for values in columns if place in values]
        if (
            is_named(row, text)
            or any(re.search(rf"\b{MONTHS[int(day[1]) - 1][:3]}", folded) for day in days)
            or any(number.is_among(values) for number in stated)
        ):
            found.add(place)
    return found


def _add_column(
    derived: Derived,
    clause: str,
    values: dict[int, Decimal],
    shown: int,
    subjects: set[int],
    mentioned: set[int],
    is_cut: bool,
) -> None:
    seen = [place for place in values if place < shown]
    if not seen:
        return
    spoken_of = [place for place in seen if place in mentioned or len(seen) <= _FEW_ROWS]
    pairs = {*permutations(spoken_of, 2), *((place - 1, place) for place in spoken_of)}
    if len(seen) == len(values):
        low, high = min(seen, key=values.__getitem__), max(seen, key=values.__getitem__)
        pairs |= {(seen[0], seen[-1]), (seen[-1] - 1, seen[-1]), (low, high)}
    for before, after in pairs:
        if before in values and before != after and (not subjects or subjects & {before, after}):
            derived.compare(values[before], values[after])

    own = [values[place] for place in seen if place in (subjects or spoken_of)]
    derived.ratios |= {value for value in own if abs(value) <= _LARGEST_FRACTION}
    if _FALLING.search(clause):
        derived.amounts |= {-value for value in own if value < 0}
        derived.amounts |= {-values[place] for place in seen if not subjects and values[place] < 0}
        derived.ratios |= {-value for value in own if -_LARGEST_FRACTION <= value < 0}
    # As in "the top three make up".
    counts = [int(n.value) for n in stated_numbers(clause) if 1 < n.value <= len(seen)]
    groups = [own, [values[place] for place in spoken_of]]
    groups += [[values[place] for place in seen[:count]] for count in counts]
    sums = {sum(group, Decimal()) for group in groups if len(group) > 1}
    derived.amounts |= sums
    if not is_cut and len(values) > 1 and (total := sum(values.values(), Decimal())):
        derived.amounts |= {total, total / len(values)}
        derived.ratios |= {part / total for part in (*own, *sums)}


def _compare_all(derived: Derived, values: Iterable[Decimal]) -> None:
    for before, after in permutations(list(values)[:8], 2):
        derived.compare(before, after)
        derived.amounts |= {before + after, after / before} if before else set()
        derived.ratios |= {after / (before + after)} if before + after else set()
