"""Reads what MySQL or MariaDB says of its tables, and of the account's rights."""

import re

from core.sources.source import READER, Account, some_of
from core.sources.sql.catalog import ColumnRow, Fetch, KeyRow, Listing, Routines, TableRow
from core.types.schema import Column

_TABLES = """
SELECT table_name, table_type, table_comment FROM information_schema.tables
WHERE table_schema = DATABASE() AND table_type <> 'SEQUENCE'"""
_VIEWS = """
SELECT table_name, view_definition FROM information_schema.views WHERE table_schema = DATABASE()"""
_COLUMNS = """
SELECT table_name, column_name, column_type, column_comment, is_nullable = 'YES',
       CASE WHEN extra REGEXP '(VIRTUAL|STORED) GENERATED' THEN generation_expression END,
       privileges LIKE '%select%'
FROM information_schema.columns WHERE table_schema = DATABASE() ORDER BY ordinal_position"""
_KEYS = """
SELECT table_name, constraint_name,
       CASE WHEN referenced_table_name IS NOT NULL THEN 'foreign'
            WHEN constraint_name = 'PRIMARY' THEN 'primary' ELSE 'unique' END,
       column_name, referenced_table_name, referenced_column_name
FROM information_schema.key_column_usage
WHERE table_schema = DATABASE() AND COALESCE(referenced_table_schema, DATABASE()) = DATABASE()
ORDER BY constraint_name, ordinal_position"""
_FUNCTIONS = """
SELECT LOWER(routine_name) FROM information_schema.routines
WHERE routine_schema = DATABASE() AND routine_type = 'FUNCTION'"""
_MEMBER = re.compile(r"'((?:[^']|'')*)'")

_NAME = r"`(?:[^`]|``)*+`"
_WORDS = rf"(?:{_NAME}|[^`])+?"
_GRANT = re.compile(
    rf"GRANT (?P<what>{_WORDS})(?: ON (?P<on>{_WORDS}))? TO (?P<to>(?:{_NAME}|[^` ])+)", re.DOTALL
)
_COLUMN_LISTS = re.compile(rf" \({_WORDS}\)")
# The last of these let an account become another, or give itself more.
_WRITES = re.compile(
    r"ALL PRIVILEGES|INSERT|UPDATE|(DELETE|DROP|ALTER)( .*)?|CREATE( (VIEW|ROUTINE|TABLESPACE))?"
    r"|INDEX|TRIGGER|EVENT|FILE|BINLOG REPLAY|SUPER|PROXY|CREATE USER|ROLE_ADMIN"
)


async def read_catalog(fetch: Fetch) -> Listing:
    [(database,)] = await fetch("SELECT DATABASE()")
    views = dict(await fetch(_VIEWS))
    return Listing(
        default_namespace=database,
        tables=[
            TableRow(name, "view", definition=views.get(name) or "")
            if "VIEW" in kind
            else TableRow(name, "table", comment or "")
            for name, kind, comment in await fetch(_TABLES)
        ],
        columns=[
            ColumnRow(table, _column(name, kind, comment, nullable), expression, bool(readable))
            for table, name, kind, comment, nullable, expression, readable in await fetch(_COLUMNS)
        ],
        keys=[KeyRow(*row) for row in await fetch(_KEYS)],
        routines=Routines(custom=frozenset(name for (name,) in await fetch(_FUNCTIONS))),
    )


def _column(name: str, kind: str, comment: str, nullable: int) -> Column:
    base, _, members = kind.partition("(")
    if base not in ("enum", "set"):
        return Column(name, kind, comment, bool(nullable))
    choices = (found.replace("''", "'").replace("\\\\", "\\") for found in _MEMBER.findall(members))
    return Column(name, base, comment, bool(nullable), tuple(choices))


async def read_account(fetch: Fetch) -> Account:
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
    rights = (right.strip() for right in _COLUMN_LISTS.sub("", grant["what"]).split(","))
    writes = [right for right in rights if _WRITES.fullmatch(right)]
    if not (writes and grant["on"]):
        return ""
    # MariaDB lists a role's rights under the role, whose name has no host.
    holder = "it" if "@" in re.sub(_NAME, "", grant["to"]) else f"its role {grant['to']}"
    return f"{holder} has {some_of(writes)} on {grant['on']}"
