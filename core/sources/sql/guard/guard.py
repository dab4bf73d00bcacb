"""The guard's steps in order: tokens, the parsed statement, functions, names, hidden columns."""

import re
from collections.abc import Mapping
from dataclasses import replace

from rapidfuzz import fuzz, process
from sqlglot import exp

from core.sources.source import Vetted
from core.sources.sql.catalog import Catalog
from core.sources.sql.engine import Engine, read_words
from core.sources.sql.functions import FunctionCall, FunctionList, calls
from core.sources.sql.guard.json_columns import opened_documents
from core.sources.sql.guard.masking import mask
from core.sources.sql.lexer import Token, scan, with_neighbours, without_comments
from core.sources.sql.names import Names, Relation, UnknownTable
from core.sources.sql.parser import parse
from core.sources.sql.resolver import Resolver
from core.sources.sql.visible import VisibleCatalog
from core.types.cells import Cell
from core.types.errors import QueryError, Refused, Unsupported
from core.types.options import Limits
from core.types.text import CURLY_QUOTE, shorten

_READS = {"select", "with", "values"}
_INSPECTIONS = {"show", "describe", "desc", "explain", "table", "summarize"}
_COMMANDS = read_words("words/commands")
_SESSION_WORDS = {"current_user", "session_user", "system_user", "current_role", "current_catalog"}
# Casts to these types look names up in the system catalogs.
_CATALOG_TYPE = re.compile("reg(class|proc|procedure|oper|operator|type|role|namespace|collation)")
_EXECUTABLE_COMMENT = re.compile(r"/\*M?!", re.IGNORECASE)
_UNSENDABLE = re.compile("[\x00\ud800-\udfff]")
_NESTING = {"(": 1, "[": 1, "{": 1, "case": 1, ")": -1, "]": -1, "}": -1, "end": -1}

_EFFECTS: dict[type[exp.Expr], str] = {
    exp.DML: "it changes data",
    exp.DDL: "it changes the schema",
    exp.Command: "it holds a command",
    exp.Lock: "it locks rows",
}
_SIMILAR_ENOUGH = 60


def not_a_read(what: str) -> Refused:
    return Refused(f"{what}, and this source is read-only. Ask for data with one SELECT.")


def too_deep(limits: Limits) -> Refused:
    return Refused(f"it nests too deeply; the limit is {limits.query_depth} levels. Flatten it.")


def screen(
    text: str, engine: Engine, limits: Limits, parameters: Mapping[str, Cell]
) -> tuple[str, list[Token]]:
    """The text that the server will get, which has no comments, and its tokens."""
    if len(text) > limits.query_characters:
        raise Refused(
            f"it has {len(text):,} characters; the limit is {limits.query_characters:,}. "
            "Shorten it."
        )
    if _UNSENDABLE.search(text):
        raise QueryError("it holds a character that is not valid text. Remove it.")
    scanned = list(scan(text, engine))
    if engine.executable_comments and _EXECUTABLE_COMMENT.search(text):
        for token in scanned:
            if token.kind == "comment" and _EXECUTABLE_COMMENT.match(token.text):
                raise Refused("the server would run its /*! comment as code. Remove the comment.")
    if (plain := without_comments(scanned)) != text:
        # Scanned anew, so that what is checked is exactly what is sent.
        text, scanned = plain, list(scan(plain, engine))
    tokens = [token for token in scanned if token.kind != "space"]
    _require_one_read(tokens)
    for before, token, after in with_neighbours(tokens):
        _check_word(before, token, after, engine)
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
    if verbs[0] == "from":
        raise QueryError("a query must start with SELECT. Write SELECT * before FROM.")
    if verbs[0] not in _READS:
        raise QueryError(
            f"it has a syntax error: it starts with “{shorten(words[0].text, 40)}”. "
            "Start it with SELECT or WITH."
        )
    if any(token.keyword == ";" for token in tokens):
        raise Unsupported("it holds more than one statement. Send one SELECT at a time.")


def _check_word(before: Token, token: Token, after: Token, engine: Engine) -> None:
    word = token.keyword
    if word == "into":
        raise not_a_read("INTO stores what it selects")
    if (before.keyword, word, after.keyword) == ("next", "value", "for"):
        raise not_a_read("it advances a sequence")
    if word == "table" and after.keyword == "(":
        raise Refused("a table function can run anything on another system. Select from tables.")
    if word == "table" and before.keyword != ".":
        raise Unsupported("TABLE is not supported. Write SELECT * FROM, or quote the name.")
    if word in _SESSION_WORDS or (
        token.is_name and _CATALOG_TYPE.fullmatch(token.unquoted.lower())
    ):
        raise Unsupported(f"{token.unquoted} is about the server, not the data. Leave it out.")
    if word == "in" and engine.in_takes_table and after.keyword != "(":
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
        open_slices += (token.keyword in ("[", "{")) - (token.keyword in ("]", "}"))
        if token.kind != "parameter":
            continue
        if token.text[1:] not in parameters and not open_slices:
            raise QueryError(f"{token.text} has no value. Write the value in its place.")
        value = parameters.get(token.text[1:])
        if isinstance(value, list | dict) or (isinstance(value, str) and _UNSENDABLE.search(value)):
            raise QueryError(f"{token.text} cannot be sent. Give one number, date or plain text.")


