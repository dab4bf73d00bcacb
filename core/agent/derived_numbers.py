"""The numbers that an analyst would compute from a table: totals, differences, changes, shares.

Nearly any number can be computed from twenty rows. So only the rows that the text speaks of are
compared, and the few that any summary would compare: the ends, the largest and the smallest.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import pairwise, permutations

from core.sources.result import Result
from core.types.cells import to_text
from core.types.formatting import finite, is_label, is_year, unit_of, words_of
from core.types.numbers import stated_numbers
from core.types.reply import Row
from core.types.words import MONTHS

_PERIOD = re.compile(r"\d{4}-(?:(?P<month>0[1-9]|1[0-2])\b|(?P<quarter>Q[1-4]))")
_LIMIT = re.compile(r"\bLIMIT\s+(\d{1,9})\W*\Z", re.IGNORECASE)
_FALLING = re.compile(
    r"\b(?:fell|fall|drop|down|los[st]|less|lower|below|decreas|declin|shr[aiu]nk|refund|negative"
    r"|minus|deficit|churn|contraction|verlust|rückgang|sank|weniger|perte|baisse|pérdida|caída)",
    re.IGNORECASE,
)
_FELL = re.compile(r"\b(?:fell|fallen|dropp?|down\b|decreas|declin|shr[au]nk|sank|baiss)", re.I)
_ROSE = re.compile(r"\b(?:rose|risen|gr[eo]w|up\b|increas|climb|jump|stieg|wuchs|hausse)", re.I)
_MAKES_UP = re.compile(r"\b(?:ma[dk]\w+|add\w*) up\b", re.IGNORECASE)
_OF_THE_WHOLE = re.compile(r"\b(?:of|total|average|mean|overall|von|insgesamt)\b", re.IGNORECASE)
_FEW_ROWS = 3
_LARGEST_FRACTION = 2
_COMPARED_COLUMNS = 8


@dataclass(frozen=True)
class Evidence:
    """One query's result, as far as the model saw it."""

    query: str
    result: Result
    shown: int

    @property
    def rows(self) -> Sequence[Row]:
        return self.result.rows[: self.shown]

    @property
    def is_whole(self) -> bool:
        """False if there may be more rows, so that a total of these is no total."""
        limit = _LIMIT.search(self.query)
        return not (self.result.truncated or (limit and int(limit[1]) == len(self.result.rows)))

    @cached_property
    def measures(self) -> dict[str, dict[int, Decimal]]:
        """The numbers of each column that is no id or year, by their row."""
        found = {}
        for place, name in enumerate(self.result.columns):
            cells = [row[place] for row in self.result.rows]
            values = {n: Decimal(to_text(c)) for n, c in enumerate(cells) if finite(c) is not None}
            if values and not is_label(name, cells):
                found[name] = values
        return found

    @cached_property
    def periods(self) -> list[str]:
        """Each seen row's day, month, quarter or year. Empty if the rows have none."""
        for place, name in enumerate(self.result.columns):
            cells = [row[place] for row in self.rows]
            texts = list(map(to_text, cells))
            if len(set(texts)) > 1 and (all(map(_PERIOD.match, texts)) or is_year(name, cells)):
                return texts
        return []

    def named_in(self, text: str) -> set[int]:
        """The rows that the text names by a cell of text."""
        return {place for place, row in enumerate(self.rows) if _is_named(row, text)}

    def subjects_of(self, text: str) -> set[int]:
        """The rows that the text names, by a cell of text or by their period."""
        named = self.named_in(text)
        dated = {place for place, period in enumerate(self.periods) if _is_dated(period, text)}
        return named & dated or named | dated


def _is_named(row: Row, text: str) -> bool:
    names = (cell for cell in row if isinstance(cell, str) and 1 < len(cell) <= len(text))
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.I) for name in names)


def _is_dated(period: str, text: str) -> bool:
    """English names of months, in capitals: "may" is also a verb."""
    if not (found := _PERIOD.match(period)):
        return bool(re.search(rf"(?<![\w,.$€£]){re.escape(period)}\b(?![,.]\d)", text))
    month = MONTHS[int(found["month"]) - 1].title() if found["month"] else ""
    return bool(re.search(rf"\b(?:{found['quarter'] or f'{month}|{month[:3]}'})\b", text))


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


