"""Splits SQL into tokens as the server would. The parser is too lenient to be trusted with that."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from core.sources.sql.engine import WIDE_LETTER, Engine
from core.types.cells import Cell

_LETTER = rf"(?:[A-Za-z0-9_$]|{WIDE_LETTER})"
_ODD_SPACE = re.compile(r"[^ \t\r\n]")
_COMMENT_MARK = re.compile(r"/\*|\*/")


class Token(NamedTuple):
    """One piece of a SQL text."""

    kind: str
    """space, comment, string, name (a quoted one), number, word, parameter, symbol or stray."""
    text: str
    start: int
    keyword: str = ""
    """What to compare with a keyword or a symbol. Nothing in quotes ever matches one."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_name(self) -> bool:
        return self.kind in ("word", "name")

    @property
    def unquoted(self) -> str:
        if self.kind not in ("name", "string"):
            return self.text
        mark = self.text[-1]
        return self.text[1:-1].replace(mark * 2, mark)


EDGE = Token("space", "", -1)


def scan(text: str, engine: Engine) -> Iterator[Token]:
    """Every character lands in a token. What the dialect has no use for is `stray`."""
    pattern, position = _pattern(engine), 0
    while found := pattern.match(text, position):
        kind, end = str(found.lastgroup), found.end()
        if kind == "block":
            closed = _comment_end(text, end, engine)
            kind, end = ("comment", closed) if closed else ("stray", len(text))
        piece = text[position:end]
        yield Token(kind, piece, position, piece.lower() if kind in ("word", "symbol") else "")
        position = end


def significant(text: str, engine: Engine) -> list[Token]:
    return [token for token in scan(text, engine) if token.kind not in ("space", "comment")]


def without_comments(scanned: Iterable[Token]) -> str:
    """Also without closing semicolons, and with only the spaces that every server knows."""
    tokens = list(scanned)
    while tokens and (tokens[-1].kind in ("space", "comment") or tokens[-1].keyword == ";"):
        tokens.pop()
    return "".join(map(_plain_text, tokens)).lstrip()


def with_neighbours(tokens: list[Token]) -> Iterator[tuple[Token, Token, Token]]:
    return zip([EDGE, *tokens], tokens, [*tokens[1:], EDGE], strict=False)


def _plain_text(token: Token) -> str:
    if token.kind == "space":
        return _ODD_SPACE.sub(" ", token.text)
    return " " if token.kind == "comment" else token.text


def _comment_end(text: str, position: int, engine: Engine) -> int | None:
    if not engine.nested_comments:
        end = text.find("*/", position)
        return end + 2 if end >= 0 else None
    depth = 1
    for mark in _COMMENT_MARK.finditer(text, position):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return None


@cache
def _pattern(engine: Engine) -> re.Pattern[str]:
    digits = rf"(?>(?:[0-9]+\.?[0-9]*|(?<!{_LETTER}|`)\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
    first_letter = rf"[A-Za-z_]|{WIDE_LETTER}"
    if engine.leading_digits:
        first_letter += r"|[0-9]++(?![.]|[eE][+-]?[0-9])"
    kinds = {
        "space": r"\s+",
        "comment": engine.line_comment,
        "block": r"/\*",
        "string": engine.string,
        "name": engine.quoted_name,
        # A number that runs into a word, as in `1e1INTO`, is split differently by each server.
        "number": rf"(?:0[xX][0-9A-Fa-f]++|{digits})(?!{_LETTER})",
        "word": rf"(?:{first_letter}){_LETTER}*+",
        "parameter": rf"(?<!{_LETTER}|:):[A-Za-z_][A-Za-z0-9_]*+(?!{_LETTER}|\()",
        "symbol": f"[{re.escape(engine.symbols)}]",
        "stray": rf"{digits}{_LETTER}+|['\"`$].*|.",
    }
    return re.compile("|".join(f"(?P<{kind}>{form})" for kind, form in kinds.items()), re.DOTALL)


@dataclass(frozen=True)
class Statement:
    """What the driver is given: the text, its parameters and its time zone."""

    text: str
    values: Mapping[str, Cell] = field(default_factory=dict)
    """In the order of their placeholders' numbers. With none, the driver must not touch `text`."""
    zone: str | None = None
    """The session's time zone while it runs, as a name or an offset. None keeps the server's."""
    is_probe: bool = False
    """It is one of the product's own, on an engine where scans are costly: it gets little."""


def bind(text: str, parameters: Mapping[str, Cell], engine: Engine) -> Statement:
    values: dict[str, Cell] = {}
    pieces = []
    for token in scan(text, engine) if parameters else ():
        name = token.text[1:]
        if token.kind == "parameter" and name in parameters:
            values[name] = parameters[name]
            pieces.append(engine.placeholder.format(name=name, number=list(values).index(name) + 1))
        else:
            pieces.append(token.text.replace("%", engine.percent))
    return Statement("".join(pieces), values) if values else Statement(text)
