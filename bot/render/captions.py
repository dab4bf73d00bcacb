"""Wording that every surface shares."""

from core.cells import to_text
from core.reply import Query
from core.text import counted

SENT_PRIVATELY = "I sent you the answer privately, because it holds more than this channel may see."


def query_caption(query: Query) -> str:
    """The line under a query, such as `sakila · 3 rows · 12 ms · verified`."""
    facts = [query.source]
    if query.row_count is not None:
        facts.append(counted(query.row_count, "row"))
    if query.seconds is not None:
        quick = query.seconds < 1
        facts.append(f"{query.seconds * 1000:.0f} ms" if quick else f"{query.seconds:.1f} s")
    facts += [f"{name} = {to_text(value)}" for name, value in query.parameters]
    if query.verified:
        facts.append("verified")
    return " · ".join(facts)
