"""Finds the JSON columns that a query could take apart.

A document that reaches the result whole has its secrets masked there, and a key that is picked by
name can be judged by that name. Such queries run as written, with their indexes. Any other use,
such as LIKE, SUBSTR or json_each, could get at a secret, so the server must mask it first.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from sqlglot import exp

from core.sources.sql.catalog import Origin
from core.sources.sql.names import Names, denied_secret
from core.sources.sql.parser import picked_keys
from core.sources.sql.secrets import Secrets
from core.types.secret_names import names_secret

_PASSING = (exp.Paren, exp.Alias, exp.Distinct, exp.Ordered)
_PASSING_FUNCTIONS = {"json_unquote", "coalesce", "ifnull", "nullif", "min", "max", "any_value"}
_COUNTING_FUNCTIONS = {"count", "sum", "avg", "json_type", "json_typeof", "jsonb_typeof"}
_TESTS = (exp.Predicate, exp.ArrayContainsAll, exp.JSONBContainsTopKey)
_CLAUSES = (exp.Order, exp.Group, exp.Window, exp.Exists, exp.MatchAgainst)
# A wildcard, an escape, or a "value" beside which a "name" may say that it is a secret.
_UNSAFE_STEP = re.compile(r"[*?\\]|\bvalue\b", re.IGNORECASE)
# Functions that read JSON, but not those that make it, and functions that cut or rewrite text.
_TAKING_APART = re.compile(
    "json(?!.*(build|agg$|group|object$|array$))|substr|split|string_to|regexp|replace|translate"
    "|(left|right|mid|reverse|overlay|hex|encode|to_base64|[lr]pad)$",
    re.IGNORECASE,
)
_WHOLE = ""
_JSON_START = re.compile(r'\s*[\[{"]')


def opened_documents(tree: exp.Expr, names: Names, secrets: Secrets) -> dict[Origin, str]:
    """The columns to mask, each with a quick pattern that finds the values which need it.

    Raises AccessDenied where the query picks a secret's key by name.
    """
    # Sorting or comparing with the rows of another arm tells a document's text, bit by bit.
    is_mixed = bool(tree.find(exp.SetOperation))
    spells_secret = any(names_secret(literal.name) for literal in tree.find_all(exp.Literal))
    opened = set(secrets.documents) if names.doubtful else set()
    picked: dict[Origin, set[str]] = defaultdict(set)
    for use in names.uses:
        for column in use.table.columns if use.shown_whole else ():
            picked[use.table.name, column.name].add(_WHOLE)
    for node, origins in names.references:
        if not (guarded := origins - secrets.revealed):
            continue
        around = list(_around(node))
        keys = [key for outer in around for key in picked_keys(outer) or ()]
        for key in filter(names_secret, keys):
            name = ".".join(min(guarded & secrets.documents or guarded))
            raise denied_secret(f"{key} in {name}", name)
        for origin in guarded:
            # Under another name, it is what a subquery has picked or passed on.
            if id(node) in names.rows or node.name.lower() == origin[1].lower():
                picked[origin].add(_last_key(node))
        if id(node) in names.rows or not _stays_whole(node, is_mixed):
            # Any text may be JSON, whatever its column is called.
            is_searched = spells_secret or any(map(_takes_apart, around))
            opened |= guarded if is_searched else guarded & secrets.documents
    return {origin: _reachable_json(picked[origin], names.doubtful) for origin in opened}


def _last_key(column: exp.Expr) -> str:
    """The key at the end of `column -> 'a' ->> 'b'`, if it is a plain word."""
    key = _WHOLE
    while column.parent and (keys := picked_keys(column.parent)):
        key, column = keys[-1].rpartition(".")[2].strip("{}").rpartition(",")[2], column.parent
    return key if re.fullmatch(r"[A-Za-z_]\w*", key) and not _UNSAFE_STEP.search(key) else _WHOLE


def _reachable_json(keys: set[str], is_doubtful: bool) -> str:
    """A query that only picks keys reaches a secret only where one of them holds more JSON."""
    if is_doubtful or not keys or _WHOLE in keys:
        return '"'
    return rf'"(?:{"|".join(sorted(keys))})"\s*:\s*"?\s*[\[{{]'


def _around(node: exp.Expr) -> Iterator[exp.Expr]:
    """The expressions that compute with its value, from the inside out."""
    while node.parent and not isinstance(node.parent, exp.Query | exp.Connector):
        node = node.parent
        yield node


def _takes_apart(node: exp.Expr) -> bool:
    if isinstance(node, exp.Cast):
        return node.to.is_type("json", "jsonb")
    name = node.name if isinstance(node, exp.Anonymous) else type(node).__name__
    return bool(_TAKING_APART.match(name))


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
