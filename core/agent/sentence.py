"""The words above a table: the model's if the rows bear them out, else a plain sentence of ours."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from core.agent.claims import is_supported, sentences_of
from core.agent.derived_numbers import Evidence
from core.context.run import RunContext
from core.models.prompts import prompt
from core.sources.cypher.tokens import CypherToken, tokenize
from core.sources.result import Result
from core.tools.execution import Candidate
from core.tools.tool import at_least, first_rows, part_shown, rows_text
from core.types.cells import to_text
from core.types.errors import ModelError, OverBudget
from core.types.formatting import value_for_people
from core.types.reply import Query
from core.types.schema import Dialect
from core.types.text import counted, shorten

_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
_CLAUSES = ("MATCH", "OPTIONAL", "WITH", "RETURN", "UNWIND", "CALL", "ORDER", "UNION", "|", ";")

_LABELLED_LINE = re.compile(r"(?:^\W*|(?<=[.!?])\s+)(BASIS|TITLE)\W*:[*_ ]*(.*)$", re.MULTILINE)
_LONGEST_TEXT = 1_500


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
    return f"I found {at_least(result)}{counted(result.row_count, 'row')}."


@dataclass(frozen=True)
class Words:
    """What the model wrote about a result."""

    text: str = ""
    basis: str = ""
    """Its assumptions, such as "paid invoices, without test accounts, in USD"."""
    title: str = ""


def without_bold(text: str) -> str:
    return re.sub(r"\*\*(.+?)\*\*", r"\1", text)


def split_words(reply: str) -> Words:
    reply = without_bold(reply)
    lines = {label: line.strip() for label, line in _LABELLED_LINE.findall(reply)}
    text = _LABELLED_LINE.sub("", reply).strip()
    return Words(text, shorten(lines.get("BASIS", ""), 300), shorten(lines.get("TITLE", ""), 100))


class Summary:
    """Asks for the model's words about a run's tables, and keeps those that the rows bear out."""

    def __init__(
        self, ctx: RunContext, question: str, candidates: Sequence[Candidate], characters: int
    ) -> None:
        self._ctx = ctx
        self._question = question
        self._candidates = candidates
        most, room = ctx.services.limits.model_rows, characters // len(candidates)
        self._rows = [first_rows(each.result, most, room) for each in candidates]
        self._evidence = [
            Evidence(each.draft.query.text, each.result, len(rows))
            for each, rows in zip(candidates, self._rows, strict=True)
        ]

    async def ask_model(self, earlier_question: str) -> str:
        """Empty if the model fails: the rows stand without it.

        The model sees no schema here, so it can repeat nothing that the tables do not show.
        """
        facts = [f"The question before: {earlier_question}"] if earlier_question else []
        facts.append(f"Question: {self._question}")
        for each, rows in zip(self._candidates, self._rows, strict=True):
            facts += [f"Query: {each.draft.written}", rows_text(each.result, rows)]
        try:
            reply = await self._ctx.complete(
                [("system", prompt("write_sentence")), ("user", "\n".join(facts))]
            )
        except (ModelError, OverBudget) as error:
            self._ctx.trace.warn("no-sentence", f"The rows stand, but have no summary. {error}")
            return ""
        return reply.text

    def accept(self, reply: str) -> Words:
        """The sentences up to the first that the rows do not bear out."""
        trace, words = self._ctx.trace, split_words(reply)
        written = sentences_of(words.text[: _LONGEST_TEXT + 1])[
            : -(len(words.text) > _LONGEST_TEXT) or None
        ]
        texts = (" ".join(written[:count]) for count in range(len(written), 0, -1))
        text = next((t for t in texts if is_supported(t, self._question, self._evidence)), "")
        if not text:
            cause = "dropped, as the rows do not bear it out" if written else "the model wrote none"
            trace.failed("analyst", f"write a sentence: {cause}")
        else:
            trace.did("analyst", "write a sentence")
            for each in self._evidence:
                if part := part_shown(each.result, each.shown):
                    trace.warn("partial-summary", f"The summary rests on the {part}.")
        known = [self._question, *(each.query for each in self._evidence)]
        basis, title = (
            line if is_supported(line, self._question, self._evidence, known) else ""
            for line in (words.basis, words.title)
        )
        return replace(words, text=text, basis=basis, title=title)
