"""Names as the product writes them in SQL."""

import re
from functools import lru_cache

from core.sources.schema import Dialect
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
