"""The guard's steps in order: tokens, the parsed statement, functions, names, hidden columns."""

from collections.abc import Mapping
from dataclasses import replace

from rapidfuzz import fuzz, process
from sqlglot import exp

from core.cells import Cell
from core.errors import QueryError, Refused, Unsupported
from core.limits import Limits
from core.sources.source import Vetted
from core.sources.sql.catalog.catalog import Catalog
from core.sources.sql.catalog.sight import Sight
from core.sources.sql.dialects import Rules
from core.sources.sql.functions import Call, FunctionList, calls
from core.sources.sql.guard.documents import opened_documents
from core.sources.sql.guard.masking import mask
from core.sources.sql.guard.screening import not_a_read, screen, too_deep
from core.sources.sql.lexer import Token, with_neighbours
from core.sources.sql.names import Names, UnknownTable
from core.sources.sql.parser import parse
from core.sources.sql.resolver import Resolver
from core.sources.sql.scopes import Relation

_EFFECTS: dict[type[exp.Expr], str] = {
    exp.DML: "it changes data",
    exp.DDL: "it changes the schema",
    exp.Command: "it holds a command",
    exp.Lock: "it locks rows",
}
_SIMILAR_ENOUGH = 60


class Read:
    """One statement that is, by its form, a read. Messages continue "It was not run:"."""

    def __init__(
        self, text: str, rules: Rules, limits: Limits, parameters: Mapping[str, Cell]
    ) -> None:
        self._rules = rules
        self._limits = limits
        self._text, self._tokens = screen(text, rules, limits, parameters)
        try:
            self._tree = parse(self._text, self._tokens, rules, parameters)
        except RecursionError:
            raise too_deep(limits) from None
        if effect := self._tree.find(*_EFFECTS):
            raise not_a_read(next(v for k, v in _EFFECTS.items() if isinstance(effect, k)))
        self._refuse_long_padding()

    def vet(self, catalog: Catalog, sight: Sight, functions: FunctionList) -> Vetted:
        """Check what it calls and what it reads, for one audience."""
        called = calls(self._tokens, self._tree, self._rules)
        self._refuse([call for call in called if not functions.allows(call)])
        names = Names(catalog, sight.hidden, sight.revealable)
        try:
            relation = Resolver(names, self._rules).statement(self._tree, self._tokens)
        except UnknownTable as error:
            raise _no_such_table(str(error), sight) from None
        except RecursionError:
            raise too_deep(self._limits) from None
        fields = _fields(self._tokens, names)
        self._refuse([Call(name) for name in fields if not functions.allows_as_field(name)])
        self._refuse_row_types(catalog, sight)
        opened = opened_documents(self._tree, names, sight.secrets)
        return replace(
            mask(self._text, self._tokens, names, catalog, sight, opened),
            tables=frozenset(use.table.name for use in names.uses),
            revealed=self._revealed_places(relation, names, sight),
        )

    def _revealed_places(self, relation: Relation, names: Names, sight: Sight) -> frozenset[int]:
        """The result's columns that are made from revealed ones alone, where that is certain."""
        # A star puts the columns of USING first.
        is_reordered = any(use.shown_whole for use in names.uses) and any(
            join.args.get("using") or join.method for join in self._tree.find_all(exp.Join)
        )
        if is_reordered or relation.spill is not None:
            return frozenset()
        return frozenset(
            place
            for place, output in enumerate(relation.outputs)
            if output.origins and output.origins <= sight.secrets.revealed
        )

    def _refuse(self, unlisted: list[Call]) -> None:
        for call in unlisted:
            if self._rules.is_harmful(call.name):
                raise Refused(f"{call}() does more than read tables. Leave it out.")
        if unlisted:
            raise Unsupported(
                f"{unlisted[0]}() is not among the allowed {self._rules.name} functions. "
                "Use another, or ask an admin to add it to the source's `functions`."
            )

    def _refuse_long_padding(self) -> None:
        places, limit = dict(self._rules.padding_functions), self._limits.cell_characters
        for call in self._tree.find_all(exp.Anonymous) if places else ():
            place = places.get(call.name.lower(), len(call.expressions))
            for count in call.expressions[place : place + 1]:
                if (
                    isinstance(count, exp.Literal)
                    and count.name.isdecimal()
                    and float(count.name) > limit
                ):
                    raise Unsupported(
                        f"{call.name}() would make text longer than {limit:,} characters. "
                        "Use a smaller count."
                    )

    def _refuse_row_types(self, catalog: Catalog, sight: Sight) -> None:
        """A table is also a type, and a value of that type would list its hidden columns."""
        for kind in self._tree.find_all(exp.DataType):
            if custom := kind.args.get("kind"):
                name = custom.name if isinstance(custom, exp.Expr) else str(custom)
                tables = (catalog.schema.by_name[table] for table in sight.hidden)
                if any(table.bare_name.lower() == name.lower() for table in tables):
                    raise Unsupported(f"{name} cannot be used as a type. Cast to a plain type.")


def _fields(tokens: list[Token], names: Names) -> list[str]:
    """Names after a dot that are not known to be columns or tables: `x.f` can mean `f(x)`."""
    tables = {use.node.this.meta.get("start") for use in names.uses}
    return [
        token.unquoted
        for before, token, after in with_neighbours(tokens)
        if before.keyword == "."
        and token.is_name
        and after.keyword != "("
        and token.start not in names.proven
        and token.start not in tables
    ]


def _no_such_table(name: str, sight: Sight) -> QueryError:
    nearest = process.extractOne(
        name,
        list(sight.schema.by_name),
        scorer=fuzz.WRatio,
        processor=str.casefold,
        score_cutoff=_SIMILAR_ENOUGH,
    )
    advice = f"Did you mean {nearest[0]}?" if nearest else "`schema` lists the tables."
    return QueryError(f"there is no table {name}. {advice}")
