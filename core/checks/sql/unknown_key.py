"""A JSON key, a value under one, or an array's element that no row has."""

from collections.abc import AsyncIterator

from sqlglot import exp

from core.checks.check import Problem, QueryCheck
from core.checks.sql.parsing.blocks import Block
from core.checks.sql.parsing.keys import ColumnOrigin
from core.checks.sql.parsing.nodes import columns_in, function_name
from core.checks.sql.query import SqlQuery, each_block
from core.grounding.profiles import structure_of
from core.types.text import shorten

_OPERATORS = (
    exp.JSONExtract,
    exp.JSONExtractScalar,
    exp.JSONBExtract,
    exp.JSONBExtractScalar,
    exp.JSONValue,
)
_FUNCTIONS = ("json_extract", "json_value", "json_extract_path_text", "jsonb_extract_path_text")
_TESTS = (exp.EQ, exp.In, exp.ArrayContainsAll, exp.ArrayOverlaps, exp.JSONBContains)


def _reads_key(node: exp.Expr | None) -> bool:
    return isinstance(node, _OPERATORS) or function_name(node) in _FUNCTIONS


@each_block
async def absent_keys(query: SqlQuery, block: Block) -> AsyncIterator[Problem]:
    reported: set[ColumnOrigin] = set()
    keys = [node for node in block.nodes if _reads_key(node) and not _reads_key(node.parent)]
    for node in [*keys, *(node for node in block.nodes if isinstance(node, _TESTS))]:
        columns = columns_in(node)
        origin = block.origin(columns[0]) if len(columns) == 1 else None
        if origin is None or origin in reported or node.find(exp.Select):
            continue
        if not (origin.is_of("json", "[]", "array") or any(map(_reads_key, node.walk()))):
            continue
        test = node.copy()
        columns_in(test)[0].replace(block.unqualified(origin.column.name))
        if _reads_key(node):
            test = exp.Paren(this=test).is_(exp.Null()).not_()
        if await query.exists(block, origin.table, test) is not False:
            continue
        if structure := structure_of(await query.sample(block, origin)):
            reported.add(origin)
            yield Problem(
                f"No row has {query.sql(node)}. {origin} holds {shorten(structure, 500)}."
            )


CHECK = QueryCheck(
    "unknown-key",
    after=[absent_keys],
    without_rows="It asks for a JSON key, or for a value in JSON or in an array, that no row has.",
)
