"""Follows nodes and relationships through patterns and clauses, to find a query's footprint.

It errs on the wide side: a variable outlives its scope, and one that appears in two patterns
may be what either of them finds. So no subtlety of an engine's scoping can hide a read.
"""

from dataclasses import replace
from typing import assert_never

from core.sources.cypher import places, syntax
from core.sources.cypher.expression_tracer import ExpressionTracer, Scope
from core.sources.cypher.footprint import PLAIN, Footprint, Held, Value, wrapped
from core.sources.cypher.places import Place
from core.sources.cypher.syntax import NodePattern, PathPattern, RelationshipPattern


def trace(query: syntax.Query) -> Footprint:
    tracer = _Tracer(query)
    columns = tracer.query(query, {})
    tracer.footprint.returned.update(held.place for value in columns.values() for held in value)
    return tracer.footprint


class _Tracer(ExpressionTracer):
    def __init__(self, query: syntax.Query) -> None:
        super().__init__()
        self._last_clauses = [branch[-1] for branch in query.branches]

    def query(self, query: syntax.Query, outer: Scope) -> Scope:
        """The columns that it returns."""
        columns: Scope = {}
        for branch in query.branches:
            scope = dict(outer)
            for clause in branch:
                _merge(columns, self._clause(clause, scope))
                _merge(scope, outer)
        return columns

    def _clause(self, clause: syntax.Clause, scope: Scope) -> Scope:
        match clause:
            case syntax.Match(paths, where):
                # A condition inside one pattern may use a variable of a later one.
                for path in paths:
                    self._declare(path, scope, where)
                for path in paths:
                    self._conditions(path, scope)
                self.test([where], scope)
            case syntax.Unwind(source, variable):
                element = self.footprint.element_of(self.value(source, scope))
                self.bind(scope, variable, element | scope.get(variable, PLAIN))
            case syntax.Projection():
                columns = self._projection(clause, scope)
                return columns if clause.returns else {}
            case syntax.SubqueryCall(query):
                _merge(scope, self.query(query, scope))
            case syntax.ProcedureCall(name, arguments, yields, where):
                self.footprint.procedures.add(name)
                self.consume(arguments, scope)
                _merge(scope, dict.fromkeys(yields, PLAIN))
                self.test([where], scope)
            case _:
                assert_never(clause)
        return {}

    def _projection(self, projection: syntax.Projection, scope: Scope) -> Scope:
        columns = dict(scope) if projection.star else {}
        is_result = not projection.star and any(projection is c for c in self._last_clauses)
        for number, item in enumerate(projection.items):
            name = item.name or ""
            if is_result:
                value = self._column(number, item.expression, scope)
            else:
                value = self.value(item.expression, scope)
            if not name or name in columns:
                self.nameless |= value
            self.bind(columns, name, value | columns.get(name, PLAIN))
        # Sorting and filtering see the variables from both sides of the clause.
        _merge(scope, columns)
        for key in projection.order:
            # Nodes and relationships sort by their ids.
            self.value(key, scope)
        self.test(projection.conditions, scope)
        scope.update(columns)
        return columns

    def _column(self, number: int, expression: syntax.Expression, scope: Scope) -> Value:
        """A column of the result. A property that goes there as it is can still be masked."""
        shown = self.footprint.columns.setdefault(number, set())
        match expression:
            case syntax.Property(syntax.Variable() as variable, key):
                subject = self.value(variable, scope)
                if subject and not any(held.wrapping for held in subject):
                    properties = {(held.place, key) for held in subject}
                    self.footprint.read |= properties
                    shown |= properties
                    return PLAIN
        shown.add(None)
        return self.value(expression, scope)

    def path(self, path: PathPattern, scope: Scope) -> Value:
        value = self._declare(path, scope)
        self._conditions(path, scope)
        return value

    def _declare(
        self, path: PathPattern, scope: Scope, where: "syntax.Expression | None" = None
    ) -> Value:
        """Bind a path's variables, and give the value of the path itself."""
        declared: Scope = {}
        members = PLAIN
        for index, element in enumerate(path.elements):
            if isinstance(element, PathPattern):
                members |= self._declare(element, declared)
                continue
            place = replace(_place(path, index, element), fixed=_fixed(element, where))
            found = [place]
            value = frozenset({Held(place)})
            if isinstance(element, RelationshipPattern) and element.repeated:
                found.append(places.passed_through(element))
                value = wrapped(value)
            self.footprint.visited.update(found)
            self.footprint.inspect({(place, key) for key, _ in element.properties})
            members |= wrapped(frozenset(map(Held, found)))
            if element.variable is not None:
                _merge(declared, {element.variable: value})
        if path.variable is not None:
            _merge(declared, {path.variable: members})
        for name, value in declared.items():
            outside = wrapped(value) if path.repeated else value
            self.bind(scope, name, outside | scope.get(name, PLAIN))
        return members

    def _conditions(self, path: PathPattern, scope: Scope) -> None:
        if path.repeated:
            # Inside a repeated group its variables are single, and outside they are lists.
            single: Scope = {}
            self._declare(PathPattern(path.elements, path.variable), single)
            scope = _singled(scope, single)
        for index, element in enumerate(path.elements):
            if isinstance(element, PathPattern):
                self._conditions(element, scope)
                continue
            inside = scope
            if isinstance(element, RelationshipPattern) and element.repeated and element.variable:
                one = frozenset({Held(_place(path, index, element))})
                inside = _singled(scope, {element.variable: one})
            self.note_labels(element.labels, inside)
            self.consume((value for _, value in element.properties), inside)
            self.test([element.where], inside)
        self.test([path.where], scope)


def _place(path: PathPattern, index: int, element: NodePattern | RelationshipPattern) -> Place:
    if isinstance(element, NodePattern):
        return places.node_place(path.elements, index, element)
    return places.relationship_place(path.elements, index, element)


def _fixed(
    element: NodePattern | RelationshipPattern, where: "syntax.Expression | None"
) -> frozenset[tuple[str, str]]:
    required, pending = list(element.properties), [where, element.where]
    while pending:
        match pending.pop():
            case syntax.Operation(operators, operands) if set(operators) == {"AND"}:
                pending += operands
            case syntax.Operation(("=",), (syntax.Property(syntax.Variable(name), key), value)):
                required += [(key, value)] if name == element.variable else []
    return frozenset(
        (key, value.value)
        for key, value in required
        if isinstance(value, syntax.Constant) and value.kind == "string" and "\\" not in value.value
    )


def _merge(scope: Scope, more: Scope) -> None:
    for name, value in more.items():
        scope[name] = scope.get(name, PLAIN) | value


def _singled(scope: Scope, single: Scope) -> Scope:
    return scope | {name: (scope[name] - wrapped(value)) | value for name, value in single.items()}
