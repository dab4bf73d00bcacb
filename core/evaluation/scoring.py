"""Whether an answer's rows are the reference's."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation

from core.cells import to_cell, to_text

Rows = Sequence[Sequence[object]]

# Reference rows may be copied from `--json`, which writes a time with a T before it.
_BEFORE_TIME = re.compile(r"(?<=^\d{4}-\d\d-\d\d)T(?=\d\d:)")


def same_rows(answer: Rows, reference: Rows) -> bool:
    """As many rows, and each reference row's values in a row of its own.

    Order, extra columns and letter case do not count, and numbers count to two decimals.
    """
    if len(answer) != len(reference):
        return False
    given = [set(map(_comparable, row)) for row in answer]
    holders = defaultdict(set)
    for index, row in enumerate(given):
        for value in row:
            holders[value].add(index)
    wanted = Counter(frozenset(map(_comparable, row)) for row in reference)
    fitting = {row: set.intersection(*(holders[value] for value in row)) for row in wanted}
    taken: set[int] = set()
    # Rows with the fewest fits choose first, so that a looser row does not take their only one.
    for values in sorted(wanted, key=lambda row: len(fitting[row])):
        free = sorted(fitting[values] - taken)[: wanted[values]]
        if len(free) < wanted[values]:
            return False
        taken.update(free)
    return True


def _comparable(value: object) -> str:
    text = to_text(to_cell(int(value) if isinstance(value, bool) else value))
    try:
        return f"{Decimal(text).quantize(Decimal('0.01'), ROUND_HALF_UP) + 0:f}"
    except InvalidOperation:
        return _BEFORE_TIME.sub(" ", text).casefold()
