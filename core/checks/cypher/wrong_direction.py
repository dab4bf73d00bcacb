"""An arrow that no relationship in the graph follows, although some go the other way."""

from collections.abc import AsyncIterator

from core.checks.check import WHOLE_MESSAGE, Problem, QueryCheck
from core.checks.cypher.parsing.text import Edit, at, insert
from core.checks.cypher.query import CypherQuery, shown


async def reversed_arrows(query: CypherQuery) -> AsyncIterator[Problem]:
    backwards = {one.hop: one.reverse async for one in query.absent_hops() if one.reverse}
    if not backwards:
        return
    edits = []
    for hop in backwards:
        first, last = hop.tokens[0], hop.tokens[-1]
        if hop.pattern.direction == "left":
            edits += [Edit(at(first), ""), insert(last + 1, ">")]
        else:
            edits += [Edit(at(first), "<-"), Edit(at(last), "")]
    real = " and ".join(dict.fromkeys(map(shown, backwards.values())))
    subject = "An arrow points" if len(backwards) == 1 else f"{len(backwards)} arrows point"
    arrows = "an arrow" if len(backwards) == 1 else f"{len(backwards)} arrows"
    yield Problem(
        f"{subject} the wrong way, where nothing can match. The graph has {real}.",
        query.outline.text.fix(f"Turned {arrows} around: the graph has {real}.", *edits),
    )


CHECK = QueryCheck("wrong-direction", before=[reversed_arrows], without_rows=WHOLE_MESSAGE)
