"""Joins that names and types make plain, for tables without foreign keys.

Checks treat these as facts, so a column that could point at two tables gets no join.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from core.types.schema import Column, Link, Schema, TableSchema
from core.types.words import stems, words

_KEY_WORDS = frozenset({"id", "uuid", "guid", "key", "code", "no", "nr", "num", "number", "sk"})
_TABLE_PREFIXES = frozenset({"tbl", "tb", "t", "dim", "fact", "fct", "ref", "lkp"})
# The ids of another system's records.
_FOREIGN_ROLES = frozenset({"external", "ext", "legacy", "old", "remote", "source", "src"})
_FAMILIES = {
    "number": re.compile(r"^(tiny|small|medium|big)?(int|serial)|^(numeric|decimal|number)"),
    "text": re.compile(r"char|text|string"),
    "uuid": re.compile(r"uuid"),
}
_SHORTEST_RUN_TOGETHER = len("userid")
_FEWEST_IN_MODULE = 3

_Name = tuple[str, ...]


class _Target(NamedTuple):
    table: TableSchema
    column: Column


def inferred_links(schema: Schema) -> tuple[Link, ...]:
    tables = [table for table in schema.tables if table.kind == "table"]
    linked = {(link.start, name) for link in schema.links for name in link.start_columns}
    pairs = {(link.end, link.end_columns, link.start) for link in schema.links}
    targets = _Targets(tables)
    return tuple(
        Link(table.name, found.table.name, (column.name,), (found.column.name,), inferred=True)
        for table in tables
        for column in table.columns
        if (table.name, column.name) not in linked
        and (found := targets.of(table, column))
        and (table.name, (column.name,), found.table.name) not in pairs
    )


class _Targets:
    def __init__(self, tables: list[TableSchema]) -> None:
        self._names = {table.name: _entity(table) for table in tables}
        self._by_entity: dict[str, list[TableSchema]] = defaultdict(list)
        self._by_key: dict[str, list[_Target]] = defaultdict(list)
        for table in tables:
            self._by_entity["".join(self._names[table.name])].append(table)
            for key in _distinctive_keys(table):
                self._by_key[key.name.casefold()].append(_Target(table, key))
        # `crm_` is a module's prefix. `film_` is none, where there is a table of films.
        prefixes = Counter(name[0] for name in self._names.values() if len(name) > 1)
        self._in_modules: dict[str, list[TableSchema]] = defaultdict(list)
        for table in tables:
            prefix, *rest = self._names[table.name] or ("",)
            if prefixes[prefix] >= _FEWEST_IN_MODULE and prefix not in self._by_entity:
                self._in_modules["".join(rest)].append(table)

    def of(self, table: TableSchema, column: Column) -> _Target | None:
        for candidates in self._candidates(table, column):
            fitting = [c for c in candidates if _family(c.column) == _family(column)]
            local = [c for c in fitting if c.table.namespace == table.namespace] or fitting
            if local:
                is_itself = local[0] == (table, column)
                return local[0] if len(local) == 1 and not is_itself else None
        return None

    def _candidates(self, table: TableSchema, column: Column) -> Iterator[list[_Target]]:
        """Sets of targets, from the plainest reading of the column's name to the least plain."""
        entity, suffix = _split(column.name)
        own = self._names[table.name]
        if entity in (("parent",), ("parent", *own)):
            yield _keys_of([table], column, suffix)
        elif entity:
            # `crm_order.customer_id` means `crm_customer` before `customer`.
            for length in range(len(own) - 1, -1, -1):
                named = self._by_entity.get("".join(own[:length] + entity), [])
                yield _keys_of(named, column, suffix)
        owners = self._by_key.get(column.name.casefold(), [])
        if all(owner.table is not table for owner in owners):
            yield [owner for owner in owners if set(self._names[owner.table.name]) <= set(own)]
            yield owners
        # With a role in front, as in `billing_address_id`. Text ids are often another system's.
        if suffix == "id" and _family(column) != "text" and not _is_foreign(column):
            for start in range(1, len(entity)):
                named = self._by_entity.get("".join(entity[start:]), [])
                if table.primary_key != (column.name,) and table not in named:
                    yield _keys_of(named, column, suffix)
            # Another module's, as `sales_order.customer_id` means `crm_customer`.
            named = self._in_modules.get("".join(entity), [])
            if table.primary_key != (column.name,) and "".join(entity) not in self._by_entity:
                yield _keys_of(named, column, suffix)


def _entity(table: TableSchema) -> _Name:
    parts = words(table.bare_name)
    if len(parts) > 1 and parts[0] in _TABLE_PREFIXES:
        parts = parts[1:]
    return tuple(map(_singular, parts))


def _singular(word: str) -> str:
    """One form for both numbers. A stemmer would also merge `account` with `accounting`."""
    if word == "people":
        return "person"
    return re.sub(r"(ie|y)$", "i", word.removesuffix("s")).removesuffix("e").rstrip("s")


def _split(column: str) -> tuple[_Name, str]:
    """What a column such as `customer_id` is about, and its last word. Empty if it is no key."""
    parts = words(column)
    if len(parts) == 1 and parts[0].endswith("id") and len(parts[0]) >= _SHORTEST_RUN_TOGETHER:
        parts = [parts[0].removesuffix("id"), "id"]
    if len(parts) > 1 and parts[0] == "id":
        parts = [*parts[1:], "id"]
    if len(parts) < 2 or parts[-1] not in _KEY_WORDS:
        return (), ""
    return tuple(map(_singular, parts[:-1])), parts[-1]


def _keys_of(tables: list[TableSchema], column: Column, suffix: str) -> list[_Target]:
    return [_Target(table, key) for table in tables if (key := _key(table, column, suffix))]


def _key(table: TableSchema, pointer: Column, suffix: str) -> Column | None:
    entity = _entity(table)
    keys = {table.primary_key, *table.unique_keys}
    usable = [c for c in table.columns if not table.primary_key or (c.name,) in keys]
    named = [c for c in table.columns if _split(c.name) == (entity, suffix)]
    if named:
        # Such a column is what the pointer means, even where it is no key and so gives no join.
        return named[0] if named[0] in usable else None
    for column in usable:
        is_primary = table.primary_key == (column.name,)
        same = column.name.casefold() == pointer.name.casefold()
        if words(column.name) == [suffix] or (is_primary and (same or suffix == "id")):
            return column
    return None


def _distinctive_keys(table: TableSchema) -> Iterator[Column]:
    """Keys that other tables would repeat under the same name, such as `cust_no` or `pid`."""
    initialled = "".join(word[0] for word in stems(table.bare_name)) + "id"
    for column in table.columns:
        is_primary = table.primary_key == (column.name,)
        if (is_primary and _split(column.name)[0]) or (
            column.name.casefold() == initialled and (is_primary or not table.primary_key)
        ):
            yield column


def _is_foreign(column: Column) -> bool:
    return not _FOREIGN_ROLES.isdisjoint(words(column.name))


def _family(column: Column) -> str:
    kind = column.type.lower()
    return next((name for name, pattern in _FAMILIES.items() if pattern.search(kind)), kind)
