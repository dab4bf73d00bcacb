"""Different rows that are taken for one, because they share a name or are left out of GROUP BY."""

from collections.abc import AsyncIterator, Iterator
from itertools import islice

from sqlglot import exp

from core.checks.check import (
    ABOUT_NAMES,
    BROKEN_JOINS,
    MENTIONS_NAMES,
    WITHOUT_REPEATS,
    Problem,
    QueryCheck,
    any_of,
    comparable,
)
from core.checks.names import is_part_of_name, name_columns
from core.checks.sql.parsing.blocks import Block, Field, RelationRef
from core.checks.sql.parsing.joins import equalities, fixed_by
from core.checks.sql.parsing.keys import ColumnOrigin
from core.checks.sql.parsing.nodes import bare, columns_in, function_name, is_aggregate
from core.checks.sql.query import EditedQuery, SqlQuery, each_block, joined_rows
from core.types.cells import to_text
from core.types.schema import TableSchema

_NAMES_LISTED = 200


@each_block
async def merged_names(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    for clause, terms in _mergers(block):
        for relation, table, names in _named_rows(block, terms):
            shared = await _shared_names(query, block, table, names)
            if not shared:
                continue
            apart = _kept_apart(query, block, clause, terms, relation, table)
            changed = await query.difference(apart)
            answer = map(comparable, query.result.rows if query.result else ())
            lines = [" ".join(row) for row in islice(changed or answer, _NAMES_LISTED)]
            shown = [row for row in shared if _is_among(lines, row[:-1])]
            if changed or (changed is None and shown):
                *name, count = (shown or shared)[0]
                message = (
                    f"{count} different {table.name} rows are named {' '.join(name)}, "
                    "and the query takes rows of the same name for one. Use the key as well."
                )
                # DISTINCT is a common way to ask for names, each once.
                listed = (
                    (MENTIONS_NAMES, WITHOUT_REPEATS) if isinstance(clause, exp.Distinct) else ()
                )
                yield Problem(message, unless=any_of(ABOUT_NAMES, *listed))


def _mergers(block: Block) -> Iterator[tuple[exp.Expr, list[exp.Expr]]]:
    """GROUP BY, SELECT DISTINCT and COUNT(DISTINCT …), each with the terms that it merges on."""
    counts = [node for node in block.aggregates if function_name(node) == "count"]
    distinct = block.select.args.get("distinct")
    # Counting one table's rows by name is a question about the names.
    lone_table = len(block.relations) == 1 and block.relations[0].table
    if block.groups and not (lone_table and len(counts) == len(block.aggregates)):
        yield block.select.args["group"], block.groups
    if distinct and not (block.groups or block.aggregates or distinct.args.get("on")):
        yield distinct, [bare(item) for item in block.select.expressions]
    for count in counts:
        for argument in count.expressions:
            if isinstance(argument, exp.Distinct):
                yield argument, argument.expressions


def _named_rows(
    block: Block, terms: list[exp.Expr]
) -> Iterator[tuple[RelationRef, TableSchema, list[str]]]:
    """The tables whose rows the terms tell apart by name alone."""
    used: dict[tuple[RelationRef, str], list[ColumnOrigin]] = {}
    for column in (column for term in terms for column in columns_in(term)):
        field = block.field(column)
        for relation, origin in ((field.relation, o) for o in _origins(block, column) if field):
            used.setdefault((relation, origin.table.name), []).append(origin)
    for (relation, _), origins in used.items():
        table, columns = origins[0].table, {origin.column.name for origin in origins}
        names = columns & name_columns(table)
        keys = block.keys.unique(table)
        if not names or not keys or any(columns.issuperset(key) for key in keys):
            continue
        # A subquery may pass on a foreign key in the place of the key itself.
        passed = [o for (owner, _), found in used.items() if owner is relation for o in found]
        key = block.keys.origin(table.name, keys[0][0]) if len(keys[0]) == 1 else None
        if key and any(o.table is not table and block.keys.related(key, o) for o in passed):
            continue
        if not all(_keeps_whole(term) for term in terms) or relation in fixed_by(block, (), terms):
            continue
        # Grouping by first name alone, or by last name alone, is meant to merge.
        if names < set(filter(is_part_of_name, name_columns(table))):
            continue
        yield relation, table, [column.name for column in table.columns if column.name in names]


def _origins(block: Block, column: exp.Column) -> list[ColumnOrigin]:
    """The stored columns behind a column, also where a subquery has concatenated several."""
    if origin := block.origin(column):
        return [origin]
    field = block.field(column)
    inner = field.relation.inner if field else None
    item = (inner.outputs or {}).get(field.name) if field and inner else None
    if not (inner and item and _keeps_whole(item)) or any(map(is_aggregate, item.walk())):
        return []
    parts = [] if item.find(exp.Window) else columns_in(item)
    return [origin for part in parts for origin in _origins(inner, part)]


def _keeps_whole(term: exp.Expr) -> bool:
    """Grouping by an initial or by the length of a name is meant to merge."""
    cuts = ("substr", "left", "right", "length", "char_length", "soundex")
    return not any(
        isinstance(node, exp.Substring | exp.Case) or function_name(node) in cuts
        for node in term.walk()
    )


async def _shared_names(
    query: SqlQuery, block: Block, table: TableSchema, names: list[str]
) -> list[list[str]]:
    """Names that several rows bear, each followed by their number."""
    columns = [block.unqualified(name) for name in names]
    probe = exp.select(*columns, "COUNT(*)").from_(block.write_table(table))
    probe = probe.group_by(*(column.copy() for column in columns)).having("COUNT(*) > 1")
    rows = await query.rows(probe.limit(_NAMES_LISTED)) or ()
    return [list(map(to_text, row)) for row in rows if any(row[:-1])]


def _is_among(lines: list[str], name: list[str]) -> bool:
    return any(all(part.casefold() in line.casefold() for part in name) for line in lines)


def _kept_apart(
    query: SqlQuery,
    block: Block,
    clause: exp.Expr,
    terms: list[exp.Expr],
    relation: RelationRef,
    table: TableSchema,
) -> EditedQuery | None:
    """The query with the table's key beside the name."""
    wanted = block.keys.unique(table)[0]
    fields = [Field(relation, name) for name in (relation.columns or {}).values()]
    places = {origin.place: field for field in fields if (origin := block.origin(field))}
    if not all((table.name, name) in places for name in wanted):
        return None
    key = [block.write(places[table.name, name]) for name in wanted]
    edited = query.edit()
    if isinstance(clause, exp.Group):
        edited[clause].set("expressions", [*key, *edited[clause].expressions])
    elif clause.parent is block.select:
        if block.select.find(exp.Window, exp.Star):
            return None
        edited[clause].pop()
        varying = [term.copy() for term in terms if columns_in(term)]
        edited[block.select].set("group", exp.Group(expressions=[*key, *varying]))
    else:
        counted = {block.field(column) for term in terms for column in columns_in(term)}
        if len(key) > 1 or any(
            field is None or field.relation is not relation for field in counted
        ):
            return None
        edited[clause].set("expressions", key)
    return edited


@each_block
async def ungrouped_columns(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    """SQLite and lenient MySQL servers show an arbitrary row's value beside a total."""
    if not block.aggregates or not block.engine.habits.shows_ungrouped_columns:
        return
    lone = {function_name(call) for call in block.aggregates} in ({"min"}, {"max"})
    if lone and block.engine.habits.shows_extreme_row:
        return
    shown = [item for item in map(bare, block.select.expressions) if block.field(item)]
    for column in _loose(block, shown):
        mixed = exp.Count(this=exp.Distinct(expressions=[column.copy()]))
        probe = joined_rows(block).select(mixed).having(mixed > 1).limit(1)
        rows = await query.rows(probe.group_by(*(term.copy() for term in block.groups)), block)
        if rows:
            message = (
                f"{column.name} is not in GROUP BY, so {rows[0][0]:,} different values of it "
                "are merged into one row, which shows an arbitrary one."
            )
            yield Problem(message)
            return


def _loose(block: Block, shown: list[exp.Expr]) -> list[exp.Expr]:
    grouped = {block.field(term) for term in block.groups}
    for equality in equalities(block):
        if grouped & {equality.left, equality.right}:
            grouped |= {equality.left, equality.right}
    fields = [(item, field) for item in shown if (field := block.field(item))]
    fields = [(item, field) for item, field in fields if field not in grouped]
    fixed = fixed_by(block, (), block.groups) if fields else set()
    return [item for item, field in fields if field.relation not in fixed]


CHECK = QueryCheck(
    "merged-names",
    after=[ungrouped_columns, merged_names],
    without_rows="It merges different records. Group by their key, and by each selected column.",
    skipped_after=BROKEN_JOINS,
)
