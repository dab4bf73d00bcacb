"""Replaces a table in a query's text by a subquery, and leaves all other text as it was written."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from sqlglot import exp

from core.sources.sql.lexer import Token
from core.sources.sql.names import Names, TableUse
from core.sources.sql.parser import start_of
from core.types.errors import Unsupported


class Edit(NamedTuple):
    """New text for a part of a query."""

    start: int
    end: int
    text: str


def edited(text: str, edits: Iterable[Edit]) -> str:
    for edit in sorted(set(edits), reverse=True):
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text


def token_of(node: exp.Expr, at: Mapping[int, Token]) -> Token:
    if start_of(node) not in at:
        raise Unsupported(f"the name {node.name} is written in an unusual way. Write it plainly.")
    return at[start_of(node)]


def span_of_name(use: TableUse, at: Mapping[int, Token]) -> slice:
    return slice(token_of(use.node.parts[0], at).start, token_of(use.node.this, at).end)


def replacement(
    use: TableUse, subquery: str, names: Names, at: Mapping[int, Token]
) -> Iterator[Edit]:
    span = span_of_name(use, at)
    if use.node.alias:
        yield Edit(span.start, span.stop, f"({subquery})")
        return
    yield Edit(span.start, span.stop, f"({subquery}) AS {token_of(use.node.this, at).text} ")
    # A subquery is in no schema, so `sales.orders.id` becomes `orders.id`.
    select = use.node.find_ancestor(exp.Select)
    for column in select.find_all(exp.Column) if select else ():
        table = column.args.get("table")
        if column.db and table and names.key(table) == names.key(use.node.this):
            yield Edit(token_of(column.parts[0], at).start, token_of(table, at).start, "")
