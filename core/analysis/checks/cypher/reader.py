"""Follows variables through clauses and subqueries, to outline a query."""

from core.analysis.checks.cypher.expression_reader import ExpressionReader
from core.analysis.checks.cypher.locating import LocatingParser
from core.analysis.checks.cypher.outline import Entity, Outline, Scope, Stage, Value, value_of
from core.analysis.checks.cypher.text import Text
from core.analysis.checks.cypher.walking import aggregates
from core.sources.cypher import syntax
from core.sources.cypher.quoting import quote

Lead = tuple[range | str, ...] | None


def read_outline(text: Text) -> Outline:
    """Fails as the parser does."""
    parser = LocatingParser(text.tokens)
    outline = Outline(text, parser.span, parser.statement())
    _Reader(outline).query(outline.tree, {}, ())
    return outline


class _Reader(ExpressionReader):
    def subquery(self, query: syntax.Query, scope: Scope) -> None:
        self.query(query, scope, None)

    def query(
        self, query: syntax.Query, outer: Scope, lead: Lead, imports: tuple[str, ...] = ()
    ) -> Scope:
        """The columns that it returns."""
        results = [self._branch(query, branch, outer, lead, imports) for branch in query.branches]
        if len(results) == 1:
            return results[0]
        return {name: Value() for columns in results for name in columns}

    def _branch(
        self,
        query: syntax.Query,
        clauses: tuple[syntax.Clause, ...],
        outer: Scope,
        lead: Lead,
        imports: tuple[str, ...],
    ) -> Scope:
        span = self.outline.span
        scope = dict(outer)
        rows: list[Entity | None] = [outer[name].entity for name in imports]
        stages: list[Stage] = []
        for clause in clauses:
            before = range(span(clauses[0]).start, span(clause).start)
            here = None if lead is None else (*lead, before)
            if not isinstance(clause, syntax.Projection):
                rows += self._source_of_rows(clause, scope, here)
                continue
            stage = Stage(
                clause,
                dict(scope),
                tuple(rows),
                here,
                tuple(stages),
                imports,
                final=clause.returns and query is self.outline.tree and len(query.branches) == 1,
                distinct=self.outline.text.key(span(clause).start + 1) == "DISTINCT",
            )
            stages.append(stage)
            self.outline.stages.append(stage)
            columns = self._columns(stage)
            if clause.returns:
                return columns
            scope = {**outer, **columns}
            if stage.aggregates or stage.distinct:
                keys = [value_of(item.expression, stage.scope) for item in stage.keys]
                rows = rows if clause.star else [None if k.key else k.entity for k in keys]
            if imports and (stage.aggregates or stage.distinct or clause.conditions):
                # Outside its subquery this clause would act on all rows at once.
                lead = None
        return {}

    def _source_of_rows(
        self, clause: syntax.Clause, scope: dict[str, Value], lead: Lead
    ) -> list[Entity | None]:
        match clause:
            case syntax.Match(paths, where):
                known = len(self.outline.entities)
                self.patterns(paths, scope, clause)
                found: list[Entity | None] = [
                    entity for entity in self.outline.entities[known:] if entity.clause is clause
                ]
                self.condition(where, scope)
                return found
            case syntax.Unwind(source, variable):
                self.expression(source, scope)
                scope[variable] = Value()
            case syntax.ProcedureCall(_, arguments, yields, where):
                self.expression(arguments, scope)
                scope.update(dict.fromkeys(yields, Value()))
                self.condition(where, scope)
            case syntax.SubqueryCall(query):
                imports = self._imports(clause, scope)
                head = f"WITH DISTINCT {', '.join(map(quote, imports))}"
                inner: Lead = () if not imports else None if lead is None else (*lead, head)
                scope.update(self.query(query, {n: scope[n] for n in imports}, inner, imports))
        return [None]

    def _imports(self, call: syntax.SubqueryCall, scope: Scope) -> tuple[str, ...]:
        span, names = self.outline.span, set()
        for first, *_ in call.query.branches:
            if isinstance(first, syntax.Projection) and not first.returns:
                names |= set(scope) if first.star else {item.name or "" for item in first.items}
        head = self.outline.text.tokens[span(call).start : span(call.query.branches[0][0]).start]
        for token in head:
            names |= set(scope) if token.key == "*" else {token.value}
        return tuple(name for name in scope if name in names)

    def _columns(self, stage: Stage) -> dict[str, Value]:
        projection, scope = stage.projection, stage.scope
        columns = dict(scope) if projection.star else {}
        keys = [value_of(item.expression, scope) for item in stage.keys]
        by_entities = all(key.entity for key in keys)
        group = frozenset(key.entity for key in keys if by_entities and key.entity and not key.key)
        for item in projection.items:
            self.expression(item.expression, scope)
            if item.name is not None:
                value = value_of(item.expression, scope)
                columns[item.name] = Value(group) if aggregates(item.expression) else value
        self.expression(projection.order, {**scope, **columns})
        for condition in projection.conditions:
            self.condition(condition, {**scope, **columns})
        return columns
