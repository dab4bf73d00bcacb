"""Names and strings as the product writes them in SQL."""

import re
from functools import lru_cache

from core.sources.schema import Dialect, Table
from core.sources.sql.dialects import RULES

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@lru_cache(maxsize=10_000)
def quote(name: str, dialect: Dialect) -> str:
    """One identifier, in quotes only if it would be misread without them."""
    rules = RULES[dialect]
    if (
        _PLAIN.fullmatch(name)
        and name.lower() not in rules.reserved
        and rules.key(name, quoted=False) == rules.key(name)
    ):
        return name
    return rules.quote + name.replace(rules.quote, rules.quote * 2) + rules.quote


def quote_table(table: Table, dialect: Dialect) -> str:
    return ".".join(quote(part, dialect) for part in (table.namespace, table.bare_name) if part)


def string(text: str, dialect: Dialect) -> str:
    """A literal, for the session modes that the runners pin."""
    escaped = text.replace("\\", "\\\\") if dialect == "mysql" else text
    return "'" + escaped.replace("'", "''") + "'"
