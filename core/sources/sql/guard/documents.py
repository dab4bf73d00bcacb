"""Finds the JSON columns that a query could take apart.

A document that reaches the result whole has its secrets masked there, and a key that is picked by
name can be judged by that name. Such queries run as written, with their indexes. Any other use,
such as LIKE, SUBSTR or json_each, could get at a secret, so the server must mask it first.
"""

import re
from collections.abc import Iterator

from sqlglot import exp

from core.sources.secrets.names import names_secret
from core.sources.sql.catalog.catalog import Origin
from core.sources.sql.catalog.secrets import Secrets
from core.sources.sql.json_paths import picked_keys
from core.sources.sql.names import Names, denied_secret

_PASSING = (exp.Paren, exp.Alias, exp.Distinct, exp.Ordered)
_PASSING_FUNCTIONS = {"json_unquote", "coalesce", "ifnull", "nullif", "min", "max", "any_value"}
_COUNTING_FUNCTIONS = {"count", "sum", "avg", "json_type", "json_typeof", "jsonb_typeof"}
_TESTS = (exp.Predicate, exp.ArrayContainsAll, exp.JSONBContainsTopKey)
_CLAUSES = (exp.Order, exp.Group, exp.Window, exp.Exists, exp.MatchAgainst)
# A wildcard, an escape, or a "value" beside which a "name" may say that it is a secret.
_UNSAFE_STEP = re.compile(r"[*?\\]|\bvalue\b", re.IGNORECASE)
_JSON_START = re.compile(r'\s*[\[{"]')


def opened_documents(tree: exp.Expr, names: Names, secrets: Secrets) -> set[Origin]:
    """Raises AccessDenied where the query picks a secret's key by name."""
    # Sorting or comparing with the rows of another arm tells a document's text, bit by bit.
    is_mixed = bool(tree.find(exp.SetOperation))
    opened = set(secrets.documents) if names.doubtful else set()
    for node, origins in names.references:
        guarded = origins - secrets.revealed
        if not guarded:
            continue
        around = list(_around(node))
        for key in (key for outer in around for key in picked_keys(outer) or ()):
            if names_secret(key):
                column = ".".join(min(guarded & secrets.documents or guarded))
                raise denied_secret(f"{key} in {column}", column)
        if id(node) in names.rows or not _stays_whole(node, is_mixed):
            opened |= guarded if any(map(_reads_json, around)) else guarded & secrets.documents
    return opened


def _around(node: exp.Expr) -> Iterator[exp.Expr]:
    """The expressions that compute with its value, from the inside out."""
    while node.parent and not isinstance(node.parent, exp.Query | exp.Connector):
        node = node.parent
        yield node


def _reads_json(node: exp.Expr) -> bool:
    if isinstance(node, exp.Cast):
        return node.to.is_type("json", "jsonb")
    name = node.name if isinstance(node, exp.Anonymous) else type(node).__name__
    # These make JSON, from values of any kind.
    return bool(re.match("json(?!.*(build|agg$|group|object$|array$))", name, re.IGNORECASE))


def _stays_whole(node: exp.Expr, is_mixed: bool) -> bool:
    while outer := node.parent:
        function = outer.name.lower() if isinstance(outer, exp.Anonymous) else ""
        others = [child for child in outer.iter_expressions() if child is not node]
        if isinstance(outer, exp.Select):
            return not is_mixed
        if isinstance(outer, _CLAUSES) or function in _COUNTING_FUNCTIONS:
            return True
        if isinstance(outer, _TESTS):
            return _is_harmless_test(outer, others)
        if isinstance(outer, exp.Cast) and not _keeps_text(outer):
            return outer.to.is_type(*exp.DataType.NUMERIC_TYPES, *exp.DataType.TEMPORAL_TYPES)
        keys = picked_keys(outer)
        if not (
            isinstance(outer, (*_PASSING, exp.Cast))
            or (function in _PASSING_FUNCTIONS and all(map(_is_plain_constant, others)))
            or (keys is not None and not any(map(_UNSAFE_STEP.search, keys)))
        ):
            return False
        node = outer
    return True


def _is_harmless_test(test: exp.Expr, others: list[exp.Expr]) -> bool:
    if isinstance(test, exp.ArrayContainsAll):
        return all(
            isinstance(other, exp.Literal)
            and "\\" not in other.name
            and not names_secret(other.name)
            for other in others
        )
    # To be equal, the whole document would have to be guessed.
    if isinstance(test, exp.EQ | exp.NEQ | exp.In | exp.Is | exp.JSONBContainsTopKey):
        return True
    is_ordering = isinstance(test, exp.GT | exp.GTE | exp.LT | exp.LTE | exp.Between)
    return is_ordering and all(map(_is_plain_constant, others))


def _is_plain_constant(node: exp.Expr) -> bool:
    return isinstance(node, exp.Literal) and not _JSON_START.match(node.name)


def _keeps_text(cast: exp.Cast) -> bool:
    """With no length, at which a secret's key could be cut from its value."""
    return cast.to.is_type("json", "jsonb", *exp.DataType.TEXT_TYPES) and not cast.to.expressions
