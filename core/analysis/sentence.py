"""The sentence above a table: the model's if the rows bear it out, else a plain one of ours."""

import json
import re

from core.analysis.filters import filters_of
from core.analysis.support import supported
from core.call import Call
from core.cells import to_text
from core.errors import ModelError, Refused
from core.formatting import value_for_people
from core.models.prompts import prompt
from core.reply import Query
from core.sources.result import Result
from core.sources.schema import Dialect
from core.text import counted, shorten

_ROW_CHARACTERS = 3000
_CELL_CHARACTERS = 200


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

    def __init__(self, call: Call, question: str, query: Query, result: Result) -> None:
        self._call = call
        self._question = question
        self._query = query
        self._result = result
        self._shown = _rows_for_model(result, call.services.limits.model_rows)
        total = f"{_at_least(result)}{result.row_count:,}"
        partial = result.truncated or len(self._shown) < len(result.rows)
        self._part = f"first {len(self._shown)} of {total} rows" if partial else ""

    async def ask_model(self) -> str:
        """Empty if the model fails: the rows stand without it."""
        heading = f"Only the {self._part}:" if self._part else "Rows:"
        rows = (json.dumps(row, ensure_ascii=False) for row in [self._result.columns, *self._shown])
        facts = "\n".join([f"Question: {self._question}", heading, *rows])
        try:
            reply = await self._call.complete(
                [("system", prompt("write_sentence")), ("user", facts)]
            )
        except (ModelError, Refused) as error:
            self._call.trace.warn("no-sentence", f"The rows stand, but have no summary. {error}")
            return ""
        return reply.text

    def accept(self, reply: str) -> str | None:
        trace = self._call.trace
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
