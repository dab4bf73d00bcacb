"""A parser's position in a list of tokens."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from core.errors import QueryError, Refused
from core.sources.cypher.tokens import Token
from core.sources.cypher.vocabulary import FORBIDDEN_WORDS

T = TypeVar("T")

_CLOSER = {"(": ")", "[": "]", "{": "}"}


@dataclass
class Bracket:
    """What lies directly inside a pair of brackets, for choices that need to look ahead."""

    closer: str
    end: int = -1
    last_bar: int = -1
    has_comma: bool = False


class Cursor:
    def __init__(self, tokens: list[Token], depth_limit: int) -> None:
        self._tokens = tokens
        self._depth_limit = depth_limit
        self._depth = 0
        self._brackets = self._pair_brackets()
        self.position = 0

    def peek(self, ahead: int = 0) -> Token:
        return self._tokens[min(self.position + ahead, len(self._tokens) - 1)]

    def at(self, *keys: str) -> bool:
        return self._tokens[self.position].key in keys

    def advance(self) -> Token:
        token = self._tokens[self.position]
        if token.kind == "end":
            raise self.unexpected("more")
        if token.key in _CLOSER:
            self.descend()
        elif token.key in _CLOSER.values():
            self.ascend()
        self.position += 1
        return token

    def take(self, *keys: str) -> str:
        """Step over one of these words or symbols and return it, or return nothing."""
        return self.advance().key if self.at(*keys) else ""

    def expect(self, *keys: str) -> str:
        if not self.at(*keys):
            raise self.unexpected(" or ".join(keys))
        return self.advance().key

    def name(self) -> str:
        if not self.peek().is_name:
            raise self.unexpected("a name")
        return self.advance().value

    def dotted_name(self) -> str:
        parts = [self.name()]
        while self.take("."):
            parts.append(self.name())
        return ".".join(parts)

    def separated(self, read: Callable[[], T]) -> tuple[T, ...]:
        items = [read()]
        while self.take(","):
            items.append(read())
        return tuple(items)

    def enclosed(self, opener: str, read: Callable[[], T]) -> tuple[T, ...]:
        self.expect(opener)
        items = () if self.at(_CLOSER[opener]) else self.separated(read)
        self.expect(_CLOSER[opener])
        return items

    def bracket(self, ahead: int = 0) -> Bracket:
        return self._brackets[self.position + ahead]

    def past_bracket(self, ahead: int) -> int:
        """How far ahead the token lies that follows the bracket which opens at `ahead`."""
        return self.bracket(ahead).end + 1 - self.position

    def descend(self) -> None:
        self._depth += 1
        self._check_depth(self._depth)

    def ascend(self) -> None:
        self._depth -= 1

    def unexpected(self, wanted: str) -> QueryError | Refused:
        token = self.peek()
        if token.key in FORBIDDEN_WORDS:
            return Refused(f"{token.key} {FORBIDDEN_WORDS[token.key]}")
        if token.kind == "end":
            return QueryError(f"it ends where {wanted} should follow")
        before = self._tokens[: self.position + 1]
        line = 1 + sum(earlier.gap.count("\n") for earlier in before)
        return QueryError(f"line {line} has {token.text[:40]} where {wanted} should be")

    def _check_depth(self, depth: int) -> None:
        if depth > self._depth_limit:
            raise RecursionError

    def _pair_brackets(self) -> dict[int, Bracket]:
        brackets: dict[int, Bracket] = {}
        unclosed: list[Bracket] = []
        for index, token in enumerate(self._tokens):
            if token.key in _CLOSER:
                brackets[index] = Bracket(_CLOSER[token.key])
                unclosed.append(brackets[index])
                self._check_depth(len(unclosed))
            elif token.key in _CLOSER.values():
                if not unclosed or unclosed[-1].closer != token.key:
                    raise QueryError(f"a {token.key} has no opening bracket to match it")
                unclosed.pop().end = index
            elif unclosed and token.key == "|":
                unclosed[-1].last_bar = index
            elif unclosed and token.key == ",":
                unclosed[-1].has_comma = True
        if unclosed:
            raise QueryError(f"a closing {unclosed[-1].closer} is missing")
        return brackets
