"""A query, parsed as the guard parses it, with its blocks bound to the schema."""

from cachetools import LRUCache, cached
from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from core.analysis.checks.sql.reading.blocks import Block, Relation
from core.analysis.checks.sql.reading.keys import keys_of
from core.limits import Limits
from core.sources.schema import Schema
from core.sources.sql.dialects import RULES, Rules
from core.sources.sql.guard.screening import screen
from core.sources.sql.parser import parse, start_of

_LIMITS = Limits()


def read(query: str, rules: Rules) -> tuple[str, exp.Expr]:
    """The text without comments, and its tree."""
    text, tokens = screen(query, rules, _LIMITS, {})
    tree = parse(text, tokens, rules).copy()
    if rules.strings_as_names:
        crossed = any(token.keyword == "cross" for token in tokens)
        for node in tree.walk():
            if isinstance(node, exp.Identifier) and node.quoted:
                node.meta["double_quoted"] = text[start_of(node)] == '"'
            # The parser reads SQLite's comma as CROSS JOIN, which there fixes the planner's order.
            elif isinstance(node, exp.Join) and node.kind == "CROSS" and not crossed:
                node.set("kind", None)
    return text, tree


class Statement:
    def __init__(self, query: str, schema: Schema) -> None:
        self.rules = RULES[schema.dialect]
        self.keys = keys_of(schema)
        self.text, self.tree = read(query, self.rules)
        self._blocks: dict[int, Block] = {}
        # Scopes come innermost first, so a subquery is bound before the block that reads it.
        for scope in traverse_scope(self.tree):
            if isinstance(scope.expression, exp.Select):
                block = Block(scope, self.keys, self.rules)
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

    def _relation(self, block: Block, node: exp.Expr) -> Relation:
        alias = node.args.get("alias")
        label = alias.this if isinstance(alias, exp.TableAlias) else None
        if node.args.get("joins") or node.alias_column_names:
            return Relation(node, label)
        if isinstance(node, exp.Subquery):
            return self._derived(node, label, node.this)
        if not (isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier)):
            return Relation(node, label)
        label = label or node.this
        if definition := with_clause_of(block, node):
            renamed = definition.alias_column_names
            return Relation(node, label) if renamed else self._derived(node, label, definition.this)
        name = block.key(node.this)
        namespace = block.key(node.args["db"]) if node.db else ""
        # The default namespace has a name too, which the schema does not know.
        table = self.keys.tables.get((namespace, name)) or self.keys.tables.get(("", name))
        if table is None:
            return Relation(node, label)
        columns = {self.rules.key(column.name): column.name for column in table.columns}
        return Relation(node, label, table, columns=columns)

    def _derived(self, node: exp.Expr, label: exp.Identifier | None, query: exp.Expr) -> Relation:
        inner = self.block_of(query)
        if inner is None or inner.outputs is None:
            return Relation(node, label, inner=inner)
        return Relation(node, label, inner=inner, columns={key: key for key in inner.outputs})


# Both checks read the same query in turn. No check edits a statement; mends edit a copy.
@cached(LRUCache(maxsize=16), key=lambda query, schema: (query, id(schema)))
def statement_of(query: str, schema: Schema) -> Statement:
    return Statement(query, schema)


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
