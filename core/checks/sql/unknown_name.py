"""Tables, columns and functions that do not exist, and columns that could mean two things."""

import re
from collections.abc import AsyncIterator

from sqlglot import exp

from core.checks.check import WHOLE_MESSAGE, Fix, Problem, QueryCheck
from core.checks.names import in_other_case, suggestion, variants
from core.checks.sql.parsing.blocks import Block, Field, RelationRef, read, with_clause_of
from core.checks.sql.parsing.joins import equalities, table_names
from core.checks.sql.parsing.keys import join_hint, shortest_paths
from core.checks.sql.parsing.nodes import as_operand, bare, function_name, is_aggregate, is_inside
from core.checks.sql.query import SqlQuery, each_block, if_rejected
from core.sources.sql.engine import DATE_PARTS, Engine

_SYSTEM_COLUMNS = frozenset({"ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"})
_TAKE_A_UNIT = frozenset({"timestampdiff", "timestampadd", "get_format"})
_LISTED_COLUMNS = 15
_LISTED_ELSEWHERE = 3
# The codes on which strftime and DATE_FORMAT agree.
_SHARED_FORMAT = re.compile(r"(?:%[Ymd]|[-/ ])+")
_TO_CHAR = {"%Y": "YYYY", "%m": "MM", "%d": "DD"}
_READ_DATES = (*DATE_PARTS, "extract", "datediff", "date_format")
_CLOCKS = ("now", "getdate", "curdate")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# A value that is no date to SQLite, or whose offset SQLite would convert to UTC.
_MISREAD_DATE = "date(_0) IS NOT substr(_0, 1, 10) OR time(_0) IS NOT time(substr(_0, 1, 19))"
_NEED_A_COLUMN = (
    *(exp.Select, exp.Distinct, exp.Group, exp.Ordered),
    *(exp.Add, exp.Sub, exp.Mul, exp.Div),
)


@each_block
async def unknown_tables(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    for relation in block.relations:
        if _is_unknown_table(block, relation):
            written = relation.node.name
            message = (
                f"There is no table {written}.{suggestion(written, block.keys.schema.by_name)}"
            )
            yield Problem(message, _recased_table(query, block, relation))


def _is_unknown_table(block: Block, relation: RelationRef) -> bool:
    node = relation.node
    if not (isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier)):
        return False
    if relation.table:
        return block.engine.habits.minds_table_case and node.name != relation.table.bare_name
    unread = node.db or node.args.get("joins") or node.alias_column_names
    built_in = block.engine.is_system_table(node.name) or node.name.lower() == "dual"
    return not (unread or built_in or with_clause_of(block, node))


def _recased_table(query: SqlQuery, block: Block, relation: RelationRef) -> Fix | None:
    node, tables = relation.node, block.keys.schema.by_name
    written = ".".join(filter(None, [node.text("db"), node.name]))
    defined = [definition.alias for definition in query.parsed.tree.find_all(exp.CTE)]
    name = in_other_case(written, [*tables, *defined])
    if name not in tables:
        return None
    edited, real = query.edit(), block.identifier(tables[name].bare_name)
    edited[node].set("this", real)
    for inner in query.parsed.blocks if not node.alias else ():
        for column in inner.columns:
            if inner.named(column) is relation:
                edited[column].set("table", real.copy())
    return edited.fix(f"Wrote the table {written} as {query.sql(real)}.")


