"""The grammar of graph patterns and expressions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Literal

from core.sources.cypher import syntax
from core.sources.cypher.syntax import (
    Constant,
    Entries,
    Expression,
    Labels,
    NodePattern,
    Operation,
    PathPattern,
    RelationshipPattern,
    Variable,
)
from core.sources.cypher.tokens import Cursor, CypherToken
from core.sources.cypher.vocabulary import CONSTANT_WORDS, SUBQUERY_WORDS, TRIM_WORDS

SHORTEST_PATH = ("SHORTESTPATH", "ALLSHORTESTPATHS")
_SELECTOR_WORDS = ("ANY", "ALL", "SHORTEST", "PATH", "PATHS", "GROUP", "GROUPS")
_AFTER_NODE_VARIABLE = (")", ":", "{", "IS", "WHERE")

_NOT, _PREDICATE, _SIGN = 4, 6, 10
_PRECEDENCE = {
    "OR": 1,
    "XOR": 2,
    "AND": 3,
    **dict.fromkeys(("=", "<>", "!=", "<", ">", "<=", ">="), 5),
    **dict.fromkeys(("IN", "=~", "STARTS", "ENDS", "CONTAINS", "IS", "::"), _PREDICATE),
    **dict.fromkeys(("+", "-", "||"), 7),
    **dict.fromkeys(("*", "/", "%"), 8),
    "^": 9,
}
_QUANTIFIERS = ("ALL", "ANY", "NONE", "SINGLE")
_TYPE_MODIFIERS = ("ZONED", "LOCAL", "SIGNED", "PROPERTY")
_TYPE_SUFFIXES = ("NOT", "NULL", "!", "VALUE", "LIST", "ARRAY")
_AFTER_VARIABLE = (".", ",", ")", "]", "}", "AS")


class PatternParser(Cursor, ABC):
    """The first of three layers of one parser: patterns, expressions and clauses nest freely."""

    comprehension_bar = -1
    """Where the `|` of the enclosing comprehension is. It joins no labels."""

    @abstractmethod
    def expression(self) -> Expression: ...

    def where(self) -> Expression | None:
        return self.expression() if self.take("WHERE") else None

    def entries(self) -> Entries:
        return self.enclosed("{", self.entry)

    def entry(self) -> tuple[str, Expression]:
        key = self.name()
        self.expect(":")
        return key, self.expression()

    def at_pattern(self, ahead: int = 0) -> bool:
        """Whether a node and a relationship follow, as opposed to arithmetic in parentheses."""
        if self.peek(ahead).key != "(":
            return False
        first, second = self.peek(ahead + 1), self.peek(ahead + 2)
        if first.key not in _AFTER_NODE_VARIABLE and not (
            first.is_name and second.key in _AFTER_NODE_VARIABLE
        ):
            return False
        ahead = self.past_bracket(ahead)
        ahead += self.peek(ahead).key == "<"
        if self.peek(ahead).key != "-":
            return False
        ahead = self.past_bracket(ahead + 1) if self.peek(ahead + 1).key == "[" else ahead + 1
        if self.peek(ahead).key != "-":
            return False
        return self.peek(ahead + 1 + (self.peek(ahead + 1).key == ">")).key == "("

    def path(self) -> PathPattern:
        variable = self.path_variable()
        while self.at(*_SELECTOR_WORDS) or self.peek().kind == "number":
            self.advance()
        if self.at(*SHORTEST_PATH):
            return replace(self.shortest_path(), variable=variable)
        elements: list[NodePattern | RelationshipPattern | PathPattern] = [self._node_or_group()]
        while self.at("(", "-", "<"):
            if not self.at("("):
                relationship = self._relationship()
                repeated = self._quantifier() or relationship.repeated
                elements.append(replace(relationship, repeated=repeated))
            elements.append(self._node_or_group())
        return PathPattern(tuple(elements), variable)

    def path_variable(self) -> str | None:
        if self.peek(1).key != "=":
            return None
        variable = self.name()
        self.expect("=")
        return variable

    def simple_path(self) -> PathPattern:
        """A path inside an expression, where it has neither groups nor quantifiers."""
        elements: list[NodePattern | RelationshipPattern] = []
        while self.at_pattern():
            elements += [self._node(), self._relationship()]
        return PathPattern((*elements, self._node()))

    def shortest_path(self) -> PathPattern:
        self.expect(*SHORTEST_PATH)
        self.expect("(")
        path = self.path()
        self.expect(")")
        return PathPattern((path,))

    def labels(self) -> Labels:
        options = [self._label_conjunction()]
        while self.position != self.comprehension_bar and self.take("|"):
            self.take(":")
            options.append(self._label_conjunction())
        promised = all(option.any_of for option in options)
        any_of = frozenset(name for option in options for name in option.any_of if promised)
        return _joined(options, any_of)

    def _label_conjunction(self) -> Labels:
        terms = [self._label_term()]
        while self.take("&", ":"):
            terms.append(self._label_term())
        return _joined(terms, next((term.any_of for term in terms if term.any_of), frozenset()))

    def _label_term(self) -> Labels:
        if self.take("!"):
            return replace(self._label_term(), any_of=frozenset())
        if self.take("%"):
            return Labels()
        if self.take("$"):
            return Labels(computed=self.enclosed("(", self.expression))
        if self.take("("):
            labels = self.labels()
            self.expect(")")
            return labels
        name = self.name()
        return Labels((name,), frozenset({name}))

    def _node_or_group(self) -> NodePattern | PathPattern:
        if not self.at("(") or not (self.peek(1).key == "(" or self.peek(2).key == "="):
            return self._node()
        self.expect("(")
        path, where = self.path(), self.where()
        self.expect(")")
        return replace(path, where=where, repeated=self._quantifier())

    def _node(self) -> NodePattern:
        self.expect("(")
        variable, labels = self._variable_and_labels()
        node = NodePattern(variable, labels, self.entries() if self.at("{") else (), self.where())
        self.expect(")")
        return node

    def _relationship(self) -> RelationshipPattern:
        left = self.take("<")
        self.expect("-")
        relationship = RelationshipPattern()
        if self.take("["):
            variable, labels = self._variable_and_labels()
            repeated = bool(self.take("*"))
            while repeated and (self.at("..") or self.peek().kind == "number"):
                self.advance()
            properties = self.entries() if self.at("{") else ()
            relationship = RelationshipPattern(
                variable, labels, properties, self.where(), repeated=repeated
            )
            self.expect("]")
        self.expect("-")
        right = self.take(">")
        direction: Literal["right", "left", "either"] = (
            "either" if bool(left) == bool(right) else "right" if right else "left"
        )
        return replace(relationship, direction=direction)

    def _variable_and_labels(self) -> tuple[str | None, Labels]:
        named = self.peek().is_name and not self.at("IS", "WHERE")
        variable = self.name() if named else None
        return variable, self.labels() if self.take(":", "IS") else Labels()

    def _quantifier(self) -> bool:
        if not self.take("{"):
            return bool(self.take("+", "*"))
        while self.at(",") or self.peek().kind == "number":
            self.advance()
        self.expect("}")
        return True


def _joined(parts: list[Labels], any_of: frozenset[str]) -> Labels:
    return Labels(
        names=tuple(name for part in parts for name in part.names),
        any_of=any_of,
        computed=tuple(expression for part in parts for expression in part.computed),
    )


class ExpressionParser(PatternParser):
    """Parses expressions. A subclass supplies the grammar of subqueries."""

    def __init__(self, tokens: list[CypherToken], depth_limit: int) -> None:
        super().__init__(tokens, depth_limit)
        self.functions: list[str] = []

    @abstractmethod
    def subquery(self) -> syntax.ReadQuery: ...

    def expression(self, tightest: int = 1) -> Expression:
        if self.take("NOT"):
            left: Expression = Operation(("NOT",), (self.expression(_NOT),))
        elif sign := self.take("-", "+"):
            left = Operation((sign,), (self.expression(_SIGN),))
        else:
            left = self._suffixed(self._atom())
        return self._operations(left, tightest)

    def _operations(self, left: Expression, tightest: int) -> Expression:
        while (level := _PRECEDENCE.get(self.peek().key, 0)) >= tightest:
            if self.at("IS", "::"):
                left = self._is_test(left)
                continue
            operators, operands = [], [left]
            while _PRECEDENCE.get(self.peek().key) == level and not self.at("IS", "::"):
                operators.append(self.advance().key)
                if operators[-1] in ("STARTS", "ENDS"):
                    self.expect("WITH")
                operands.append(self.expression(level + 1))
            left = Operation(tuple(operators), tuple(operands))
        return left

    def _is_test(self, subject: Expression) -> Expression:
        self.take("IS")
        prefix = "IS NOT" if self.take("NOT") else "IS"
        if self.take("::", "TYPED"):
            self._type()
            return Operation((f"{prefix} TYPED",), (subject,))
        self.take("NFC", "NFD", "NFKC", "NFKD")
        if test := self.take("NULL", "NORMALIZED"):
            return Operation((f"{prefix} {test}",), (subject,))
        return syntax.LabelTest(subject, self.labels())

    def _type(self) -> None:
        self.take(*_TYPE_MODIFIERS)
        self.name()
        if self.take("<"):
            self._type()
            self.expect(">")
        while self.at(*_TYPE_SUFFIXES):
            self.advance()
        if self.position != self.comprehension_bar and self.take("|"):
            self._type()

    def _suffixed(self, subject: Expression) -> Expression:
        while self.at(".", "["):
            subject = (
                syntax.Property(subject, self.name()) if self.take(".") else self._index(subject)
            )
        return syntax.LabelTest(subject, self.labels()) if self.take(":") else subject

    def _index(self, subject: Expression) -> Expression:
        self.expect("[")
        bounds = [] if self.at("..") else [self.expression()]
        if not self.take(".."):
            self.expect("]")
            return syntax.Index(subject, bounds[0])
        bounds += [] if self.at("]") else [self.expression()]
        self.expect("]")
        return syntax.Slice(subject, tuple(bounds))

    def _atom(self) -> Expression:
        token = self.peek()
        if token.kind == "string" or token.kind == "number":
            return Constant(token.kind, self.advance().value)
        if token.kind == "parameter":
            return syntax.Parameter(self.advance().value)
        if token.is_name:
            return self._named(token.key, self.peek(1).key)
        if self.at("{"):
            return syntax.MapOf(self.entries())
        if self.at("["):
            return self._list()
        if self.at_pattern():
            return syntax.PatternExpression(self.simple_path())
        if not self.take("("):
            raise self.unexpected("a value")
        inner = self.expression()
        self.expect(")")
        return inner

    def _named(self, word: str, following: str) -> Expression:
        if word in CONSTANT_WORDS and following != ".":
            return Constant("word", self.advance().key)
        if word == "CASE" and following not in _AFTER_VARIABLE:
            return self._case()
        if word in SUBQUERY_WORDS and following == "{":
            return syntax.Subquery(self.advance().key, self.subquery())
        if word in SHORTEST_PATH and following == "(":
            return syntax.PatternExpression(self.shortest_path())
        if word in _QUANTIFIERS and following == "(":
            self.advance()
            return replace(self._comprehension(), quantifier=word)
        if word == "REDUCE" and following == "(":
            return self._reduce()
        ahead = 1
        while self.peek(ahead).key == "." and self.peek(ahead + 1).is_name:
            ahead += 2
        if self.peek(ahead).key == "(":
            return self._call()
        variable = Variable(self.name())
        return self._map_projection(variable) if self.at("{") else variable

    def _call(self) -> syntax.Call:
        name = self.dotted_name()
        self.functions.append(name)
        name = name.lower()
        self.expect("(")
        self.take("DISTINCT")
        if name == "trim" and self.peek(1).key not in _AFTER_VARIABLE:
            self.take(*TRIM_WORDS)
            self.take("FROM")
        arguments = () if self.take("*") or self.at(")") else self.separated(self.expression)
        if name == "trim" and self.take("FROM"):
            arguments += (self.expression(),)
        self.expect(")")
        return syntax.Call(name, arguments)

    def _map_projection(self, subject: Variable) -> syntax.MapOf:
        def selector() -> tuple[str, Expression] | None:
            if self.peek(1).key == ":":
                return self.entry()
            if not self.take("."):
                return (name := self.name()), Variable(name)
            if self.take("*"):
                return None
            return (key := self.name()), syntax.Property(subject, key)

        selectors = self.enclosed("{", selector)
        return syntax.MapOf(tuple(filter(None, selectors)), subject if None in selectors else None)

    def _case(self) -> syntax.Case:
        self.expect("CASE")
        self.descend()
        subject = None if self.at("WHEN") else self.expression()
        tests: list[Expression] = [] if subject is None else [subject]
        results: list[Expression] = []
        while self.take("WHEN"):
            tests += self.separated(self._case_test)
            self.expect("THEN")
            results.append(self.expression())
        if self.take("ELSE"):
            results.append(self.expression())
        self.expect("END")
        self.ascend()
        return syntax.Case(tuple(tests), tuple(results))

    def _case_test(self) -> Expression:
        if _NOT < _PRECEDENCE.get(self.peek().key, 0) <= _PREDICATE:
            # As in `WHEN > 3`, whose left side is the subject of the CASE.
            return self._operations(Constant("word", "CASE"), _NOT)
        return self.expression()

    def _list(self) -> Expression:
        bracket = self.bracket()
        if bracket.has_comma:
            return syntax.ListOf(self.enclosed("[", self.expression))
        if self.peek(1).is_name and self.peek(2).key == "IN":
            return self._comprehension()
        if bracket.last_bar >= 0 and self.at_pattern(3 if self.peek(2).key == "=" else 1):
            self.expect("[")
            variable = self.path_variable()
            path = replace(self.simple_path(), variable=variable)
            where, result = self._filter_and_result(bracket.last_bar)
            self.expect("]")
            return syntax.PatternExpression(path, where, result)
        return syntax.ListOf(self.enclosed("[", self.expression))

    def _comprehension(self) -> syntax.Comprehension:
        bracket = self.bracket()
        bar = bracket.last_bar if self.advance().key == "[" else -1
        variable = self.name()
        self.expect("IN")
        source = self.expression()
        where, result = self._filter_and_result(bar)
        self.expect(bracket.closer)
        return syntax.Comprehension(variable, source, where, result)

    def _filter_and_result(self, bar: int) -> tuple[Expression | None, Expression | None]:
        outer, self.comprehension_bar = self.comprehension_bar, bar
        where = self.where()
        self.comprehension_bar = outer
        return where, self.expression() if self.take("|") else None

    def _reduce(self) -> syntax.Reduce:
        self.expect("REDUCE")
        self.expect("(")
        accumulator = self.name()
        self.expect("=")
        initial = self.expression()
        self.expect(",")
        variable = self.name()
        self.expect("IN")
        source = self.expression()
        self.expect("|")
        step = self.expression()
        self.expect(")")
        return syntax.Reduce(accumulator, initial, variable, source, step)
