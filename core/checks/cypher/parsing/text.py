"""A query's text by its tokens, so that an edit changes some of them and nothing else."""

import re
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from core.checks.check import Fix
from core.sources.cypher import syntax
from core.sources.cypher.parser import Parser
from core.sources.cypher.syntax import Clause, Expression, NodePattern, PathPattern, quote
from core.sources.cypher.tokens import CypherToken, tokenize
from core.sources.quoting import literal

_GAP = re.compile(r"(?:\s|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
T = TypeVar("T")
_DEPTH = 50


class Edit(NamedTuple):
    """Text to put in place of some tokens."""

    tokens: range
    """An empty range inserts the text after the token that precedes its start."""
    text: str


def at(index: int) -> range:
    return range(index, index + 1)


def insert(before: int, text: str) -> Edit:
    return Edit(range(before, before), text)


def string(value: str) -> str:
    return literal(value, "cypher")


class QueryText:
    """The text of a query, with the position of each token."""

    def __init__(self, query: str) -> None:
        self.tokens = tokenize(query)
        if "\\u" in query:
            # Tokens hold decoded escapes, and so cannot be found in the text as it was written.
            query = "".join(token.gap + token.text for token in self.tokens)
        self._query = query
        self._starts: list[int] = []
        self._ends: list[int] = []
        position = 0
        for token in self.tokens:
            gap = _GAP.match(query, position)
            self._starts.append(gap.end() if gap else position)
            position = self._starts[-1] + len(token.text)
            self._ends.append(position)

    def token(self, index: int) -> CypherToken:
        return self.tokens[min(max(index, 0), len(self.tokens) - 1)]

    def key(self, index: int) -> str:
        return self.token(index).key

    def of(self, tokens: range, edits: Iterable[Edit] = ()) -> str:
        """A part of the query, with those of the edits that fall in it."""
        if not tokens:
            return ""
        inside = [
            e for e in edits if tokens.start <= e.tokens.start and e.tokens.stop <= tokens.stop
        ]
        return self._splice(self._starts[tokens.start], self._ends[tokens.stop - 1], inside)

    def edited(self, edits: Iterable[Edit]) -> str:
        return self._splice(0, len(self._query), edits)

    def fix(self, change: str, *edits: Edit) -> Fix:
        return Fix(self.edited(edits), change)

    def fresh_name(self, wanted: str) -> str:
        """A name for a variable that the query does not use for anything."""
        taken = {token.value for token in self.tokens if token.is_name}
        name, number = wanted, 1
        while name in taken:
            number += 1
            name = f"{wanted}{number}"
        return quote(name)

    def _splice(self, position: int, end: int, edits: Iterable[Edit]) -> str:
        pieces = []
        # By their bounds, since all empty ranges are equal.
        unique = dict.fromkeys((tokens.start, tokens.stop, text) for tokens, text in edits)
        for start, stop, text in sorted(unique, key=lambda edit: edit[:2]):
            after = self._ends[stop - 1]
            pieces += [self._query[position : self._starts[start] if start < stop else after], text]
            position = after
        return "".join([*pieces, self._query[position:end]])


class LocatingParser(Parser):
    """The guard's parser, extended to record which tokens each part of the tree came from."""

    def __init__(self, tokens: list[CypherToken]) -> None:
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
