"""Names and strings as the product writes them in SQL."""

from functools import lru_cache

from core.sources.sql.engines import ENGINES
from core.types.schema import Dialect, TableSchema


@lru_cache(maxsize=10_000)
def quote(name: str, dialect: Dialect) -> str:
    """One identifier, in quotes only if it would be misread without them."""
    return ENGINES[dialect].identifier(name)


def quote_table(table: TableSchema, dialect: Dialect) -> str:
    return ENGINES[dialect].table_name(table)


def bounded_count(table: TableSchema, most: int, dialect: Dialect) -> str:
    """A query that counts a table's rows, and stops at `most`."""
    return ENGINES[dialect].bounded_count.format(
        table=quote_table(table, dialect), column=quote(table.columns[0].name, dialect), most=most
    )


def string(text: str, dialect: Dialect) -> str:
    return ENGINES[dialect].literal(text)
