"""The server's and the driver's errors as ours."""

import re

from neo4j.exceptions import BrokenRecordError, Neo4jError

from core.errors import QueryError, QueryTimeout, Refused, SourceUnavailable, ThreadqueryError
from core.graphs.driver import unavailable
from core.text import shorten

# Neo4j ends a message with the statement and a caret under it, and may list dozens of keywords.
_POSITION = re.compile(r" \(line (\d+), column \d+ \(offset: \d+\)\).*|\n.*", re.DOTALL)
_DETAIL_CHARACTERS = 300


def timed_out(source: str, seconds: float) -> QueryTimeout:
    return QueryTimeout(
        f"The query on {source} was stopped after {seconds:g} s. "
        "Narrow it with a filter, a label or a shorter path."
    )


def is_timeout(error: BaseException) -> bool:
    """By our deadline or by the server's."""
    code = error.code if isinstance(error, Neo4jError) else None
    return isinstance(error, TimeoutError) or "TransactionTimedOut" in (code or "")


def not_opened(error: BaseException, source: str) -> SourceUnavailable:
    """For a failure to begin a transaction, when no statement can be at fault yet."""
    return unavailable(error, f"The source {source}") or SourceUnavailable(
        f"The source {source} does not let this account open its database. "
        "Check the account and the database name in its settings."
    )


def translate(error: BaseException, source: str, seconds: float) -> ThreadqueryError:
    if down := unavailable(error, f"The source {source}"):
        return down
    if isinstance(error, BrokenRecordError):
        return QueryError(
            f"The answer of {source} holds a value that cannot be read, such as a date beyond the "
            "year 9999. Return it as text, with toString()."
        )
    broken_off = SourceUnavailable(f"The source {source} broke off. Try again in a moment.")
    if not isinstance(error, Neo4jError):
        return broken_off
    code = error.code or ""
    if is_timeout(error):
        return timed_out(source, seconds)
    if code.endswith(("Statement.AccessMode", "Security.Forbidden")):
        return Refused(
            f"The source {source} does not let this account do that. "
            "I only read the graph: ask with MATCH and RETURN."
        )
    if "Memory" in code:
        return QueryError(
            f"The query needs more memory than {source} has for it. Narrow it, or collect less."
        )
    if code.startswith("Neo.TransientError") or code.endswith("Transaction.Terminated"):
        return broken_off
    detail = _POSITION.sub(lambda m: f" (line {m[1]})" if m[1] else "", error.message or code)
    return QueryError(
        f"The source {source} rejected the query: "
        f"{shorten(detail, _DETAIL_CHARACTERS).rstrip('.')}. Correct it and try again."
    )
