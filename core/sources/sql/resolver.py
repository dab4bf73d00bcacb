"""Walks a parsed query, scope by scope, and follows every name to its tables and columns."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from core.sources.sql.engine import Engine
from core.sources.sql.lexer import Token, with_neighbours
from core.sources.sql.names import (
    NOTHING,
    Names,
    Origins,
    Output,
    Relation,
    Scope,
    side_by_side,
    stacked,
)
from core.sources.sql.parser import start_of
from core.types.errors import Unsupported

_QUERIES = (exp.Select, exp.SetOperation, exp.Subquery, exp.Values)
_STRUCTURE = ("with_", "from_", "joins", "expressions", "this", "expression", "alias")


class Resolver:
    """For one statement."""

    def __init__(self, names: Names, engine: Engine) -> None:
        self._names = names
        self._engine = engine
        self._visited: set[int] = set()
        self.incomplete = False
        """An output may lack some origins, as when a WITH query is used before it is resolved."""

    def statement(self, tree: exp.Expr, tokens: list[Token]) -> Relation:
        relation = self._query(tree, Scope())
        parts = list(tree.find_all(exp.Table, exp.Select))
        selects = sum(isinstance(part, exp.Select) and not _is_made_up(part) for part in parts)
        written = sum(
            token.keyword == "select" and before.keyword != "."
            for before, token, _ in with_neighbours(tokens)
        )
        if selects != written or any(id(part) not in self._visited for part in parts):
            raise _unchecked()
        return relation

    def _query(self, node: exp.Expr, outer: Scope) -> Relation:
        self._visited.add(id(node))
        scope = Scope(self._with(node, outer))
        if isinstance(node, exp.Select):
            relation = self._select(node, scope)
        elif isinstance(node, exp.SetOperation):
            relation = self._set_operation(node, scope)
        elif isinstance(node, exp.Subquery):
            relation = self._query(node.this, scope)
        elif isinstance(node, exp.Values):
            relation = Relation(spill=self._origins(node.expressions, scope))
        else:
            raise _unchecked()

        scope.aliases = relation
        clauses = [child for child in node.iter_expressions() if child.arg_key not in _STRUCTURE]
        filters = self._origins(clauses, scope) | scope.filters | relation.filters
        if node.args.get("distinct"):
            filters |= relation.origins
        for clause in clauses:
            if isinstance(clause, exp.Group | exp.Order):
                filters |= _by_position(clause, relation)
        return replace(relation, filters=filters)

    def _with(self, node: exp.Expr, outer: Scope) -> Scope:
        clause = node.args.get("with_")
        if clause is None:
            return outer
        scope = Scope(outer)
        ctes = [(self._names.key(cte.args["alias"].this), cte) for cte in clause.expressions]
        if clause.args.get("recursive") or self._engine.always_recursive:
            for name, cte in ctes:
                outputs = (Output(self._engine.key(n, False), NOTHING) for n in _headers(cte.this))
                early = Relation(tuple(outputs), pending=True)
                scope.ctes[name] = early.renamed(self._column_aliases(cte))
        for name, cte in ctes:
            self._names.require_unambiguous(cte.alias, is_recursive=name in scope.ctes)
            scope.ctes[name] = self._query(cte.this, scope).renamed(self._column_aliases(cte))
        return scope

    def _set_operation(self, node: exp.SetOperation, scope: Scope) -> Relation:
        # A loop, since a long UNION nests as deep as it has arms.
        arms, left = [node.expression], node.this
        compares = not isinstance(node, exp.Union)
        while isinstance(left, exp.SetOperation) and not _has_clauses(left):
            compares |= bool(left.args.get("distinct")) or not isinstance(left, exp.Union)
            arms.append(left.expression)
            left = left.this
        relations = [self._query(arm, scope) for arm in (left, *reversed(arms))]
        relation = stacked(relations)
        if node.args.get("by_name"):
            everything = side_by_side(relations)
            relation = replace(everything, spill=everything.origins, uses=())
        if compares:
            scope.filters |= relation.origins
        return relation

    def _select(self, node: exp.Select, scope: Scope) -> Relation:
        if source := node.args.get("from_"):
            self._source(source.this, scope)
        self._joins(node, scope)
        items = [self._item(item, scope) for item in node.expressions if not _is_idle(item, node)]
        scope.filters |= scope.joined().filters
        return side_by_side(items)

    def _item(self, item: exp.Expr, scope: Scope) -> Relation:
        if isinstance(item, exp.Star):
            relation = self._starred(item, [relation for _, relation in scope.sources], scope)
            return relation if scope.in_order else replace(relation, in_order=False)
        if isinstance(item, exp.Column) and item.is_star:
            if tables := scope.named(self._names.key(item.args["table"])):
                return self._starred(item.this, tables[:1], scope)
            return Relation(spill=self._origins([item], scope))
        origins = self._origins([item], scope)
        if isinstance(item, exp.Dot) and item.is_star:
            return Relation(spill=origins)
        name = item.args.get("alias") if isinstance(item, exp.Alias) else None
        if isinstance(item, exp.Column):
            name = item.this
        # Unnesting a struct gives a column for each of its fields.
        spill = origins if self._engine.struct_fields and _is_unnest(item) else None
        return Relation((Output(self._names.key(name), origins),), spill=spill)

    def _starred(self, star: exp.Expr, relations: list[Relation], scope: Scope) -> Relation:
        relation = self._names.whole(relations)
        changes = list(star.iter_expressions())
        if not changes:
            return relation
        if all(c.arg_key == "except_" and not c.args.get("table") for c in changes):
            left_out = {self._names.key(change.this) for change in changes}
            outputs = tuple(output for output in relation.outputs if output.name not in left_out)
            # Of two columns with one name, the second may stay under another.
            is_repeated = len(relation.outputs) - len(outputs) > len(
                left_out.intersection(output.name for output in relation.outputs)
            )
            spill = relation.origins if is_repeated else relation.spill
            return replace(relation, outputs=outputs, spill=spill)
        # After REPLACE or RENAME, any column may stand under any name.
        origins = relation.origins | self._origins(changes, scope)
        self._names.doubtful = True
        return Relation(filters=relation.filters, withheld=relation.withheld, spill=origins)

    def _source(self, node: exp.Expr, scope: Scope) -> None:
        alias = node.args.get("alias")
        name = self._names.key(alias.this) if alias else ""
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            relation = self._table(node, scope)
            name = name or self._names.key(node.this)
        elif isinstance(node, exp.Subquery) and _is_bracketed_join(node):
            first = len(scope.sources)
            self._source(node.this, scope)
            if not alias:
                self._joins(node, scope)
                return
            relation = side_by_side([inner for _, inner in scope.sources[first:]])
            relation = relation if scope.in_order else replace(relation, in_order=False)
            _mark_implicit(relation)
        elif isinstance(node, _QUERIES):
            is_lateral = self._engine.lateral_subqueries
            relation = self._query(node, scope if is_lateral else scope.outer or Scope())
        elif isinstance(node, exp.Lateral) and isinstance(node.this, exp.Subquery):
            relation = self._query(node.this, scope).renamed(self._column_aliases(node.this))
            inner = node.this.args.get("alias")
            name = name or (self._names.key(inner.this) if inner else "")
        else:
            relation = self._table_function(node, scope)
        self._visited.add(id(node))
        if columns := self._column_aliases(node):
            _mark_implicit(relation)
        scope.sources.append((name, relation.renamed(columns)))
        if not isinstance(node, exp.Select):
            self._joins(node, scope)

    def _table(self, node: exp.Table, scope: Scope) -> Relation:
        name = self._names.key(node.this)
        for level in () if node.db else scope.outwards():
            if name in level.ctes:
                self.incomplete |= level.ctes[name].pending
                return level.ctes[name]
        return self._names.table(node)

    def _table_function(self, node: exp.Expr, scope: Scope) -> Relation:
        function = node.this if isinstance(node, exp.Table | exp.Lateral) else node
        # SQLite lets a virtual table be called like a function.
        called = function.name if isinstance(function, exp.Anonymous) else ""
        if not isinstance(function, exp.Func) or self._names.is_table(called):
            raise _unchecked()
        arguments = [c for c in node.iter_expressions() if c.arg_key not in ("alias", "joins")]
        origins = self._origins(arguments, scope)
        return Relation(filters=origins, spill=origins)

    def _joins(self, node: exp.Expr, scope: Scope) -> None:
        for join in node.args.get("joins") or ():
            count = len(scope.sources)
            self._source(join.this, scope)
            shared = {self._names.key(name.unalias()) for name in join.args.get("using") or ()}
            if shared or join.method == "NATURAL":
                scope.filters |= self._match_by_name(scope, count, shared)
                scope.in_order = False
            if join.kind in ("SEMI", "ANTI"):
                self._end_right_side(scope, count)
            rest = [c for c in join.iter_expressions() if c.arg_key not in ("this", "using")]
            scope.filters |= self._origins(rest, scope)

    def _end_right_side(self, scope: Scope, count: int) -> None:
        """Its columns end with a SEMI or ANTI join, so their names may then mean outer ones."""
        scope.in_order, self.incomplete = False, True
        outer = list(scope.outwards())[1:]
        around = side_by_side([r for level in outer for r in (level.joined(), level.aliases)])
        for _, relation in scope.sources[count:]:
            for output in relation.outputs:
                self._names.read |= around.column(output.name) or NOTHING

    def _match_by_name(self, scope: Scope, count: int, shared: set[str]) -> Origins:
        """USING, or with no names given, NATURAL. `count` sources are on the left."""
        sides = [
            side_by_side([relation for _, relation in sources])
            for sources in (scope.sources[:count], scope.sources[count:])
        ]
        if not shared:
            _mark_implicit(scope.joined())
            left, right = ({*(o.name for o in side.outputs), *side.withheld} for side in sides)
            shared = left & right
            if any(side.spill is not None for side in sides):
                shared |= {output.name for side in sides for output in side.outputs}
        found = (self._names.within(side, name) or side.spill for side in sides for name in shared)
        return NOTHING.union(*filter(None, found))

    def _origins(self, nodes: Sequence[exp.Expr], scope: Scope) -> Origins:
        found = NOTHING
        pending = list(nodes)
        while pending:
            node = pending.pop()
            if isinstance(node, exp.Column):
                found |= self._names.column(node, scope)
            elif isinstance(node, _QUERIES):
                relation = self._query(node, scope)
                self._names.references.append((node, relation.origins))
                found |= relation.origins | relation.filters
            elif _is_unexplained(node):
                raise _unchecked()
            else:
                found |= self._names.constant(node)
                pending += node.iter_expressions()
        return found

    def _column_aliases(self, node: exp.Expr) -> list[str]:
        alias = node.args.get("alias")
        columns = alias.columns if isinstance(alias, exp.TableAlias) else []
        return [self._names.key(c.this if isinstance(c, exp.ColumnDef) else c) for c in columns]


def _unchecked() -> Unsupported:
    return Unsupported("part of it could not be checked. Write it as a plainer SELECT.")


def _is_unexplained(node: exp.Expr) -> bool:
    """A field of a string, which SQLite takes for a table's column, or a star out of place."""
    if isinstance(node, exp.Dot):
        return isinstance(node.this, exp.Literal)
    return isinstance(node, exp.Star) and not isinstance(node.parent, exp.Func | exp.Dot)


