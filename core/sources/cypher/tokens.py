"""Cypher text as tokens, lexed as Neo4j does: Unicode escapes first, then everything else."""

import re
from typing import Literal, NamedTuple, cast

from core.errors import QueryError
from core.text import CURLY_QUOTE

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


class Token(NamedTuple):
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


def tokenize(text: str) -> list[Token]:
    """The tokens of a text, closed by one of the kind `end`."""
    text = _decode_escapes(text)
    tokens: list[Token] = []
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
    return [*tokens, Token("end", "", "", "")]


def _token(kind: Kind, text: str, gap: str) -> Token:
    if kind == "word" and not text.isidentifier():
        raise _unreadable(text)
    if "\\" in text and (kind != "string" or _holds_unicode_escape(text)):
        # The server would decode the statement a second time, and read other tokens.
        raise QueryError(f"{text[:40]} holds a backslash that could be read in two ways")
    is_key = kind == "symbol" or (kind == "word" and text.isascii())
    return Token(kind, text, text.upper() if is_key else "", gap)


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
