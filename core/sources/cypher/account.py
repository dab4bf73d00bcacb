"""Whether a graph's account can write, read from the server's own list of its rights."""

import re
from collections.abc import Awaitable, Callable
from typing import Any

from core.sources.account import READER, Account
from core.sources.cypher.quoting import quote

Fetch = Callable[[str], Awaitable[list[list[Any]]]]

# A DENY is not set against these: it may cover only a part of what is granted.
_WRITES = re.compile(
    r"GRANT (?:IMMUTABLE )?((?:(?:ALL|WRITE|CREATE|MERGE|DELETE|SET|REMOVE|DROP|ALTER|ASSIGN"
    r"|IMPERSONATE)\b|(?:\w+ )+?MANAGEMENT\b).*) TO \$role"
)


async def read_account(fetch: Fetch) -> Account:
    editions = await fetch("CALL dbms.components() YIELD edition RETURN edition")
    if ["community"] in editions:
        return Account(powers=("Neo4j Community has no roles, so every account there can",))
    [[name]] = await fetch("CALL db.info() YIELD name RETURN name")
    grants = (_WRITES.match(line) for (line,) in await fetch("SHOW USER PRIVILEGES AS COMMANDS"))
    return Account(
        powers=tuple(f"it has {grant[1]}" for grant in grants if grant),
        reader=(
            f"CREATE ROLE {READER};",
            f"GRANT ACCESS ON DATABASE {quote(name)} TO {READER};",
            f"GRANT MATCH {{*}} ON GRAPH {quote(name)} TO {READER};",
            f"GRANT SHOW CONSTRAINT ON DATABASE {quote(name)} TO {READER};",
            f"DENY LOAD ON ALL DATA TO {READER};",
            f"CREATE USER {READER} SET PASSWORD '<password>' CHANGE NOT REQUIRED;",
            f"GRANT ROLE {READER} TO {READER};",
        ),
    )
