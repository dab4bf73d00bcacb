"""Notes the patterns, properties and comparisons of expressions in an outline."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

from core.analysis.checks.cypher.outline import (
    Comparison,
    Entity,
    Hop,
    Outline,
    Read,
    Scope,
    Value,
    value_of,
)
from core.analysis.checks.cypher.text import at
from core.analysis.checks.cypher.walking import children, conjuncts
from core.sources.cypher import syntax
from core.sources.cypher.places import Kind
from core.sources.cypher.syntax import Expression, NodePattern, PathPattern, RelationshipPattern

_MIRRORED = {"=": "=", "<>": "<>", "!=": "<>", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
TEXT_TESTS = ("STARTS", "ENDS", "CONTAINS")

_Element = NodePattern | RelationshipPattern


class ExpressionReader(ABC):
    def __init__(self, outline: Outline) -> None:
        self.outline = outline

    @abstractmethod
    def subquery(self, query: syntax.Query, scope: Scope) -> None: ...

    def patterns(
        self, paths: Sequence[PathPattern], scope: dict[str, Value], clause: syntax.Match | None
    ) -> None:
        # A condition inside one pattern may use a variable of a later one.
        declared = [pair for path in paths for pair in self._declare(path, scope, clause)]
        for element, entity in declared:
            for key, value in element.properties:
                where = at(self.outline.span(value).start - 2)
                read = Read(entity, key, where, dict(scope), inline=True)
                self.outline.reads.append(read)
                self.outline.comparisons.append(
                    Comparison(read, "=", value, self._read(value, scope))
                )
                self.outline.ties.append(value_of(value, scope).origins | {entity})
                self.expression(value, scope)
            self.condition(element.where, scope)
        for path in paths:
            self.condition(path.where, scope)

    def condition(self, test: Expression | None, scope: Scope) -> None:
        for one in conjuncts(test) if test else ():
            self.outline.ties.append(value_of(one, scope).origins)
            self.expression(one, scope)

    def expression(self, part: object, scope: Scope) -> None:  # noqa: C901
        match part:
            case syntax.Variable(name) if name not in scope:
                self.outline.unbound.append((part, dict(scope)))
            case syntax.Property(syntax.Variable(name)) if name not in scope:
                self.outline.strays.append((part, dict(scope)))
            case syntax.Property() if read := self._read(part, scope):
                self.outline.reads.append(read)
            case syntax.PatternExpression(path, where, result):
                inner = dict(scope)
                self.patterns([path], inner, None)
                self.condition(where, inner)
                self.expression(result, inner)
            case syntax.Subquery(_, query):
                self.subquery(query, scope)
            case syntax.Comprehension(variable, source, where, result):
                self.expression(source, scope)
                self.expression((where, result), {**scope, variable: Value()})
            case syntax.Reduce(accumulator, initial, variable, source, step):
                self.expression((initial, source), scope)
                self.expression(step, {**scope, accumulator: Value(), variable: Value()})
            case syntax.LabelTest(subject, labels) if entity := value_of(subject, scope).entity:
                self._note_names(entity.kind, labels)
            case syntax.Operation(_, operands):
                self._compare(part, scope)
                self.expression(operands, scope)
            case _:
                for child in children(part):
                    self.expression(child, scope)

    def _declare(
        self, path: PathPattern, scope: dict[str, Value], clause: syntax.Match | None
    ) -> list[tuple[_Element, Entity]]:
        span, elements = self.outline.span, path.elements
        declared: list[tuple[_Element, Entity]] = []
        placed: dict[int, tuple[Entity, range]] = {}
        for index, element in enumerate(elements):
            if isinstance(element, PathPattern):
                declared += self._declare(element, scope, clause)
                continue
            tokens = span(element)
            if isinstance(element, RelationshipPattern):
                left, right = span(elements[index - 1]), span(elements[index + 1])
                tokens = range(left.stop, right.start) if left and right else range(0)
            entity = self._entity(element, tokens, scope, clause)
            placed[index] = entity, tokens
            declared.append((element, entity))
        for index, (entity, tokens) in placed.items():
            if isinstance(element := elements[index], RelationshipPattern) and tokens:
                start, end = placed[index - 1][0], placed[index + 1][0]
                self.outline.hops.append(Hop(start, entity, end, element, tokens))
        members = frozenset(entity for _, entity in declared)
        self.outline.ties.append(members)
        if path.variable is not None:
            scope[path.variable] = Value(members)
        return declared

    def _entity(
        self, element: _Element, tokens: range, scope: dict[str, Value], clause: syntax.Match | None
    ) -> Entity:
        kind: Kind = "label" if isinstance(element, NodePattern) else "relationship"
        variable = element.variable
        known = scope.get(variable or "")
        entity = known.entity if known and known.key is None else None
        if entity is None or entity.kind != kind:
            # What a list or a subquery gave is bound already, so this clause adds no rows for it.
            entity = Entity(kind, variable, tokens, None if known else clause)
            self.outline.entities.append(entity)
        if variable is not None:
            is_list = isinstance(element, RelationshipPattern) and element.repeated
            scope[variable] = Value(frozenset({entity}), None if is_list else entity)
        if element.labels.any_of:
            entity.names.update(element.labels.names)
        self._note_names(kind, element.labels)
        return entity

    def _note_names(self, kind: Kind, labels: syntax.Labels) -> None:
        for index in self.outline.span(labels):
            token = self.outline.text.tokens[index]
            if token.is_name and token.value in labels.names:
                self.outline.names.append((kind, token.value, index))

    def _read(self, expression: Expression, scope: Scope) -> Read | None:
        value = value_of(expression, scope)
        if value.entity is None or value.key is None:
            return None
        tokens, aliased = self.outline.span(expression), isinstance(expression, syntax.Variable)
        while tokens and self.outline.text.key(tokens[-1]) == ")":
            tokens = tokens[1:-1]
        return Read(value.entity, value.key, tokens, dict(scope), aliased=aliased)

    def _compare(self, operation: syntax.Operation, scope: Scope) -> None:
        operands = operation.operands
        whole = self.outline.span(operation) if len(operands) == 2 else range(0)
        for operator, left, right in zip(operation.operators, operands, operands[1:], strict=False):
            found = list(self._comparisons(operator, left, right, scope))
            if not found and operator in _MIRRORED:
                found = list(self._comparisons(_MIRRORED[operator], right, left, scope))
            self.outline.comparisons += (
                one if operator == "IN" else replace(one, whole=whole) for one in found
            )

    def _comparisons(
        self, operator: str, left: Expression, right: Expression, scope: Scope
    ) -> Iterator[Comparison]:
        function = ""
        if isinstance(left, syntax.Call) and len(left.arguments) == 1:
            function, left = left.name, left.arguments[0]
        if (read := self._read(left, scope)) is None:
            return
        if operator == "IN" and isinstance(right, syntax.ListOf):
            yield from (Comparison(read, "IN", item, None, function) for item in right.items)
        elif operator in _MIRRORED or operator in TEXT_TESTS:
            operator = "<>" if operator == "!=" else operator
            yield Comparison(read, operator, right, self._read(right, scope), function)
