"""Follows variables through clauses, subqueries and expressions, to outline a query."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from core.checks.cypher.parsing.outline import (
    Comparison,
    Element,
    Hop,
    PropertyRead,
    QueryOutline,
    Scope,
    Stage,
    Value,
    aggregates,
    children,
    conjuncts,
    value_of,
)
from core.checks.cypher.parsing.text import LocatingParser, QueryText, at
from core.sources.cypher import syntax
from core.sources.cypher.footprint import Kind
from core.sources.cypher.syntax import (
    Expression,
    NodePattern,
    PathPattern,
    RelationshipPattern,
    quote,
)

_MIRRORED = {"=": "=", "<>": "<>", "!=": "<>", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
TEXT_TESTS = ("STARTS", "ENDS", "CONTAINS")


Lead = tuple[range | str, ...] | None


def read_outline(text: QueryText) -> QueryOutline:
    """Raises the parser's error for text that does not parse."""
    parser = LocatingParser(text.tokens)
    outline = QueryOutline(text, parser.span, parser.statement())
    _OutlineReader(outline).query(outline.tree, {}, ())
    return outline


_Element = NodePattern | RelationshipPattern


class _OutlineReader:
    def __init__(self, outline: QueryOutline) -> None:
        self.outline = outline

    def query(
        self, query: syntax.ReadQuery, outer: Scope, lead: Lead, imports: tuple[str, ...] = ()
    ) -> Scope:
        """The columns that it returns."""
        results = [self._branch(query, branch, outer, lead, imports) for branch in query.branches]
        if len(results) == 1:
            return results[0]
        return {name: Value() for columns in results for name in columns}

    def _branch(
        self,
        query: syntax.ReadQuery,
        clauses: tuple[syntax.Clause, ...],
        outer: Scope,
        lead: Lead,
        imports: tuple[str, ...],
    ) -> Scope:
        span = self.outline.span
        scope = dict(outer)
        rows: list[Element | None] = [outer[name].entity for name in imports]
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
    ) -> list[Element | None]:
        match clause:
            case syntax.Match(paths, where):
                known = len(self.outline.entities)
                self.patterns(paths, scope, clause)
                found: list[Element | None] = [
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

    def patterns(
        self, paths: Sequence[PathPattern], scope: dict[str, Value], clause: syntax.Match | None
    ) -> None:
        # A condition inside one pattern may use a variable of a later one.
        declared = [pair for path in paths for pair in self._declare(path, scope, clause)]
        for element, entity in declared:
            for key, value in element.properties:
                where = at(self.outline.span(value).start - 2)
                read = PropertyRead(entity, key, where, dict(scope), inline=True)
                self.outline.reads.append(read)
                self.outline.comparisons.append(
                    Comparison(read, "=", value, self._read(value, scope))
                )
                self.outline.ties.append(value_of(value, scope).origins | {entity})
                self.expression(value, scope)
            self.condition(element.where, scope)
        for path in paths:
            self.condition(path.where, scope)

    def condition(self, test: "Expression | None", scope: Scope) -> None:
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
                self.query(query, scope, None)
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
    ) -> list[tuple[_Element, Element]]:
        span, elements = self.outline.span, path.elements
        declared: list[tuple[_Element, Element]] = []
        placed: dict[int, tuple[Element, range]] = {}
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
    ) -> Element:
        kind: Kind = "label" if isinstance(element, NodePattern) else "relationship"
        variable = element.variable
        known = scope.get(variable or "")
        entity = known.entity if known and known.key is None else None
        if entity is None or entity.kind != kind:
            # What a list or a subquery gave is bound already, so this clause adds no rows for it.
            entity = Element(kind, variable, tokens, None if known else clause)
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

    def _read(self, expression: Expression, scope: Scope) -> PropertyRead | None:
        value = value_of(expression, scope)
        if value.entity is None or value.key is None:
            return None
        tokens, aliased = self.outline.span(expression), isinstance(expression, syntax.Variable)
        while tokens and self.outline.text.key(tokens[-1]) == ")":
            tokens = tokens[1:-1]
        return PropertyRead(value.entity, value.key, tokens, dict(scope), aliased=aliased)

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
