"""Different rows taken for one because they share a name."""

import re
from collections.abc import AsyncIterator, Iterator
from itertools import islice

from sqlglot import exp

from core.analysis.checks.inspection import Finding, Mend
from core.analysis.checks.row_names import is_half_a_name, name_columns
from core.analysis.checks.sql.case import Case, comparable
from core.analysis.checks.sql.reading.blocks import Block, Field, Relation
from core.analysis.checks.sql.reading.joins import fixed_by
from core.analysis.checks.sql.reading.keys import Origin
from core.analysis.checks.sql.reading.nodes import bare, columns_in, function_name, is_aggregate
from core.cells import to_text
from core.sources.schema import Table

_NAME = r"(?:(?:first|last|full|given|family) )?(?:sur)?(?:name|title)s?"
_ABOUT_NAMES = re.compile(
    rf"\b(?:(?:same|common|popular|frequent|distinct|different|unique|duplicated?|shar\w+)"
    rf"(?: \w+)?|each|per|which|many|number of) {_NAME}\b"
)
_ASKS_FOR_NO_REPEATS = re.compile(r"\b(unique|distinct|different)\b")
_NAMES_LISTED = 200


async def merged_names(case: Case, block: Block) -> AsyncIterator[Finding]:
    if _ABOUT_NAMES.search(case.question):
        return
    for clause, terms in _mergers(block):
        for relation, table, names in _named_rows(case, block, clause, terms):
            shared = await _shared_names(case, block, table, names)
            if not shared:
                continue
            mend = _keep_apart(case, block, clause, terms, relation, table)
            changed = await case.difference(mend)
            answer = map(comparable, case.result.rows if case.result else ())
            lines = [" ".join(row) for row in islice(changed or answer, _NAMES_LISTED)]
            shown = [row for row in shared if _is_among(lines, row[:-1])]
            if changed or (changed is None and shown):
                *name, count = (shown or shared)[0]
                message = (
                    f"{count} different {table.name} rows are named {' '.join(name)}, "
                    "and the query takes rows of the same name for one."
                )
                yield Finding("merged-names", message, mend)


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
    case: Case, block: Block, clause: exp.Expr, terms: list[exp.Expr]
) -> Iterator[tuple[Relation, Table, list[str]]]:
    """The tables whose rows the terms tell apart by name alone."""
    used: dict[tuple[Relation, str], list[Origin]] = {}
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
        # Half a name usually stands for itself, unless the question is about who bears it.
        about_rows = case.mentions(table.bare_name) and "name" not in case.question
        if is_half_a_name(table, names) and not about_rows:
            continue
        if isinstance(clause, exp.Distinct) and case.question and not about_rows:
            continue
        listed = clause is case.statement.tree.args.get("distinct")
        if listed and _ASKS_FOR_NO_REPEATS.search(case.question):
            continue
        yield relation, table, [column.name for column in table.columns if column.name in names]


def _origins(block: Block, column: exp.Column) -> list[Origin]:
    """Also those that a subquery has put together, as a first and a last name."""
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
    case: Case, block: Block, table: Table, names: list[str]
) -> list[list[str]]:
    """Names that several rows bear, each followed by their number."""
    columns = [block.unqualified(name) for name in names]
    query = exp.select(*columns, "COUNT(*)").from_(block.write_table(table))
    query = query.group_by(*(column.copy() for column in columns)).having("COUNT(*) > 1")
    rows = await case.rows(query.limit(_NAMES_LISTED)) or ()
    return [list(map(to_text, row)) for row in rows if any(row[:-1])]


def _is_among(lines: list[str], name: list[str]) -> bool:
    return any(all(part.casefold() in line.casefold() for part in name) for line in lines)


def _keep_apart(
    case: Case,
    block: Block,
    clause: exp.Expr,
    terms: list[exp.Expr],
    relation: Relation,
    table: Table,
) -> Mend | None:
    wanted = block.keys.unique(table)[0]
    fields = [Field(relation, name) for name in (relation.columns or {}).values()]
    places = {origin.place: field for field in fields if (origin := block.origin(field))}
    if not all((table.name, name) in places for name in wanted):
        return None
    key = [block.write(places[table.name, name]) for name in wanted]
    draft, listed = case.draft(), ", ".join(wanted)
    if isinstance(clause, exp.Group):
        draft[clause].set("expressions", [*key, *draft[clause].expressions])
    elif clause.parent is block.select:
        if block.select.find(exp.Window, exp.Star):
            return None
        draft[clause].pop()
        varying = [term.copy() for term in terms if columns_in(term)]
        draft[block.select].set("group", exp.Group(expressions=[*key, *varying]))
    else:
        counted = {block.field(column) for term in terms for column in columns_in(term)}
        if len(key) > 1 or any(
            field is None or field.relation is not relation for field in counted
        ):
            return None
        draft[clause].set("expressions", key)
    return draft.mend(f"Told {table.name} rows apart by {listed}, since some share a name.")
