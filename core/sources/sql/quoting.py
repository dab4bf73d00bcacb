"""Names and strings as the product writes them in SQL."""

import re
from functools import lru_cache

from core.sources.sql.engines import ENGINES
from core.types.schema import Dialect, TableSchema

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@lru_cache(maxsize=10_000)
def quote(name: str, dialect: Dialect) -> str:
    """One identifier, in quotes only if it would be misread without them."""
    engine = ENGINES[dialect]
    if (
        _PLAIN.fullmatch(name)
        and name.lower() not in engine.reserved
        and engine.key(name, quoted=False) == engine.key(name)
    ):
        return name
    return engine.quote + name.replace(engine.quote, engine.quote * 2) + engine.quote


def quote_table(table: TableSchema, dialect: Dialect) -> str:
    return ".".join(quote(part, dialect) for part in (table.namespace, table.bare_name) if part)


def bounded_count(table: TableSchema, most: int, dialect: Dialect) -> str:
    """A query that counts a table's rows, and stops at `most`."""
    return ENGINES[dialect].bounded_count.format(
        table=quote_table(table, dialect), column=quote(table.columns[0].name, dialect), most=most
    )


def string(text: str, dialect: Dialect) -> str:
    """A literal, for the session modes that the runners pin."""
    escaped = text.replace("\\", "\\\\") if ENGINES[dialect].backslash_escapes else text
    return "'" + escaped.replace("'", "''") + "'"
