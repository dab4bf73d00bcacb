"""A query's text by its tokens, so that a mend changes some of them and nothing else."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from core.analysis.checks.inspection import Mend
from core.analysis.literals import literal
from core.sources.cypher.quoting import quote
from core.sources.cypher.tokens import Token, tokenize

_GAP = re.compile(r"(?:\s|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)


class Edit(NamedTuple):
    tokens: range
    """If empty, the text goes right behind the token that precedes its start."""
    text: str


def at(index: int) -> range:
    return range(index, index + 1)


def insert(before: int, text: str) -> Edit:
    return Edit(range(before, before), text)


def string(value: str) -> str:
    return literal(value, "cypher")


class Text:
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

    def token(self, index: int) -> Token:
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

    def mend(self, change: str, *edits: Edit) -> Mend:
        return Mend(self.edited(edits), change)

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