def _is_unnest(item: exp.Expr) -> bool:
    """Also as `main.unnest(a)` or `a.unnest()`."""
    call = item.unalias().unnest()
    call = call.expression if isinstance(call, exp.Dot) else call
    if isinstance(call, exp.Anonymous):
        return call.name.lower() in ("unnest", "unlist")
    return isinstance(call, exp.Explode | exp.Unnest)


def _mark_implicit(relation: Relation) -> None:
    for use in relation.uses:
        use.implicit = True


def _headers(query: exp.Expr) -> list[str]:
    return query.named_selects if isinstance(query, exp.Query) else []


def _has_clauses(node: exp.SetOperation) -> bool:
    clauses = (c for c in node.iter_expressions() if c.arg_key not in ("this", "expression"))
    return bool(node.args.get("by_name")) or any(clauses)


def _is_bracketed_join(node: exp.Subquery) -> bool:
    inner = node.this
    if isinstance(inner, exp.Subquery):
        return bool(inner.args.get("joins") or inner.alias) or _is_bracketed_join(inner)
    return not isinstance(inner, _QUERIES)


def _is_made_up(select: exp.Select) -> bool:
    """The parser puts a `SELECT *` of its own around a bare VALUES."""
    source = select.args.get("from_")
    alias = source and isinstance(source.this, exp.Values) and source.this.args.get("alias")
    return bool(alias and alias.this and start_of(alias.this) <= 0)


def _is_idle(item: exp.Expr, select: exp.Select) -> bool:
    """The star of a plain `EXISTS (SELECT * …)` reads no value."""
    return (
        isinstance(item, exp.Star)
        and isinstance(select.parent, exp.Exists)
        and not any(select.args.get(key) for key in ("distinct", "group", "having", "order"))
    )


def _by_position(clause: exp.Expr, relation: Relation) -> Origins:
    """What `GROUP BY 1` or `ORDER BY 2` stands for."""
    terms = (term.this if isinstance(term, exp.Ordered) else term for term in clause.expressions)
    places = [int(t.name) for t in terms if isinstance(t, exp.Literal) and t.name.isdecimal()]
    is_all = clause.args.get("all") or any(
        v.name.upper() == "ALL" for v in clause.find_all(exp.Var)
    )
    outputs = relation.by_place
    if is_all or outputs is None:
        return relation.origins if is_all or places else NOTHING
    return NOTHING.union(*(outputs[n - 1] for n in places if 0 < n <= len(outputs)))
