"""Lets through one statement that only reads, with listed functions and procedures."""

from collections.abc import Iterable
from dataclasses import dataclass

from core.sources.cypher import vocabulary
from core.sources.cypher.footprint import Footprint
from core.sources.cypher.parser import Parser
from core.sources.cypher.syntax import Item, Projection, ReadQuery, quote
from core.sources.cypher.tokens import CypherToken, tokenize
from core.sources.cypher.tracer import trace
from core.sources.cypher.vocabulary import FORBIDDEN_WORDS
from core.sources.result import distinct_headers
from core.sources.source import SourcePolicy
from core.types.errors import QueryError, Refused, Unsupported
from core.types.options import Limits
from core.types.text import shorten

_ONLY_READS = "I only read the graph: ask with MATCH and RETURN"


@dataclass(frozen=True)
class CypherStatement:
    """A query that has passed the guard, spelled so that the server reads it as we did."""

    text: str
    """The tokens that were parsed, with nothing between them but plain white space."""
    footprint: Footprint
    columns: tuple[str, ...]
    """The headers as the author wrote them. Empty where only the server knows, as for `*`."""


def spell(tokens: list[CypherToken], query: ReadQuery) -> CypherStatement:
    spellings = [_spelling(token) for token in tokens]
    columns: tuple[str, ...] = ()
    for *_, last in query.branches:
        if isinstance(last, Projection) and last.returns and not last.star:
            written = [item.name or _text(tokens, item) for item in last.items]
            headers = distinct_headers(written)
            for item, name, header in zip(last.items, written, headers, strict=True):
                # Neo4j rejects two columns of one name, and the embedded graph drops one.
                if header != name:
                    end = item.tokens[-1]
                    kept = "" if item.aliased else f"{spellings[end]} AS "
                    spellings[end] = kept + quote(header.replace("\\", ""))
            columns = columns or headers
    text = "".join(token.gap + spelling for token, spelling in zip(tokens, spellings, strict=True))
    return CypherStatement(text.strip(), trace(query), columns)


def _spelling(token: CypherToken) -> str:
    if token.kind == "word" and token.text.upper() in FORBIDDEN_WORDS:
        # The parser took this word for a name. Were it wrong, the server still could not write.
        return f"`{token.text}`"
    return "" if token.key == ";" else token.text


def _text(tokens: list[CypherToken], item: Item) -> str:
    return "".join(tokens[index].gap + tokens[index].text for index in item.tokens).strip()


class CypherGuard:
    """Lets through one statement that only reads, and calls only listed functions."""

    def __init__(self, source: str, limits: Limits, policy: SourcePolicy) -> None:
        self._source = source
        self._limits = limits
        self._functions = vocabulary.FUNCTIONS | {name.lower() for name in policy.functions}
        self._procedures = vocabulary.PROCEDURES | {name.lower() for name in policy.procedures}

    def admit(self, text: str) -> CypherStatement:
        opening = f"I did not run this on {self._source}"
        if len(text) > self._limits.query_characters:
            raise Refused(
                f"{opening}: it has {len(text):,} characters, and the limit is "
                f"{self._limits.query_characters:,}. Send a shorter query."
            )
        try:
            return self._read(text)
        except RecursionError:
            raise Refused(
                f"{opening}: it is nested more than {self._limits.query_depth} levels deep. "
                "Send a simpler query."
            ) from None
        except Unsupported as error:
            raise Unsupported(f"{opening}: {error}.") from None
        except Refused as error:
            raise Refused(f"{opening}: {error}. {_ONLY_READS}.") from None
        except QueryError as error:
            raise QueryError(
                f"The query for {self._source} is not valid Cypher: {error}. "
                "Correct it and try again."
            ) from None

    def _read(self, text: str) -> CypherStatement:
        tokens = tokenize(text)
        parser = Parser(tokens, self._limits.query_depth)
        query = parser.statement()
        unlisted = [
            *_unlisted("procedure", parser.procedures, self._procedures),
            *_unlisted("function", parser.functions, self._functions),
        ]
        for kind, name in unlisted:
            if name.lower().startswith(vocabulary.HARMFUL_PREFIXES):
                raise Refused(f"the {kind} {name} can do more than read the graph")
        if unlisted:
            kind, name = unlisted[0]
            raise Unsupported(
                f"the {kind} {name} is not on the list of those known to be safe. Write the query "
                f"without it, or ask an admin to add it to this source's {kind}s"
            )
        return spell(tokens, query)


def _unlisted(kind: str, names: Iterable[str], listed: frozenset[str]) -> list[tuple[str, str]]:
    return [(kind, shorten(name, 80)) for name in names if name.lower() not in listed]
