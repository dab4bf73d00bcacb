"""sqlglot, held to the lexer's reading of the text and to a budget of steps."""

import re
import threading
from collections.abc import Callable, Collection
from functools import cache
from typing import Any

from cachetools import LRUCache, cached
from sqlglot import Dialect, Parser, exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token as ParserToken
from sqlglot.tokenizer_core import TokenType

from core.sources.sql.engine import Engine
from core.sources.sql.lexer import Token, significant, with_neighbours
from core.types.errors import QueryError, Unsupported
from core.types.text import shorten

_QUOTED = {TokenType.IDENTIFIER, *(kind for kind in TokenType if kind.name.endswith("STRING"))}
# The parser backtracks, and on some nestings its work doubles with each level.
_STEPS_PER_TOKEN = 30
_SPARE_STEPS = 20_000
_CHARACTERS_KEPT = 20_000
_SPANNED_RULES = ("primary", "function", "type", "unary", "factor", "term", "bitwise", "expression")

# These have no syntax of their own, although sqlglot has rules for them.
_PLAIN_CALL = re.compile(r"(ARG_?)?(MAX|MIN)(_BY|_NULL)?|(APPROX_)?QUANTILE.*")

_OPERATORS = (exp.JSONExtract, exp.JSONExtractScalar, exp.JSONBExtract, exp.JSONBExtractScalar)
_FUNCTIONS = (
    {"json_extract", "json_extract_string", "json_extract_scalar", "json_query"}
    | {
        "json_value",
        "struct_extract",
        "map_extract",
        "element_at",
    }
    | {f"{kind}_extract_path{form}" for kind in ("json", "jsonb") for form in ("", "_text")}
)


def parse(text: str, tokens: list[Token], engine: Engine, bound: Collection[str] = ()) -> exp.Expr:
    """Parse one statement without comments. Positions in the tree are positions in `text`.

    The guard and the checks get the same tree, so edit only a copy.
    """
    return _parsed(text, tokens, engine, frozenset(bound))[0]


@cached(
    LRUCache(_CHARACTERS_KEPT, getsizeof=lambda entry: entry[1]),
    key=lambda text, _, engine, bound: (text, engine.name, bound),
    lock=threading.Lock(),
)
def _parsed(
    text: str, tokens: list[Token], engine: Engine, bound: frozenset[str]
) -> tuple[exp.Expr, int]:
    _refuse_syntax(tokens, engine)
    text = _without_parameters(text, tokens, bound)
    dialect = Dialect.get_or_raise(engine.name)
    try:
        theirs = dialect.tokenize(text)
        _require_same_quotes(text, tokens, theirs)
        tree = _parser_class(engine)(dialect=dialect).parse(theirs, text)[0]
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise error.__cause__ from None
        raise QueryError(_syntax_message(error)) from None
    # On some malformed input the parser trips over its own half-built nodes.
    except (SqlglotError, AttributeError, LookupError, TypeError, ValueError, AssertionError):
        tree = None
    if tree is None:
        raise QueryError("it has a syntax error. Correct it and try again.")
    return tree, len(text)


def parse_with_spans(text: str, engine: Engine, bound: Collection[str]) -> exp.Expr:
    """For text that the guard has passed. `span_of` then finds its expressions in the text."""
    text = _without_parameters(text, significant(text, engine), bound)
    dialect = Dialect.get_or_raise(engine.name)
    [tree] = _span_parser_class(engine)(dialect=dialect).parse(dialect.tokenize(text), text)
    assert tree is not None, "the guard has parsed it"
    return tree


def span_of(node: exp.Expr) -> tuple[int, int] | None:
    """Where an expression starts and ends. None for some, such as `a + b` in `a + b + c`."""
    parts = node.parts if isinstance(node, exp.Column) else [node]
    if isinstance(node, exp.Column | exp.Literal) and all("start" in p.meta for p in parts):
        return parts[0].meta["start"], parts[-1].meta["end"] + 1
    return node.meta.get("span")


def _without_parameters(text: str, tokens: list[Token], bound: Collection[str]) -> str:
    """With a number of the same length in the place of each."""
    for token in tokens:
        if token.kind == "parameter" and token.text[1:] in bound:
            text = text[: token.start] + "0" * len(token.text) + text[token.end :]
    return text