def derive(clause: str, text: str, evidence: Sequence[Evidence]) -> Derived:
    """`text` is all that was written."""
    derived = Derived()
    lone: list[Decimal] = []
    stated = list(stated_numbers(text))
    for each in evidence:
        subjects, places = each.subjects_of(clause), range(len(each.rows))
        across = [[v[place] for v in each.measures.values() if place in v] for place in places]
        cited = {place for place in places if any(n.is_among(across[place]) for n in stated)}
        mentioned = set(places) if len(places) <= _FEW_ROWS else each.subjects_of(text) | cited
        for name, values in each.measures.items():
            _add_changes(derived, clause, each, values, subjects, mentioned)
            _add_totals(derived, clause, each, values, subjects, mentioned)
            _add_restatements(
                derived, clause, name, [values[p] for p in subjects or places if p in values]
            )
        for place in subjects or cited:
            _compare_all(derived, across[place])
        lone += across[0] if len(across) == 1 else []
    _compare_all(derived, lone)
    return derived


def _add_changes(
    derived: Derived,
    clause: str,
    evidence: Evidence,
    values: dict[int, Decimal],
    subjects: set[int],
    mentioned: set[int],
) -> None:
    periods = evidence.periods
    seen = [place for place in values if place < len(evidence.rows)]
    seen = sorted(seen, key=periods.__getitem__) if periods else seen
    pairs = set(permutations(mentioned.intersection(seen), 2))
    pairs |= {(before, after) for before, after in pairwise(seen) if after in mentioned}
    if len(seen) == len(values) > 1:
        low, high = min(seen, key=values.__getitem__), max(seen, key=values.__getitem__)
        pairs |= {(seen[0], seen[-1]), (seen[-2], seen[-1]), (low, high)}
    rose, fell = bool(_ROSE.search(_MAKES_UP.sub("", clause))), bool(_FELL.search(clause))
    for before, after in pairs:
        # Over time, a rise must be one from the earlier row to the later.
        is_misread = (
            periods
            and rose != fell
            and (periods[before] > periods[after] or (values[after] > values[before]) != rose)
        )
        if not is_misread and (not subjects or subjects & {before, after}):
            derived.compare(values[before], values[after])


def _add_totals(
    derived: Derived,
    clause: str,
    evidence: Evidence,
    values: dict[int, Decimal],
    subjects: set[int],
    mentioned: set[int],
) -> None:
    seen = [place for place in values if place < len(evidence.rows)]
    # As in "the top three make up".
    counts = [int(n.value) for n in stated_numbers(clause) if 1 < n.value <= len(seen)]
    groups = [[place for place in seen if place in group] for group in (subjects, mentioned)]
    groups += [seen[:count] for count in counts]
    is_summed = (group for group in groups if len(group) > 1 and subjects <= set(group))
    sums = {sum((values[place] for place in group), Decimal()) for group in is_summed}
    # Beside one row's name, a bare total would pass for that row's own number.
    may_total = len(subjects) != 1 or _OF_THE_WHOLE.search(clause)
    is_together = may_total or re.search(r"(?i)\b(?:together|combined|zusammen)\b", clause)
    derived.amounts |= sums if is_together else set()
    if evidence.is_whole and len(values) > 1 and (total := sum(values.values(), Decimal())):
        derived.amounts |= {total, total / len(values)} if may_total else set()
        parts = [values[place] for place in seen if place in (subjects or mentioned)]
        derived.ratios |= {part / total for part in (*parts, *(sums if is_together else ()))}


def _add_restatements(derived: Derived, clause: str, column: str, own: list[Decimal]) -> None:
    """A cell in other terms: a fraction as a percentage, cents as dollars, a loss as a size."""
    fractions = [value for value in own if abs(value) <= _LARGEST_FRACTION]
    if unit_of(column) == "share" and len(fractions) < len(own):
        fractions = [value / 100 for value in own]
    amounts = [value / 100 for value in own] if "cents" in words_of(column) else []
    derived.ratios |= set(fractions)
    derived.amounts |= set(amounts)
    if _FALLING.search(clause):
        derived.ratios |= {-value for value in fractions if value < 0}
        derived.amounts |= {-value for value in (*own, *amounts) if value < 0}


def _compare_all(derived: Derived, values: Iterable[Decimal]) -> None:
    for before, after in permutations(list(values)[:_COMPARED_COLUMNS], 2):
        derived.compare(before, after)
        derived.amounts |= {before + after, after / before} if before else set()
        derived.ratios |= {after / (before + after)} if before + after else set()
