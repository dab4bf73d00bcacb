"""Whether a SQL account can write, read from the server's own list of its rights."""

from core.sources.account import Account
from core.sources.schema import Dialect
from core.sources.sql.accounts import mysql, postgres
from core.sources.sql.catalog.catalog import Fetch

_READERS = {"mysql": mysql.read, "postgres": postgres.read}


async def read_account(dialect: Dialect, fetch: Fetch) -> Account:
    """SQLite has no accounts, and its file is opened read-only."""
    return await _READERS[dialect](fetch) if dialect in _READERS else Account()
