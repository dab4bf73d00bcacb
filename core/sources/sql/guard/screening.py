"""The checks that need only tokens. They come first: they are quick, and outlast a failed parse."""

import re
from collections.abc import Mapping

from core.cells import Cell
from core.errors import QueryError, Refused, Unsupported
from core.limits import Limits
from core.sources.sql.dialects import Rules, read_words
from core.sources.sql.lexer import Token, scan, with_neighbours, without_comments
from core.text import CURLY_QUOTE, shorten

_READS = {"select", "with", "values"}
_INSPECTIONS = {"show", "describe", "desc", "explain", "table"}
_COMMANDS = read_words("commands")
_SESSION_WORDS = {"current_user", "session_user", "system_user", "current_role"}
# Casts to these types look names up in the system catalogs.
_CATALOG_TYPE = re.compile("reg(class|proc|procedure|oper|operator|type|role|namespace|collation)")
_EXECUTABLE_COMMENT = re.compile(r"/\*M?!", re.IGNORECASE)
_UNSENDABLE = re.compile("[\x00\ud800-\udfff]")
_NESTING = {"(": 1, "[": 1, "case": 1, ")": -1, "]": -1, "end": -1}


def not_a_read(what: str) -> Refused:
    return Refused(f"{what}, and this source is read-only. Ask for data with one SELECT.")


def too_deep(limits: Limits) -> Refused:
    return Refused(f"it nests too deeply; the limit is {limits.query_depth} levels. Flatten it.")


def screen(
    text: str, rules: Rules, limits: Limits, parameters: Mapping[str, Cell]
) -> tuple[str, list[Token]]:
    """The text that the server will get, which has no comments, and its tokens."""
    if len(text) > limits.query_characters:
        raise Refused(
            f"it has {len(text):,} characters; the limit is {limits.query_characters:,}. "
            "Shorten it."
        )
    if _UNSENDABLE.search(text):
        raise QueryError("it holds a character that is not valid text. Remove it.")
    scanned = list(scan(text, rules))
    if rules.executable_comments and _EXECUTABLE_COMMENT.search(text):
        for token in scanned:
            if token.kind == "comment" and _EXECUTABLE_COMMENT.match(token.text):
                raise Refused("the server would run its /*! comment as code. Remove the comment.")
    if (plain := without_comments(scanned)) != text:
        # Scanned anew, so that what is checked is exactly what is sent.
        text, scanned = plain, list(scan(plain, rules))
    tokens = [token for token in scanned if token.kind != "space"]
    _require_one_read(tokens)
    for before, token, after in with_neighbours(tokens):
        _check_word(before, token, after, rules)
    for before, token, after in with_neighbours(tokens):
        _check_form(before, token, after)
    _check_depth(tokens, limits)
    _check_parameters(tokens, parameters)
    return text, tokens


def _require_one_read(tokens: list[Token]) -> None:
    if not tokens:
        raise QueryError("it is empty. Write one SELECT.")
    words = [token for token in tokens if token.keyword != "("] or tokens
    verbs = [token.keyword for before, token, _ in with_neighbours(words) if before.keyword == ";"]
    verbs.insert(0, words[0].keyword)
    if verbs[0] in ("explain", "describe", "desc"):
        verbs += [word.keyword for word in words[1:4] if word.keyword in _COMMANDS]
    for verb in verbs:
        if verb in _COMMANDS:
            raise not_a_read(f"{verb.upper()} is not a read")
    if verbs[0] in _INSPECTIONS:
        raise Unsupported(f"{verbs[0].upper()} is not supported. Write a SELECT, or use `schema`.")
    if verbs[0] not in _READS:
        raise QueryError(
            f"it has a syntax error: it starts with “{shorten(words[0].text, 40)}”. "
            "Start it with SELECT or WITH."
        )
    if any(token.keyword == ";" for token in tokens):
        raise Unsupported("it holds more than one statement. Send one SELECT at a time.")


def _check_word(before: Token, token: Token, after: Token, rules: Rules) -> None:
    word = token.keyword
    if word == "into":
        raise not_a_read("INTO stores what it selects")
    if (before.keyword, word, after.keyword) == ("next", "value", "for"):
        raise not_a_read("it advances a sequence")
    if word == "table" and before.keyword != ".":
        raise Unsupported("TABLE is not supported. Write SELECT * FROM, or quote the name.")
    if word in _SESSION_WORDS or (
        token.is_name and _CATALOG_TYPE.fullmatch(token.unquoted.lower())
    ):
        raise Unsupported(f"{token.unquoted} is about the server, not the data. Leave it out.")
    if word == "in" and rules.in_takes_table and after.keyword != "(":
        raise Unsupported("IN needs brackets here. Write IN (SELECT …) or a list of values.")
    if token.kind == "stray" and token.text == "@":
        raise Unsupported("variables (@) are not supported. Use a subquery or a window function.")


def _check_form(before: Token, token: Token, after: Token) -> None:
    if token.kind in ("word", "stray") and (quote := CURLY_QUOTE.search(token.text)):
        raise QueryError(f"it has the curly quote {quote[0]}. Write straight quotes, as in 'red'.")
    # A comment here is one that came together when another was removed, as in `--/**/`.
    if token.kind in ("stray", "comment"):
        raise QueryError(
            f"it has a syntax error at “{shorten(token.text, 40)}”. "
            "Look for an unclosed quote or comment, or a stray character."
        )
    if token.keyword == "&" and before.keyword == "u" and after.start == before.end + 1:
        if after.kind in ("name", "string"):
            raise Unsupported("U& escapes are not supported. Write the characters themselves.")
    # PostgreSQL reads the second string by the escaping rules of the first.
    elif token.kind == after.kind == "string" and token.text[0] in "eE":
        raise Unsupported("an E'…' string is continued by another. Join them with ||.")


def _check_depth(tokens: list[Token], limits: Limits) -> None:
    depth = 0
    for token in tokens:
        depth = max(0, depth + _NESTING.get(token.keyword, 0))
        if depth > limits.query_depth:
            raise too_deep(limits)


def _check_parameters(tokens: list[Token], parameters: Mapping[str, Cell]) -> None:
    open_slices = 0
    for token in tokens:
        open_slices += (token.keyword == "[") - (token.keyword == "]")
        if token.kind != "parameter":
            continue
        if token.text[1:] not in parameters and not open_slices:
            raise QueryError(f"{token.text} has no value. Write the value in its place.")
        value = parameters.get(token.text[1:])
        if isinstance(value, list | dict) or (isinstance(value, str) and _UNSENDABLE.search(value)):
            raise QueryError(f"{token.text} cannot be sent. Give one number, date or plain text.")
