"""Names as they are written in a Cypher statement."""

import re

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def quote(name: str) -> str:
    """A label, relationship type or property key, in backticks if it needs them."""
    if _PLAIN.fullmatch(name):
        return name
    # Neo4j decodes Unicode escapes inside backticks too, so one could close the name.
    return "`" + name.replace("`", "``").replace("\\u", "\\u005Cu") + "`"
