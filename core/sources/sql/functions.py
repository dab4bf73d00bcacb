"""Finds function calls among the tokens, and says which are allowed.

Tokens, not the tree: the parser renames functions, and takes some calls for syntax.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlglot import exp

from core.sources.sql.catalog import Catalog
from core.sources.sql.engine import Engine, read_words
from core.sources.sql.lexer import Token, with_neighbours
from core.sources.sql.parser import start_of

_SYNTAX = read_words("words/syntax")


class FunctionCall(NamedTuple):
    """A function's name where a query calls it."""

    name: str
    namespace: str = ""

    def __str__(self) -> str:
        return f"{self.namespace}.{self.name}" if self.namespace else self.name


def calls(tokens: list[Token], tree: exp.Expr, engine: Engine) -> Iterator[FunctionCall]:
    """Every name before a bracket, except an alias that lists its columns."""
    aliases = {
        start_of(alias.this)
        for alias in tree.find_all(exp.TableAlias)
        if alias.this and alias.columns
    }
    for place, (before, token, after) in enumerate(with_neighbours(tokens)):
        if token.is_name and after.keyword == "(" and token.start not in aliases:
            namespace = _key(tokens[place - 2], engine) if before.keyword == "." else ""
            yield FunctionCall(_key(token, engine), namespace)


def _key(token: Token, engine: Engine) -> str:
    return engine.key(token.unquoted, quoted=token.kind == "name")


class FunctionList:
    """The functions that queries on one source may call."""

    def __init__(self, catalog: Catalog, extra: Iterable[str]) -> None:
        self._routines = catalog.routines
        self._default_namespace = catalog.default_namespace.lower()
        self._builtin_namespace = catalog.engine.builtin_namespace
        self._extra = {name.lower() for name in extra}
        syntax = {word for word in _SYNTAX if not catalog.engine.is_harmful(word)}
        # A stored function can take the name of a built-in, and the server may then prefer it.
        self._built_in = (catalog.engine.functions | syntax) - catalog.routines.custom

    def allows(self, call: FunctionCall) -> bool:
        if call.namespace in ("", self._builtin_namespace) and call.name in self._built_in:
            return True
        at_home = call.namespace.lower() in {self._builtin_namespace, self._default_namespace} - {
            ""
        }
        return str(call).lower() in self._extra or (at_home and call.name.lower() in self._extra)

    def reads_nothing(self, call: FunctionCall) -> bool:
        """Whether a view that calls it shows no more than the columns that it passes in."""
        return self.allows(call) or call.name.lower() in self._routines.pure

    def allows_as_field(self, name: str) -> bool:
        return name.lower() not in self._routines.unary or self.allows(FunctionCall(name.lower()))
