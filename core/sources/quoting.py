"""Names and values written into a query's text, in any source's language."""

from collections.abc import Mapping

from sqlglot import exp

from core.sources.cypher.syntax import quote as quote_cypher
from core.sources.cypher.tokens import tokenize
from core.sources.sql.engines import ENGINES
from core.sources.sql.lexer import scan
from core.sources.sql.quoting import quote as quote_sql
from core.types.cells import Cell, is_number, to_text
from core.types.errors import ThreadqueryError
from core.types.schema import Dialect, TableSchema


def with_literals(query: str, values: Mapping[str, Cell], dialect: Dialect) -> str:
    """Fill the parameters that `values` names. A list becomes what `IN` takes."""
    if not any(name in query for name in values):
        return query
    pieces: list[tuple[str, str, str]]
    try:
        if dialect == "cypher":
            pieces = [(t.gap, t.kind, t.text) for t in tokenize(query)]
        else:
            pieces = [("", t.kind, t.text) for t in scan(query, ENGINES[dialect])]
    except ThreadqueryError:
        # The guard will say what is wrong with it.
        return query
    return "".join(
        gap
        + (
            literal(values[text[1:]], dialect)
            if kind == "parameter" and text[1:] in values
            else text
        )
        for gap, kind, text in pieces
    )


def literal(value: Cell, dialect: Dialect) -> str:
    if isinstance(value, list):
        items = ", ".join(literal(item, dialect) for item in value)
        return f"[{items}]" if dialect == "cypher" else items or "NULL"
    text = to_text(value)
    if value is None or isinstance(value, bool) or is_number(value):
        return text
    if dialect == "cypher":
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return exp.Literal.string(text).sql(dialect, copy=False)


def quoted(name: str, dialect: Dialect) -> str:
    return quote_cypher(name) if dialect == "cypher" else quote_sql(name, dialect)


def table_name(table: TableSchema, dialect: Dialect) -> str:
    return ".".join(quoted(part, dialect) for part in (table.namespace, table.bare_name) if part)
