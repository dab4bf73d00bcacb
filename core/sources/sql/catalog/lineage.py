"""Which columns each view column and generated column can reveal."""

from collections.abc import Mapping
from dataclasses import dataclass

from core.errors import ThreadqueryError
from core.sources.schema import Table
from core.sources.sql.catalog.catalog import Catalog, Origin
from core.sources.sql.functions import FunctionList, calls
from core.sources.sql.lexer import scan, significant, without_comments
from core.sources.sql.names import Names
from core.sources.sql.parser import parse
from core.sources.sql.resolver import Resolver

UNKNOWN: Origin = ("", "")
"""Stands for whatever a view reads that could not be followed."""


@dataclass(frozen=True)
class Lineage:
    origins: Mapping[Origin, frozenset[Origin]]
    """All that a column is computed from or filtered by, through any number of views."""
    untraced: tuple[str, ...]


def trace(catalog: Catalog, functions: FunctionList) -> Lineage:
    direct = dict(catalog.derived)
    untraced = []
    for name, definition in catalog.definitions.items():
        view = catalog.schema.by_name[name]
        try:
            origins = _view_origins(view, definition, catalog, functions)
        except (ThreadqueryError, RecursionError):
            origins = None
        if origins is None:
            untraced.append(name)
            origins = [frozenset({UNKNOWN})] * len(view.columns)
        direct.update(zip(((name, column.name) for column in view.columns), origins, strict=True))
    return Lineage({column: _reachable(column, direct) for column in direct}, tuple(untraced))


def _view_origins(
    view: Table, definition: str, catalog: Catalog, functions: FunctionList
) -> list[frozenset[Origin]] | None:
    rules = catalog.rules
    text = without_comments(scan(definition, rules))
    tokens = significant(text, rules)
    if not tokens or any(token.kind == "stray" for token in tokens):
        return None
    tree = parse(text, tokens, rules)
    if not all(functions.reads_nothing(call) for call in calls(tokens, tree, rules)):
        return None
    names = Names(catalog, hidden={})
    resolver = Resolver(names, rules)
    relation = resolver.statement(tree, tokens)
    if (
        resolver.recursive
        or names.doubtful
        or relation.spill is not None
        or len(relation.outputs) != len(view.columns)
    ):
        return [frozenset(names.read)] * len(view.columns)
    return [output.origins | relation.filters for output in relation.outputs]


def _reachable(column: Origin, direct: Mapping[Origin, frozenset[Origin]]) -> frozenset[Origin]:
    found: set[Origin] = set()
    pending = [column]
    while pending:
        new = direct.get(pending.pop(), frozenset()) - found
        found |= new
        pending += new
    return frozenset(found - {column})
