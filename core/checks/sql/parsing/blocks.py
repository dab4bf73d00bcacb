"""A parsed query as its blocks. A block is one SELECT, with what its names refer to."""

from dataclasses import dataclass, field
from functools import cached_property

from cachetools import LRUCache, cached
from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from core.checks.sql.parsing.keys import ColumnOrigin, Keys, keys_of
from core.checks.sql.parsing.nodes import bare, is_aggregate, row_limit, whole_number
from core.sources.sql.engine import Engine
from core.sources.sql.engines import ENGINES
from core.sources.sql.guard.guard import screen
from core.sources.sql.parser import parse, start_of
from core.sources.sql.quoting import quote
from core.types.options import Limits
from core.types.schema import Schema, TableSchema

_LIMITS = Limits()


@dataclass(eq=False)
class RelationRef:
    """Something in FROM: a stored table, a subquery or WITH name, or one that cannot be read."""

    node: exp.Expr
    label: exp.Identifier | None
    """The alias or name that qualifies its columns."""
    table: TableSchema | None = None
    inner: "Block | None" = None
    columns: dict[str, str] | None = None
    """Column names, by the form in which the server compares them. None if unknown."""

    def __str__(self) -> str:
        return self.table.name if self.table else self.node.alias_or_name

    @property
    def join(self) -> exp.Join | None:
        return self.node.parent if isinstance(self.node.parent, exp.Join) else None


@dataclass(frozen=True)
class Field:
    """A column of one relation."""

    relation: RelationRef
    name: str


@dataclass(eq=False)
class Block:
    """One SELECT of a query, without its subqueries."""

    scope: Scope
    keys: Keys
    engine: Engine
    relations: list[RelationRef] = field(default_factory=list)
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
    def visible(self) -> list[RelationRef]:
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
        return self.engine.key(name.name, quoted=bool(name.args.get("quoted")))

    def named(self, column: exp.Column) -> RelationRef | None:
        """The relation that a column's qualifier names."""
        if not column.table:
            return None
        wanted = self.key(column.args["table"])
        return self._labelled.get(wanted) or (self.outer.named(column) if self.outer else None)

    @cached_property
    def _labelled(self) -> dict[str, RelationRef]:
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

    def origin(self, of: exp.Expr | Field | None) -> ColumnOrigin | None:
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
        if not (self.engine.strings_as_names and isinstance(node, exp.Column)) or node.table:
            return None
        if not node.this.meta.get("double_quoted") or self.key(node.this) in self.aliases:
            return None
        unsure = any(relation.columns is None for relation in self.visible)
        return None if unsure or self.matches(node) else node.name

    def identifier(self, name: str) -> exp.Identifier:
        return exp.Identifier(this=name, quoted=quote(name, self.engine.name) != name)

    def unqualified(self, name: str) -> exp.Column:
        """A column without a table, for a probe that reads one table."""
        return exp.column(self.identifier(name))

    def write(self, of: Field) -> exp.Column:
        label = of.relation.label
        return exp.Column(this=self.identifier(of.name), table=label.copy() if label else None)

    def write_table(self, table: TableSchema) -> exp.Table:
        namespace = self.identifier(table.namespace) if table.namespace else None
        return exp.Table(this=self.identifier(table.bare_name), db=namespace)


def read(query: str, engine: Engine) -> tuple[str, exp.Expr]:
    """The text without comments, and its tree."""
    text, tokens = screen(query, engine, _LIMITS, {})
    tree = parse(text, tokens, engine).copy()
    if engine.strings_as_names:
        crossed = any(token.keyword == "cross" for token in tokens)
        for node in tree.walk():
            if isinstance(node, exp.Identifier) and node.quoted:
                node.meta["double_quoted"] = text[start_of(node)] == '"'
            # The parser reads SQLite's comma as CROSS JOIN, which there fixes the planner's order.
            elif isinstance(node, exp.Join) and node.kind == "CROSS" and not crossed:
                node.set("kind", None)
    return text, tree


class ParsedQuery:
    """A query, parsed as the guard parses it, with its blocks bound to a schema."""

    def __init__(self, query: str, schema: Schema) -> None:
        self.engine = ENGINES[schema.dialect]
        self.keys = keys_of(schema)
        self.text, self.tree = read(query, self.engine)
        self._blocks: dict[int, Block] = {}
        # Scopes come innermost first, so a subquery is bound before the block that reads it.
        for scope in traverse_scope(self.tree):
            if isinstance(scope.expression, exp.Select):
                block = Block(scope, self.keys, self.engine)
                clauses = [block.select.args.get("from_"), *block.select.args.get("joins", ())]
                block.relations = [self._relation(block, c.this) for c in clauses if c]
                self._blocks[id(block.select)] = block
        self.blocks = list(self._blocks.values())
        for block in self.blocks:
            block.outer = self._outer(block.scope)

    def block_of(self, query: exp.Expr | None) -> Block | None:
        return self._blocks.get(id(query.unnest())) if query else None

    def _outer(self, scope: Scope) -> Block | None:
        while scope.parent:
            sees_parent = not (scope.is_derived_table or scope.is_cte)
            scope = scope.parent
            if sees_parent and isinstance(scope.expression, exp.Select):
                return self.block_of(scope.expression)
        return None

    def _relation(self, block: Block, node: exp.Expr) -> RelationRef:
        alias = node.args.get("alias")
        label = alias.this if isinstance(alias, exp.TableAlias) else None
        if node.args.get("joins") or node.alias_column_names:
            return RelationRef(node, label)
        if isinstance(node, exp.Subquery):
            return self._derived(node, label, node.this)
        if not (isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier)):
            return RelationRef(node, label)
        label = label or node.this
        if definition := with_clause_of(block, node):
            renamed = definition.alias_column_names
            return (
                RelationRef(node, label) if renamed else self._derived(node, label, definition.this)
            )
        name = block.key(node.this)
        namespace = block.key(node.args["db"]) if node.db else ""
        # The default namespace has a name too, which the schema does not know.
        table = self.keys.tables.get((namespace, name)) or self.keys.tables.get(("", name))
        if table is None:
            return RelationRef(node, label)
        columns = {self.engine.key(column.name): column.name for column in table.columns}
        return RelationRef(node, label, table, columns=columns)

    def _derived(
        self, node: exp.Expr, label: exp.Identifier | None, query: exp.Expr
    ) -> RelationRef:
        inner = self.block_of(query)
        if inner is None or inner.outputs is None:
            return RelationRef(node, label, inner=inner)
        return RelationRef(node, label, inner=inner, columns={key: key for key in inner.outputs})


# A query is checked before and after it runs. Checks edit only copies, so it can be shared.
@cached(LRUCache(maxsize=16), key=lambda query, schema: (query, id(schema)))
def parsed_query(query: str, schema: Schema) -> ParsedQuery:
    return ParsedQuery(query, schema)


def with_clause_of(block: Block, table: exp.Table) -> exp.CTE | None:
    """The WITH clause that defines a name in FROM."""
    node: exp.Expr | None = None if table.db else table
    while node is not None:
        clause = node.args.get("with_")
        for definition in clause.expressions if clause else ():
            if block.key(definition.args["alias"].this) == block.key(table.this):
                return definition if isinstance(definition, exp.CTE) else None
        node = node.parent
    return None
