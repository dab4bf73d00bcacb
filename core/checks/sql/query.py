"""What a SQL check is given: a parsed query, its result, and ways to probe the database."""

from collections.abc import AsyncIterator, Callable, Sequence

from sqlglot import exp

from core.checks.check import Fix, Inspection, Problem, Row, differing_rows
from core.checks.sql.parsing.blocks import Block, ParsedQuery, parsed_query, read
from core.checks.sql.parsing.keys import ColumnOrigin
from core.checks.sql.parsing.nodes import render
from core.sources.result import Result
from core.types.cells import Cell
from core.types.errors import ThreadqueryError
from core.types.schema import TableSchema

_SAMPLE_ROWS = 300


class SqlQuery:
    """A SQL query that is being checked."""

    language = "sql"

    def __init__(self, text: str, inspection: Inspection, result: Result | None = None) -> None:
        self.parsed = parsed_query(text, inspection.schema)
        self.inspection = inspection
        self.result = result
        """None before the query has run."""

    def sql(self, node: exp.Expr) -> str:
        return render(node, self.parsed.engine)

    def edit(self) -> "EditedQuery":
        return EditedQuery(self.parsed)

    async def rows(self, probe: exp.Expr, within: Block | None = None) -> Sequence[Row] | None:
        """Run a probe, with the WITH clauses that a block can see. None if there is no answer."""
        result = await self.inspection.probe(
            self.sql(standing_alone(probe, within.select if within else None))
        )
        return result.rows if result else None

    async def exists(self, block: Block, table: TableSchema, condition: exp.Expr) -> bool | None:
        """Whether a table has such a row. None if there is no answer."""
        probe = exp.select("1").from_(block.write_table(table)).where(condition).limit(1)
        rows = await self.rows(probe)
        return None if rows is None else bool(rows)

    async def sample(self, block: Block, origin: ColumnOrigin) -> list[Cell]:
        """A column's first values that are not null."""
        column = block.unqualified(origin.column.name)
        probe = exp.select(column).from_(block.write_table(origin.table))
        rows = await self.rows(probe.where(column.is_(exp.Null()).not_()).limit(_SAMPLE_ROWS))
        return [cell for (cell,) in rows or ()]

    async def difference(self, edited: "EditedQuery | None") -> list[tuple[str, ...]] | None:
        """The rows that an edit would add to the result or take from it. None if unknown.

        This shows whether a fault affects the answer. The edited query is never the answer.
        """
        text = edited.text() if edited else None
        other = await self.inspection.probe(text) if text else None
        return differing_rows(self.result.rows, other.rows) if other and self.result else None


class EditedQuery:
    """A copy of a query to edit, for a probe or a fix."""

    def __init__(self, parsed: ParsedQuery) -> None:
        self.parsed = parsed
        self._tree = parsed.tree.copy()
        pairs = zip(parsed.tree.walk(), self._tree.walk(), strict=True)
        self._copies = {id(node): copy for node, copy in pairs}

    def __getitem__(self, node: exp.Expr) -> exp.Expr:
        """The copy of a node of the original query."""
        return self._copies[id(node)]

    def replace(self, node: exp.Expr, new: exp.Expr) -> "EditedQuery":
        old = self[node]
        operand = not isinstance(old.parent, exp.Where | exp.Join | exp.And | exp.Paren)
        old.replace(exp.Paren(this=new) if operand and isinstance(new, exp.And) else new)
        return self

    def text(self) -> str | None:
        """None if nothing changed, or if writing the query anew would change more than the edit."""
        original, engine = self.parsed.tree, self.parsed.engine
        unchanged, edited = render(original, engine), render(self._tree, engine)
        try:
            faithful = read(unchanged, engine)[1] == original
        except ThreadqueryError:
            return None
        return edited if faithful and edited != unchanged else None

    def fix(self, change: str) -> Fix | None:
        text = self.text()
        return Fix(text, change) if text else None


Finder = Callable[[SqlQuery], AsyncIterator[Problem]]


def each_block(function: Callable[[SqlQuery, Block], AsyncIterator[Problem]]) -> Finder:
    """Turn a function that checks one SELECT into one that checks a whole query."""

    async def find(query: SqlQuery) -> AsyncIterator[Problem]:
        for block in query.parsed.blocks:
            async for problem in function(query, block):
                yield problem

    return find


def if_rejected(function: Finder) -> Finder:
    """Keep a function's problems only if the database does reject the query.

    A dialect may accept more than a check knows, and a query that works must not be fixed.
    """

    async def find(query: SqlQuery) -> AsyncIterator[Problem]:
        trial = f"SELECT 1 FROM ({query.parsed.text}) AS checked LIMIT 0"
        async for problem in function(query):
            if await query.inspection.probe(trial) or query.inspection.unfinished:
                return
            yield problem

    return find


def standing_alone(probe: exp.Expr, within: exp.Expr | None) -> exp.Expr:
    """Give a probe the WITH clauses that a SELECT can see, so that it runs by itself."""
    clauses: list[exp.Expr] = []
    node = within
    while node is not None:
        if isinstance(node.parent, exp.With):
            clauses[:0] = node.parent.expressions[: node.index]
            node = node.parent.parent
        elif clause := node.args.get("with_"):
            clauses[:0] = clause.expressions
        node = node.parent if node else None
    recursive = any(clause.parent and clause.parent.args.get("recursive") for clause in clauses)
    copies = exp.With(expressions=[clause.copy() for clause in clauses], recursive=recursive)
    probe.set("with_", copies if clauses else None)
    return probe


def joined_rows(block: Block) -> exp.Select:
    """A query for the rows that a block joins and filters, with nothing selected yet."""
    copy = block.select.copy()
    return exp.Select(**{part: copy.args.get(part) for part in ("from_", "joins", "where")})
