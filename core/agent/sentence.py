"""The sentence above a table: the model's if the rows bear it out, else a plain one of ours."""

import json
import re
from decimal import Decimal

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from core.context.run import RunContext
from core.models.prompts import prompt
from core.sources.cypher.tokens import CypherToken, tokenize
from core.sources.result import Result
from core.types.cells import Cell, is_number, to_text
from core.types.errors import ModelError, Refused
from core.types.formatting import value_for_people
from core.types.numbers import NUMBER_WORDS, borne_out, numbers_in, stated_numbers
from core.types.reply import Query
from core.types.schema import Dialect
from core.types.text import counted, shorten
from core.types.words import words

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

_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
_CLAUSES = ("MATCH", "OPTIONAL", "WITH", "RETURN", "UNWIND", "CALL", "ORDER", "UNION", "|", ";")

_ROW_CHARACTERS = 3000
_CELL_CHARACTERS = 200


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


def filters_of(query: str, dialect: Dialect) -> list[str]:
    """For a query that has passed the guard."""
    if dialect == "cypher":
        return _cypher_filters(tokenize(query))
    try:
        tree = parse_one(query, dialect=dialect)
        conditions = list(tree.find_all(exp.Where, exp.Having))
        outermost = (c for c in conditions if not c.find_ancestor(exp.Where, exp.Having))
        # sqlglot would write a parameter in the driver's style, not as the query has it.
        return [c.this.transform(_as_written).sql(dialect, comments=False) for c in outermost]
    except SqlglotError:
        return []


def _as_written(node: exp.Expr) -> exp.Expr:
    return exp.var(f":{node.name}") if isinstance(node, exp.Placeholder) else node


def _cypher_filters(tokens: list[CypherToken]) -> list[str]:
    """What follows each WHERE, and the maps inside patterns."""
    filters, brackets, position = [], 0, 0
    while tokens[position].kind != "end":
        key = tokens[position].key
        position += 1
        if key == "WHERE" or (key == "{" and brackets):
            end = _end_of_condition(tokens, position)
            filters.append("".join(t.gap + t.text for t in tokens[position:end]).strip())
            position = end
        else:
            brackets += (key in ("(", "[")) - (key in (")", "]"))
    return filters


def _end_of_condition(tokens: list[CypherToken], start: int) -> int:
    depth = 0
    for position, token in enumerate(tokens[start:], start):
        depth += (token.key in _OPENING) - (token.key in _CLOSING)
        is_clause = token.key in _CLAUSES and tokens[position - 1].key not in (
            ".",
            "STARTS",
            "ENDS",
        )
        if depth < 0 or (depth == 0 and is_clause):
            return position
    return len(tokens) - 1


def found_nothing(result: Result) -> bool:
    """No rows, or the one row that an aggregate makes of none."""
    if len(result.rows) != 1:
        return not result.rows
    return all(cell is None or (cell == 0 and cell is not False) for cell in result.rows[0])


def plain_sentence(query: Query, dialect: Dialect, result: Result) -> str:
    caveat = "I may not see all of the data. " if result.filtered_tables else ""
    return caveat + _about_rows(query, dialect, result)


def _about_rows(query: Query, dialect: Dialect, result: Result) -> str:
    if found_nothing(result):
        filters = filters_of(query.text, dialect)
        filters += [f"{name} = {to_text(value)}" for name, value in query.parameters if filters]
        shown = shorten("; ".join(filters), 400)
        if not result.rows:
            return f"No rows matched the filter: {shown}" if shown else "No rows matched."
        if shown and len(result.columns) == 1:
            return f"The answer is {to_text(result.rows[0][0])}, with the filter: {shown}"
    if len(result.rows) == len(result.columns) == 1 and not result.truncated:
        value = value_for_people(result.columns[0], result.rows[0][0])
        if len(value) <= 80 and "\n" not in value:
            return f"The answer is {value}."
    return f"I found {_at_least(result)}{counted(result.row_count, 'row')}."


def _at_least(result: Result) -> str:
    if not result.cut_off:
        return ""
    return "at least " if result.cap == "query_seconds" else "more than "


class Summary:
    """The model's sentence about one result."""

    def __init__(self, ctx: RunContext, question: str, query: Query, result: Result) -> None:
        self._ctx = ctx
        self._question = question
        self._query = query
        self._result = result
        self._shown = _rows_for_model(result, ctx.services.limits.model_rows)
        total = f"{_at_least(result)}{result.row_count:,}"
        partial = result.truncated or len(self._shown) < len(result.rows)
        self._part = f"first {len(self._shown)} of {total} rows" if partial else ""

    async def ask_model(self) -> str:
        """Empty if the model fails: the rows stand without it."""
        heading = f"Only the {self._part}:" if self._part else "Rows:"
        rows = (json.dumps(row, ensure_ascii=False) for row in [self._result.columns, *self._shown])
        facts = "\n".join([f"Question: {self._question}", heading, *rows])
        try:
            reply = await self._ctx.complete(
                [("system", prompt("write_sentence")), ("user", facts)]
            )
        except (ModelError, Refused) as error:
            self._ctx.trace.warn("no-sentence", f"The rows stand, but have no summary. {error}")
            return ""
        return reply.text

    def accept(self, reply: str) -> str | None:
        trace = self._ctx.trace
        sentence = re.sub(r"\*\*(.+?)\*\*", r"\1", reply)
        if not sentence:
            trace.failed("analyst", "write a sentence: the model wrote none")
            return None
        if not supported(
            sentence, self._question, self._query.text, self._result, len(self._shown)
        ):
            trace.failed("analyst", "write a sentence: dropped, as the rows do not bear it out")
            return None
        trace.did("analyst", "write a sentence")
        if self._part:
            trace.warn("partial-summary", f"The summary rests on the {self._part}.")
        return sentence


def _rows_for_model(result: Result, most: int) -> list[list[str]]:
    rows, size = [], 0
    for row in result.rows[:most]:
        rows.append([shorten(to_text(cell), _CELL_CHARACTERS) for cell in row])
        size += sum(len(cell) + 4 for cell in rows[-1])
        if size > _ROW_CHARACTERS:
            break
    return rows
