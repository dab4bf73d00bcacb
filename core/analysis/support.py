"""Whether the rows bear out a sentence about them."""

import re
from decimal import Decimal

from core.analysis.numbers import NUMBER_WORDS, borne_out, numbers_in, stated_numbers
from core.analysis.words import words
from core.cells import Cell, is_number
from core.sources.result import Result

_RATIO = re.compile(
    r"\b(half|halved|twice|doubled?|tripled?|a (third|quarter) of|times (as|more|higher|larger)"
    r"|dozens|hundreds|thousands|millions|billions)\b|[¼-¾⅐-⅞]",
    re.I,
)
_PERCENTAGE = re.compile(r"%|\bper ?cent\b", re.I)
_MAKES_PERCENTAGES = re.compile(r"\b100\b|percent|pct", re.I)
_CLAUSE_END = re.compile(r"[,;.]\s|\s(?:and|but|while|whereas|followed by|ahead of)\s", re.I)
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
    # A share of 0.25 is not 0.25%.
    is_percentage = "%" in given or _MAKES_PERCENTAGES.search(f"{query} {result.columns}")
    if _PERCENTAGE.search(sentence) and not is_percentage:
        return False
    # A number of the question counts only if the query used it, as a year or a threshold.
    asked = numbers_in([question]) & numbers_in([query])
    rows = result.rows[:shown]
    if not _clauses_hold(sentence, result, shown, asked) or _omits_the_answer(sentence, result):
        return False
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
    if result.row_count > 1 and not result.cut_off:
        cells.append(result.row_count)
    return borne_out(sentence, numbers_in(cells) | asked)


def _clauses_hold(sentence: str, result: Result, shown: int, asked: set[Decimal]) -> bool:
    """Beside a row's name stand its own numbers, not its neighbour's or the number of rows."""
    count = result.row_count
    counts = "|".join([str(count), *(word for word, n in NUMBER_WORDS.items() if n == count)])
    about_all = re.compile(rf"(?:^|\b(?:are|of|the|all|top|these|among) )(?:{counts})\b", re.I)
    for clause in _CLAUSE_END.split(sentence):
        rows = [row for row in result.rows[:shown] if any(_is_named(c, clause) for c in row)]
        known = numbers_in([*result.columns, *(cell for row in rows for cell in row)]) | asked
        if rows and not borne_out(about_all.sub(" ", clause), known):
            return False
    return True


def _omits_the_answer(sentence: str, result: Result) -> bool:
    """Else the question's year, or the day of a date, could pass for a lone row's figure."""
    if len(result.rows) != 1 or any(_is_named(cell, sentence) for cell in result.rows[0]):
        return False
    figures = numbers_in(filter(is_number, result.rows[0]))
    stated = list(stated_numbers(sentence))
    given = any(abs(one.value - figure) <= one.slack for one in stated for figure in figures)
    return bool(figures and stated) and not given


def _is_named(cell: Cell, sentence: str) -> bool:
    if not isinstance(cell, str) or not 1 < len(cell) <= len(sentence):
        return False
    return bool(re.search(rf"(?<!\w){re.escape(cell)}(?!\w)", sentence, re.IGNORECASE))


def _without_ids(sentence: str, owner: list[str], ids: list[Cell]) -> str:
    """An id counts where it is used as one: "store 2", but not "2 stores"."""
    labels = "|".join(map(re.escape, [*owner, "id", "number", "#"]))
    values = "|".join(re.escape(str(value)) for value in ids)
    return re.sub(rf"(?:{labels})s?:? ?(?:is )?(?:{values})\b(?![.,]\d)", " ", sentence, flags=re.I)
