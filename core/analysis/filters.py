"""A query's conditions, to show when nothing met them."""

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from core.sources.cypher.tokens import Token, tokenize
from core.sources.schema import Dialect

_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
_CLAUSES = ("MATCH", "OPTIONAL", "WITH", "RETURN", "UNWIND", "CALL", "ORDER", "UNION", "|", ";")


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


def _cypher_filters(tokens: list[Token]) -> list[str]:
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


def _end_of_condition(tokens: list[Token], start: int) -> int:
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
