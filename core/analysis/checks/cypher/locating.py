"""The guard's parser, made to remember which tokens each part of the tree came from."""

from typing import TypeVar

from core.sources.cypher import syntax
from core.sources.cypher.parser import Parser
from core.sources.cypher.syntax import Clause, Expression, NodePattern, PathPattern
from core.sources.cypher.tokens import Token

T = TypeVar("T")

_DEPTH = 50


class LocatingParser(Parser):
    def __init__(self, tokens: list[Token]) -> None:
        super().__init__(tokens, _DEPTH)
        # By identity, since equal parts stand in different places. Each is kept, to keep its id.
        self._spans: dict[int, tuple[object, range]] = {}
        self._starts: list[int] = []

    def span(self, part: object) -> range:
        """With the parentheses around it. Empty for what is only implied, as in `n{.name}`."""
        if id(part) in self._spans:
            return self._spans[id(part)][1]
        if isinstance(part, syntax.Operation):
            return range(self.span(part.operands[0]).start, self.span(part.operands[-1]).stop)
        if isinstance(part, syntax.Property) and (subject := self.span(part.subject)):
            return range(subject.start, subject.stop + 2)
        return range(0)

    def expression(self, tightest: int = 1) -> Expression:
        self._starts.append(self.position)
        expression = super().expression(tightest)
        return self._ended(self._starts.pop(), expression)

    def path(self) -> PathPattern:
        return self._ended(self.position, super().path())

    def labels(self) -> syntax.Labels:
        return self._ended(self.position, super().labels())

    def _operations(self, left: Expression, tightest: int) -> Expression:
        return super()._operations(self._ended(self._starts[-1], left), tightest)

    def _is_test(self, subject: Expression) -> Expression:
        return self._ended(self._starts[-1], super()._is_test(subject))

    def _atom(self) -> Expression:
        return self._ended(self.position, super()._atom())

    def _node(self) -> NodePattern:
        return self._ended(self.position, super()._node())

    def _match(self) -> syntax.Match:
        return self._ended(self.position, super()._match())

    def _clause(self) -> Clause:
        return self._ended(self.position, super()._clause())

    def _ended(self, start: int, part: T) -> T:
        self._spans[id(part)] = part, range(start, self.position)
        return part
