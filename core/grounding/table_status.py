"""Tells the tables that are not meant for answers: deprecated ones, backups and staging tables."""

import re
from collections.abc import Iterable

from core.types.schema import Schema, Status, TableSchema

# At the start of a sentence, since a table's comment may speak of the one that it replaces.
_DEPRECATED = re.compile(
    r"(?:^|[.!;]\s)\W*(?:(?:this|it)(?: table| view| model)? (?:is|has been) )?"
    r"(?:deprecated|obsolete|superseded|do not use\W*(?:$|[.!;:,])"
    r"|no longer (?:used|updated|maintained))",
    re.IGNORECASE,
)
_DEPRECATED_NAME = re.compile(r"(?:^|_)(?:deprecated|do_not_use|donotuse)(?:_|$)")
_OLD = r"(?:old|legacy|bak|bkp|backup|copy\d|tmp)"
_COPY_NAME = re.compile(rf"^_*{_OLD}_+|_+{_OLD}(?:_*\d+)*$|_+(?:19|20)\d\d_?\d\d_?\d\d$")
_BACKUP_NAME = re.compile(r"_(?:bak|bkp)(?:_*\d+)*$|_backup(?:_*\d+)+$")
_STAGING_NAME = re.compile(r"(?:stg|staging)_")
_STAGING_NAMESPACES = ("stg", "staging", "raw")


def table_statuses(schema: Schema, only: Iterable[TableSchema] | None = None) -> dict[str, Status]:
    """A name such as `orders_old` counts only beside `orders`: `years_old` is no backup."""
    names = {table.bare_name.casefold() for table in schema.tables}
    statuses: dict[str, Status] = {}
    for table in schema.tables if only is None else only:
        name = table.bare_name.casefold()
        original = _COPY_NAME.sub("", name)
        if table.status:
            statuses |= {} if table.status == "current" else {table.name: table.status}
        elif _DEPRECATED.search(table.comment) or _DEPRECATED_NAME.search(name):
            statuses[table.name] = "deprecated"
        elif _BACKUP_NAME.search(name) or (original != name and original in names):
            statuses[table.name] = "backup"
        elif _STAGING_NAME.match(name) or table.namespace.casefold() in _STAGING_NAMESPACES:
            statuses[table.name] = "staging"
    return statuses
