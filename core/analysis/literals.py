"""Values written into a query's text, for a query that must stand by itself."""

from collections.abc import Mapping

from sqlglot import exp

from core.cells import Cell, is_number, to_text
from core.errors import ThreadqueryError
from core.sources.cypher.tokens import tokenize
from core.sources.schema import Dialect
from core.sources.sql.dialects import RULES
from core.sources.sql.lexer import scan


def with_literals(query: str, values: Mapping[str, Cell], dialect: Dialect) -> str:
    """Fill the parameters that `values` names. A list becomes what `IN` takes."""
    if not any(name in query for name in values):
        return query
    pieces: list[tuple[str, str, str]]
    try:
        if dialect == "cypher":
            pieces = [(t.gap, t.kind, t.text) for t in tokenize(query)]
        else:
            pieces = [("", t.kind, t.text) for t in scan(query, RULES[dialect])]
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
