"""One SELECT of a query, and what its names refer to."""

from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp
from sqlglot.optimizer.scope import Scope

from core.analysis.checks.sql.reading.keys import Keys, Origin
from core.analysis.checks.sql.reading.nodes import bare, is_aggregate, row_limit, whole_number
from core.sources.schema import Table
from core.sources.sql.dialects import Rules
from core.sources.sql.quoting import quote


@dataclass(eq=False)
class Relation:
    """Something in FROM: a stored table, a subquery or WITH name, or one that cannot be read."""

    node: exp.Expr
    label: exp.Identifier | None
    """What its columns are qualified with."""
    table: Table | None = None
    inner: "Block | None" = None
    columns: dict[str, str] | None = None
    """Names by their keys. None if they are not known."""

    def __str__(self) -> str:
        return self.table.name if self.table else self.node.alias_or_name

    @property
    def join(self) -> exp.Join | None:
        return self.node.parent if isinstance(self.node.parent, exp.Join) else None


@dataclass(frozen=True)
class Field:
    """A column of one relation."""

    relation: Relation
    name: str


@dataclass(eq=False)
class Block:
    scope: Scope
    keys: Keys
    rules: Rules
    relations: list[Relation] = field(default_factory=list)
    outer: "Block | None" = None
    """The block whose relations this one may also refer to."""

    @property
    def select(self) -> exp.Select:
        assert isinstance(self.scope.expression, exp.Select)
        return self.scope.expression

    @cached_property
    def nodes(self) -> list[exp.Expr]:
        return list(self.scope.walk())

    @cached_property
    def columns(self) -> list[exp.Column]:
        return [node for node in self.nodes if isinstance(node, exp.Column)]

    @cached_property
    def aggregates(self) -> list[exp.Expr]:
        return [node for node in self.nodes if is_aggregate(node)]

    @cached_property
    def groups(self) -> list[exp.Expr]:
        group = self.select.args.get("group")
        return [self.spelled_out(term) for term in group.expressions] if group else []

    @cached_property
    def aliases(self) -> dict[str, exp.Expr]:
        named = (item for item in self.select.expressions if isinstance(item, exp.Alias))
        return {self.key(item.args["alias"]): bare(item) for item in named}

    @property
    def is_single_row(self) -> bool:
        summary = bool(self.aggregates) and not self.select.args.get("group")
        return summary or not self.relations or row_limit(self.select) == 1

    @property
    def has_outer_join(self) -> bool:
        return any(relation.join and relation.join.side for relation in self.relations)

    @property
    def passes_every_row(self) -> bool:
        """Each row that it joins and filters is a row of its result."""
        clauses = map(self.select.args.get, ("distinct", "group", "limit"))
        return not (self.aggregates or any(clauses))

    @property
    def visible(self) -> list[Relation]:
        return self.relations + (self.outer.visible if self.outer else [])

    @cached_property
    def outputs(self) -> dict[str, exp.Expr] | None:
        """The result's named columns by their keys. None if a star hides some."""
        found: dict[str, exp.Expr] = {}
        for item in self.select.expressions:
            if isinstance(item, exp.Alias):
                found[self.key(item.args["alias"])] = bare(item)
            elif isinstance(item, exp.Column) and not item.is_star:
                found[self.key(item.this)] = item
            elif isinstance(item, exp.Star | exp.Column):
                named = self.named(item) if isinstance(item, exp.Column) else None
                for relation in [named] if named else self.relations:
                    if relation.columns is None:
                        return None
                    for key, name in relation.columns.items():
                        found.setdefault(key, self.write(Field(relation, name)))
        return found

    def key(self, name: exp.Expr) -> str:
        return self.rules.key(name.name, quoted=bool(name.args.get("quoted")))

    def named(self, column: exp.Column) -> Relation | None:
        """The relation that a column's qualifier names."""
        if not column.table:
            return None
        wanted = self.key(column.args["table"])
        return self._labelled.get(wanted) or (self.outer.named(column) if self.outer else None)

    @cached_property
    def _labelled(self) -> dict[str, Relation]:
        return {self.key(r.label): r for r in reversed(self.relations) if r.label}

    def matches(self, column: exp.Column) -> list[Field]:
        """All that a column could mean, in the nearest block that has any."""
        key = self.key(column.this)
        relations = list(filter(None, [self.named(column)])) if column.table else self.relations
        found = [Field(r, r.columns[key]) for r in relations if r.columns and key in r.columns]
        if found or column.table or any(r.columns is None for r in relations):
            return found
        return self.outer.matches(column) if self.outer else []

    def field(self, node: exp.Expr) -> Field | None:
        node = bare(node)
        found = self.matches(node) if isinstance(node, exp.Column) else []
        return found[0] if found else None

    def origin(self, of: exp.Expr | Field | None) -> Origin | None:
        """The stored column behind a name, through subqueries that pass it on unchanged."""
        found = self.field(of) if isinstance(of, exp.Expr) else of
        if found is None:
            return None
        if table := found.relation.table:
            return self.keys.origin(table.name, found.name)
        inner = found.relation.inner
        return inner.origin((inner.outputs or {}).get(found.name)) if inner else None

    def spelled_out(self, term: exp.Expr, *, alias_first: bool = False) -> exp.Expr:
        """What a term of GROUP BY or ORDER BY stands for, if it is an ordinal or an alias."""
        term, items = bare(term), self.select.expressions
        if (position := whole_number(term)) and position <= len(items):
            return bare(items[position - 1])
        if isinstance(term, exp.Column) and not term.table:
            aliased = self.aliases.get(self.key(term.this))
            if aliased is not None and (alias_first or not self.matches(term)):
                return aliased
        return term

    def text(self, node: exp.Expr) -> str | None:
        """The value of a string. SQLite also takes a double-quoted name of nothing for one."""
        if isinstance(node, exp.Literal):
            return node.name if node.is_string else None
        if not (self.rules.strings_as_names and isinstance(node, exp.Column)) or node.table:
            return None
        if not node.this.meta.get("double_quoted") or self.key(node.this) in self.aliases:
            return None
        unsure = any(relation.columns is None for relation in self.visible)
        return None if unsure or self.matches(node) else node.name

    def identifier(self, name: str) -> exp.Identifier:
        return exp.Identifier(this=name, quoted=quote(name, self.rules.name) != name)

    def unqualified(self, name: str) -> exp.Column:
        """For a probe of one table."""
        return exp.column(self.identifier(name))

    def write(self, of: Field) -> exp.Column:
        label = of.relation.label
        return exp.Column(this=self.identifier(of.name), table=label.copy() if label else None)

    def write_table(self, table: Table) -> exp.Table:
        namespace = self.identifier(table.namespace) if table.namespace else None
        return exp.Table(this=self.identifier(table.bare_name), db=namespace)
