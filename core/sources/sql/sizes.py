"""How large tables are, and which of the product's own queries would scan a large one."""

from contextlib import suppress

from sqlglot import exp

from core.sources.sql.catalog import Catalog
from core.sources.sql.lexer import Statement, significant
from core.sources.sql.lineage import UNKNOWN, Lineage
from core.sources.sql.names import Names
from core.sources.sql.parser import parse
from core.sources.sql.quoting import bounded_count, quote_table
from core.sources.sql.resolver import Resolver
from core.sources.sql.runners.pool import Pool
from core.types.errors import QueryError, QueryTimeout

_ROW_BY_ROW = {"substr"}


class TableSizes:
    """For one reading of a catalog. It asks the server about each table once."""

    def __init__(self, catalog: Catalog, lineage: Lineage, pool: Pool) -> None:
        self._catalog, self._lineage, self._pool = catalog, lineage, pool
        self._engine = catalog.engine
        self._listed: dict[str, int] | None = None
        self._estimates: dict[str, int | None] = {}
        self._large: dict[str, bool] = {}

    async def estimate(self, name: str) -> int | None:
        """From the server's statistics."""
        if self._engine.large_rows is None:
            if self._listed is None:
                query = self._engine.sizes_query
                rows = await self._pool.fetch(query) if query else []
                self._listed = {table: int(size) for table, size in rows}
            return self._listed.get(name)
        table = self._catalog.schema.by_name[name]
        if name not in self._estimates and table.kind == "table":
            size = None
            with suppress(QueryError):
                size = await self._engine.module("catalog").read_size(
                    self._pool.fetch, quote_table(table, self._engine.name)
                )
            self._estimates[name] = size
        return self._estimates.get(name)

    async def would_scan_large_table(self, text: str) -> bool:
        """`text` has passed the guard."""
        tokens, names = significant(text, self._engine), Names(self._catalog, hidden={})
        Resolver(names, self._engine).statement(parse(text, tokens, self._engine), tokens)
        for use in names.uses:
            if not self._reads_first_rows(use.node) and await self.is_large(use.table.name):
                return True
        return False

    def _reads_first_rows(self, table: exp.Table) -> bool:
        """As in `SELECT a FROM t WHERE a IS NOT NULL LIMIT 300`, or anywhere under LIMIT 0."""
        if _limit(table.root()) == 0:
            return True
        select = table.parent_select
        if select is None or (rows := _limit(select)) is None:
            return False
        clauses = {name for name, clause in select.args.items() if clause}
        where = select.args.get("where")
        return (
            rows <= (self._engine.large_rows or 0)
            and clauses <= {"expressions", "from_", "where", "limit"}
            and (where is None or _skips_nulls(where.this))
            and all(call.name.lower() in _ROW_BY_ROW for call in select.find_all(exp.Func))
        )

    async def is_large(self, name: str) -> bool:
        """Never, on an engine where scans are cheap."""
        if (most := self._engine.large_rows) is None:
            return False
        table = self._catalog.schema.by_name[name]
        if table.kind == "view":
            origins = self._lineage.origins[name, ""]
            below = {owner for owner, _ in origins if owner} - self._catalog.definitions.keys()
            return UNKNOWN in origins or any([await self.is_large(each) for each in below])
        if name not in self._large:
            # A statistic can be stale, so it is trusted only when it says "large".
            is_large = (await self.estimate(name) or 0) > most
            if not is_large:
                count = Statement(bounded_count(table, most + 1, self._engine.name), is_probe=True)
                try:
                    is_large = (await self._pool.query(count)).rows == ((most + 1,),)
                except (QueryError, QueryTimeout):
                    is_large = True
            self._large[name] = is_large
        return self._large[name]


def _limit(query: exp.Expr) -> int | None:
    limit = query.args.get("limit")
    count = limit.expression.name if isinstance(limit, exp.Limit) and limit.expression else ""
    return int(count) if count.isdecimal() else None


def _skips_nulls(condition: exp.Expr) -> bool:
    test = condition.this if isinstance(condition, exp.Not) else condition
    is_negated = (test is not condition) != bool(test.args.get("negate"))
    return isinstance(test, exp.Is) and is_negated and isinstance(test.this, exp.Column)
