"""An idiom of another SQL dialect, which this one runs with another meaning."""

from collections.abc import AsyncIterator

from sqlglot import exp

from core.checks.check import WHOLE_MESSAGE, Problem, QueryCheck
from core.checks.sql.parsing.blocks import Block
from core.checks.sql.parsing.nodes import bare, function_name, whole_number
from core.checks.sql.query import SqlQuery, each_block
from core.grounding.profiles import stored_form
from core.sources.sql.lexer import scan

_SESSION_NAMES = ("user", "current_user", "session_user")


@each_block
async def foreign_idioms(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    engine = block.engine
    if engine.habits.text_arithmetic is None:
        return
    joining, subtracting = engine.habits.text_arithmetic
    for node in block.nodes:
        operands = [bare(part) for part in node.iter_expressions()]
        if isinstance(node, exp.Or | exp.Add) and any(
            [await _is_words(query, block, o) for o in operands]
        ):
            if isinstance(node, exp.Add):
                yield Problem(f"In {engine.title}, + adds numbers. To join text, use {joining}.")
            elif "||" in query.parsed.text:
                yield Problem(f"In {engine.title}, || means OR. To join text, use CONCAT().")
        elif isinstance(node, exp.Sub) and await _subtracts_from_day(query, block, *operands):
            yield Problem(
                f"In {engine.title}, {query.sql(node)} subtracts digits, not days. "
                f"Use {subtracting}."
            )
        elif (
            engine.habits.stores_any_value
            and _is_date_cast(node)
            and await _is_day(query, block, node.this)
        ):
            yield Problem(f"In {engine.title}, a cast to a date keeps only the year. Use date().")


async def _subtracts_from_day(
    query: SqlQuery, block: Block, left: exp.Expr, right: exp.Expr
) -> bool:
    is_plain = whole_number(right) is not None or await _is_day(query, block, right)
    return is_plain and await _is_day(query, block, left)


def _is_date_cast(node: exp.Expr) -> bool:
    return isinstance(node, exp.Cast) and node.to.is_type("date", "datetime", "timestamp")


async def _is_words(query: SqlQuery, block: Block, node: exp.Expr) -> bool:
    """Text that is no number, which arithmetic and logic both take for 0."""
    if isinstance(node, exp.Literal):
        return node.is_string and not any(map(str.isdigit, node.name))
    origin = block.origin(node)
    cells = await query.sample(block, origin) if origin and origin.is_text else []
    return bool(cells) and all(isinstance(cell, str) and cell[:1].isalpha() for cell in cells)


async def _is_day(query: SqlQuery, block: Block, node: exp.Expr) -> bool:
    if isinstance(node, exp.CurrentDate | exp.CurrentTimestamp):
        return True
    origin = block.origin(node.expressions[0] if function_name(node) in ("min", "max") else node)
    if origin is None or origin.is_number:
        return False
    cells = [str(cell) for cell in await query.sample(block, origin)]
    return stored_form(origin.column, cells) == "ISO dates as text"


@each_block
async def quoted_columns(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    """MySQL reads "name" as text, where other dialects read it as a column."""
    strings = [t.text for t in scan(query.parsed.text, block.engine) if t.kind == "string"]
    quoted = {text[1:-1] for text in strings if text.startswith('"')}
    names = {name for r in block.relations for name in (r.columns or {}).values()} & quoted
    for node in block.nodes if names else ():
        # Beside a column it may well be meant as a value.
        is_value = isinstance(node.parent, exp.Predicate) and node.parent.find(exp.Column)
        if isinstance(node, exp.Literal) and node.name in names and not is_value:
            yield Problem(
                f'In {block.engine.title}, "{node.name}" is that text, and not the column. '
                f"Write `{node.name}`."
            )


@each_block
async def session_names(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    """PostgreSQL reads a bare `user` as the account's name, even where a table is called so."""
    if not block.engine.habits.user_is_account:
        return
    columns = {name for r in block.relations for name in (r.columns or {}).values()}
    for node in block.nodes:
        if not isinstance(node, exp.Table | exp.Column) or len(node.parts) > 1:
            continue
        name = node.name.lower()
        is_stored = name in (columns if isinstance(node, exp.Column) else block.keys.schema.by_name)
        if name in _SESSION_NAMES and is_stored and not node.this.args.get("quoted"):
            yield Problem(
                f'In {block.engine.title}, {name} is the name of my account. Write "{name}".'
            )


CHECK = QueryCheck(
    "other-dialect",
    after=[foreign_idioms, quoted_columns, session_names],
    without_rows=WHOLE_MESSAGE,
)
