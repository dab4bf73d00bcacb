"""Notices a secret column that was added after the catalog was read, and so was not masked."""

from collections.abc import Iterable

from core.sources.sql.catalog.catalog import Catalog
from core.sources.sql.lexer import significant, with_neighbours
from core.sources.visibility import looks_secret


def shows_new_secret(text: str, headers: Iterable[str], catalog: Catalog) -> bool:
    """Whether a star brought one in. `catalog` is the one that the query was vetted against."""
    suspects = set(filter(looks_secret, headers))
    if not suspects:
        return False
    suspects -= {column.name for table in catalog.schema.tables for column in table.columns}
    has_star, aliases = False, set()
    for before, token, after in with_neighbours(significant(text, catalog.rules)):
        if token.keyword == "*":
            has_star |= before.keyword == "." or after.keyword in (",", "from")
        elif before.keyword == "as" and after.keyword in (",", "from"):
            aliases.add(token.unquoted.lower())
    return has_star and any(name.lower() not in aliases for name in suspects)