def start_of(node: exp.Expr) -> int:
    """Where a name starts in the text, or -1 if the parser made it up."""
    return int(node.meta.get("start", -1))


def _refuse_syntax(tokens: list[Token], engine: Engine) -> None:
    pairs = {f"{token.keyword} {after.keyword}" for _, token, after in with_neighbours(tokens)}
    for pattern, message in engine.refused_syntax.items():
        if any(map(re.compile(pattern).match, pairs)):
            raise Unsupported(message)


def _require_same_quotes(text: str, ours: list[Token], theirs: list[ParserToken]) -> None:
    """If the two disagree on what is quoted, the server could run what the parser skipped."""
    our_ends = [token.end for token in ours if token.kind in ("string", "name")]
    their_ends = [
        token.end + 1
        for token in theirs
        if token.token_type in _QUOTED and not text[token.start].isdigit()
    ]
    if our_ends != their_ends or any(token.comments for token in theirs):
        raise Unsupported("its quoting can be read in two ways. Write it with plain quotes.")


def _syntax_message(error: ParseError) -> str:
    detail = error.errors[0] if error.errors else {}
    if not detail.get("highlight"):
        return "it has a syntax error. Correct it and try again."
    near = shorten(f"{detail['start_context'][-30:]}{detail['highlight']}", 80)
    return (
        f"it has a syntax error on line {detail['line']}, near “{near}”. Correct it and try again."
    )


@cache
def _parser_class(engine: Engine) -> type[Parser]:
    base = Dialect.get_or_raise(engine.name).parser_class
    lambdas = {
        k: v for k, v in base.LAMBDAS.items() if engine.arrow_lambdas or k != TokenType.ARROW
    }
    parsers = {k: v for k, v in base.FUNCTION_PARSERS.items() if not _PLAIN_CALL.fullmatch(k)}

    class Verbatim(base):  # type: ignore[valid-type, misc]
        """sqlglot's parser, with a limit on its steps and no rewriting of functions."""

        # The builders of known functions rearrange and drop arguments, which would go unchecked.
        FUNCTIONS: dict[str, object] = {}  # noqa: RUF012
        FUNCTION_PARSERS = parsers
        LAMBDAS = lambdas
        steps = 0

        def _advance(self, times: int = 1) -> None:
            self.steps += 1
            if self.steps > _SPARE_STEPS + _STEPS_PER_TOKEN * len(self._tokens):
                raise Unsupported("it is too intricate to check. Write it with less nesting.")
            super()._advance(times)

    return Verbatim


@cache
def _span_parser_class(engine: Engine) -> type[Parser]:
    """sqlglot notes positions only for names and literals."""
    base = _parser_class(engine)

    def noting_span(rule: Callable[..., Any]) -> Callable[..., Any]:
        def parse_rule(parser: Any, *arguments: Any, **options: Any) -> Any:
            first = parser._curr
            node = rule(parser, *arguments, **options)
            if isinstance(node, exp.Expr):
                node.meta.setdefault("span", (first.start, parser._prev.end + 1))
            return node

        return parse_rule

    names = (f"_parse_{rule}" for rule in _SPANNED_RULES)
    return type("Spanned", (base,), {name: noting_span(getattr(base, name)) for name in names})


def picked_keys(node: exp.Expr) -> list[str] | None:
    """Each is a key or a whole path, or `*` if it is not written out. None if it picks nothing."""
    if isinstance(node, _OPERATORS):
        steps = [node.expression, *node.expressions]
    elif isinstance(node, exp.JSONValue):
        steps = [child for child in node.iter_expressions() if child.arg_key != "this"]
    elif isinstance(node, exp.Bracket):
        steps = node.expressions
    elif isinstance(node, exp.Anonymous) and node.name.lower() in _FUNCTIONS:
        steps = node.expressions[1:]
    else:
        return None
    return [key for step in steps for key in _keys(step)]


def _keys(step: exp.Expr) -> list[str]:
    if isinstance(step, exp.JSONPath):
        return [key for part in step.expressions for key in _keys(part)]
    if isinstance(step, exp.JSONPathRoot):
        return []
    is_written = isinstance(step, exp.Literal | exp.JSONPathKey | exp.JSONPathSubscript)
    return [str(step.this) if is_written and isinstance(step.this, str | int) else "*"]