@each_block
async def unknown_columns(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    for problem in _unknown_in_using(block):
        yield problem
    for column in block.columns:
        found = block.matches(column)
        if len(found) > 1 and not _is_settled(block, column, found):
            options = " or ".join(query.sql(block.write(field)) for field in found)
            yield Problem(f"The column {column.name} is ambiguous: write {options}.")
        elif not found and _is_unknown_column(block, column):
            yield Problem(_explain(block, column), _recased_column(query, block, column))


def _recased_column(query: SqlQuery, block: Block, column: exp.Column) -> Fix | None:
    named = block.named(column)
    if column.table and not named:
        return None
    relations = [named] if named else block.visible
    names = [name for relation in relations for name in (relation.columns or {}).values()]
    name = in_other_case(column.name, names)
    # An alias of that name is a second reading.
    if name is None or (not named and name.lower() in map(str.lower, block.aliases)):
        return None
    edited, real = query.edit(), block.identifier(name)
    for other in block.columns:
        if other.sql() == column.sql():
            edited[other].set("this", real.copy())
    return edited.fix(f"Wrote the column {column.name} as {query.sql(real)}.")


def _is_unknown_column(block: Block, column: exp.Column) -> bool:
    key = block.key(column.this)
    if key in block.engine.row_ids or key in _SYSTEM_COLUMNS:
        return False
    if relation := block.named(column):
        return relation.columns is not None and not column.is_star
    if any(relation.columns is None for relation in block.visible):
        return False
    if column.table:
        return True
    is_unit = function_name(column.parent) in _TAKE_A_UNIT and column.index == 0
    is_keyword = key in block.engine.reserved and not column.this.args.get("quoted")
    return not (is_unit or is_keyword or _is_alias(block, column) or block.text(column) is not None)


def _is_alias(block: Block, column: exp.Column) -> bool:
    key = block.key(column.this)
    if key in block.aliases and not is_inside(column, block.aliases[key]):
        return True
    return block.outer is not None and _is_alias(block.outer, column)


def _is_settled(block: Block, column: exp.Column, found: list[Field]) -> bool:
    """Whether the server has one reading after all: a column of USING, or a selected one."""
    key = block.key(column.this)
    merged = [e for e in equalities(block) if not isinstance(e.node, exp.EQ) and e.right in found]
    if len(merged) >= len(found) - 1:
        return True
    if key in block.aliases and not is_inside(column, block.aliases[key]):
        return True
    ordering = is_inside(column, block.select.args.get("order"))
    return ordering and block.engine.habits.orders_by_headers and key in (block.outputs or ())


def _explain(block: Block, column: exp.Column) -> str:
    named = block.named(column)
    if column.table and not named:
        labels = ", ".join(relation.label.name for relation in block.visible if relation.label)
        return f"No table in FROM is called {column.table}. It has: {labels or 'none'}."
    relations = [named] if named else block.relations
    message = f"There is no column {column.name} in {' or '.join(map(str, relations)) or 'FROM'}."
    others = [
        table
        for table in block.keys.schema.tables
        if table.kind == "table" and variants(column.name, (c.name for c in table.columns))
    ][:_LISTED_ELSEWHERE]
    if others:
        elsewhere = [
            f"{table.name}.{name}"
            for table in others
            for name in variants(column.name, (c.name for c in table.columns))
        ]
        paths = shortest_paths(block.keys, table_names(relations), [t.name for t in others])
        return f"{message} There is {', '.join(elsewhere)}.{join_hint(paths)}"
    own = [f"{r}.{name}" for r in relations for name in (r.columns or {}).values()]
    if near := suggestion(column.name, own):
        return message + near
    return f"{message} There is {', '.join(own[:_LISTED_COLUMNS])}." if own else message


def _unknown_in_using(block: Block) -> list[Problem]:
    if any(relation.columns is None for relation in block.relations):
        return []
    shared = {id(equality.node) for equality in equalities(block)}
    return [
        Problem(f"{relation} cannot be joined USING {name.name}: both sides must have that column.")
        for relation in block.relations
        for name in (relation.join and relation.join.args.get("using")) or ()
        if id(name) not in shared
    ]


@each_block
async def foreign_functions(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    dialect, has_text_dates = block.engine.name, block.engine.habits.stores_any_value
    for node in block.nodes:
        name, arguments = function_name(node), list(node.expressions)
        template = block.engine.equivalents.get((name, len(arguments)))
        if isinstance(node, exp.Extract) and has_text_dates:
            name, arguments = "extract", [node.expression]
            template = block.engine.equivalents.get((node.name.lower(), 1))
            template = template if node.name.lower() in DATE_PARTS else None
        elif name in ("strftime", "date_format") and len(arguments) == 2:
            pattern, moment = arguments if name == "strftime" else arguments[::-1]
            template, arguments = _formatting(name, block.text(pattern), block.engine), [moment]
        if template is None:
            continue
        message = f"{dialect} has no {name.upper()}()."
        reads_dates = has_text_dates and name in _READ_DATES
        if reads_dates and not await _are_iso_dates(query, block, arguments):
            yield Problem(f"{message} Its strftime() reads only dates such as 2024-03-31.")
            continue
        equivalent = _fill(block, template, arguments)
        change = f"Wrote {query.sql(node)} as {query.sql(equivalent)}, for {dialect}."
        fix = query.edit().replace(node, equivalent).fix(change)
        yield Problem(f"{message} Write {re.sub('_[01]', '…', template)}.", fix)


async def _are_iso_dates(query: SqlQuery, block: Block, arguments: list[exp.Expr]) -> bool:
    """SQLite's date functions misread any other form, where the query as written would fail."""
    for argument in map(bare, arguments):
        if isinstance(argument, exp.CurrentDate | exp.CurrentTimestamp):
            continue
        if _ISO_DATE.fullmatch(block.text(argument) or "") or function_name(argument) in _CLOCKS:
            continue
        origin = block.origin(argument)
        if origin is None:
            return False
        misread = _fill(block, _MISREAD_DATE, [block.unqualified(origin.column.name)])
        if await query.exists(block, origin.table, misread) is not False:
            return False
    return True


def _formatting(name: str, pattern: str | None, engine: Engine) -> str | None:
    form = engine.habits.date_formats.get(name)
    if form is None or pattern is None or not _SHARED_FORMAT.fullmatch(pattern):
        return None
    picture = re.sub("%.", lambda code: _TO_CHAR[code[0]], pattern)
    return form.format(pattern=pattern, picture=picture)


def _fill(block: Block, template: str, arguments: list[exp.Expr]) -> exp.Expr:
    select = read(f"SELECT {template}", block.engine)[1]
    for slot in list(select.find_all(exp.Column)):
        slot.replace(as_operand(arguments[int(slot.name[1:])]))
    equivalent: exp.Expr = select.expressions[0]
    return equivalent


@each_block
async def names_taken_for_text(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    """SQLite takes a double-quoted name that no column has for a string, with no error."""
    for column in block.columns:
        if block.text(column) is not None and _stands_for_a_column(block, column):
            names = [name for r in block.visible for name in (r.columns or {}).values()]
            message = f'There is no column "{column.name}", so SQLite took it for a piece of text.'
            near = suggestion(column.name, names)
            # Selected and unlike any column, it is a label for each row.
            if near or not isinstance(column.parent, exp.Select):
                yield Problem(message + near)


def _stands_for_a_column(block: Block, column: exp.Column) -> bool:
    """False for `city = "Lyon"`, where text is meant."""
    parent = column.parent
    if isinstance(parent, exp.Predicate):
        return all(block.text(node) is not None for node in parent.find_all(exp.Column))
    if parent is not None and is_aggregate(parent):
        return parent.find(exp.Column) is column
    return isinstance(parent, _NEED_A_COLUMN)


CHECK = QueryCheck(
    "unknown-name",
    before=[*map(if_rejected, [unknown_tables, unknown_columns, foreign_functions])],
    after=[names_taken_for_text],
    without_rows=WHOLE_MESSAGE,
)
