"""Turns an audience's row rules into one condition for each table, or closes the table."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlglot import exp

from core.sources.sql.catalog import Catalog
from core.sources.sql.functions import FunctionList
from core.sources.sql.guard.edits import Edit, edited, replacement, span_of_name
from core.sources.sql.guard.guard import ParsedRead
from core.sources.sql.lexer import scan, significant
from core.sources.sql.lineage import UNKNOWN, Lineage
from core.sources.sql.names import Names, UnknownTable
from core.sources.sql.quoting import quote, string
from core.sources.sql.resolver import Resolver
from core.sources.sql.visible import RowFilter, RowFilters
from core.types.errors import QueryError, SettingsError, ThreadqueryError
from core.types.options import Limits
from core.types.schema import TableSchema
from core.types.text import one_line
from core.types.visibility import RowRule

_PARAMETERS = {"asker_id": "", "asker_email": ""}
_NO_ROW = "1 = 0"
_UNKNOWN_ROLES = "I could not read the groups that decide which of its rows you may see."
_FAULTY = "its row rule is faulty. An admin can run threadquery doctor."
_UNFILTERED = "it may show rows of a table that a row rule limits. Ask for that table itself."


@dataclass(frozen=True)
class _Condition:
    """One condition, parsed as the WHERE of a query on its table."""

    written: str
    read: ParsedRead
    names: Names
    has_values: bool


def row_filters(
    rules: Collection[RowRule], catalog: Catalog, lineage: Lineage, functions: FunctionList
) -> RowFilters:
    tables = defaultdict(list)
    for table in catalog.schema.tables:
        tables[table.name.casefold()].append(table)
    parsed: dict[str, list[list[_Condition]]] = defaultdict(list)
    holders: dict[str, set[str]] = defaultdict(set)
    closed, faults = {}, {}
    for rule in sorted(rules):
        if rule.table.casefold() not in tables:
            raise SettingsError(
                f"A row rule names {rule.table}, which is no table, so its source is closed. "
                "An admin needs to correct it in threadquery.toml."
            )
        for table in tables[rule.table.casefold()]:
            holders[table.name].add(rule.holder)
            conditions = []
            try:
                conditions = [_parse(c, table, rule, catalog, functions) for c in rule.conditions]
            except ThreadqueryError as error:
                faults[table.name] = str(error)
            parsed[table.name].append(conditions)
            if not conditions:
                closed[table.name] = _FAULTY if rule.conditions else _UNKNOWN_ROLES
    values = {name: value for rule in rules for name, value in rule.values}
    return RowFilters(
        by_table={t: _filter(t, parsed, values, catalog) for t in parsed if t not in closed},
        values=values,
        closed=dict.fromkeys(_unfiltered(holders, lineage), _UNFILTERED) | closed,
        faults=faults,
    )


def _parse(
    condition: str, table: TableSchema, rule: RowRule, catalog: Catalog, functions: FunctionList
) -> _Condition:
    engine = catalog.engine
    text = f"SELECT 1 FROM {full_name(table, catalog)} WHERE ({condition.strip().rstrip(';')}\n)"
    read = ParsedRead(text, engine, Limits(), _PARAMETERS)
    read.check_calls(functions)
    depth = 0
    for token in significant(condition, engine):
        depth += (token.keyword == "(") - (token.keyword == ")")
        if depth < 0:
            raise QueryError("it closes a bracket that it has not opened.")
    where = read.tree.args.get("where")
    if not (where and isinstance(where.this, exp.Paren | exp.Subquery)):
        raise QueryError("it is no condition. Write it as it would follow WHERE.")
    names = Names(catalog, hidden={})
    try:
        Resolver(names, engine).statement(read.tree, read.tokens)
    except UnknownTable as error:
        raise QueryError(f"there is no table {error}.") from None
    # The server would look such a name up in the asker's query, or take it for a string.
    if names.doubtful:
        unknown = (
            n.name for n, found in names.references if isinstance(n, exp.Column) and not found
        )
        raise QueryError(f"there is no column {next(unknown, 'of one of its names')}.")
    named = {token.text[1:] for token in read.tokens if token.kind == "parameter"}
    has_values = named & _PARAMETERS.keys() <= dict(rule.values).keys()
    return _Condition(one_line(condition), read, names, has_values)


def full_name(table: TableSchema, catalog: Catalog) -> str:
    """With its schema, so that no WITH clause of the asker's can stand in for it."""
    parts = (table.namespace or catalog.default_namespace, table.bare_name)
    return ".".join(quote(part, catalog.engine.name) for part in parts)


def _filter(
    table: str,
    parsed: Mapping[str, list[list[_Condition]]],
    values: Mapping[str, str],
    catalog: Catalog,
) -> RowFilter:
    """A rule's subquery may read a table that has rules of its own.

    Its author may mean all rows of that table, or the visible ones. A row must pass both readings.
    """
    read: list[_Condition] = []

    def condition_of(name: str, passed: frozenset[str]) -> str:
        alternatives = (
            " OR ".join(text_of(each, passed | {name}) for each in any_of) or _NO_ROW
            for any_of in parsed[name]
        )
        return " AND ".join(f"({text})" for text in alternatives)

    def text_of(condition: _Condition, passed: frozenset[str]) -> str:
        if not condition.has_values:
            return _NO_ROW
        read.append(condition)
        text, at = condition.read.text, {token.start: token for token in condition.read.tokens}
        own, *others = condition.names.uses
        edits = [Edit(0, span_of_name(own, at).stop + len(" WHERE "), "")]
        for use in others:
            name, span = full_name(use.table, catalog), span_of_name(use, at)
            if use.table.name in parsed and use.table.name not in passed:
                subquery = f"SELECT * FROM {name} WHERE {condition_of(use.table.name, passed)}"
                edits += replacement(use, subquery, condition.names, at)
            else:
                edits.append(Edit(span.start, span.stop, name))
        return edited(text, edits)

    readings = dict.fromkeys(condition_of(table, frozenset(passed)) for passed in (parsed, ()))
    written = [" OR ".join(each.written for each in any_of) for any_of in parsed[table]]
    shown = written[0] if len(written) == 1 else " AND ".join(f"({text})" for text in written)
    engine = catalog.engine
    return RowFilter(
        condition=" AND ".join(readings),
        written="".join(
            string(values[token.text[1:]], engine.name)
            if token.kind == "parameter" and token.text[1:] in values
            else token.text
            for token in scan(shown, engine)
        ),
        origins=frozenset().union(*(each.names.read for each in read)),
        tables=frozenset(use.table.name for each in read for use in each.names.uses),
    )


def _unfiltered(holders: Mapping[str, set[str]], lineage: Lineage) -> set[str]:
    """Views and partitions that show a limited table's rows, unless its holders limit them too."""
    everyone = set().union(*holders.values())
    return {
        name
        for (name, _), origins in (lineage.origins.items() if holders else ())
        for origin in origins
        if (everyone if origin == UNKNOWN else holders.get(origin[0], set()))
        - holders.get(name, set())
    }