class ParsedRead:
    """One statement that is, by its form, a read. Messages continue "It was not run:"."""

    def __init__(
        self, text: str, engine: Engine, limits: Limits, parameters: Mapping[str, Cell]
    ) -> None:
        self._engine = engine
        self._limits = limits
        self.text, self.tokens = screen(text, engine, limits, parameters)
        try:
            self.tree = parse(self.text, self.tokens, engine, parameters)
        except RecursionError:
            raise too_deep(limits) from None
        if effect := self.tree.find(*_EFFECTS):
            raise not_a_read(next(v for k, v in _EFFECTS.items() if isinstance(effect, k)))
        self._refuse_long_padding()

    def vet(self, catalog: Catalog, visible: VisibleCatalog, functions: FunctionList) -> Vetted:
        """Check what it calls and what it reads, for one audience."""
        self.check_calls(functions)
        guarded = dict.fromkeys(visible.rows.by_table, frozenset[str]()) | dict(visible.hidden)
        names = Names(catalog, guarded, visible.revealable, visible.rows.closed)
        try:
            relation = Resolver(names, self._engine).statement(self.tree, self.tokens)
        except UnknownTable as error:
            raise _no_such_table(str(error), visible) from None
        except RecursionError:
            raise too_deep(self._limits) from None
        names.doubtful |= self._engine.loose_names
        fields = _fields(self.tokens, names)
        self._refuse([FunctionCall(name) for name in fields if not functions.allows_as_field(name)])
        self._refuse_row_types(catalog, visible)
        opened = opened_documents(self.tree, names, visible.secrets)
        return replace(
            mask(self.text, self.tokens, names, catalog, visible, opened),
            tables=frozenset(use.table.name for use in names.uses),
            revealed=self._revealed_places(relation, visible),
        )

    def check_calls(self, functions: FunctionList) -> None:
        called = calls(self.tokens, self.tree, self._engine)
        self._refuse([call for call in called if not functions.allows(call)])

    def _revealed_places(self, relation: Relation, visible: VisibleCatalog) -> frozenset[int]:
        """The result's columns that are made from revealed ones alone, where that is certain."""
        return frozenset(
            place
            for place, origins in enumerate(relation.by_place or ())
            if origins and origins <= visible.secrets.revealed
        )

    def _refuse(self, unlisted: list[FunctionCall]) -> None:
        for call in unlisted:
            if self._engine.is_harmful(call.name):
                raise Refused(f"{call}() does more than read tables. Leave it out.")
        if unlisted:
            raise Unsupported(
                f"{unlisted[0]}() is not among the allowed {self._engine.name} functions. "
                "Use another, or ask an admin to add it to the source's `functions`."
            )

    def _refuse_long_padding(self) -> None:
        places, limit = dict(self._engine.padding_functions), self._limits.cell_characters
        for call in self.tree.find_all(exp.Anonymous) if places else ():
            place = places.get(call.name.lower(), len(call.expressions))
            for count in call.expressions[place : place + 1]:
                if (
                    isinstance(count, exp.Literal)
                    and count.name.isdecimal()
                    and float(count.name) > limit
                ):
                    raise Unsupported(
                        f"{call.name}() would make text longer than {limit:,} characters. "
                        "Use a smaller count."
                    )

    def _refuse_row_types(self, catalog: Catalog, visible: VisibleCatalog) -> None:
        """A table is also a type, and a value of that type would list its hidden columns."""
        for kind in self.tree.find_all(exp.DataType):
            if custom := kind.args.get("kind"):
                name = custom.name if isinstance(custom, exp.Expr) else str(custom)
                tables = (catalog.schema.by_name[table] for table in visible.hidden)
                if any(table.bare_name.lower() == name.lower() for table in tables):
                    raise Unsupported(f"{name} cannot be used as a type. Cast to a plain type.")


def _fields(tokens: list[Token], names: Names) -> list[str]:
    """Names after a dot that are not known to be columns or tables: `x.f` can mean `f(x)`."""
    tables = {use.node.this.meta.get("start") for use in names.uses}
    return [
        token.unquoted
        for before, token, after in with_neighbours(tokens)
        if before.keyword == "."
        and token.is_name
        and after.keyword != "("
        and token.start not in names.proven
        and token.start not in tables
    ]


def _no_such_table(name: str, visible: VisibleCatalog) -> QueryError:
    nearest = process.extractOne(
        name,
        list(visible.schema.by_name),
        scorer=fuzz.WRatio,
        processor=str.casefold,
        score_cutoff=_SIMILAR_ENOUGH,
    )
    advice = f"Did you mean {nearest[0]}?" if nearest else "`schema` lists the tables."
    return QueryError(f"there is no table {name}. {advice}")
