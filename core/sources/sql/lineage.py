"""Which columns each view column and generated column can reveal."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp

from core.sources.sql.catalog import SECRET_KEY, Catalog, Origin
from core.sources.sql.functions import FunctionList, calls
from core.sources.sql.lexer import scan, significant, without_comments
from core.sources.sql.names import NOTHING, Names, Origins
from core.sources.sql.parser import parse, picked_keys
from core.sources.sql.resolver import Resolver
from core.types.errors import ThreadqueryError
from core.types.schema import TableSchema
from core.types.secret_names import names_secret

UNKNOWN: Origin = ("", "")
"""Stands for whatever a view reads that could not be followed."""
SECRET_WORD: Origin = ("", "secret word")
"""Stands for a comparison with a secret's name, as in `name = 'smtp_password'`."""


@dataclass(frozen=True)
class Lineage:
    """Which columns each view column and generated column is made from."""

    origins: Mapping[Origin, frozenset[Origin]]
    """All that a column is computed from or filtered by, through any number of views.

    A table that a view reads is among them too, with "" as its column.
    """
    values: Mapping[Origin, frozenset[Origin]]
    """The same, without what it is only filtered by."""
    untraced: tuple[str, ...]


class _ViewNames(Names):
    """Also notes where a definition spells out a secret's name."""

    def find(self, namespace: str, name: str) -> TableSchema | None:
        if namespace or not self._engine.views_keep_bare_names:
            return super().find(namespace, name)
        tables = self._catalog.by_bare_name.get(self._engine.key(name), [])
        return tables[0] if len(tables) == 1 else None

    def constant(self, node: exp.Expr) -> Origins:
        is_compared = isinstance(node, exp.Literal) and node.find_ancestor(exp.Predicate, exp.Case)
        if any(map(names_secret, picked_keys(node) or ())):
            found = frozenset({SECRET_KEY})
        elif is_compared and names_secret(node.name):
            found = frozenset({SECRET_WORD})
        else:
            return NOTHING
        self.read |= found
        return found


def trace(catalog: Catalog, functions: FunctionList) -> Lineage:
    direct, values = dict(catalog.derived), dict(catalog.derived)
    untraced = []
    for name, definition in catalog.definitions.items():
        view = catalog.schema.by_name[name]
        try:
            traced = _view_origins(view, definition, catalog, functions)
        except (ThreadqueryError, RecursionError):
            traced = None
        if traced is None:
            untraced.append(name)
        outputs, filters = traced or ([frozenset({UNKNOWN})] * len(view.columns), NOTHING)
        for column, origins in zip(view.columns, outputs, strict=True):
            values[name, column.name] = origins
            direct[name, column.name] = origins | filters
        direct[name, ""] = frozenset(o for o in filters if not o[1]) if traced else outputs[0]
    return Lineage(
        origins={column: _reachable(column, direct) for column in direct},
        values={column: _reachable(column, values) for column in values},
        untraced=tuple(untraced),
    )


def _view_origins(
    view: TableSchema, definition: str, catalog: Catalog, functions: FunctionList
) -> tuple[list[Origins], Origins] | None:
    """Those of each of its columns, and those that decide which rows it has."""
    engine = catalog.engine
    text = without_comments(scan(definition, engine))
    tokens = significant(text, engine)
    if not tokens or any(token.kind == "stray" for token in tokens):
        return None
    tree = parse(text, tokens, engine)
    if not all(functions.reads_nothing(call) for call in calls(tokens, tree, engine)):
        return None
    names = _ViewNames(catalog, hidden={})
    resolver = Resolver(names, engine)
    relation = resolver.statement(tree, tokens)
    tables = frozenset((use.table.name, "") for use in names.uses)
    places = relation.by_place
    if resolver.incomplete or names.doubtful or places is None or len(places) != len(view.columns):
        return [frozenset(names.read)] * len(view.columns), tables
    return list(places), relation.filters | tables


def _reachable(column: Origin, direct: Mapping[Origin, frozenset[Origin]]) -> frozenset[Origin]:
    found: set[Origin] = set()
    pending = [column]
    while pending:
        new = direct.get(pending.pop(), frozenset()) - found
        found |= new
        pending += new
    return frozenset(found - {column})
