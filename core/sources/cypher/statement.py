"""A parsed query, spelled out so that the server can only read it as the parser did."""

from dataclasses import dataclass

from core.sources.cypher.footprint import Footprint
from core.sources.cypher.quoting import quote
from core.sources.cypher.syntax import Item, Projection, Query
from core.sources.cypher.tokens import Token
from core.sources.cypher.tracer import trace
from core.sources.cypher.vocabulary import FORBIDDEN_WORDS
from core.sources.result import distinct_headers


@dataclass(frozen=True)
class Statement:
    text: str
    """The tokens that were parsed, with nothing between them but plain white space."""
    footprint: Footprint
    columns: tuple[str, ...]
    """The headers as the author wrote them. Empty where only the server knows, as for `*`."""


def spell(tokens: list[Token], query: Query) -> Statement:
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
    return Statement(text.strip(), trace(query), columns)


def _spelling(token: Token) -> str:
    if token.kind == "word" and token.text.upper() in FORBIDDEN_WORDS:
        # The parser took this word for a name. Were it wrong, the server still could not write.
        return f"`{token.text}`"
    return "" if token.key == ";" else token.text


def _text(tokens: list[Token], item: Item) -> str:
    return "".join(tokens[index].gap + tokens[index].text for index in item.tokens).strip()
