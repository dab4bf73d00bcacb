"""The rights of an account on MySQL or MariaDB.

Only SHOW GRANTS has all of them: information_schema leaves out what comes through a role. Its lines
can hold a password's hash, so none is passed on whole.
"""

import re

from core.sources.account import READER, Account, some_of
from core.sources.sql.catalog.catalog import Fetch

_NAME = r"`(?:[^`]|``)*+`"
_WORDS = rf"(?:{_NAME}|[^`])+?"
_GRANT = re.compile(
    rf"GRANT (?P<what>{_WORDS})(?: ON (?P<on>{_WORDS}))? TO (?P<to>(?:{_NAME}|[^` ])+)", re.DOTALL
)
_COLUMNS = re.compile(rf" \({_WORDS}\)")
# The last of these let an account become another, or give itself more.
_WRITES = re.compile(
    r"ALL PRIVILEGES|INSERT|UPDATE|(DELETE|DROP|ALTER)( .*)?|CREATE( (VIEW|ROUTINE|TABLESPACE))?"
    r"|INDEX|TRIGGER|EVENT|FILE|BINLOG REPLAY|SUPER|PROXY|CREATE USER|ROLE_ADMIN"
)


async def read(fetch: Fetch) -> Account:
    [(database, version)] = await fetch("SELECT DATABASE(), VERSION()")
    grants = await _grants(fetch, "SHOW GRANTS")
    roles = [grant["what"] for grant in grants if grant["on"] is None]
    # The account can switch on any role that it holds. Only MySQL shows what one that is off gives.
    unseen = []
    if "MariaDB" in version:
        unseen = sorted({*roles} - {grant["to"] for grant in grants})
    elif roles:
        grants += await _grants(fetch, f"SHOW GRANTS FOR CURRENT_USER() USING {', '.join(roles)}")
    return Account(
        powers=tuple(dict.fromkeys(filter(None, map(_power, grants)))),
        doubt=f"MariaDB does not show the rights of a role that is not on: {some_of(unseen)}"
        if unseen
        else "",
        reader=(
            f"CREATE USER {READER} IDENTIFIED BY '<password>';",
            f"GRANT SELECT, SHOW VIEW ON `{database.replace('`', '``')}`.* TO {READER};",
        ),
    )


async def _grants(fetch: Fetch, statement: str) -> list[re.Match[str]]:
    return [grant for (line,) in await fetch(statement) if (grant := _GRANT.match(line))]


def _power(grant: re.Match[str]) -> str:
    rights = (right.strip() for right in _COLUMNS.sub("", grant["what"]).split(","))
    writes = [right for right in rights if _WRITES.fullmatch(right)]
    if not (writes and grant["on"]):
        return ""
    # MariaDB lists a role's rights under the role, whose name has no host.
    holder = "it" if "@" in re.sub(_NAME, "", grant["to"]) else f"its role {grant['to']}"
    return f"{holder} has {some_of(writes)} on {grant['on']}"
