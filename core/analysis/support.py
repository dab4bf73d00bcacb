"""Whether the rows bear out a sentence about them."""

import re

from core.analysis.numbers import borne_out, numbers_in
from core.analysis.words import words
from core.cells import Cell
from core.sources.result import Result

_RATIO = re.compile(r"\b(half|halved|twice|doubled?|tripled?|a (third|quarter) of)\b", re.I)
_CLAIM_OF_WRITING = re.compile(
    r"\b(I|we)('ve| have)? (now |just )?(deleted|removed|updated|added|inserted|changed|set)\b",
    re.I,
)


def supported(sentence: str, question: str, query: str, result: Result, shown: int) -> bool:
    """`shown` is the number of rows that the sentence's author saw."""
    given = f"{question} {result.rows[:shown]}".casefold()
    if any(ratio[0].casefold() not in given for ratio in _RATIO.finditer(sentence)):
        return False
    if _CLAIM_OF_WRITING.search(sentence):
        return False
    rows = result.rows[:shown]
    # A sentence about certain rows may not borrow another's number.
    rows = tuple(row for row in rows if any(_is_named(cell, sentence) for cell in row)) or rows
    cells: list[Cell] = list(result.columns)
    for index, column in enumerate(result.columns):
        values = [row[index] for row in rows]
        *owner, last = words(column) or [""]
        if last != "id" or len(result.rows) == len(result.columns) == 1:
            cells += values
        else:
            sentence = _without_ids(sentence, owner, values)
    if len(result.rows) > 1 and not result.truncated:
        cells.append(len(result.rows))
    # A number of the question counts only if the query used it, as a year or a threshold.
    return borne_out(sentence, numbers_in(cells) | (numbers_in([question]) & numbers_in([query])))


def _is_named(cell: Cell, sentence: str) -> bool:
    if not isinstance(cell, str) or not 1 < len(cell) <= len(sentence):
        return False
    return bool(re.search(rf"(?<!\w){re.escape(cell)}(?!\w)", sentence, re.IGNORECASE))


def _without_ids(sentence: str, owner: list[str], ids: list[Cell]) -> str:
    """An id counts where it is used as one: "store 2", but not "2 stores"."""
    labels = "|".join(map(re.escape, [*owner, "id", "number", "#"]))
    values = "|".join(re.escape(str(value)) for value in ids)
    return re.sub(rf"(?:{labels})s?:? ?(?:is )?(?:{values})\b(?![.,]\d)", " ", sentence, flags=re.I)
