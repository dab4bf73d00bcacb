"""One query under inspection, and the probes that its checks have in common."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from core.analysis.checks.inspection import Inspection, Mend
from core.analysis.checks.sql.mending.draft import Draft, render
from core.analysis.checks.sql.reading.blocks import Block
from core.analysis.checks.sql.reading.statement import Statement
from core.analysis.words import stems, terms, words
from core.cells import Cell, to_text
from core.sources.result import Result
from core.sources.schema import Table

Rows = tuple[tuple[Cell, ...], ...]
_FLOAT_DIGITS = 9


@dataclass
class Case:
    statement: Statement
    inspection: Inspection
    result: Result | None = None

    @cached_property
    def question(self) -> str:
        """In lower case, with one space between words."""
        return " ".join(words(self.inspection.question))

    @cached_property
    def asked(self) -> set[str]:
        """The stems of the question's words."""
        return set(terms(self.inspection.question))

    def mentions(self, name: str) -> bool:
        parts = set(stems(name))
        return bool(parts) and parts <= self.asked

    def draft(self) -> Draft:
        return Draft(self.statement)

    def sql(self, node: exp.Expr) -> str:
        return render(node, self.statement.rules)

    async def rows(self, query: exp.Expr, within: Block | None = None) -> Rows | None:
        """Probe, with the WITH clauses that a block can see. None if there is no answer."""
        result = await self.inspection.probe(self.sql(standing_alone(query, within)))
        return result.rows if result else None

    async def exists(self, block: Block, table: Table, condition: exp.Expr) -> bool | None:
        query = exp.select("1").from_(block.write_table(table)).where(condition).limit(1)
        rows = await self.rows(query)
        return None if rows is None else bool(rows)

    async def difference(self, mend: Mend | None) -> list[tuple[str, ...]] | None:
        """The rows that a mend adds to the result or takes from it. None if that cannot be told."""
        other = await self.inspection.probe(mend.query) if mend else None
        if other is None or self.result is None:
            return None
        before, after = (Counter(map(comparable, result.rows)) for result in (self.result, other))
        return [*(before - after), *(after - before)]


def standing_alone(query: exp.Expr, within: Block | None) -> exp.Expr:
    """The query, given the WITH clauses that a block can see."""
    clauses: list[exp.Expr] = []
    node: exp.Expr | None = within.select if within else None
    while node is not None:
        if isinstance(node.parent, exp.With):
            clauses[:0] = node.parent.expressions[: node.index]
            node = node.parent.parent
        elif clause := node.args.get("with_"):
            clauses[:0] = clause.expressions
        node = node.parent if node else None
    query.set("with_", exp.With(expressions=[c.copy() for c in clauses]) if clauses else None)
    return query


def comparable(row: tuple[Cell, ...]) -> tuple[str, ...]:
    """Sums of floats differ in their last digits with the order of adding."""
    return tuple(f"{c:.{_FLOAT_DIGITS}g}" if isinstance(c, float) else to_text(c) for c in row)


def joined_rows(block: Block) -> exp.Select:
    """A query for the rows that a block joins and filters, with nothing selected yet."""
    copy = block.select.copy()
    return exp.Select(**{part: copy.args.get(part) for part in ("from_", "joins", "where")})
