"""Lets through one statement that only reads, with listed functions and procedures."""

from collections.abc import Iterable

from core.errors import QueryError, Refused, Unsupported
from core.limits import Limits
from core.sources.cypher import vocabulary
from core.sources.cypher.parser import Parser
from core.sources.cypher.statement import Statement, spell
from core.sources.cypher.tokens import tokenize
from core.sources.source import SourcePolicy
from core.text import shorten

_ONLY_READS = "I only read the graph: ask with MATCH and RETURN"


class Guard:
    def __init__(self, source: str, limits: Limits, policy: SourcePolicy) -> None:
        self._source = source
        self._limits = limits
        self._functions = vocabulary.FUNCTIONS | {name.lower() for name in policy.functions}
        self._procedures = vocabulary.PROCEDURES | {name.lower() for name in policy.procedures}

    def admit(self, text: str) -> Statement:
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

    def _read(self, text: str) -> Statement:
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
