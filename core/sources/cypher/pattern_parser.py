"""The grammar of graph patterns and label expressions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Literal

from core.sources.cypher.cursor import Cursor
from core.sources.cypher.syntax import (
    Entries,
    Expression,
    Labels,
    NodePattern,
    PathPattern,
    RelationshipPattern,
)

SHORTEST_PATH = ("SHORTESTPATH", "ALLSHORTESTPATHS")
_SELECTOR_WORDS = ("ANY", "ALL", "SHORTEST", "PATH", "PATHS", "GROUP", "GROUPS")
_AFTER_NODE_VARIABLE = (")", ":", "{", "IS", "WHERE")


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
