"""Follows nodes and relationships through patterns and clauses, to find a query's footprint.

It errs on the wide side: a variable outlives its scope, and one that appears in two patterns
may be what either of them finds. So no subtlety of an engine's scoping can hide a read.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import assert_never

from core.sources.cypher import footprint, syntax
from core.sources.cypher.footprint import (
    ANY_NODE,
    PLAIN,
    Footprint,
    GraphPlace,
    HeldElement,
    Value,
    wrapped,
)
from core.sources.cypher.syntax import (
    Constant,
    Expression,
    NodePattern,
    PathPattern,
    RelationshipPattern,
)
from core.sources.cypher.vocabulary import AGGREGATES, AMBIGUOUS_WORDS

Scope = dict[str, Value]

# Both engines compare nodes and relationships by identity.
_BLIND_OPERATORS = frozenset({"=", "<>", "!=", "IN", "IS NULL", "IS NOT NULL"})
_LOGICAL_OPERATORS = frozenset({"AND", "OR", "XOR", "NOT"})
_BLIND_FUNCTIONS = frozenset({"count", "id", "elementid", "labels", "type"})
# `WITH {a: x, b: x} AS x` doubles what there is to follow, and can be repeated.
_MOST_HELD = 200
_DEEPEST_WRAPPING = 10


class ExpressionTracer(ABC):
    """Follows nodes and relationships through expressions.

    A use that is not known to leave their properties alone counts as reading all of them.
    """

    def __init__(self) -> None:
        self.footprint = Footprint()
        self.nameless = PLAIN
        """What the columns hold that a server names itself, such as `collect(n)`."""

    @abstractmethod
    def path(self, path: syntax.PathPattern, scope: Scope) -> Value: ...

    @abstractmethod
    def query(self, query: syntax.ReadQuery, outer: Scope) -> Scope: ...

    def bind(self, scope: Scope, name: str, value: Value) -> None:
        if name.upper() in AMBIGUOUS_WORDS:
            self.footprint.open(value)
        scope[name] = value

    def consume(self, expressions: Iterable[Expression | None], scope: Scope) -> Value:
        """For expressions whose values are computed with, which leaves a plain one."""
        for expression in filter(None, expressions):
            self.footprint.open(self.value(expression, scope))
        return PLAIN

    def test(self, conditions: Iterable[Expression | None], scope: Scope) -> Value:
        """For expressions that must be true or false, where a bare pattern gives no paths."""
        for condition in conditions:
            if isinstance(condition, syntax.PatternExpression) and condition.result is None:
                self.value(condition, scope)
            else:
                self.consume([condition], scope)
        return PLAIN

    def note_labels(self, labels: syntax.Labels, scope: Scope) -> None:
        self.footprint.names.update(labels.names)
        self.consume(labels.computed, scope)

    def value(self, expression: Expression, scope: Scope) -> Value:
        value = self._value(expression, scope)
        if len(value) > _MOST_HELD or any(len(h.wrapping) > _DEEPEST_WRAPPING for h in value):
            self.footprint.open(value)
            return PLAIN
        return value

    def _value(self, expression: Expression, scope: Scope) -> Value:  # noqa: C901
        match expression:
            case Constant() | syntax.Parameter():
                return PLAIN
            case syntax.Variable(name):
                return self._variable(name, scope)
            case syntax.Property(subject, key):
                self.footprint.dots_after_aggregate |= _is_aggregated(subject)
                return self.footprint.property_of(self.value(subject, scope), key)
            case syntax.Index():
                return self._index(expression, scope)
            case syntax.Slice(subject, bounds):
                self.consume(bounds, scope)
                return self.footprint.lists_in(self.value(subject, scope))
            case syntax.LabelTest(subject, labels):
                self.note_labels(labels, scope)
                self.value(subject, scope)
                return PLAIN
            case syntax.Call("exists", arguments):
                return self.test(arguments, scope)
            case syntax.Call():
                return self._call(expression, scope)
            case syntax.Operation(operators, operands) if operators[0] in _LOGICAL_OPERATORS:
                return self.test(operands, scope)
            case syntax.Operation(operators, operands):
                held = self._any_of(operands, scope)
                if not _BLIND_OPERATORS.issuperset(operators):
                    self.footprint.open(held)
                return PLAIN
            case syntax.ListOf(items):
                return wrapped(self._any_of(items, scope))
            case syntax.MapOf(entries, spread):
                self.consume([spread], scope)
                return PLAIN.union(*(wrapped(self.value(e, scope), key) for key, e in entries))
            case syntax.Case(tests, results):
                self.test(tests, scope)
                return self._any_of(results, scope)
            case syntax.Comprehension():
                return self._comprehension(expression, dict(scope))
            case syntax.Reduce():
                return self._reduce(expression, dict(scope))
            case syntax.PatternExpression():
                return self._pattern(expression, dict(scope))
            case syntax.Subquery(keyword, query):
                columns = PLAIN.union(*self.query(query, scope).values())
                return wrapped(columns) if keyword == "COLLECT" else PLAIN
            case _:
                assert_never(expression)

    def _any_of(self, expressions: Iterable[Expression], scope: Scope) -> Value:
        return PLAIN.union(*(self.value(expression, scope) for expression in expressions))

    def _variable(self, name: str, scope: Scope) -> Value:
        if "." in name or "`" in name:
            # The embedded graph splits such a name at its dot, as if it were a property.
            self.footprint.open(PLAIN.union(*scope.values()))
        if not name.isidentifier():
            return scope.get(name, PLAIN) | self.nameless
        if name not in scope:
            self.footprint.undefined.add(name)
        return scope.get(name, PLAIN)

    def _index(self, index: syntax.Index, scope: Scope) -> Value:
        subject = self.value(index.subject, scope)
        match index.index:
            # The engines differ on escapes, so a key with one counts as computed.
            case Constant("string", key) if "\\" not in key:
                return self.footprint.property_of(subject, key)
        self.consume([index.index], scope)
        return self.footprint.element_of(subject)

    def _call(self, call: syntax.Call, scope: Scope) -> Value:
        held = self._any_of(call.arguments, scope)
        match call.name:
            case "coalesce":
                return held
            case "collect":
                return wrapped(held)
            case "head" | "last":
                return self.footprint.element_of(held)
            case "tail" | "reverse":
                return self.footprint.lists_in(held)
            case "nodes" | "relationships":
                kind = "label" if call.name == "nodes" else "relationship"
                return frozenset(h for h in self.footprint.lists_in(held) if h.place.kind == kind)
            case "startnode" | "endnode":
                return frozenset({HeldElement(ANY_NODE)})
            case "size" | "length" | "isempty":
                self.footprint.lists_in(held)
            case name if name not in _BLIND_FUNCTIONS:
                self.footprint.open(held)
        return PLAIN

    def _comprehension(self, loop: syntax.Comprehension, scope: Scope) -> Value:
        element = self.footprint.element_of(self.value(loop.source, scope))
        self.bind(scope, loop.variable, element)
        self.test([loop.where], scope)
        result = element if loop.result is None else self.value(loop.result, scope)
        if _ends_in_label(loop.where):
            # In `[x IN list WHERE x:A | B]` a server may take B for a second label.
            result |= element
        return PLAIN if loop.quantifier else wrapped(result)

    def _reduce(self, loop: syntax.Reduce, scope: Scope) -> Value:
        self.consume([loop.initial], scope)
        element = self.footprint.element_of(self.value(loop.source, scope))
        self.bind(scope, loop.accumulator, PLAIN)
        self.bind(scope, loop.variable, element)
        # The accumulator could carry a node from one step to the next.
        return self.consume([loop.step], scope)

    def _pattern(self, pattern: syntax.PatternExpression, scope: Scope) -> Value:
        path = self.path(pattern.path, scope)
        self.test([pattern.where], scope)
        if pattern.result is not None:
            return wrapped(self.value(pattern.result, scope))
        # shortestPath gives one path, and a bare pattern a list of them.
        return path if isinstance(pattern.path.elements[0], syntax.PathPattern) else wrapped(path)


def _is_aggregated(expression: Expression) -> bool:
    match expression:
        case syntax.Call(name, arguments):
            return name in AGGREGATES or any(map(_is_aggregated, arguments))
        case syntax.Index(subject) | syntax.Slice(subject):
            return _is_aggregated(subject)
        case _:
            return False


def _ends_in_label(expression: Expression | None) -> bool:
    while isinstance(expression, syntax.Operation):
        expression = expression.operands[-1]
    return isinstance(expression, syntax.LabelTest)


def trace(query: syntax.ReadQuery) -> Footprint:
    tracer = _Tracer(query)
    columns = tracer.query(query, {})
    tracer.footprint.returned.update(held.place for value in columns.values() for held in value)
    return tracer.footprint


class _Tracer(ExpressionTracer):
    def __init__(self, query: syntax.ReadQuery) -> None:
        super().__init__()
        self._last_clauses = [branch[-1] for branch in query.branches]

    def query(self, query: syntax.ReadQuery, outer: Scope) -> Scope:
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
        self, path: PathPattern, scope: Scope, where: syntax.Expression | None = None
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
            value = frozenset({HeldElement(place)})
            if isinstance(element, RelationshipPattern) and element.repeated:
                found.append(footprint.passed_through(element))
                value = wrapped(value)
            self.footprint.visited.update(found)
            self.footprint.inspect({(place, key) for key, _ in element.properties})
            members |= wrapped(frozenset(map(HeldElement, found)))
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
                one = frozenset({HeldElement(_place(path, index, element))})
                inside = _singled(scope, {element.variable: one})
            self.note_labels(element.labels, inside)
            self.consume((value for _, value in element.properties), inside)
            self.test([element.where], inside)
        self.test([path.where], scope)


def _place(path: PathPattern, index: int, element: NodePattern | RelationshipPattern) -> GraphPlace:
    if isinstance(element, NodePattern):
        return footprint.node_place(path.elements, index, element)
    return footprint.relationship_place(path.elements, index, element)


def _fixed(
    element: NodePattern | RelationshipPattern, where: syntax.Expression | None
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
