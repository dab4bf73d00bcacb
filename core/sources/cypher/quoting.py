"""Names, and simple patterns of them, as they are written in a Cypher statement."""

import re
from collections.abc import Collection

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def quote(name: str) -> str:
    """A label, relationship type or property key, in backticks if it needs them."""
    if _PLAIN.fullmatch(name):
        return name
    # Neo4j decodes Unicode escapes inside backticks too, so one could close the name.
    return "`" + name.replace("`", "``").replace("\\u", "\\u005Cu") + "`"


def one_of(names: Collection[str]) -> str:
    """Such as `:A|B`. With no names it is empty, and so lets anything match."""
    return ":" + "|".join(map(quote, sorted(names))) if names else ""


def arrow(inside: str, direction: str) -> str:
    return f"{'<' * (direction == 'left')}-[{inside}]-{'>' * (direction == 'right')}"


def every(kind: str, *names: str) -> str:
    """The pattern that binds `n` to each node of these labels, or relationship of these types."""
    return f"(n{one_of(names)})" if kind == "label" else f"()-[n{one_of(names)}]->()"
