"""Cypher text as tokens, lexed as Neo4j does, and a parser's position among them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeVar, cast

from core.sources.cypher.vocabulary import FORBIDDEN_WORDS
from core.types.errors import QueryError, Refused
from core.types.text import CURLY_QUOTE

Kind = Literal["word", "quoted", "string", "number", "parameter", "symbol", "end"]

# A doubled backslash is consumed as a pair, so the u that follows it starts no escape.
_ESCAPE = re.compile(r"\\u([0-9A-Fa-f]{4})?|\\.", re.DOTALL)
_LETTER = r"(?:\w|[^\x00-\x7f\s])"
_BACKTICKED = r"`(?:[^`]|``)*+`"
_TOKEN = re.compile(
    rf"""
      (?P<gap> (?: \s | //[^\r\n]* | /\*.*?\*/ )++ )
    | (?P<number> (?> 0[xX][0-9A-Fa-f_]+ | 0o[0-7_]+
        | (?: [0-9][0-9_]* (?:\.[0-9][0-9_]*)? | \.[0-9][0-9_]* ) (?:[eE][+-]?[0-9]+)? )
        (?!{_LETTER}) )
    | (?P<word> {_LETTER}++ )
    | (?P<quoted> {_BACKTICKED} )
    | (?P<string> '(?:[^'\\]|\\.)*+' | "(?:[^"\\]|\\.)*+" )
    | (?P<parameter> \$ (?: [A-Za-z0-9_]++ (?!{_LETTER}) | {_BACKTICKED} ) )
    | (?P<symbol> <> | <= | >= | != | =~ | \.\. | :: | \|\| | /(?!\*) | \$(?=\()
        | [-+*%^=<>()\[\]{{}},.:;|&!] )
    """,
    re.VERBOSE | re.DOTALL,
)
_PLAIN_GAP = re.compile(r"[ \t\n]*")
_STRING_ESCAPE = re.compile(r"""\\([tbnrf'"\\])""")
_CONTROLS = {"t": "\t", "b": "\b", "n": "\n", "r": "\r", "f": "\f"}

T = TypeVar("T")

_CLOSER = {"(": ")", "[": "]", "{": "}"}


class CypherToken(NamedTuple):
    """One token, with the space and comments before it."""

    kind: Kind
    text: str
    key: str
    """What a grammar compares: a symbol, or a bare word in capitals. Otherwise empty."""
    gap: str
    """The white space in front. Comments and exotic spaces have become plain ones."""

    @property
    def is_name(self) -> bool:
        return self.kind in ("word", "quoted")

    @property
    def value(self) -> str:
        """A name without its backticks, or a string without its quotes and escapes."""
        if self.kind == "string":
            return _STRING_ESCAPE.sub(lambda m: _CONTROLS.get(m[1], m[1]), self.text[1:-1])
        name = self.text.removeprefix("$")
        return name[1:-1].replace("``", "`") if name.startswith("`") else name


def tokenize(text: str) -> list[CypherToken]:
    """The tokens of a text, closed by one of the kind `end`."""
    text = _decode_escapes(text)
    tokens: list[CypherToken] = []
    position, gap = 0, ""
    while position < len(text):
        found = _TOKEN.match(text, position)
        if found is None:
            raise _unreadable(text[position:])
        position = found.end()
        if found.lastgroup == "gap":
            gap = _plain_gap(found[0])
        else:
            if found[0].startswith("$") and tokens and tokens[-1].kind != "symbol":
                # To the server a dollar sign is a letter, and would join the word in front.
                gap = gap or " "
            tokens.append(_token(cast(Kind, found.lastgroup), found[0], gap))
            gap = ""
    return [*tokens, CypherToken("end", "", "", "")]


def _token(kind: Kind, text: str, gap: str) -> CypherToken:
    if kind == "word" and not text.isidentifier():
        raise _unreadable(text)
    if "\\" in text and (kind != "string" or _holds_unicode_escape(text)):
        # The server would decode the statement a second time, and read other tokens.
        raise QueryError(f"{text[:40]} holds a backslash that could be read in two ways")
    is_key = kind == "symbol" or (kind == "word" and text.isascii())
    return CypherToken(kind, text, text.upper() if is_key else "", gap)


def _plain_gap(gap: str) -> str:
    return gap if _PLAIN_GAP.fullmatch(gap) else "\n" * gap.count("\n") or " "


def _holds_unicode_escape(text: str) -> bool:
    return any(found[0].startswith("\\u") for found in _ESCAPE.finditer(text))


def _decode_escapes(text: str) -> str:
    def decode(found: re.Match[str]) -> str:
        if found[0] == "\\u":
            raise QueryError("\\u must be followed by four hexadecimal digits")
        return chr(int(found[1], 16)) if found[1] else found[0]

    try:
        # Two escapes may be the halves of one character.
        return _ESCAPE.sub(decode, text).encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise QueryError("it holds half of a Unicode character") from None


def _unreadable(rest: str) -> QueryError:
    opened = {"'": "a string", '"': "a string", "`": "a name in backticks", "/": "a comment"}
    if rest[0] in opened:
        return QueryError(f"{opened[rest[0]]} is never closed")
    if quote := CURLY_QUOTE.search(rest.split()[0]):
        return QueryError(f"it has the curly quote {quote[0]}, where Cypher takes straight ones")
    return QueryError(f"{rest.split()[0][:40]!r} is not Cypher")


@dataclass
class Bracket:
    """What lies directly inside a pair of brackets, for choices that need to look ahead."""

    closer: str
    end: int = -1
    last_bar: int = -1
    has_comma: bool = False


class Cursor:
    """A parser's position in a list of tokens."""

    def __init__(self, tokens: list[CypherToken], depth_limit: int) -> None:
        self._tokens = tokens
        self._depth_limit = depth_limit
        self._depth = 0
        self._brackets = self._pair_brackets()
        self.position = 0

    def peek(self, ahead: int = 0) -> CypherToken:
        return self._tokens[min(self.position + ahead, len(self._tokens) - 1)]

    def at(self, *keys: str) -> bool:
        return self._tokens[self.position].key in keys

    def advance(self) -> CypherToken:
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
