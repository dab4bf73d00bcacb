"""Queries that name their offenders one by one, where no condition describes them."""

from collections.abc import Callable, Sequence

from core.sources.schema import Dialect

# Well inside the guard's limit on a query, and short enough to paste from a chat.
_CHARACTERS = 2_500


def naming(groups: Sequence[str], query: Callable[[Sequence[str]], str], dialect: Dialect) -> str:
    """`query` of as many groups as fit, with a comment on top if some do not."""
    size = fitting = 0
    for group in groups:
        size += len(group) + len(" OR ")
        if size > _CHARACTERS and fitting:
            break
        fitting += 1
    text = query(groups[:fitting])
    if fitting == len(groups):
        return text
    comment = f"The first {fitting:,} of {len(groups):,} groups"
    return f"// {comment}\n{text}" if dialect == "cypher" else f"-- {comment}\n{text}"
