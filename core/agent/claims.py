"""Whether the numbers in a model's words are in the rows, or can be computed from them."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import islice

from core.agent.derived_numbers import Evidence, derive
from core.sources.result import Result
from core.types.cells import Cell, is_number
from core.types.numbers import (
    NUMBER_WORDS,
    borne_out,
    numbers_in,
    stated_numbers,
    with_decimal_points,
)
from core.types.words import MONTHS, words

_VAGUE = re.compile(
    r"\b(?:dozens|hundreds|thousands|(?<!\d )(?:millions|billions))\b|[¼-¾⅐-⅞]", re.I
)
_FRACTIONS = {"half": 1 / 2, "halved": 1 / 2, "a third": 1 / 3, "a quarter": 1 / 4}
_FRACTIONS |= {"two thirds": 2 / 3, "three quarters": 3 / 4, "twice": 2, "double": 2, "triple": 3}
_RATIO = re.compile(
    r"\b(?:(?P<above>more than|over) |(?P<below>less than|under|nearly|almost) )?"
    rf"(?:(?<!first )(?<!second )(?P<word>{'|'.join(_FRACTIONS)})d?\b"
    rf"|(?P<times>\d+(?:\.\d+)?|{'|'.join(NUMBER_WORDS)})"
    r"(?:x\b|×| times(?= (?:as|more|higher|larger|the|that)\b)))",
    re.I,
)
_RATIO_SLACK, _BEYOND = 0.08, 0.35
_PERCENT = re.compile(r"\s?(?:%|per ?cent|prozent|pour ?cent|por ciento)(?!age point)", re.I)
_MAKES_PERCENTAGES = re.compile(r"\b100\b|percent|pct|%", re.I)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^\Wa-z\d])|\n+")
# What follows as in "May was best, at 500" is still about May.
_CLAUSE_END = re.compile(
    r"((?:[,;.]\s(?!(?:at|with|to|mit)\s)"
    r"|\s(?:and|but|while|whereas|followed by|ahead of|und|et)\s))",
    re.I,
)
_CLAIM_OF_WRITING = re.compile(
    r"\b(I|we)('ve| have)? (now |just )?(deleted|removed|updated|added|inserted|changed|set)\b"
    r"|\Adone\b",
    re.I,
)
_DAY = re.compile(
    rf"\b(?:(\d\d?)(?:st|nd|rd|th)? (?:{'|'.join(MONTHS)})|(?:{'|'.join(MONTHS)}) (\d\d?))\b", re.I
)
_DURATION = re.compile(r"\b(\d+)[ -](?:hour|day|week|month|year)s?\b", re.IGNORECASE)
# They look like numbers, and count nothing.
_LABEL = re.compile(
    r"\b(?:Q[1-4]|H[12])\b|#1\b|(?<!-)\bone\b(?! (?:hundred|thousand|[mb]illion))", re.IGNORECASE
)
_EARLIER = re.compile(
    r"\b(?:from|than|versus|vs\.?|against|after|compared (?:to|with)|von)\s.*", re.IGNORECASE
)
# It starts a span of rows, and says nothing of that one row.
_SINCE = re.compile(rf"\bsince (?:{'|'.join(MONTHS)})\b", re.IGNORECASE)
_YEARS = frozenset(map(Decimal, range(1900, 2101)))


def sentences_of(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text.strip()) if sentence]


def is_supported(
    text: str, question: str, evidence: Sequence[Evidence], also_known: Iterable[str] = ()
) -> bool:
    """Any number in `also_known` passes as well. One way of writing numbers must fit all of it."""
    if _CLAIM_OF_WRITING.search(text):
        return False
    in_queries = set(map(abs, numbers_in(each.query for each in evidence)))
    # A number of the question counts only if a query used it, as a year or a threshold.
    given = in_queries & (numbers_in([question]) | _YEARS) | numbers_in(also_known)

    def without_if_in_queries(found: re.Match[str]) -> str:
        number = found[found.lastindex or 0]
        return found[0].replace(number, "") if Decimal(number) in in_queries else found[0]

    text = _DURATION.sub(without_if_in_queries, _DAY.sub(without_if_in_queries, text))
    return any(
        all(_holds(s, reading, evidence, given) for s in sentences_of(reading))
        and not (len(evidence) == 1 and not also_known and _omits_the_answer(reading, evidence[0]))
        for reading in {text, with_decimal_points(text)}
    )


def _holds(sentence: str, text: str, evidence: Sequence[Evidence], given: set[Decimal]) -> bool:
    seen = str([(each.result.columns, each.rows) for each in evidence]).casefold()
    if any(vague[0].casefold() not in seen for vague in _VAGUE.finditer(sentence)):
        return False
    pieces = _CLAUSE_END.split(sentence)
    for place in range(0, len(pieces), 2):
        rest = _without_derived(pieces[place], text, evidence, seen)
        if rest is None or not _clause_holds(rest, evidence, given):
            return False
        pieces[place] = _LABEL.sub("", rest)
    sentence = "".join(pieces)
    # A share of 0.25 is not 0.25%.
    is_percentage = "%" in seen or any(
        _MAKES_PERCENTAGES.search(f"{each.query} {each.result.columns}") for each in evidence
    )
    if _PERCENT.search(sentence) and evidence and not is_percentage:
        return False
    cells: list[Cell] = []
    for each in evidence:
        sentence = _without_ids(sentence, each)
        cells += _citable(sentence, each)
    return borne_out(sentence, numbers_in(cells) | given)


def _without_derived(clause: str, text: str, evidence: Sequence[Evidence], seen: str) -> str | None:
    """The clause without the numbers that were computed rightly. None if a ratio is wrong."""
    derived = derive(clause, text, evidence)
    for found in reversed(list(_RATIO.finditer(clause))):
        if found[0].casefold() in seen:
            continue
        said = found["word"] or found["times"]
        stated = float((_FRACTIONS | NUMBER_WORDS).get(said.lower(), said))
        least = stated * (
            1 if found["above"] else 1 - (_BEYOND if found["below"] else _RATIO_SLACK)
        )
        most = stated * (1 if found["below"] else 1 + (_BEYOND if found["above"] else _RATIO_SLACK))
        if not any(least <= ratio <= most for ratio in derived.ratios):
            return None
        clause = clause[: found.start()] + clause[found.end() :]
    stored = numbers_in(cell for each in evidence for row in each.rows for cell in row)
    for number in reversed(list(stated_numbers(clause))):
        start, end = number.span
        if percent := _PERCENT.match(clause, end):
            is_derived, end = number.is_among(100 * r for r in derived.ratios), percent.end()
        else:
            # A number that the rows hold is judged by the row that it is given to.
            is_derived = number.is_among(derived.amounts) and not number.is_among(stored)
        if is_derived and not _LABEL.match(clause, max(0, start - 1)):
            clause = clause[:start] + clause[end:]
    return clause


def _clause_holds(clause: str, evidence: Sequence[Evidence], given: set[Decimal]) -> bool:
    """Beside a row's name stand its own numbers, not its neighbour's or the number of rows."""
    known, is_about_rows = set(given), False
    for each in evidence:
        subjects = each.subjects_of(_SINCE.sub("", clause))
        is_about_rows |= bool(subjects)
        rows = [
            row for place, row in enumerate(each.rows) if place in subjects or len(each.rows) == 1
        ]
        known |= numbers_in([*each.result.columns, *(cell for row in rows for cell in row)])
        if earlier := each.periods and _EARLIER.search(clause):
            # In "from 500 to 800 in May", the first number is another month's.
            known |= {number.value for number in islice(stated_numbers(earlier[0]), 1)}
        count = each.result.row_count
        counts = "|".join([str(count), *(word for word, n in NUMBER_WORDS.items() if n == count)])
        clause = re.sub(
            rf"(?i)(?:^|\b(?:are|of|the|all|top|these|among) )(?:{counts})\b", " ", clause
        )
    return not is_about_rows or borne_out(_LABEL.sub("", clause), known)


def _citable(sentence: str, evidence: Evidence) -> list[Cell]:
    """A sentence about certain rows may not borrow another's number."""
    result = evidence.result
    # Rows over time are compared with earlier ones that go unnamed.
    named = set() if evidence.periods else evidence.named_in(sentence)
    rows = [evidence.rows[place] for place in named] or evidence.rows
    cells: list[Cell] = [*result.columns]
    for place, column in enumerate(result.columns):
        if not _is_id(column, result):
            cells += [row[place] for row in rows]
    return [*cells, result.row_count] if result.row_count > 1 and not result.cut_off else cells


def _is_id(column: str, result: Result) -> bool:
    return words(column)[-1:] == ["id"] and len(result.rows) * len(result.columns) > 1


def _without_ids(sentence: str, evidence: Evidence) -> str:
    """An id counts where it is used as one: "store 2", but not "2 stores"."""
    for place, column in enumerate(evidence.result.columns):
        if _is_id(column, evidence.result) and evidence.rows:
            labels = "|".join(map(re.escape, [*words(column), "number", "#"]))
            values = "|".join(re.escape(str(row[place])) for row in evidence.rows)
            pattern = rf"(?i)(?:{labels})s?:? ?(?:is )?(?:{values})\b(?![.,]\d)"
            sentence = re.sub(pattern, " ", sentence)
    return sentence


def _omits_the_answer(text: str, evidence: Evidence) -> bool:
    """Otherwise the question's year, or the day of a date, could pass for a lone row's figure."""
    if len(evidence.result.rows) != 1 or evidence.named_in(text):
        return False
    figures = numbers_in(filter(is_number, evidence.result.rows[0]))
    figures |= {form for figure in figures for form in (abs(figure), 100 * figure, figure / 100)}
    stated = list(stated_numbers(text))
    return bool(figures and stated) and not any(one.is_among(figures) for one in stated)
